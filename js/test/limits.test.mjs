import assert from "node:assert/strict";
import { test } from "node:test";
import { NotRunError, ToolFailedError } from "dimgate";
import { bench, HOUR, policyOf, seeded, throwing } from "./support.mjs";

const budget = (limit) =>
  policyOf({ pay: {} }, { limits: [{ name: "budget", sum: "args.cost", max: 100, ...limit }] });

test("three parallel calls cannot overspend, and a bad cost frees nothing", async (t) => {
  const { code, ran } = await bench(t, budget());
  const pay = (cost) => code("pay", { cost });
  assert.deepEqual(await Promise.all([40, 40, 40].map(pay)), ["OK", "OK", "LIMIT_EXCEEDED"]);
  assert.deepEqual(await Promise.all([-50, "40", null, 21].map(pay)), [
    "RULE_ERROR",
    "RULE_ERROR",
    "RULE_ERROR",
    "LIMIT_EXCEEDED",
  ]);
  assert.deepEqual([await pay(20), ran.length], ["OK", 3]);
});

test("decimals add up exactly", async (t) => {
  const { code } = await bench(t, budget({ sum: "args.cost * args.count", max: 0.9 }));
  for (let n = 0; n < 3; n++) assert.equal(await code("pay", { cost: 0.1, count: 3 }), "OK");
  assert.equal(await code("pay", { cost: 1e-15, count: 1 }), "LIMIT_EXCEEDED");
});

test("a share is given back only when it is certain that nothing ran", async (t) => {
  const { gate, run, code } = await bench(t, budget());
  const failing = (cost, error) => assert.rejects(run("pay", { cost }, { does: throwing(error) }));
  await failing(100, new NotRunError("no connection"));
  await failing(60, new Error("timed out"));
  await failing(40, new ToolFailedError("declined"));
  assert.equal(await code("pay", { cost: 1 }), "LIMIT_EXCEEDED");
  const unknown = (await gate.deadLetters.list()).find(({ status }) => status === "unknown");
  await gate.deadLetters.settle(unknown.id, { finding: "notRun", by: "dana" });
  assert.deepEqual(
    [await code("pay", { cost: 61 }), await code("pay", { cost: 60 })],
    ["LIMIT_EXCEEDED", "OK"],
  );
});

test("each flow, user, tenant or value has a total of its own, and a missing one rejects", async (t) => {
  for (const [per, first, same, other, missing] of [
    ["flow", { dfid: "1" }, { parent: "1" }, { dfid: "2" }],
    ["user", { user: "ann" }, { user: { id: "ann", level: 2 } }, { user: "bob" }, { user: { name: "ann" } }],
    ["tenant", { tenant: "x" }, { tenant: "x" }, { tenant: "y" }, {}],
    [
      "user.team",
      { user: { team: "a/b" } },
      { user: { team: "a/b" } },
      { user: { team: "a%2Fb" } },
      { user: { team: null } },
    ],
    [["agent", "user"], { user: "x".repeat(900) }, { user: "x".repeat(900) }, { user: "x".repeat(901) }, {}],
  ]) {
    const { gate, code } = await bench(t, budget({ per }));
    const codes = [];
    for (const caller of [first, same, other, missing].filter(Boolean)) {
      codes.push(await code("pay", { cost: 60 }, { on: gate.flow({ agent: "a", ...caller }) }));
    }
    assert.deepEqual(codes, ["OK", "LIMIT_EXCEEDED", "OK", "RULE_ERROR"].slice(0, codes.length), String(per));
  }
});

test("descendants share the limits of the first flow", async (t) => {
  const { gate, flow, code } = await bench(t, budget({ per: "flow" }));
  const child = gate.flow({ agent: "a", parent: flow });
  const grandchild = gate.flow({ agent: "a", parent: child });
  assert.equal(await code("pay", { cost: 60 }, { on: grandchild }), "OK");
  for (const on of [
    flow,
    child,
    gate.flow({ agent: "a", dfid: grandchild.dfid }),
    gate.flow({ agent: "a", parent: child.dfid }),
  ]) {
    assert.equal(await code("pay", { cost: 60 }, { on }), "LIMIT_EXCEEDED");
  }
  await assert.rejects(
    code("pay", { cost: 1 }, { on: gate.flow({ agent: "a", dfid: child.dfid, parent: "other" }) }),
    /another parent/,
  );
});

test("a window slides, never runs backwards, and outlives its policy", async (t) => {
  const { code, clock, reopen } = await bench(t, budget({ window: "1h" }));
  await code("pay", { cost: 100 });
  clock.now += HOUR - 1;
  assert.equal(await code("pay", { cost: 1 }), "LIMIT_EXCEEDED");
  clock.now += 1;
  assert.equal(await code("pay", { cost: 50 }), "OK");
  clock.now -= 5 * HOUR;
  assert.equal(await code("pay", { cost: 50 }), "OK");
  clock.now += 5.5 * HOUR;
  const raised = await reopen(budget({ window: "2h", max: 110 }));
  assert.deepEqual(
    [await raised.code("pay", { cost: 11 }), await raised.code("pay", { cost: 10 })],
    ["LIMIT_EXCEEDED", "OK"],
  );
});

test("over random histories in two processes, a call passes exactly when it fits", async (t) => {
  for (const seed of [1, 2, 3]) {
    const random = seeded(seed);
    const first = await bench(t, budget({ window: "1h", max: 3000 }));
    let [gates, uses] = [[first, await first.reopen()], []];
    for (let n = 0; n < 1500; n++) {
      first.clock.now += random(200) === 0 ? random(2 * HOUR) : random(3) * random(20_000);
      if (random(100) === 0) gates = [gates[1], await first.reopen()];
      const { flow } = gates[random(2)];
      const open = uses.filter((use) => use.intent);
      if (open.length > 0 && random(5) === 0) {
        const undone = open[random(open.length)];
        await flow.settle(undone.intent, { status: "notRun" });
        uses = uses.filter((use) => use !== undone);
      }
      const cost = random(40);
      const used = uses.reduce((sum, use) => sum + (use.at > first.clock.now - HOUR ? use.cost : 0), 0);
      const { code, intent } = await flow.submit({ tool: "pay", args: { cost, n }, callId: `${n}` });
      assert.equal(code, used + cost <= 3000 ? "OK" : "LIMIT_EXCEEDED", `seed ${seed}, call ${n}`);
      if (intent) uses.push({ cost, at: first.clock.now, intent });
    }
    assert.deepEqual(await first.gate.audit.replay(), { agreed: 1500, changed: [], notReplayable: [] });
  }
});

test("a tool that a limit lists twice counts once", async (t) => {
  const { code } = await bench(
    t,
    policyOf({ pay: {} }, { limits: [{ name: "n", tools: ["pay", "pay"], max: 2 }] }),
  );
  assert.deepEqual([await code("pay"), await code("pay"), await code("pay")], ["OK", "OK", "LIMIT_EXCEEDED"]);
});
