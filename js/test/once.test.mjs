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
  assert.deepEqual([keys.length, new Set(keys).size], [3, 1]);
  assert.equal(await code("put", { other: 1 }), "LIMIT_EXCEEDED");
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
