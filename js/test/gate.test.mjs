import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createGate, MemoryStore } from "dimgate";
import { bench, fromRoot, journal, MINUTE, policyOf, START, tempFolder, throwing } from "./support.mjs";

test("the decision is journalled before the tool runs, and the outcome after", async (t) => {
  const { gate, run } = await bench(t, policyOf({ t: {} }), { store: join(tempFolder(t), "journal.db") });
  const { result: during } = await run("t", { n: 1 }, { does: () => journal(gate) });
  const summary = ({ kind, dfid, time, policy, verdict, status }) => [
    kind,
    dfid,
    Date.parse(time),
    policy,
    verdict ?? status,
  ];
  assert.deepEqual(during.map(summary), [["decision", "f", START, gate.digest, "ACCEPT"]]);
  assert.deepEqual(during[0].payload.args, { n: 1 });
  assert.deepEqual(summary((await journal(gate))[1]), ["outcome", "f", START, gate.digest, "succeeded"]);
});

test("the tool gets exactly what was checked", async (t) => {
  const args = { properties: { n: {}, force: { default: true } } };
  const { run, code, ran } = await bench(
    t,
    policyOf({ t: { args }, careful: { args, rules: [{ reject_if: "args.force" }] } }),
  );
  const proposed = { n: 1 };
  const running = run("t", proposed);
  proposed.n = 9999;
  await running;
  assert.deepEqual(ran, [["t", { n: 1, force: true }]]);
  assert.equal(await code("careful", {}), "RULE_FAILED");

  let reads = 0;
  const shifting = {
    get n() {
      return ++reads;
    },
  };
  for (const unkept of [
    shifting,
    { n: new Date() },
    { n: undefined },
    { n: 1n },
    { n: "\udc00" },
    { n: 2 ** 53 },
    Object.create({ n: 1 }),
    JSON.parse('{"__proto__": {"n": 1}}'),
    "n",
    null,
  ]) {
    assert.equal(await code("t", unkept), "INVALID_ARGS");
  }
  assert.equal(ran.length, 1);
});

test("arguments that are no object are invalid, even for a tool that needs approval", async (t) => {
  const { gate, code } = await bench(t, policyOf({ t: { effect: "destructive" } }));
  assert.equal(await code("t", [1]), "INVALID_ARGS");
  assert.deepEqual(await gate.approvals.list(), []);
});

test("live facts are read for each decision, all at once, for the flow's tenant and user", async (t) => {
  const asked = [];
  const balances = { ann: 10, bob: 0 };
  const accounts = async (id, { tenant, user }) => {
    asked.push([id, tenant, user.id]);
    await null;
    assert.equal(asked.length % 2, 0);
    return id in balances
      ? { balance: BigInt(balances[id]), opened: new Date(START), note: undefined }
      : undefined;
  };
  const rules = [{ require: "from.balance >= args.amount && timestamp(to.opened) <= now" }];
  const policy = policyOf({ pay: { let: { from: "accounts[args.from]", to: "accounts[args.to]" }, rules } });
  const { code } = await bench(t, policy, {
    facts: { accounts },
    flow: { tenant: "acme", user: { id: "u" } },
  });
  const pay = (to) => code("pay", { from: "ann", to, amount: 5 });
  assert.equal(await pay("bob"), "OK");
  assert.deepEqual(asked, [
    ["ann", "acme", "u"],
    ["bob", "acme", "u"],
  ]);
  balances.ann = 4;
  assert.deepEqual([await pay("bob"), await pay("eve")], ["RULE_FAILED", "RESOURCE_NOT_FOUND"]);
});

test("a lookup that throws, hangs or gives no JSON rejects, whatever the rule, and is journalled", async (t) => {
  let signal;
  const hanging = (_, lookup) => new Promise(() => ({ signal } = lookup));
  for (const [blocked, why] of [
    [throwing(new Error("db down")), /db down/],
    [() => Promise.reject(null), /null/],
    [hanging, /no answer within 20 ms/],
    [() => ({ n: NaN }), /NaN/],
  ]) {
    const policy = policyOf({ t: { rules: [{ require: "!(args.id in blocked) || true" }] } });
    const { gate, run, ran } = await bench(t, policy, { facts: { blocked }, factTimeout: 20 });
    const { code, reason, feedback } = await run("t", { id: "x" });
    assert.deepEqual([code, ran], ["RULE_ERROR", []]);
    assert.match(reason, why);
    assert.doesNotMatch(feedback, why);
    assert.match((await journal(gate))[0].payload.evidence.facts[0].error, why);
  }
  assert.ok(signal.aborted);
});

test("stored facts serve every process, and a tenant's own come first", async (t) => {
  const policy = policyOf(
    { t: {} },
    { contract: { allowed_environments: ["DEV"] }, stored_facts: ["instances"] },
  );
  const { gate, code, reopen } = await bench(t, policy);
  const other = await reopen(policy, { flow: { tenant: "acme" } });
  const codes = async () => [
    await code("t", { resource_id: "x" }),
    await other.code("t", { resource_id: "x" }),
  ];
  assert.deepEqual(await codes(), ["RESOURCE_NOT_FOUND", "RESOURCE_NOT_FOUND"]);
  await gate.facts.put({ instances: { x: { environment: "DEV" } } });
  assert.deepEqual(await codes(), ["OK", "OK"]);
  await gate.facts.put({ instances: { x: { environment: "PROD" } } }, { tenant: "acme" });
  assert.deepEqual(await codes(), ["OK", "ENVIRONMENT_BOUNDARY"]);
  assert.deepEqual((await gate.facts.list("instances").next()).value, ["x", { environment: "DEV" }]);
  await other.gate.facts.put({ instances: { x: null } });
  assert.equal((await codes())[0], "RESOURCE_NOT_FOUND");
  await assert.rejects(gate.facts.put({ instanses: {} }), /did you mean `instances`/);
});

test("history holds what succeeded in the flow, however long ago", async (t) => {
  const verified = "flow.calls('verify').exists(c, c.args.id == args.id && c.result.ok)";
  const tools = {
    verify: { effect: "read" },
    refund: { rules: [{ require: verified }] },
    fifty: {
      rules: [
        { require: "flow.calls('verify').map(c, c.args.id)[49] == 49 && size(flow.calls('verify')) == 50" },
      ],
    },
  };
  const { gate, run, code, reopen } = await bench(t, policyOf(tools));
  await assert.rejects(run("verify", { id: "x" }, { does: throwing(new Error("down")) }));
  for (let id = 0; id < 50; id++)
    await run("verify", { id }, { does: () => ({ ok: id !== 7, name: "Ann" }) });
  const later = await reopen();
  assert.deepEqual(await Promise.all([0, 49, 7, "x"].map((id) => later.code("refund", { id }))), [
    "OK",
    "OK",
    "RULE_FAILED",
    "RULE_FAILED",
  ]);
  assert.equal(await later.code("fifty"), "OK");
  assert.equal(await code("refund", { id: 0 }, { on: gate.flow({ agent: "a" }) }), "RULE_FAILED");

  // A later policy that reads what was not kept must not find it absent.
  const stricter = await reopen(
    policyOf({
      ...tools,
      refund: { rules: [{ reject_if: "flow.calls('verify').exists(c, has(c.result.name))" }] },
    }),
  );
  assert.equal(await stricter.code("refund"), "RULE_ERROR");
});

test("three turns of nothing but rejections end the run, until the user speaks", async (t) => {
  const { flow, code } = await bench(t, policyOf({ t: { rules: [{ require: "args.ok" }] } }));
  const turn = (name, ...oks) => Promise.all(oks.map((ok) => code("t", { ok }, { turn: name })));
  for (const name of ["1", "2"]) await turn(name, false, false);
  assert.deepEqual(await turn("3", false, true, false), ["RULE_FAILED", "OK", "RULE_FAILED"]);
  for (const name of ["4", "5", "6"]) assert.deepEqual(await turn(name, false), ["RULE_FAILED"]);
  assert.deepEqual(await turn("7", true), ["REASONING_EXHAUSTION"]);
  await flow.input("Try once more.");
  assert.deepEqual(await turn("8", true), ["OK"]);
});

test("a failing tool is rested, and then tried by one call", async (t) => {
  const { run, code, clock } = await bench(
    t,
    policyOf({ t: { effect: "read", breaker: { failures: 2, cooldown: "1m" } } }),
  );
  const fail = () => assert.rejects(run("t", {}, { does: throwing(new Error("down")) }), /down/);
  await fail();
  await run("t");
  await fail();
  await fail();
  assert.equal(await code("t"), "CIRCUIT_OPEN");
  clock.now += MINUTE;
  assert.deepEqual(await Promise.all([code("t"), code("t")]), ["OK", "CIRCUIT_OPEN"]);
  assert.equal(await code("t"), "OK");
});

test("a suspended agent is stopped at its next call in every process", async (t) => {
  const { gate, store, code } = await bench(t, policyOf({ t: {} }, { contract: { version: "1.4.0" } }), {
    flow: { tenant: "acme" },
  });
  const operator = await createGate({ store });
  const handshake = async (version) => (await gate.flow({ agent: "a", version }).handshake()).code;
  assert.deepEqual(await Promise.all(["1.2.0", "1.5.0", "2.0.0", "x"].map(handshake)), [
    "OK",
    "VERSION_MISMATCH",
    "VERSION_MISMATCH",
    "VERSION_MISMATCH",
  ]);
  await operator.agents.suspend("a", { tenant: "other" });
  assert.equal(await code("t"), "OK");
  await operator.agents.suspend("a");
  assert.deepEqual([await code("t"), await handshake("1.4.0")], ["AGENT_SUSPENDED", "AGENT_SUSPENDED"]);
  await operator.agents.resume("a");
  assert.equal(await code("t"), "OK");
  await assert.rejects(operator.agents.suspend("b"), { code: "NOT_FOUND" });
});

test("a proposal expires, and a claim that waited is confirmed against time and facts", async (t) => {
  let stock = 5;
  const policy = policyOf(
    { t: { ttl: "1m", rules: [{ require: "items.x.stock > 0" }] } },
    { limits: [{ name: "one", max: 1 }] },
  );
  const { flow, code, clock } = await bench(t, policy, { facts: { items: () => ({ stock }) } });
  assert.equal(await code("t", {}, { proposedAt: START - MINUTE - 1 }), "TTL_EXPIRED");
  const confirmAfter = async (callId, wait) => {
    const call = { tool: "t", args: {}, callId };
    assert.equal((await flow.submit(call)).intent.expiresAt, clock.now + MINUTE);
    wait();
    return (await flow.confirm(call)).code;
  };
  // Each claim fits in the limit only because the one before was given up.
  assert.equal(await confirmAfter("1", () => stock--), "STALE_CONTEXT");
  assert.equal(await confirmAfter("2", () => (clock.now += MINUTE + 1)), "TTL_EXPIRED");
  assert.equal(await confirmAfter("3", () => (clock.now += MINUTE)), "OK");
});

test("a minimum confidence rejects a low one and a missing one", async (t) => {
  const { code } = await bench(t, policyOf({ t: { effect: "read" } }, { contract: { min_confidence: 0.7 } }));
  const codes = await Promise.all(
    [0.7, 0.69, undefined, 70, NaN].map((confidence) => code("t", {}, { confidence })),
  );
  assert.deepEqual(codes, ["OK", ...Array(4).fill("LOW_CONFIDENCE")]);
});

test("when the store fails nothing runs, and a result is not lost", async (t) => {
  const store = new MemoryStore();
  const { gate, run, ran } = await bench(t, policyOf({ t: {} }), { store });
  const down = () => t.mock.method(store, "commit", throwing(new Error("disk full")), { times: 1 });
  down();
  const refused = await run("t");
  assert.deepEqual(
    [refused.code, refused.reason, ran],
    ["STORE_UNAVAILABLE", "the store cannot be used: disk full", []],
  );
  const { result, unsettled } = await run("t", {}, { does: () => down() && "paid" });
  assert.deepEqual([result, unsettled.code], ["paid", "STORE_UNAVAILABLE"]);
  assert.equal((await gate.deadLetters.list()).length, 1);
  assert.ok((await gate.audit.verify()).ok);
  await gate.close();
  assert.equal((await run("t")).code, "STORE_UNAVAILABLE");
});

test("calls in flight share a commit, and one that is malformed fails alone", async (t) => {
  const { gate, store, code } = await bench(t, policyOf({ t: { effect: "read" } }));
  const commits = t.mock.method(store, "commit");
  assert.equal(new Set(await Promise.all(Array.from({ length: 64 }, () => code("t")))).size, 1);
  assert.equal(commits.mock.callCount(), 2);
  const [bad, good] = await Promise.allSettled([gate.approvals.get(7), code("t")]);
  assert.deepEqual([bad.reason.code, good.value], ["BAD_REQUEST", "OK"]);
});

test("a mistake in the set-up is an error that names it", async (t) => {
  const policy = policyOf({ t: {} });
  await assert.rejects(createGate({ policy, stor: "memory" }), /unknown option `stor`/);
  await assert.rejects(
    createGate({ policy: { ...policy, live_facts: ["x"] }, store: "memory" }),
    /`x` is a live collection/,
  );
  const { gate, flow } = await bench(t, policy);
  await assert.rejects(
    flow.run({ tool: "t", args: {} }, () => 1),
    /`callId` is required/,
  );
  assert.throws(() => gate.flow({ agent: "a", tenant: 7 }), /`tenant` must be a string/);
  assert.throws(() => gate.flow({ agent: "a", tennant: "acme" }), /unknown option `tennant`/);
});

test("the default store is announced, and refused in production", (t) => {
  const cwd = tempFolder(t);
  const program = `const { createGate } = await import(${JSON.stringify(fromRoot("dist/index.js"))});
    console.error = console.log;
    await createGate().catch((error) => console.log(error.message));`;
  const start = (NODE_ENV) =>
    execFileSync(process.execPath, ["--input-type=module", "-e", program], {
      cwd,
      env: { NODE_ENV },
      encoding: "utf8",
    });
  assert.match(start("production"), /name the `store`/);
  assert.ok(!existsSync(join(cwd, ".dimgate")));
  assert.match(start("development"), /created the store .*\.dimgate.journal\.db/);
  assert.equal(start("development"), "");
});

test("a result that is lost or masked fails the rule that reads it", async (t) => {
  const flagged = "flow.calls('scan').exists(c, has(c.result) && has(c.result.fraud) && c.result.fraud)";
  const policy = policyOf({
    scan: { effect: "read", secret: ["pin"] },
    pay: { rules: [{ reject_if: flagged }] },
  });
  for (const [args, result, expected] of [
    [{}, { fraud: false, id: 2 ** 62 }, "OK"],
    [{}, undefined, "OK"],
    [{}, { fraud: true, id: 2 ** 62 }, "RULE_FAILED"],
    [{}, { fraud: true, score: NaN }, "RULE_ERROR"],
    [{ pin: "fraud" }, { fraud: true }, "RULE_ERROR"],
  ]) {
    const { run, code } = await bench(t, policy);
    await run("scan", args, { does: () => result });
    assert.equal(await code("pay"), expected);
  }
});

test("turns that arrive mixed count once each, and an abort does not open the breaker", async (t) => {
  const tool = { effect: "read", rules: [{ require: "args.ok" }], breaker: { failures: 1, cooldown: "1h" } };
  const { run, code } = await bench(t, policyOf({ t: tool }));
  const controller = new AbortController();
  const stopped = run("t", { ok: true }, { signal: controller.signal });
  controller.abort();
  await assert.rejects(stopped);
  for (const turn of "ABAB") await code("t", { ok: false }, { turn });
  assert.equal(await code("t", { ok: true }, { turn: "B" }), "OK");
});

test("a mistyped URL does not become a file that is named after its password", async () => {
  for (const store of ["postgres:/ann:hunter2@db/x", "host=db password=hunter2"])
    await assert.rejects(
      createGate({ store }),
      ({ message }) => /postgres:\/\//.test(message) && !/hunter/.test(message),
    );
});
