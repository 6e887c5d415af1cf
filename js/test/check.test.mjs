import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { inspect } from "node:util";
import { runInNewContext } from "node:vm";
import { createGate, loadPolicy, parsePolicy, runScenarios } from "dimgate";
import { fromRoot, policyOf, START, shippedScenarios, tempFolder } from "./support.mjs";

const FINOPS = fromRoot("scenarios/finops/config.yaml");
const stop = (resource_id) => ({ agent: "finops_autoscaler_v1", tool: "STOP", args: { resource_id } });

test("a production machine is refused, with the reason for operators only", async () => {
  const decision = (await loadPolicy(FINOPS)).check(stop("i-prod-api-01"));
  const whole = {
    verdict: "REJECT",
    code: "ENVIRONMENT_BOUNDARY",
    reason: "Instance i-prod-api-01 is PROD; agent allowed_environments=['DEV', 'STG']",
    feedback: "That resource is outside the environments that you may act on: ['DEV', 'STG'].",
  };
  assert.deepEqual(JSON.parse(JSON.stringify(decision)), whole);
  assert.equal(inspect(decision), inspect(whole));
});

test("a reason that is read late is still that of its own request", async () => {
  const policy = await loadPolicy(FINOPS);
  const request = stop("");
  const decisions = Array.from({ length: 5000 }, (_, n) => {
    request.args.resource_id = `i-${n}${n % 7 ? "" : "é"}`;
    // Growing the module's memory detaches every view of it.
    if (n === 2500) policy.check({ ...stop("x"), args: { big: "x".repeat(7 << 20) } });
    return policy.check(request);
  });
  for (const [n, { reason }] of decisions.entries()) {
    assert.equal(reason, `Resource i-${n}${n % 7 ? "" : "é"} is not in the Context Store`);
  }
});

test("every shipped scenario passes", async () => {
  for (const name of shippedScenarios) {
    const results = await runScenarios(fromRoot(`scenarios/${name}/config.yaml`));
    assert.ok(results.length > 0);
    for (const { passed, scenario } of results) assert.ok(passed, `${name}: ${scenario.label}`);
  }
});

test("mistakes come with file, line, column and a suggestion", async (t) => {
  const file = join(tempFolder(t), "dimgate.yaml");
  writeFileSync(
    file,
    `agent: { agent_id: a }
tools:
  refund:
    args: { properties: { amount: {} } }
    rules:
      - require: args.ammount < 5
      - reject-if: "true"
`,
  );
  await assert.rejects(loadPolicy(file), {
    code: "INVALID_POLICY",
    message: `${file} has 2 mistakes
${file}:6:23: the arguments of \`refund\` have no \`ammount\`
  help: did you mean \`amount\`?
${file}:7:9: unknown key \`reject-if\`
  help: did you mean \`reject_if\`?`,
  });
  await assert.rejects(loadPolicy(policyOf({ t: { efect: "read" } })), /^tools\.t\.efect: unknown key/m);
  await assert.rejects(loadPolicy(`${file}.gone`), /cannot read .*\.gone/);
  writeFileSync(file, Buffer.from("agent: caf\xe9", "latin1"));
  await assert.rejects(loadPolicy(file), /cannot read .*save it as UTF-8/);
});

test("a context adds collections and records", async (t) => {
  const empty = join(tempFolder(t), "facts.yaml");
  writeFileSync(empty, "# exported\n");
  await assert.rejects(loadPolicy(FINOPS, { context: empty }), /the file holds nothing/);
  const context = { instances: { "i-new": { environment: "STG", since: new Date(START) } } };
  const policy = await loadPolicy(FINOPS, { context });
  assert.deepEqual(
    ["i-new", "i-dev-worker-03", "i-prod-api-01"].map((id) => policy.check(stop(id)).verdict),
    ["ACCEPT", "ACCEPT", "REJECT"],
  );
  assert.notEqual(policy.digest, (await loadPolicy(FINOPS)).digest);
  await assert.rejects(
    loadPolicy(FINOPS, { context: { blocked: new Set(["x"]) } }),
    /`blocked` is \[object Set\]/,
  );
});

test("rules read the caller and the time", async () => {
  const rule =
    "role == 'sre' && user.level > 2 && tenant == 'acme' && now < timestamp('2027-06-01T00:00:00Z')";
  const policy = await loadPolicy(
    policyOf({ t: { rules: [{ require: rule }] } }, { contract: { version: "1.4.0" } }),
  );
  const user = new (class User {
    level = 3;
    joined = new Date();
  })();
  const call = {
    agent: "a",
    tool: "t",
    args: {},
    role: ["x", "sre"],
    user,
    tenant: "acme",
    now: START,
    version: "1.2.0",
  };
  const changes = [
    {},
    { role: "x" },
    { now: START * 2 },
    { tenant: undefined },
    { version: "2.0.0" },
    { now: NaN },
    { now: "2027-01-02" },
    { now: Infinity },
    { tenant: 5 },
    { role: ["sre", 5] },
  ];
  assert.deepEqual(
    changes.map((change) => policy.check({ ...call, ...change }).code),
    ["OK", "RULE_FAILED", "RULE_FAILED", "RULE_ERROR", "VERSION_MISMATCH", ...Array(5).fill("INVALID_ARGS")],
  );
  assert.deepEqual(policy.trace(call).trace.at(-1).reads[1], ["user.level", "3"]);
});

test("values that JSON lacks are refused", async () => {
  const policy = await loadPolicy(policyOf({ t: { args: { properties: { x: {} } } } }));
  const circular = {};
  circular.x = circular;
  const unkept = [
    NaN,
    Infinity,
    undefined,
    new Date(),
    1n,
    () => 1,
    Symbol(),
    new Map(),
    2 ** 53,
    "\ud800",
    { toJSON: () => 1 },
    Object.defineProperty({}, "toJSON", { value: () => 1 }),
    Object.assign([], { toJSON: () => 1 }),
    Object.create({ inherited: 1 }),
    new Array(1),
    JSON.parse('{"__proto__": 1}'),
  ];
  for (const x of unkept)
    assert.equal(policy.check({ agent: "a", tool: "t", args: { x } }).code, "INVALID_ARGS", inspect(x));
  for (const args of [null, undefined, "{}", [], 7])
    assert.equal(policy.check({ agent: "a", tool: "t", args }).code, "INVALID_ARGS");
  assert.equal(policy.check({ agent: "a", tool: "t", args: circular }).code, "TOO_LARGE");
  assert.match(
    policy.check({ agent: "a", tool: "t", args: { x: [{ at: new Date() }] } }).feedback,
    /args\.x\[0\]\.at is an instance of Date/,
  );
  for (const args of [
    Object.create(null),
    { constructor: 1 },
    runInNewContext("({ x: [{}] })"),
    { x: -0.5 },
  ]) {
    assert.equal(policy.check({ agent: "a", tool: "t", args }).code, "OK");
  }
});

test("the limits on size and nesting are exact, also for text that no rule reads", async () => {
  const policy = await loadPolicy(
    policyOf({ t: { args: { properties: { x: {}, short: { minLength: 1, maxLength: 2 } } } } }),
  );
  const code = (args) => policy.check({ agent: "a", tool: "t", args }).code;
  const nested = (depth) => ({ x: JSON.parse("[".repeat(depth - 1) + "]".repeat(depth - 1)) });
  const sized = (bytes) => ({ x: "x".repeat(bytes - 8) });
  assert.deepEqual([sized(8 << 20), nested(64), { short: "😀😀" }].map(code), ["OK", "OK", "OK"]);
  assert.deepEqual([sized((8 << 20) + 1), sized(100 << 20), nested(65)].map(code), [
    "TOO_LARGE",
    "TOO_LARGE",
    "TOO_LARGE",
  ]);
  assert.deepEqual([{ short: "" }, { short: "abc" }].map(code), ["INVALID_ARGS", "INVALID_ARGS"]);
});

test("text is sent wherever anything could read it", async () => {
  const args = { properties: { note: { type: "string" } } };
  for (const tool of [
    { args, rules: [{ reject_if: "args.note == 'bad'" }] },
    { args, let: { all: "args" }, rules: [{ reject_if: "all.note == 'bad'" }] },
    { args, rules: [{ reject_if: "args.exists(key, args[key] == 'bad')" }] },
    { args, rules: [{ reject_if: "args == {'note': 'bad'}" }] },
    { args: { ...args, not: { const: { note: "bad" } } } },
    { args: { ...args, patternProperties: { "^n": { pattern: "^[^b]" } } } },
  ]) {
    const policy = await loadPolicy(policyOf({ t: tool }));
    const verdicts = ["fine", "fine", "bad"].map(
      (note) => policy.check({ agent: "a", tool: "t", args: { note } }).verdict,
    );
    assert.deepEqual(verdicts, ["ACCEPT", "ACCEPT", "REJECT"], JSON.stringify(tool));
  }
});

test("a check made while another is being written disturbs neither", async () => {
  const policy = await loadPolicy(FINOPS);
  policy.check(stop("warm"));
  const inner = [];
  const get = (target, key) => {
    inner.push(policy.check(stop("i-dev-worker-03")).verdict);
    return target[key];
  };
  const outer = stop("i-prod-api-01");
  assert.equal(policy.check({ ...outer, args: new Proxy(outer.args, { get }) }).code, "ENVIRONMENT_BOUNDARY");
  assert.deepEqual(new Set(inner), new Set(["ACCEPT"]));
});

test("a resource that a fetched collection could hold needs a gate", async () => {
  const policy = await parsePolicy(`
agent: { agent_id: a, contract: { allowed_policy_types: [t], allowed_environments: [DEV] } }
live_facts: [volumes]
context_store: { instances: { x: { environment: DEV } } }`);
  assert.equal(policy.check({ agent: "a", tool: "t", args: { resource_id: "x" } }).code, "NEEDS_GATE");
});

test("a file with very many mistakes says that there are more", async () => {
  const tools = Object.fromEntries(Array.from({ length: 2000 }, (_, n) => [`t${n}`, { efect: "read" }]));
  await assert.rejects(loadPolicy(policyOf(tools)), /has 100 mistakes and more/);
});

test("a tool's own schema may have times without an offset", async () => {
  const gate = await createGate({ policy: policyOf({ t: {} }), store: "memory" });
  const schema = { properties: { at: { format: "date-time" }, time: { format: "time" } } };
  const all = [{ at: "2027-01-02T10:00:00", time: "06:15" }, { at: "2027-01-02" }, { time: "25:00" }];
  const codes = [];
  for (const args of all) {
    const flow = gate.flow({ agent: "a" });
    const command = { ...flow.command({ tool: "t", args, callId: "c" }), schema: JSON.stringify(schema) };
    codes.push((await flow.decide(command)).decision.code);
  }
  assert.deepEqual(codes, ["OK", "INVALID_ARGS", "INVALID_ARGS"]);
  await gate.close();
});
