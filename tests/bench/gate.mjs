// node tests/bench/gate.mjs [--entries 1000000] [--folder DIR]
// What a journalled call costs in Node, after `npm run build`. The folder decides which disk is timed.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { AIMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import Sqlite from "better-sqlite3";
import { z } from "zod";
import { createGate } from "../../dist/index.js";
import { SQLITE } from "../../dist/protocol.js";
import { median, targets } from "./report.mjs";

const { values: flags } = parseArgs({
  options: { entries: { type: "string", default: "1000000" }, folder: { type: "string", default: tmpdir() } },
});
const folder = mkdtempSync(join(flags.folder, "dimgate-bench-"));
process.once("exit", () => rmSync(folder, { recursive: true }));

const agent = { agent_id: "a", contract: { allowed_policy_types: ["pay"] } };
const PLAIN = { agent, tools: { pay: { rules: [{ require: "args.amount <= 100" }] } } };
const LIMITED = { ...PLAIN, limits: [{ name: "monthly", sum: "args.amount", max: 1e12, window: "30d" }] };

let calls = 0;
async function pay(flow) {
  const call = { tool: "pay", args: { amount: 1 + (++calls % 100) }, callId: `call-${calls}` };
  const { verdict, reason } = await flow.run(call, () => "ok");
  if (verdict !== "ACCEPT") throw new Error(reason);
}

async function repeat(times, work) {
  for (let done = 0; done < times; done++) await work();
}

/** Each contender's median microseconds for one run. They take turns, so that a busy moment falls on all. */
async function compare(rounds, runsInRound, ...contenders) {
  const samples = contenders.map(() => []);
  for (let round = -Math.ceil(rounds / 3); round < rounds; round++) {
    for (const [index, work] of contenders.entries()) {
      const start = performance.now();
      await repeat(runsInRound, work);
      if (round >= 0) samples[index].push(((performance.now() - start) * 1000) / runsInRound);
    }
  }
  return samples.map(median);
}

const micros = (time) => `${+time.toPrecision(3)} µs`;
const atMost = (name, ours, base, limit, show = micros) => {
  const ratio = ours / base;
  return [name, `${show(ours)} ÷ ${show(base)} = ${ratio.toFixed(2)}`, `≤ ${limit}`, ratio <= limit];
};

async function onDisk() {
  const gate = await createGate({ policy: LIMITED, store: join(folder, "durable.db") });
  const bare = new Sqlite(join(folder, "bare.db")).exec(`${SQLITE.connect} CREATE TABLE log (line TEXT)`);
  const insert = bare.prepare("INSERT INTO log VALUES ('entry')");
  const flows = Array.from({ length: 64 }, () => gate.flow({ agent: "a" }));
  const [one, commits] = await compare(
    3000,
    1,
    () => pay(flows[0]),
    () => [insert.run(), insert.run()],
  );
  const [alone, together] = await compare(
    15,
    1,
    () => repeat(640, () => pay(flows[0])),
    () => Promise.all(flows.map((flow) => repeat(10, () => pay(flow)))),
  );
  await gate.close();
  return [
    atMost("a write on SQLite ÷ two bare durable commits", one, commits, 1.3),
    atMost("a write with 64 in flight ÷ one at a time", together / 640, alone / 640, 0.1),
  ];
}

async function inMemory() {
  const gate = await createGate({ policy: PLAIN, store: "memory" });
  const flow = gate.flow({ agent: "a" });
  const schema = z.object({ amount: z.number() });
  const node = new ToolNode([tool(() => "ok", { name: "pay", description: "", schema })]);
  const message = new AIMessage({ content: "", tool_calls: [{ id: "1", name: "pay", args: { amount: 1 } }] });
  const [ours, plain] = await compare(
    60,
    500,
    () => pay(flow),
    () => node.invoke({ messages: [message] }),
  );
  await gate.close();
  return [atMost("a write on the memory store ÷ a plain `ToolNode`", ours, plain, 0.5)];
}

/** A store with this many journal entries: two for each call, a flow for each, all in one window of a limit. */
async function filled(entries) {
  const store = join(folder, `${entries}.db`);
  const gate = await createGate({ policy: LIMITED, store });
  const memory = [];
  const worker = () => repeat(entries / 2 / 100 / 5, () => pay(gate.flow({ agent: "a" })));
  await repeat(5, async () => {
    await Promise.all(Array.from({ length: 100 }, worker));
    memory.push(process.memoryUsage.rss());
  });
  return { store, gate, memory };
}

function startUp({ store }) {
  const program = `import { createGate } from "${new URL("../../dist/index.js", import.meta.url)}";
    const gate = await createGate(${JSON.stringify({ policy: LIMITED, store })});
    await gate.flow({ agent: "a" }).run({ tool: "pay", args: { amount: 1 }, callId: "1" }, () => {});`;
  return () => execFileSync(process.execPath, ["--input-type=module", "--eval", program]);
}

async function growth(entries) {
  const stores = [await filled(entries), await filled(1000)];
  const starts = await compare(11, 1, ...stores.map(startUp));
  const onNewFlow = ({ gate }) => pay(gate.flow({ agent: "a" }));
  const writes = await compare(500, 1, ...stores.map((store) => () => onNewFlow(store)));
  await Promise.all(stores.map(({ gate }) => gate.close()));
  const [{ memory }, many] = [stores[0], entries.toLocaleString("en-US")];
  const millis = (time) => `${Math.round(time / 1000)} ms`;
  const megabytes = (bytes) => `${Math.round(bytes / 1e6)} MB`;
  return [
    atMost(`a write at ${many} entries ÷ at 1,000`, ...writes, 1.2),
    atMost(`a process's start and first write, at ${many} entries ÷ at 1,000`, ...starts, 1.2, millis),
    atMost("resident memory after all flows ÷ after a fifth of them", memory[4], memory[0], 1.2, megabytes),
  ];
}

console.log(targets([...(await onDisk()), ...(await inMemory()), ...(await growth(Number(flags.entries)))]));
