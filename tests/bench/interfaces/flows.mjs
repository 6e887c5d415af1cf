// What a call costs late in a long flow.
import { policyOf } from "../../../js/test/support.mjs";
import { call, lib } from "../../langgraph/kit.mjs";
import { inTurn, time } from "./time.mjs";

const policy = policyOf(
  {
    look: { effect: "read" },
    plain: {},
    seen: { rules: [{ require: "flow.calls('look').exists(c, c.args.id == args.id)" }] },
    unseen: { rules: [{ reject_if: "flow.calls('look').exists(c, c.args.id == args.id)" }] },
  },
  { limits: [{ name: "all", max: 1e9, per: "flow", window: "24h" }] },
);

/** Microseconds for a call, by its kind, in a flow that has had `length` calls. */
export async function lateInFlow(length) {
  const gate = await lib.dimgate.createGate({ policy, store: "memory" });
  const [flow, history] = [gate.flow({ agent: "a", dfid: "long" }), []];
  const run = async (tool, args) =>
    (await flow.run({ tool, args, callId: crypto.randomUUID() }, () => "ok")).code === "OK";
  const turn = (one) => new lib.AIMessage({ id: crypto.randomUUID(), content: "", tool_calls: [one] });
  for (let id = 1; id <= length; id++) {
    const look = call("look", { id });
    await run(look.name, look.args);
    history.push(turn(look), new lib.ToolMessage({ content: "ok", tool_call_id: look.id }));
  }
  const tools = ["look", "plain", "seen", "unseen"].map((name) =>
    lib.tool(() => "ok", { name, description: "", schema: { type: "object" } }),
  );
  const throughNode = (node) => async (args) => {
    history[2 * length] = turn(call("plain", args));
    const { messages } = await node.invoke({ messages: history }, { configurable: { thread_id: "long" } });
    return messages[0].content === "ok";
  };
  const timed = (id, accepts) => time(Array(10).fill(JSON.stringify({ id })), inTurn(accepts), 500);
  const times = {
    "`flow.run` under a limit": await timed(0, (args) => run("plain", args)),
    "a history rule that a recent call satisfies": await timed(length, (args) => run("seen", args)),
    "a history rule that reads every call": await timed(0, (args) => run("unseen", args)),
    "a plain `ToolNode`": await timed(0, throughNode(new lib.ToolNode(tools))),
    "`gatedToolNode`": await timed(0, throughNode(lib.gatedToolNode(tools, { gate, agent: "a" }))),
  };
  await gate.close();
  return times;
}
