import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { createGate, NotRunError, ToolFailedError } from "dimgate";
import { bench, journal, policyOf, throwing } from "./support.mjs";

const PAY = policyOf({ pay: {} });
const timeout = { does: throwing(new Error("timed out")) };

test("the same call gets the stored result, and with other arguments is refused", async (t) => {
  const { gate, run, code, reopen, ran } = await bench(t, PAY);
  await run("pay", { a: 1, b: 2 }, { callId: "1", does: () => ({ receipt: 7 }) });
  const { verdict, replayed, result } = await (await reopen()).run("pay", { b: 2.0, a: 1 }, { callId: "1" });
  assert.deepEqual([verdict, replayed, result], ["ACCEPT", true, { receipt: 7 }]);
  assert.equal(await code("pay", { a: 9 }, { callId: "1" }), "KEY_CONFLICT");
  assert.equal(ran.length, 1);
  for (const other of [{ dfid: "g" }, { dfid: "f", tenant: "acme" }]) {
    assert.equal(
      (await run("pay", { a: 1, b: 2 }, { callId: "1", on: gate.flow({ agent: "a", ...other }) })).replayed,
      false,
    );
  }
});

test("a read may run again", async (t) => {
  const { run, ran } = await bench(t, policyOf({ look: { effect: "read" } }));
  await assert.rejects(run("look", {}, { callId: "1", ...timeout }));
  await run("look", {}, { callId: "1" });
  await run("look", {}, { callId: "1" });
  assert.equal(ran.length, 3);
});

test("a write that still runs is not started again, under any id", async (t) => {
  const { run, code, reopen, ran } = await bench(t, PAY);
  const other = await reopen();
  const does = async () => [
    await code("pay", {}, { callId: "1" }),
    await code("pay"),
    await other.code("pay", {}, { callId: "1" }),
  ];
  assert.deepEqual((await run("pay", {}, { callId: "1", does })).result, Array(3).fill("OUTCOME_UNKNOWN"));
  const twice = await Promise.all([
    code("pay", { n: 2 }, { callId: "2" }),
    code("pay", { n: 2 }, { callId: "2" }),
  ]);
  assert.deepEqual([twice, ran.length], [["OK", "OUTCOME_UNKNOWN"], 2]);
});

test("after a throw, a retry cannot pay twice until an operator has looked", async (t) => {
  const policy = policyOf({ pay: { args: { properties: { n: {}, currency: { default: "EUR" } } } } });
  const { gate, store, run, code } = await bench(t, policy);
  await assert.rejects(run("pay", { n: 1 }, { callId: "1", ...timeout }), /timed out/);
  const retries = [
    code("pay", { n: 1 }, { callId: "1" }),
    code("pay", { n: 1 }),
    code("pay", { n: 1, currency: "EUR" }),
  ];
  assert.deepEqual(await Promise.all(retries), Array(3).fill("OUTCOME_UNKNOWN"));
  assert.equal(await code("pay", { n: 2 }), "OK");

  const [letter, ...others] = await gate.deadLetters.list();
  assert.deepEqual(
    [letter.status, letter.error, letter.args, others],
    ["unknown", "timed out", { n: 1, currency: "EUR" }, []],
  );
  const operator = await createGate({ store });
  await operator.deadLetters.settle(letter.id, { finding: "succeeded", by: "dana", result: "found it" });
  assert.equal((await run("pay", { n: 1 }, { callId: "1" })).result, "found it");
  assert.deepEqual(await gate.deadLetters.list(), []);
  await assert.rejects(operator.deadLetters.settle(letter.id, { finding: "notRun", by: "eve" }), {
    code: "TOO_LATE",
  });
});

test("a tool can say that nothing ran, or that it failed", async (t) => {
  const { gate, run, code, ran } = await bench(t, PAY);
  await assert.rejects(
    run("pay", {}, { callId: "1", does: throwing(new NotRunError("no connection")) }),
    NotRunError,
  );
  assert.equal(await code("pay", {}, { callId: "1" }), "OK");
  for (let tries = 0; tries < 2; tries++) {
    const declined = run("pay", {}, { callId: "2", does: throwing(new ToolFailedError("declined")) });
    await assert.rejects(declined, { name: "ToolFailedError", message: "declined" });
  }
  assert.equal(ran.length, 3);
  const [letter] = await gate.deadLetters.list();
  const retried = await gate.deadLetters.retry(letter, { by: "dana" }, (_, intent) => intent);
  assert.deepEqual(
    [letter.status, retried.result.idempotencyKey, retried.result.attempt],
    ["failed", letter.idempotencyKey, 2],
  );
  assert.deepEqual(await gate.deadLetters.list(), []);
});

test("an idempotent tool runs again under the same key, and is counted once", async (t) => {
  const { gate, run, code } = await bench(
    t,
    policyOf({ put: { idempotent: true } }, { limits: [{ name: "n", max: 2 }] }),
  );
  const keys = [];
  const noting = (then) => ({ does: (_, intent) => keys.push(intent.idempotencyKey) && then() });
  await assert.rejects(run("put", {}, { callId: "1", ...noting(timeout.does) }));
  await assert.rejects(
    run("put", {}, { callId: "1", ...noting(throwing(new NotRunError("no connection"))) }),
  );
  assert.equal((await gate.deadLetters.list())[0].status, "unknown");
  await run(
    "put",
    {},
    noting(() => "done"),
  );
  assert.deepEqual([keys.length, new Set(keys).size, await gate.deadLetters.list()], [3, 1, []]);
  await run(
    "put",
    {},
    noting(() => "a new call"),
  );
  assert.deepEqual([new Set(keys).size, await code("put", { other: 1 })], [2, "LIMIT_EXCEEDED"]);
});

test("a business key holds across flows", async (t) => {
  const { gate, run, code, ran } = await bench(t, policyOf({ pay: { key: "args.invoice" } }));
  const elsewhere = () => ({ on: gate.flow({ agent: "a" }) });
  await assert.rejects(run("pay", { invoice: 1, n: 5 }, { does: throwing(new NotRunError("later")) }));
  await run("pay", { invoice: 1, n: 6 }, { ...elsewhere(), does: () => "receipt" });
  assert.equal((await run("pay", { invoice: 1, n: 6 }, elsewhere())).result, "receipt");
  assert.equal(await code("pay", { invoice: 1, n: 7 }, elsewhere()), "KEY_CONFLICT");
  await assert.rejects(run("pay", { invoice: 2 }, timeout));
  assert.equal(await code("pay", { invoice: 2 }, elsewhere()), "OUTCOME_UNKNOWN");
  assert.deepEqual([await code("pay", {}), await code("pay", { invoice: "" })], ["RULE_ERROR", "RULE_ERROR"]);
  assert.equal(ran.length, 3);
});

test("an abort leaves the outcome unknown, and a late one overwrites nothing", async (t) => {
  const { gate, run, code, ran } = await bench(t, PAY);
  const early = new AbortController();
  const stopped = run("pay", {}, { signal: early.signal });
  early.abort();
  await assert.rejects(stopped, { name: "AbortError" });
  assert.deepEqual(ran, []);

  const late = new AbortController();
  const does = async () => {
    late.abort();
    return "paid after all";
  };
  await assert.rejects(run("pay", {}, { signal: late.signal, does }), { name: "AbortError" });
  while ((await journal(gate)).at(-1).kind !== "late") await sleep(1);
  assert.equal((await journal(gate)).at(-1).payload.result, "paid after all");
  assert.equal(await code("pay"), "OUTCOME_UNKNOWN");
});

test("another process can settle what one submitted", async (t) => {
  const { flow, reopen } = await bench(t, PAY);
  const call = { tool: "pay", args: { n: 1 }, callId: "1" };
  const intent = JSON.parse(JSON.stringify((await flow.submit(call)).intent));
  const worker = (await reopen()).flow;
  assert.deepEqual(await worker.settle(intent, { result: "first" }), { late: false });
  assert.deepEqual(await worker.settle(intent, { status: "notRun" }), { late: true });
  const again = await flow.submit(call);
  assert.deepEqual([again.intent, again.result], [undefined, "first"]);
});

test("a result that JSON cannot hold still counts as a success", async (t) => {
  const { run, ran } = await bench(t, PAY);
  const result = new Map();
  assert.equal((await run("pay", {}, { callId: "1", does: () => result })).result, result);
  const again = await run("pay", {}, { callId: "1" });
  assert.deepEqual([again.replayed, again.result, ran.length], [true, undefined, 1]);
});

test("compensating undoes completed steps in reverse, each through the gate and once", async (t) => {
  const tools = {
    book: { compensate: { tool: "cancel", args: { booking: "result.id" } } },
    charge: { compensate: "refund" },
    mail: {},
    cancel: { effect: "destructive" },
    refund: { compensate: "charge" },
  };
  const { gate, flow, run } = await bench(t, policyOf(tools));
  await run("book", {}, { does: () => ({ id: "b1" }) });
  await run("charge", { n: 5 });
  await assert.rejects(run("charge", { n: 6 }, { does: throwing(new ToolFailedError("declined")) }));
  const undone = [];
  const executors = { cancel: (args) => undone.push(args), refund: (args) => undone.push(args) };

  const paused = await flow.compensate(executors);
  assert.deepEqual(
    [paused.complete, paused.steps.map(({ undo }) => undo.verdict)],
    [false, ["ACCEPT", "ESCALATE"]],
  );
  await gate.approvals.resolve(paused.steps[1].undo.approvalId, { type: "approve", by: "dana" });
  assert.equal((await flow.compensate(executors)).complete, true);
  assert.deepEqual(undone, [{ n: 5 }, { booking: "b1" }]);

  await run("mail");
  const { complete, steps } = await flow.compensate(executors);
  assert.deepEqual([complete, steps[0].tool, steps[0].undo, undone.length], [false, "mail", undefined, 2]);
});

test("an operator's retry runs once, as the call first ran and on its first budget", async (t) => {
  const policy = policyOf(
    { pay: { args: { properties: { currency: { default: "EUR" } } } } },
    { contract: { min_confidence: 0.5 }, limits: [{ name: "one", max: 1 }] },
  );
  const { gate, run } = await bench(t, policy);
  const call = { callId: "1", confidence: 0.9 };
  await assert.rejects(run("pay", {}, { ...call, ...timeout }));
  const [letter] = await gate.deadLetters.list();
  const retry = (does) => gate.deadLetters.retry(letter, { by: "dana" }, does);
  const { result } = await retry(async (args) => {
    await assert.rejects(retry(assert.fail), { code: "TOO_LATE" });
    return args;
  });
  assert.deepEqual([result, await gate.deadLetters.list()], [{ currency: "EUR" }, []]);
  assert.deepEqual((await run("pay", {}, call)).result, result);
});

test("a retry that is allowed serves one call, under any id", async (t) => {
  for (const first of [timeout, { does: throwing(new ToolFailedError("declined")) }]) {
    const { gate, run, ran } = await bench(t, PAY);
    await assert.rejects(run("pay", {}, { callId: "1", ...first }));
    const [{ id, idempotencyKey }] = await gate.deadLetters.list();
    await gate.deadLetters.settle(id, { finding: "retry", by: "dana" });
    assert.equal((await gate.deadLetters.list())[0].mayRetry, true);
    await run("pay", {}, { callId: "2", does: (_, intent) => intent.idempotencyKey });
    const again = await run("pay", {}, { callId: "1" });
    assert.deepEqual([again.result, ran.length, await gate.deadLetters.list()], [idempotencyKey, 2, []]);
    assert.deepEqual((await gate.audit.replay()).changed, []);
  }
});

test("an idempotent retry that does not run leaves the business key held", async (t) => {
  const { gate, run, code } = await bench(t, policyOf({ put: { idempotent: true, key: "args.id" } }));
  await assert.rejects(run("put", { id: 17 }, timeout));
  const elsewhere = { on: gate.flow({ agent: "a" }), does: throwing(new NotRunError("no connection")) };
  await assert.rejects(run("put", { id: 17 }, elsewhere));
  assert.deepEqual(
    [await code("put", { id: "17" }), (await gate.deadLetters.list()).length],
    ["KEY_CONFLICT", 1],
  );
});

test("a claim is confirmed once", async (t) => {
  const { gate, flow, clock } = await bench(t, policyOf({ pay: { ttl: "1m" } }));
  const call = { tool: "pay", args: {}, callId: "1" };
  await flow.submit(call);
  assert.equal((await flow.confirm(call)).code, "OK");
  clock.now += 61_000;
  await assert.rejects(flow.confirm(call), { code: "TOO_LATE" });
  assert.equal((await gate.deadLetters.list()).length, 1);
});

test("after a crash, neither the same turn nor another key for secrets lets a retry through", async (t) => {
  const policy = policyOf({ pay: { secret: ["pin"] } });
  const { flow, reopen } = await bench(t, policy, { secretKey: "first" });
  await flow.submit({ tool: "pay", args: { pin: "4711" }, callId: "1", turn: "3" });
  const retry = async (secretKey, pin) =>
    (await reopen(policy, { secretKey })).code("pay", { pin }, { turn: "3" });
  assert.equal(await retry("first", "4711"), "OUTCOME_UNKNOWN");
  assert.equal(await retry("second", "4711"), "OUTCOME_UNKNOWN");
  assert.equal(await retry("first", "0815"), "OK");
});

test("compensation needs no confidence, and is not complete while an outcome is unknown", async (t) => {
  const tools = { book: { compensate: { tool: "cancel", args: { id: "result.id" } } }, cancel: {} };
  const { flow, run } = await bench(t, policyOf(tools, { contract: { min_confidence: 0.5 } }));
  await run("book", { n: 1 }, { confidence: 1, does: () => ({ id: 2 ** 62 }) });
  await assert.rejects(run("book", { n: 2 }, { confidence: 1, ...timeout }));
  const { complete, steps } = await flow.compensate({ cancel: ({ id }) => id });
  assert.deepEqual(
    [complete, steps.map(({ status, undo }) => [status, undo?.result])],
    [
      false,
      [
        ["unknown", undefined],
        ["succeeded", String(2 ** 62)],
      ],
    ],
  );
});
