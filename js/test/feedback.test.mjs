import assert from "node:assert/strict";
import { test } from "node:test";
import { createGate, loadPolicy, runScenarios, ToolFailedError } from "dimgate";
import { bench, HOUR, MINUTE, policyOf, START, seeded, throwing } from "./support.mjs";

const budget = (limit, rest) =>
  policyOf({ pay: {} }, { limits: [{ name: "b", sum: "args.cost", max: 100, ...limit }], ...rest });
const remedy = ({ feedback }) => feedback.replace('The call does not fit in the limit "b".', "").trim();

test("a limit says what is left, and when the call will fit", async (t) => {
  const { run, clock } = await bench(t, budget({ window: "24h" }));
  for (const cost of [30, 30, 30]) {
    await run("pay", { cost });
    clock.now += HOUR;
  }
  const left = "The limit allows 100, of which 10 is left.";
  assert.equal(remedy(await run("pay", { cost: 50 })), `${left} It will fit in 22 hours.`);
  assert.equal(remedy(await run("pay", { cost: 101 })), left);
});

test("a call fits after the time that it is told, and not before", async (t) => {
  const [{ run, code, clock }, random] = [await bench(t, budget({ window: "100s" })), seeded(8)];
  let waits = 0;
  for (let round = 0; round < 600; round++) {
    const cost = 1 + random(random(10) === 0 ? 60 : 3);
    const seconds = (await run("pay", { cost })).feedback.match(/in (\d+) second/)?.[1];
    clock.now += 1000 * (seconds ? seconds - 1 : random(2));
    if (!seconds) continue;
    assert.equal(await code("pay", { cost }), "LIMIT_EXCEEDED");
    clock.now += 1000;
    assert.equal(await code("pay", { cost }), "OK");
    waits++;
  }
  assert.ok(waits > 20);
});

test("a limit gives away no fact, and no total of another's account", async (t) => {
  const facts = { context_store: { orders: { o: { total: 7 } } } };
  for (const [limit, said] of [
    [{ max: "orders[args.to].total" }, ""],
    [{ sum: "orders[args.to].total * 20" }, ""],
    [{ per: "args.to" }, "The limit allows 100 in all."],
  ]) {
    const { run } = await bench(t, budget({ window: "1h", ...limit }, facts));
    assert.equal(remedy(await run("pay", { cost: 101, to: "o" })), said);
  }
});

test("an open breaker says when to try again", async (t) => {
  const { run, clock } = await bench(t, policyOf({ pay: { breaker: { failures: 1, cooldown: "10m" } } }));
  await assert.rejects(run("pay", { n: 1 }, { does: throwing(new ToolFailedError("down")) }));
  clock.now += 3 * MINUTE;
  assert.match((await run("pay", { n: 2 })).feedback, /Try again in 7 minutes/);
});

test("a policy, a gate and a registry list the tools that a caller may call", async (t) => {
  const source = policyOf({ look: { effect: "read" }, pay: { roles: ["clerk"] }, wipe: { roles: [] } });
  const [policy, own, shared] = await Promise.all([
    loadPolicy(source),
    createGate({ policy: source, store: "memory" }),
    createGate({ store: "memory" }),
  ]);
  t.after(() => Promise.all([own.close(), shared.close()]));
  assert.deepEqual(await shared.flow({ agent: "a" }).tools(), []);
  await shared.registry.push(source);
  for (const [caller, tools] of [
    [{ agent: "a" }, ["look"]],
    [{ agent: "a", role: ["intern", "clerk"] }, ["look", "pay"]],
    [{ agent: "b", role: "clerk" }, []],
  ]) {
    const lists = [
      policy.toolsFor(caller),
      await own.flow(caller).tools(),
      await shared.flow(caller).tools(),
    ];
    assert.deepEqual(lists, [tools, tools, tools]);
  }
});

test("a scenario tells its times, budgets, taint and questions", async () => {
  const tools = { read: { effect: "read", result: "untrusted" }, pay: { effect: "destructive" } };
  const pay = (cost, after) => ({ tool: "pay", args: { cost }, approval: "approve", approval_after: after });
  const steps = [pay(40, "1h"), { tool: "read" }, pay(10, "25h")];
  const scenarios = [{ label: "l", now: "2027-01-02T10:00:00Z", steps, expected: "REJECT" }];
  const limits = [{ name: "b", tools: ["pay"], sum: "args.cost", max: 100 }];
  const [{ calls }] = await runScenarios(policyOf(tools, { limits, scenarios }));
  assert.deepEqual(
    calls.map(({ asked, decision, at, tainted }) => [
      asked?.code,
      decision.code,
      (at - START) / HOUR,
      tainted,
    ]),
    [
      ["APPROVAL_REQUIRED", "OK", 1, false],
      [undefined, "OK", 1, true],
      ["APPROVAL_REQUIRED", "TTL_EXPIRED", 26, true],
    ],
  );
  const { budget } = calls[2].asked.trace.find((step) => step.budget);
  assert.deepEqual(budget, { per: [], used: "40", needs: "10", max: "100" });
});
