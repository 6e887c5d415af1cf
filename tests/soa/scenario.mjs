// Graphs for the demo binary to run, as its ADAPTER_MODULE. SCENARIO picks one, and TRACE is the trace vector.

import { readFileSync } from "node:fs";
import { call, lib, loop, policyOf } from "../langgraph/kit.mjs";
import { answerNext, StreamingModel, streamOf } from "./model.mjs";
import { baseCard } from "./support.mjs";

const { SCENARIO, TRACE } = process.env;
const trace = JSON.parse(readFileSync(TRACE, "utf8")).langgraph_events;
const outputOf = (name) =>
  trace.find((event) => event.event === "on_tool_end" && event.name === name)?.data.output;

const scripts = {
  trace: trace
    .filter(({ event }) => event === "on_chat_model_end")
    .map(({ run_id, data }) => ({
      chunks: trace.flatMap((event) => (event.run_id === run_id && event.data.chunk) || []),
      calls: data.output.tool_calls,
    })),
  notes: [
    { calls: [call("read_note")] },
    { calls: [call("add_note", { text: "milk" })] },
    { chunks: ["done"] },
  ],
  failure: [{ calls: [call("echo")] }, { chunks: ["done"] }],
};

export const memory = SCENARIO === "trace" ? () => ({ loaded_count: 0, tokens: 0 }) : undefined;

export default async function run({ bridge, backEndUrl, backEndBearer, sessionId, activeMode, registry }) {
  if (SCENARIO === "replay") return bridge.consume(trace);
  const body = (name) => () => {
    if (name === "echo") throw new Error("it broke");
    console.error(`ran ${name}`);
    return outputOf(name) ?? "ok";
  };
  const schema = { type: "object", properties: {} };
  const gate = await lib.dimgate.createGate({ policy: policyOf({ unused: {} }), store: "memory" });
  const runner = { runnerBaseUrl: backEndUrl, bearer: backEndBearer };
  const adapter = lib.soa.createLangGraphAdapter({
    tools: registry.map(({ name }) => lib.tool(body(name), { name, description: name, schema })),
    permission: { ...runner, sessionId, registry, prompts: { gate } },
    audit: { ...runner, activeMode },
    card: { baseCard: baseCard(), adapterVersion: lib.soa.ADAPTER_VERSION },
    ...(SCENARIO === "trace" && { preToolUse: () => "allow", postToolUse: () => undefined }),
  });
  await Promise.all([
    bridge.consume(streamOf(loop(new StreamingModel(scripts[SCENARIO]), adapter.toolNode))),
    SCENARIO === "trace" && answerNext(gate, { type: "approve" }),
  ]);
  await adapter.close();
}
