// `node tests/soa/bench.mjs`: the SOA node beside a plain ToolNode, and the cost of an event.
// For LangGraph 0.2, run `node tests/langgraph/run.mjs soa` first and set LANGGRAPH_LINE=v0.

import { setMaxListeners } from "node:events";
import { amount, call, isV1, lib, policyOf } from "../langgraph/kit.mjs";
import { entry, SESSION } from "./support.mjs";

// Each LangChain tool listens to the graph's signal, and the warning at ten would be timed too.
setMaxListeners(0);

const { soa } = lib;
const ROUNDS = 31;
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** CPU time, since other processes share the machine. */
async function microseconds(times, work) {
  const start = process.cpuUsage();
  for (let done = 0; done < times; done++) await work();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / times;
}

/** The first is the baseline. Each round starts with another, and the first five only warm up. */
async function compare(label, times, subjects) {
  const names = Object.keys(subjects);
  const rounds = [];
  for (let round = -5; round < ROUNDS; round++) {
    const took = {};
    for (const index of names.keys()) {
      const name = names.at((index + round) % names.length);
      took[name] = await microseconds(times, subjects[name]);
    }
    if (round >= 0) rounds.push(took);
  }
  const ratios = names
    .slice(1)
    .map((name) => `${name} ${median(rounds.map((took) => took[name] / took[names[0]])).toFixed(2)}x`);
  console.log(
    `${label}: ToolNode ${median(rounds.map((took) => took[names[0]])).toFixed(0)} µs, ${ratios.join(", ")}`,
  );
}

const tools = [lib.tool(() => "ok", { name: "pay", description: "pay", schema: amount })];
const gate = await lib.dimgate.createGate({ policy: policyOf({ pay: {} }), store: "memory" });
const registry = [entry("pay", "Mutating", "AutoAllow")];
const hooks = {
  "in-process hook": { observe() {}, decide: async () => "allow" },
  "gate hook": soa.createGateBackedPermissionHook({
    gate,
    agent: "bot",
    sessionId: SESSION,
    activeMode: "WorkspaceWrite",
    registry,
  }),
};
const nodes = [
  ["plain", new lib.ToolNode(tools)],
  ...Object.entries(hooks).map(([name, hook]) => [name, soa.buildPermissionAwareToolNode({ tools, hook })]),
];
const graphOf = (node) =>
  new lib.StateGraph(lib.MessagesAnnotation).addNode("tools", node).addEdge("__start__", "tools").compile();

console.log(`LangGraph ${isV1 ? "1" : "0.2"}, Node ${process.version}`);
for (const count of [1, 10]) {
  const tool_calls = Array.from({ length: count }, (_, n) => call("pay", { amount: n }));
  const state = { messages: [new lib.AIMessage({ id: "m", content: "", tool_calls })] };
  const subjects = (wrap) =>
    Object.fromEntries(
      nodes.map(([name, node]) => {
        const subject = wrap(node);
        return [name, () => (subject.invoke ? subject.invoke(state) : subject(state))];
      }),
    );
  await compare(
    `${count} calls, the node alone`,
    200 / count,
    subjects((node) => node),
  );
  await compare(`${count} calls, in a graph`, 20, subjects(graphOf));
}

for (const count of [10_000, 100_000, 1_000_000]) {
  const bridge = new soa.EventBridge({ emitter: new soa.StreamEventEmitter(), sessionId: SESSION });
  const took = await microseconds(1, () => {
    for (let n = 0; n < count; n++)
      bridge.dispatch({ event: "on_chat_model_stream", run_id: `r${n >> 6}`, data: { chunk: "word" } });
  });
  console.log(`${count} events: ${(took / count).toFixed(1)} µs each`);
}
