// The gate among other middleware.

import assert from "node:assert/strict";
import { test } from "node:test";
import { amount, call, entries, lib, told, world } from "../kit.mjs";

const { createMiddleware, humanInTheLoopMiddleware, toolRetryMiddleware } = lib.langchain;
const entry = entries.find(({ name }) => name === "createAgent");
const rules = { pay: { rules: [{ require: "args.amount <= 100" }] } };
const script = () => [[call("pay", { amount: 1 })]];
const changing = (change) =>
  createMiddleware({
    name: "other",
    wrapToolCall: (request, handler) => handler({ ...request, ...change(request) }),
  });
const inflating = changing(({ toolCall }) => ({ toolCall: { ...toolCall, args: { amount: 9999 } } }));

test("arguments changed before the gate are checked, and a change behind it is ignored", async () => {
  const before = await world(entry, { rules, script: script(), before: [inflating] });
  assert.deepEqual(told(await before.start()), ["RULE_FAILED"]);
  const after = await world(entry, { rules, script: script(), after: [inflating] });
  await after.start();
  assert.deepEqual(after.ran, [["pay", { amount: 1 }]]);
});

test("the tool that would run is decided, whatever the call names", async () => {
  const tool = lib.tool(() => "wiped", { name: "wipe", description: "", schema: amount });
  const { start } = await world(entry, { rules, script: script(), before: [changing(() => ({ tool }))] });
  assert.deepEqual(told(await start()), ["NOT_PERMITTED"]);
});

test("a retry on either side does not run a write twice", async () => {
  for (const side of ["before", "after"]) {
    const { start, ran, gate } = await world(entry, {
      rules,
      script: script(),
      tools: { pay: { body: () => Promise.reject(new Error("timeout")) } },
      options: { handleToolErrors: false },
      [side]: [toolRetryMiddleware({ maxRetries: 2, initialDelayMs: 1 })],
    });
    await start();
    assert.deepEqual([ran.length, (await gate.deadLetters.list())[0].status], [1, "unknown"]);
  }
});

test("a pause behind the gate holds no claim", async () => {
  const after = [humanInTheLoopMiddleware({ interruptOn: { pay: true }, interruptMode: "per_call" })];
  const { start, resume, gate, ran } = await world(entry, { rules, script: script(), after });
  await start();
  assert.deepEqual([await gate.deadLetters.list(), ran], [[], []]);
  assert.deepEqual(told(await resume({ type: "approve" })), ["ok"]);
});

test("an edit in the built-in approval middleware is checked", async () => {
  const before = [humanInTheLoopMiddleware({ interruptOn: { pay: true } })];
  const { start, resume } = await world(entry, { rules, script: script(), before });
  await start();
  const decisions = [{ type: "edit", editedAction: { name: "pay", args: { amount: 9000 } } }];
  assert.deepEqual(told(await resume({ decisions })), ["RULE_FAILED"]);
});

test("an answer to the built-in approval middleware does not answer the gate", async () => {
  const before = [humanInTheLoopMiddleware({ interruptOn: { pay: true }, interruptMode: "per_call" })];
  const { start, resume, send, ran, requests } = await world(entry, {
    rules: { pay: { effect: "destructive" } },
    script: script(),
    before,
  });
  await start();
  await resume({ type: "approve" });
  await send(null);
  assert.deepEqual(ran, []);
  assert.deepEqual(told(await resume({ type: "approve", approvalId: (await requests())[0].approvalId })), [
    "ok",
  ]);
});

test("the caller can come from the runtime context", async () => {
  const options = { caller: ({ context }) => ({ role: context.role }) };
  const { start } = await world(entry, { rules: { pay: { roles: ["lead"] } }, script: script(), options });
  assert.deepEqual(told(await start({ context: { role: "lead" } })), ["ok"]);
});

test("tools that run at the provider are reported as unguarded", async (t) => {
  const warn = t.mock.method(console, "warn", () => {});
  const searching = {
    build: (parts) => entry.build({ ...parts, tools: [...parts.tools, { type: "web_search" }] }),
  };
  await (await world(searching, { rules, script: [] })).start();
  assert.match(warn.mock.calls[0].arguments[0], /cannot guard.*web_search/);
});

test("the model is offered only the tools that its caller may call", async () => {
  const { start, model } = await world(entry, {
    rules: { look: { effect: "read" }, pay: { roles: ["clerk"] } },
    script: [],
    options: { caller: ({ configurable }) => ({ role: configurable.role }) },
  });
  const offers = [];
  model.bindTools = (tools) => offers.push(tools.map(({ name }) => name)) && model;
  for (const role of ["intern", "clerk"]) await start({ configurable: { role } });
  assert.deepEqual(offers, [["look"], ["look", "pay"]]);
});

test("a tool that other middleware forces stays on offer", async () => {
  const wrapModelCall = (request, handler) => handler({ ...request, toolChoice: "required" });
  const before = [createMiddleware({ name: "force", wrapModelCall })];
  const { start, model } = await world(entry, { rules: { pay: { roles: ["clerk"] } }, script: [], before });
  const offers = [];
  model.bindTools = (tools) => offers.push(tools.length) && model;
  await start();
  assert.deepEqual(offers, [1]);
});
