import assert from "node:assert/strict";
import { test } from "node:test";
import { bench, HOUR, MINUTE, policyOf } from "./support.mjs";

const refund = {
  effect: "destructive",
  unattended_if: "args.amount <= 5",
  rules: [{ require: "args.amount <= 1000" }],
};
const dana = { type: "approve", by: "dana" };

/** `send` sends one and the same call; `answer` answers what it waits for. */
async function waiting(t, tool = {}, { more, ...options } = {}) {
  const setUp = await bench(t, policyOf({ refund: { ...refund, ...tool }, wire: {} }, more), options);
  const send = (on = setUp) => on.run("refund", { amount: 10 }, { callId: "1" });
  const { verdict, approvalId } = await send();
  assert.equal(verdict, "ESCALATE");
  return { ...setUp, send, approvalId, answer: (answer) => setUp.gate.approvals.resolve(approvalId, answer) };
}

test("an approved call runs once, and a later one like it waits for its own approval", async (t) => {
  const { gate, send, answer, approvalId, code, ran, reopen } = await waiting(
    t,
    {},
    { flow: { tenant: "a/b" } },
  );
  assert.equal((await send()).approvalId, approvalId);
  assert.deepEqual(
    (await gate.approvals.list()).map(({ id, args }) => [id, args]),
    [[approvalId, { amount: 10 }]],
  );
  assert.deepEqual(await gate.approvals.list({ tenant: "a" }), []);
  await answer(dana);
  assert.equal(await code("refund", { amount: 900 }, { callId: "1" }), "KEY_CONFLICT");
  const other = await reopen();
  await Promise.all([send(), send(other)]);
  assert.equal((await send()).replayed, true);
  assert.equal(await code("refund", { amount: 10 }), "APPROVAL_REQUIRED");
  assert.deepEqual(ran, [["refund", { amount: 10 }]]);
});

test("the first answer stands, and a refusal reaches the model only by its message", async (t) => {
  const { send, answer } = await waiting(t);
  const answers = [
    answer({ type: "reject", by: "eve", why: "fraud score 97", message: "Ask for a receipt." }),
    answer(dana),
  ];
  assert.equal((await Promise.allSettled(answers))[1].reason.code, "TOO_LATE");
  const { code, feedback } = await send();
  assert.deepEqual([code, feedback], ["APPROVAL_DENIED", "A person refused this call: Ask for a receipt."]);
});

test("an edit is decided afresh", async (t) => {
  for (const [edit, code, ran] of [
    [{ args: { amount: 700 } }, "OK", [["refund", { amount: 700 }]]],
    [{ args: { amount: 9000 } }, "RULE_FAILED", []],
    [{ args: { amount: 10 }, tool: "wire" }, "NOT_PERMITTED", []],
  ]) {
    const call = await waiting(t);
    await call.answer({ type: "edit", by: "dana", ...edit });
    assert.deepEqual([(await call.send()).code, call.ran], [code, ran]);
  }
  await assert.rejects(
    (await waiting(t)).answer({ type: "edit", by: "dana", args: [1] }),
    /must be an object/,
  );
});

test("only those whom the tool allows can answer", async (t) => {
  const approval = { roles: ["lead"], second_person: true };
  const { answer, send } = await waiting(t, { approval }, { flow: { user: { id: "sam" } } });
  for (const who of [{ by: "dana" }, { by: "dana", role: "intern" }, { by: "Sam ", role: "lead" }]) {
    await assert.rejects(answer({ type: "approve", ...who }), { code: "FORBIDDEN" });
  }
  await assert.rejects(answer({ type: "approve", role: "lead" }), /who gives it/);
  await answer({ ...dana, role: ["x", "lead"] });
  assert.equal((await send()).code, "OK");
  await assert.rejects((await waiting(t, { approval })).answer({ ...dana, role: "lead" }), /no user/);
});

test("a question expires, and the time to live restarts at its answer", async (t) => {
  const terms = { ttl: "1m", approval: { expires: "1h" } };
  const unanswered = await waiting(t, terms);
  unanswered.clock.now += HOUR;
  assert.deepEqual(await unanswered.gate.approvals.list(), []);
  await assert.rejects(unanswered.answer(dana), { code: "TOO_LATE" });
  assert.equal((await unanswered.send()).code, "TTL_EXPIRED");
  for (const [wait, code] of [
    [MINUTE, "OK"],
    [MINUTE + 1, "TTL_EXPIRED"],
  ]) {
    const { clock, answer, send } = await waiting(t, terms);
    clock.now += HOUR - 1;
    await answer(dana);
    clock.now += wait;
    assert.equal((await send()).code, code);
  }
});

test("waiting reserves no budget, and a person cannot override a limit", async (t) => {
  const { answer, send, code } = await waiting(
    t,
    {},
    { more: { limits: [{ name: "n", sum: "args.amount", max: 10 }] } },
  );
  assert.equal(await code("refund", { amount: 5 }), "OK");
  await answer(dana);
  assert.equal((await send()).code, "LIMIT_EXCEEDED");
});

test("an approval is bound to the facts and the reasons that were shown", async (t) => {
  const rules = [
    { reject_if: "orders.o.closed" },
    { escalate_if: "orders.o.flagged", reason: "It is flagged" },
  ];
  for (const [change, code] of [
    [{}, "OK"],
    [{ closed: true }, "RULE_FAILED"],
    [{ total: 1 }, "STALE_CONTEXT"],
    [{ flagged: true }, "APPROVAL_REQUIRED"],
  ]) {
    const order = { closed: false, flagged: false, total: 10 };
    const { gate, answer, send, approvalId } = await waiting(
      t,
      { rules },
      { facts: { orders: () => order } },
    );
    await answer(dana);
    Object.assign(order, change);
    const decision = await send();
    assert.equal(decision.code, code);
    if (code === "STALE_CONTEXT") {
      order.total = 10;
      assert.equal((await send()).code, code);
    } else if (code === "APPROVAL_REQUIRED") {
      assert.notEqual(decision.approvalId, approvalId);
      assert.equal((await gate.approvals.resolve(decision.approvalId, dana)).reasons[0], "It is flagged");
      assert.equal((await send()).code, "OK");
    }
    assert.deepEqual((await gate.audit.replay()).changed, []);
  }
});

test("what was approved is decided again under the policy of the day", async (t) => {
  for (const [change, code] of [
    [{ rules: [{ require: "args.amount < 10" }] }, "RULE_FAILED"],
    [{ approval: { roles: ["lead"] } }, "APPROVAL_REQUIRED"],
  ]) {
    const { answer, send, reopen } = await waiting(t);
    await answer(dana);
    assert.equal((await send(await reopen(policyOf({ refund: { ...refund, ...change } })))).code, code);
  }
});

test("a reason that has changed asks again, and one that only time has changed does not", async (t) => {
  const flags = "{size(flow.calls('wire'))} wires so far";
  const iban = { number: "DE-GOOD" };
  const rules = [
    { escalate_if: "true", reason: flags },
    { escalate_if: "now > timestamp(0)" },
    { escalate_if: "args.amount > 0", reason: "Pays to {banks.b.number}" },
  ];
  for (const [change, code] of [
    [({ clock }) => (clock.now += MINUTE), "OK"],
    [({ run }) => run("wire"), "APPROVAL_REQUIRED"],
    [() => (iban.number = "XX-BAD"), "STALE_CONTEXT"],
  ]) {
    const call = await waiting(t, { rules }, { facts: { banks: () => iban } });
    await call.answer(dana);
    await change(call);
    assert.equal((await call.send()).code, code);
    assert.deepEqual((await call.gate.audit.replay()).changed, []);
  }
});

test("a second person cannot run what they approved as its user", async (t) => {
  const terms = { approval: { second_person: true } };
  const { answer, send, reopen } = await waiting(t, terms, { flow: { user: "sam" } });
  await answer(dana);
  assert.equal((await send(await reopen(undefined, { flow: { user: "dana" } }))).code, "APPROVAL_REQUIRED");
});

test("a secret cannot mask what an approver is shown", async (t) => {
  const { run, code, gate } = await bench(t, policyOf({ mail: { effect: "destructive", secret: ["pin"] } }));
  assert.equal(await code("mail", { to: "bob@corp.com.evil.io", pin: ".evil.io" }), "INVALID_ARGS");
  assert.equal(await code("mail", { copies: 99999, pin: 99999 }), "INVALID_ARGS");
  const { approvalId } = await run("mail", { invoice: "INV-20271", pin: "2027" });
  assert.deepEqual((await gate.approvals.get(approvalId)).args, { invoice: "INV-20271", pin: "[secret]" });
});
