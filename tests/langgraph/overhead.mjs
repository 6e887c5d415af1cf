// What the gate adds to a no-op write on the memory store. Run `node tests/langgraph/run.mjs` once before it.
// The contenders take turns in shuffled rounds, so that a busy machine slows them alike.

import { amount, call, lib, policyOf, ScriptedModel } from "./kit.mjs";

const { AIMessage, HumanMessage, langchain } = lib;
/** V8 optimises the module only after some thousand calls. */
const [WARM_UP, ROUNDS] = [60, 61];
const rules = { pay: { rules: [{ require: "args.amount <= 100" }] } };
const limits = [{ name: "calls", max: 1e9, per: "flow" }];
const options = {
  gate: await lib.dimgate.createGate({ policy: policyOf(rules, { limits }), store: "memory" }),
  agent: "bot",
};
const tools = [lib.tool(() => "ok", { name: "pay", description: "", schema: amount })];
let runs = 0;

const throughNode = (node) => () => {
  const message = new AIMessage({ id: `m${runs++}`, content: "", tool_calls: [call("pay", { amount: 1 })] });
  return node.invoke({ messages: [message] }, { configurable: { thread_id: "t" } });
};

function throughAgent(checkpointer, ...middleware) {
  const model = new ScriptedModel((turn) => (turn < 5 ? [call("pay", { amount: 1 })] : undefined));
  const agent = langchain.createAgent({ model, tools, middleware, checkpointer });
  return () =>
    agent.invoke({ messages: [new HumanMessage("go")] }, { configurable: { thread_id: `t${runs++}` } });
}

async function compare(title, repeats, callsInRun, contenders) {
  const rows = Object.entries(contenders).map(([name, run]) => ({ name, run, times: [] }));
  for (let round = -WARM_UP; round < ROUNDS; round++) {
    for (const { run, times } of rows.toSorted(() => Math.random() - 0.5)) {
      const start = performance.now();
      for (let repeat = 0; repeat < repeats; repeat++) await run();
      if (round >= 0) times.push(((performance.now() - start) * 1000) / repeats / callsInRun);
    }
  }
  const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
  console.log(title);
  for (const { name, times } of rows) {
    const added = median(times.map((time, round) => time - rows[0].times[round]));
    console.log(
      `  ${name.padEnd(24)} ${median(times).toFixed(0).padStart(5)} µs, adding ${added.toFixed(0)}`,
    );
  }
}

await compare("one call through a node", 200, 1, {
  ToolNode: throughNode(new lib.ToolNode(tools)),
  gatedToolNode: throughNode(lib.gatedToolNode(tools, options)),
});
for (const [title, saver] of [
  ["one turn of createAgent", () => undefined],
  ["the same with a checkpointer, which a limit across runs needs", () => new lib.MemorySaver()],
]) {
  await compare(title, 6, 5, {
    "no middleware": throughAgent(saver()),
    gateMiddleware: throughAgent(saver(), lib.gateMiddleware(options)),
    toolCallLimitMiddleware: throughAgent(saver(), langchain.toolCallLimitMiddleware({ runLimit: 100 })),
  });
}
