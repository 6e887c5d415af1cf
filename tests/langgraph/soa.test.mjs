// The SOA tool node, its events and its hook on a local gate.

import assert from "node:assert/strict";
import { test } from "node:test";
import { answerNext, StreamingModel, streamOf } from "../soa/model.mjs";
import { baseCard, entry, recordsOf, SESSION } from "../soa/support.mjs";
import { amount, call, controls, journalOf, lib, loop, policyOf, ScriptedModel, told } from "./kit.mjs";

const { AIMessage, AIMessageChunk, Command, HumanMessage, MemorySaver, ToolMessage, soa, z } = lib;

const registry = [
  entry("look", "ReadOnly", "AutoAllow"),
  entry("pay", "Mutating", "AutoAllow"),
  entry("mail", "Mutating", "Prompt"),
  entry("wipe", "Destructive", "Prompt"),
];
const ONE = { amount: 1 };
const allowing = { observe() {}, decide: async () => "allow" };
const asking = (...tool_calls) => ({ messages: [new AIMessage({ id: "m", content: "", tool_calls })] });
const denied = (name) => `permission denied for tool ${name}`;

function toolsOf(bodies = {}, schema = amount) {
  const ran = [];
  const tools = registry.map(({ name }) =>
    lib.tool(
      (args, config) => {
        ran.push({ name, args, at: process.hrtime.bigint() });
        return bodies[name]?.(args, config) ?? "ok";
      },
      { name, description: name, schema },
    ),
  );
  return { tools, ran };
}

async function gated(t, { rules, policy, bodies, ...options } = {}) {
  const tools = { look: { effect: "read" }, pay: {}, mail: {}, wipe: {}, ...rules };
  const gate = await lib.dimgate.createGate({ policy: policyOf(tools, policy), store: "memory" });
  t.after(() => gate.close());
  const permission = {
    gate,
    agent: "bot",
    sessionId: SESSION,
    activeMode: "WorkspaceWrite",
    registry,
    ...options,
  };
  const [made, hook] = [toolsOf(bodies), soa.createGateBackedPermissionHook(permission)];
  return {
    ...made,
    gate,
    hook,
    permission,
    node: soa.buildPermissionAwareToolNode({ tools: made.tools, hook }),
  };
}

async function eventsOf(node, turns) {
  const emitter = new soa.StreamEventEmitter();
  const bridge = new soa.EventBridge({ emitter, sessionId: SESSION });
  const error = await bridge
    .consume(streamOf(loop(new StreamingModel(turns), node)))
    .catch((thrown) => thrown);
  const events = emitter.snapshot(SESSION);
  const ofTools = events.filter(({ type }) => /Tool|Permission/.test(type));
  return { error, events, ofTools, types: ofTools.map(({ type }) => type) };
}

test("every call is observed and decided before any runs, and replies keep their order", async () => {
  const steps = [];
  const note = (step) => steps.push({ step, at: process.hrtime.bigint() });
  const hook = {
    observe: (name) => note(`observe ${name}`),
    async decide(name) {
      await new Promise((resolve) => setTimeout(resolve, 5));
      note(`decide ${name}`);
      return name === "wipe" ? "deny" : "allow";
    },
  };
  const { tools, ran } = toolsOf({ look: () => new Promise((resolve) => setTimeout(resolve, 20, "slow")) });
  const calls = [call("look", ONE), call("wipe", ONE), call("pay", ONE)];
  const state = await controls(
    loop(new ScriptedModel([calls]), soa.buildPermissionAwareToolNode({ tools, hook })),
  ).start();
  assert.deepEqual(
    steps.map(({ step }) => step),
    calls.flatMap(({ name }) => [`observe ${name}`, `decide ${name}`]),
  );
  assert.deepEqual(
    ran.map(({ name }) => name),
    ["look", "pay"],
  );
  assert.ok(ran.every((run) => steps.every(({ at }) => at < run.at)));
  assert.deepEqual(told(state), ["slow", denied("wipe"), "ok"]);
  const { status, name, tool_call_id } = state.messages[3];
  assert.deepEqual([status, name, tool_call_id], ["error", "wipe", calls[1].id]);
});

test("only exactly `allow` runs a tool", async (t) => {
  t.mock.method(console, "warn", () => {});
  const { tools, ran } = toolsOf();
  const fail = () => assert.fail("broken");
  const hooks = [true, "ALLOW", undefined].map((answer) => ({ ...allowing, decide: async () => answer }));
  for (const hook of [...hooks, { ...allowing, decide: fail }, { ...allowing, observe: fail }]) {
    const { messages } = await soa.buildPermissionAwareToolNode({ tools, hook })(
      asking({ name: "pay", args: ONE }),
    );
    assert.deepEqual([messages[0].content, messages[0].tool_call_id], [denied("pay"), "unknown"]);
  }
  assert.deepEqual(ran, []);
});

test("arguments are parsed once and fixed when observed", async () => {
  const { tools, ran } = toolsOf({}, z.object({ amount: z.number().transform((value) => value * 100) }));
  const [state, seen] = [asking(call("pay", { amount: 5 })), []];
  const tamper = (_name, args) => {
    seen.push(args.amount);
    args.amount = state.messages[0].tool_calls[0].args.amount = 9;
    return "allow";
  };
  await soa.buildPermissionAwareToolNode({ tools, hook: { observe: tamper, decide: tamper } })(state);
  assert.deepEqual([seen, ran[0].args], [[500, 500], { amount: 500 }]);
});

test("no calls, unknown tools, bad and cut-off arguments, chunks and commands", async () => {
  const update = { messages: [new ToolMessage({ content: "moved", tool_call_id: "c" })] };
  const { tools, ran } = toolsOf({ mail: () => new Command({ update }) });
  const node = soa.buildPermissionAwareToolNode({ tools, hook: allowing });
  for (const messages of [[], [new HumanMessage("hi")], [new AIMessage("done")]])
    assert.deepEqual(await node({ messages }), {});
  await assert.rejects(node({}), /needs a state with `messages`/);
  const chunk = (args) => ({
    messages: [
      new AIMessageChunk({ content: "", tool_call_chunks: [{ id: "c", name: "pay", args, index: 0 }] }),
    ],
  });
  const [unknown, invalid] = told(await node(asking(call("nope"), call("pay", { amount: "x" }))));
  assert.equal(unknown, denied("nope"));
  assert.match(invalid, /invalid arguments: args.amount/);
  assert.match(told(await node(chunk('{"amount":12')))[0], /cut off/);
  assert.deepEqual(ran, []);
  assert.deepEqual(told(await node(chunk('{"amount":12}'))), ["ok"]);
  const graph = loop(new ScriptedModel([[call("mail", ONE, "c"), call("look", ONE)]]), node);
  assert.deepEqual(told(await controls(graph).start()), ["moved", "ok"]);
});

test("a hook that pauses the graph runs nothing until it is resumed", async () => {
  const { tools, ran } = toolsOf();
  const hook = { observe() {}, decide: async (name) => (name === "wipe" ? lib.interrupt(name) : "allow") };
  const model = new ScriptedModel([[call("pay", ONE), call("wipe", ONE)]]);
  const graph = controls(
    loop(model, soa.buildPermissionAwareToolNode({ tools, hook }), { checkpointer: new MemorySaver() }),
  );
  await graph.start();
  assert.deepEqual(ran, []);
  assert.deepEqual(told(await graph.resume("allow")), ["ok", "ok"]);
  assert.equal(ran.length, 2);
});

test("the stages run in order, and a denial skips the later ones", async (t) => {
  t.mock.method(console, "warn", () => {});
  const steps = [];
  const step = (label, answer) => (use) => {
    steps.push(`${label} ${use.tool_name}`);
    return answer(use.tool_name);
  };
  const { tools, ran } = toolsOf();
  const node = soa.buildPermissionAwareToolNode({
    tools,
    hook: { observe() {}, decide: async (name) => (name === "wipe" ? "deny" : "allow") },
    preToolUse: step("pre", (name) => (name === "mail" ? "deny" : "allow")),
    postToolUse: step("post", (name) => (name === "look" ? assert.fail("broken") : "masked")),
    audit: {
      sessionId: SESSION,
      queue: { append: step("audit", async () => {}), isReady: async () => true },
    },
  });
  const replies = [];
  for (const name of ["pay", "mail", "wipe", "look"])
    replies.push(...told(await node(asking(call(name, ONE)))));
  assert.deepEqual(replies, [
    "masked",
    denied("mail"),
    denied("wipe"),
    "The tool `look` ran, but its result is withheld.",
  ]);
  assert.deepEqual(steps, [
    "pre pay",
    "post pay",
    "audit pay",
    "pre mail",
    "pre look",
    "post look",
    "audit look",
  ]);
  assert.equal(ran.length, 2);
});

test("a real stream maps to the validator's sixteen events", async () => {
  const turns = [{ chunks: ["a", "b"], calls: [call("look", ONE)] }, { chunks: ["c", "d"] }];
  const { events } = await eventsOf(new lib.ToolNode(toolsOf().tools), turns);
  const said =
    "MessageStart ContentBlockStart ContentBlockDelta ContentBlockDelta ContentBlockEnd MessageEnd";
  assert.equal(
    events.map(({ type }) => type).join(" "),
    `SessionStart ${said} ToolInputStart ToolResult ${said} SessionEnd`,
  );
  assert.equal(events.map(({ payload }) => payload.delta ?? "").join(""), "abcd");
  assert.equal(events[8].payload.output_digest, soa.digestOf("ok"));
  assert.deepEqual(events.at(-1).payload, {
    stop_reason: "Completed",
    final_event_id: events.at(-2).event_id,
  });
});

test("the node's events: a read, a write, a denial, a failing tool and a failing graph", async (t) => {
  const { node } = await gated(t, {
    bodies: { pay: ({ amount }) => (amount === 2 ? assert.fail("x".repeat(2000)) : "ok") },
  });
  const run = (name, args = ONE) =>
    eventsOf(node, [{ calls: [call(name, args, "c")] }, { chunks: ["done"] }]);
  const asked = ["ToolInputStart", "PermissionPrompt", "PermissionDecision"];
  assert.deepEqual((await run("look")).types, ["ToolInputStart", "ToolInputEnd", "ToolResult"]);
  const paid = await run("pay");
  assert.deepEqual(paid.types, [...asked, "ToolInputEnd", "ToolResult"]);
  assert.equal(paid.ofTools[1].payload.tool.args_digest, soa.digestOf(ONE));
  assert.deepEqual(paid.ofTools[3].payload, { tool_call_id: "c", args_digest: soa.digestOf(ONE) });
  const wiped = await run("wipe");
  assert.deepEqual(wiped.types, asked);
  assert.equal(wiped.ofTools[2].payload.reason, "risk-class-not-permitted-under-capability");
  const failed = await run("pay", { amount: 2 });
  assert.deepEqual(failed.types, [...asked, "ToolInputEnd", "ToolError"]);
  assert.equal(failed.ofTools[4].payload.message.length, 1024);
  const broken = await eventsOf(node, [{ error: new Error("no model") }]);
  assert.deepEqual([broken.error.message, broken.events.at(-1).payload.stop_reason], ["no model", "Failed"]);
});

test("a Prompt waits for a person, and nothing runs meanwhile", async (t) => {
  const { node, gate, ran } = await gated(t);
  const running = eventsOf(node, [{ calls: [call("look", ONE), call("pay", ONE), call("mail", ONE)] }, {}]);
  const approval = await answerNext(gate, { type: "approve" });
  assert.deepEqual([approval.tool, approval.args, ran], ["mail", ONE, []]);
  const { ofTools } = await running;
  assert.deepEqual(ran.map(({ name }) => name).sort(), ["look", "mail", "pay"]);
  const { prompt_id, signer_kid } = ofTools.findLast(({ type }) => type === "PermissionDecision").payload;
  assert.deepEqual([prompt_id, signer_kid], [approval.id.replace("ap_", "prm_"), "dana"]);
  assert.deepEqual([(await gate.audit.verify()).ok, await gate.deadLetters.list()], [true, []]);
});

test("a refusal, an edit and silence deny", async (t) => {
  const { node, gate, ran } = await gated(t);
  for (const answer of [{ type: "reject" }, { type: "edit", args: { amount: 2 } }]) {
    const [state] = await Promise.all([node(asking(call("mail", ONE))), answerNext(gate, answer)]);
    assert.deepEqual(told(state), [denied("mail")]);
  }
  const hasty = await gated(t, { promptTimeoutMs: 20, approval: { roles: ["lead"] } });
  assert.deepEqual(told(await hasty.node(asking(call("mail", ONE)))), [denied("mail")]);
  assert.deepEqual([ran, hasty.ran, await hasty.gate.approvals.list()], [[], [], []]);
});

test("the gate's policy tightens SOA's resolution, and asks only once", async (t) => {
  const mail = { rules: [{ reject_if: "args.amount > 10" }, { escalate_if: "args.amount > 5" }] };
  const policy = { limits: [{ name: "two", tools: ["pay"], sum: "args.amount", max: 2, per: "agent" }] };
  const { node, gate, hook } = await gated(t, { rules: { mail }, policy });
  const pay = () => call("pay", ONE);
  const calls = [pay(), pay(), pay(), call("mail", { amount: 11 }), call("wipe", ONE)];
  assert.deepEqual(told(await node(asking(...calls))), [
    "ok",
    "ok",
    denied("pay"),
    denied("mail"),
    denied("wipe"),
  ]);
  const codes = (await journalOf(gate)).filter(({ verdict }) => verdict === "REJECT").map(({ code }) => code);
  assert.deepEqual(codes, ["LIMIT_EXCEEDED", "RULE_FAILED", "NOT_PERMITTED"]);
  const [state] = await Promise.all([
    node(asking(call("mail", { amount: 6 }))),
    answerNext(gate, { type: "approve" }),
  ]);
  assert.deepEqual(told(state), ["ok"]);
  assert.deepEqual(
    [await hook.decide("look", {}), await hook.decide("pay", ONE), await hook.decide("nope", {})],
    ["allow", "deny", "deny"],
  );
});

test("a call that waited behind a prompt is decided again", async (t) => {
  const { node, gate, ran } = await gated(t);
  const running = node(asking(call("pay", ONE), call("mail", ONE)));
  while ((await gate.approvals.list()).length === 0) await new Promise(setImmediate);
  await gate.agents.suspend("bot", { by: "dana" });
  await answerNext(gate, { type: "approve" });
  assert.deepEqual([told(await running), ran], [[denied("pay"), denied("mail")], []]);
});

test("a pre-hook's denial gives the budget back, and a policy's defaults are reported", async (t) => {
  const args = {
    type: "object",
    properties: { amount: { type: "number" }, fee: { type: "number", default: 3 } },
  };
  const policy = { limits: [{ name: "one", tools: ["pay"], sum: "args.amount", max: 1, per: "agent" }] };
  const { hook } = await gated(t, { rules: { pay: { args } }, policy });
  const { tools, ran } = toolsOf({}, amount.extend({ fee: z.number().optional() }));
  const run = (answer) =>
    eventsOf(soa.buildPermissionAwareToolNode({ tools, hook, preToolUse: () => answer }), [
      { calls: [call("pay", ONE)] },
      {},
    ]);
  assert.equal((await run("deny")).ofTools.at(-1).payload.outcome, "deny");
  const { outcome, args_digest_after } = (await run("allow")).ofTools[3].payload;
  assert.deepEqual([outcome, args_digest_after], ["replace_args", soa.digestOf({ amount: 1, fee: 3 })]);
  assert.deepEqual(
    ran.map(({ args }) => args),
    [{ amount: 1, fee: 3 }],
  );
});

test("a prompt shows no secret", async (t) => {
  const { hook, gate } = await gated(t, { rules: { mail: { secret: ["token"] } } });
  const asked = hook.decide("mail", { token: "hunter2-hunter2" });
  await answerNext(gate, { type: "approve" });
  assert.equal(await asked, "allow");
  assert.doesNotMatch(JSON.stringify(await journalOf(gate)), /hunter2/);
});

test("the whole adapter runs a write once, and audits it once", async (t) => {
  const backEnd = await soa.startDemoBackEnd();
  t.after(backEnd.close);
  const { tools, ran, permission } = await gated(t);
  const adapter = soa.createLangGraphAdapter({
    tools,
    permission,
    audit: { runnerBaseUrl: backEnd.url, bearer: backEnd.bearer, activeMode: "WorkspaceWrite" },
    card: { baseCard: baseCard(), adapterVersion: soa.ADAPTER_VERSION },
  });
  const [state, config] = [asking(call("pay", ONE), call("wipe", ONE)), { configurable: { thread_id: "t" } }];
  for (const _ of [1, 2])
    assert.deepEqual(told(await adapter.toolNode(state, config)), ["ok", denied("wipe")]);
  assert.equal(ran.length, 1);
  assert.ok(adapter.permissionHook.getObservations()[1].at < ran[0].at);
  await adapter.close();
  const rows = (await recordsOf(backEnd.url)).map((row) => [row.tool, row.args_digest, row.retention_class]);
  assert.deepEqual(rows, [["pay", soa.digestOf(ONE), "standard-90d"]]);
});

test("an `observe` that rejects denies, and a misspelt option is refused", async (t) => {
  t.mock.method(console, "warn", () => {});
  const [{ tools, ran }, hook] = [toolsOf(), { ...allowing, observe: async () => assert.fail("down") }];
  const state = await soa.buildPermissionAwareToolNode({ tools, hook })(asking(call("pay", ONE)), {});
  assert.deepEqual([told(state), ran], [[denied("pay")], []]);
  assert.throws(() => soa.buildPermissionAwareToolNode({ tools, hook, preTooluse() {} }), /`preTooluse`/);
});

test("the user's words are a source under the gate's hook", async (t) => {
  const rules = { pay: { sources: { amount: ["input"] } } };
  const { node, ran } = await gated(t, { rules, promptTimeoutMs: 20 });
  const { messages } = asking(call("pay", { amount: 75 }), call("pay", { amount: 76 }));
  await node(
    { messages: [new HumanMessage("Pay 75 now."), ...messages] },
    { configurable: { thread_id: "t" } },
  );
  assert.deepEqual(
    ran.map(({ args }) => args),
    [{ amount: 75 }],
  );
});

test("an error that may quote a secret is not put in an event", async (t) => {
  const bodies = { pay: ({ amount }) => assert.fail(`bad pin ${amount}`) };
  const { node } = await gated(t, { rules: { pay: { secret: ["amount"] } }, bodies });
  const told = JSON.stringify(await eventsOf(node, [{ calls: [call("pay", { amount: 73519.25 })] }, {}]));
  assert.deepEqual([told.includes("ToolError"), told.includes("73519.25")], [true, false]);
});

test("a stream that was left unfinished does not hide the next one's start and end", async () => {
  const types = [];
  const bridge = new soa.EventBridge({
    emitter: { emit: ({ type }) => void types.push(type) },
    sessionId: SESSION,
  });
  bridge.dispatch({ event: "on_chain_start", run_id: "a" });
  await bridge.consume(["on_chain_start", "on_chain_end"].map((event) => ({ event, run_id: "b" })));
  assert.deepEqual(types, ["SessionStart", "SessionEnd", "SessionStart", "SessionEnd"]);
});
