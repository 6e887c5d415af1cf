import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { describe, test } from "node:test";
import { createGate, MemoryStore } from "../../dist/index.js";
import { ShieldClient } from "../../dist/shield/index.js";
import { policyOf } from "../../js/test/support.mjs";
import { declare, transports, warnings } from "./kit.mjs";

const TOOLS = {
  logs: { roles: ["intern", "lead"] },
  restart: { roles: ["lead"] },
  wipe: { roles: [] },
  fresh: {},
};
const allowed = async (shield, role, tool) => (await shield.session(role).check(tool)).allowed;

for (const [name, open] of Object.entries(transports)) {
  describe(name, () => {
    test("a sync leaves a tool that it does not declare to that tool's own roles", async (t) => {
      const { client, gate, tenant } = await open(t);
      const agent = { agent_id: "sre", contract: { allowed_policy_types: ["refund"] } };
      await gate.registry.push({ agent, tools: { refund: { roles: ["intern"] } } }, { tenant });
      await declare(client(), { logs: { roles: ["lead"] } }).syncRegistry({ allowWidening: true });
      const { agents } = (await gate.registry.show({ tenant })).policy;
      assert.deepEqual(agents[0].contract.tool_roles, { logs: ["lead"] });
    });

    test("`destructive` holds without `roles`, and a new agent that lifts it widens", async (t) => {
      const [{ client }] = [await open(t), warnings(t)];
      await declare(client("a"), { wipe: { destructive: true } }).syncRegistry();
      await declare(client("b"), { wipe: { roles: ["lead"] } }).syncRegistry();
      assert.deepEqual((await client("b").registry()).destructive, { wipe: true });
      const lifting = declare(client("c"), { wipe: { roles: ["lead"], destructive: false } });
      assert.equal((await lifting.syncRegistry({ dryRun: true })).widens, true);
    });

    test("nothing is permitted until the first sync, and then what the tools declare", async (t) => {
      const [said, shield] = [warnings(t), declare((await open(t)).client(), TOOLS)];
      const findings = async (client) =>
        (await client.auditRegistry()).map(({ finding, tool }) => `${finding} ${tool}`);
      assert.deepEqual((await findings(shield)).slice(0, 2), [
        "no_registry undefined",
        "tool_not_registered logs",
      ]);
      assert.match(said(), /NO REGISTRY/);
      assert.equal((await shield.syncRegistry({ dryRun: true })).changes.length, 3);
      assert.deepEqual([await shield.registry(), await allowed(shield, "lead", "logs")], [undefined, false]);

      assert.equal((await shield.syncRegistry({ name: "On call" })).created, true);
      const { name, role_permissions, tool_roles } = await shield.registry();
      assert.deepEqual(
        [name, role_permissions],
        ["On call", { intern: ["logs"], lead: ["logs", "restart"] }],
      );
      assert.deepEqual(tool_roles, { logs: ["intern", "lead"], restart: ["lead"], wipe: [] });
      const tries = [
        ["intern", "logs"],
        ["intern", "restart"],
        ["lead", "wipe"],
        ["lead", "fresh"],
        [[], "logs"],
      ];
      assert.deepEqual(await Promise.all(tries.map((pair) => allowed(shield, ...pair))), [
        true,
        false,
        false,
        false,
        false,
      ]);
      assert.deepEqual(await findings(shield), ["tool_not_registered fresh", "role_undeclared fresh"]);
    });

    test("narrowing applies, widening must be meant, and omitted roles change nothing", async (t) => {
      const [said, { client }] = [warnings(t), await open(t)];
      const sync = (tools, options) => declare(client(), tools).syncRegistry(options);
      await assert.rejects(sync({}), /no tools/);
      await sync(TOOLS);
      assert.equal((await sync({ logs: { roles: ["lead"] }, restart: {} })).widens, false);
      assert.deepEqual((await client().registry()).tool_roles, {
        logs: ["lead"],
        restart: ["lead"],
        wipe: [],
      });
      assert.equal(
        (await declare(client(), { logs: TOOLS.logs }).auditRegistry())[0].finding,
        "registered_not_in_code",
      );

      const wider = { restart: { roles: ["lead", "intern"] } };
      await assert.rejects(sync(wider), { name: "WideningError" });
      assert.match(said(), /wider +agents.sre.tools.restart: \[lead\] becomes \[lead, intern\]/);
      assert.equal((await sync(wider, { dryRun: true })).widens, true);
      assert.equal(await allowed(client(), "intern", "restart"), false);
      await sync(wider, { allowWidening: true });
      await sync({ wipe: { roles: ["intern"] } }, { strict: false });
      assert.deepEqual((await client().registry()).role_permissions.intern, ["restart", "wipe"]);
    });

    test("two syncs at once lose nothing, and agents keep their own roles", async (t) => {
      const [said, { client }] = [warnings(t), await open(t)];
      const sync = (agent, tool, role) =>
        declare(client(agent), { [tool]: { roles: [role] } }).syncRegistry({ allowWidening: true });
      const both = await Promise.all([sync("sre", "a", "x"), sync("sre", "b", "y")]);
      assert.deepEqual((await client().registry()).tool_roles, { a: ["x"], b: ["y"] });
      assert.deepEqual(both.map(({ created }) => created).sort(), [false, true]);
      if (name === "embedded") assert.match(said(), /409/);
      await sync("other", "a", "z");
      assert.deepEqual(
        [await allowed(client(), "z", "a"), await allowed(client("other"), "z", "a")],
        [false, true],
      );
    });

    test("a session's tools run what was checked, and a destructive one waits for a person", async (t) => {
      warnings(t);
      const [{ client, gate }, ran] = [await open(t), []];
      const shield = declare(
        client(),
        { logs: TOOLS.logs, restart: { roles: ["lead"], destructive: true } },
        ran,
      );
      await shield.syncRegistry();
      const invoke = (role, index) =>
        shield.session(role).tools()[index].invoke({ host: "db", role: "lead" });
      assert.deepEqual(Object.keys(shield.session("intern").tools()[0].schema.shape), ["host", "say"]);
      assert.equal(await invoke("intern", 0), "done");
      assert.match(await invoke("intern", 1), /^DENIED by policy: You are not permitted/);
      assert.deepEqual(
        [
          await shield.session("intern").authorize("logs", { a: 1 }),
          await allowed(shield, "lead", "restart"),
        ],
        [null, false],
      );

      assert.match(await invoke("lead", 1), /waits for a person/);
      const [{ id, args }] = await gate.approvals.list();
      await gate.approvals.resolve(id, { type: "edit", by: "dana", args: { ...args, host: "web.lan" } });
      assert.equal(await invoke("lead", 1), "done");
      assert.match(await invoke("lead", 1), /waits for a person/);
      assert.deepEqual([ran, await gate.deadLetters.list()], [["logs db.lan", "restart web.lan"], []]);

      const lax = { restart: { roles: ["lead"], destructive: false } };
      await assert.rejects(declare(client("newcomer"), lax).syncRegistry(), { name: "WideningError" });
      await gate.agents.suspend("sre");
      assert.equal(await allowed(shield, "intern", "logs"), false);
      assert.deepEqual((await gate.audit.replay()).changed, []);
    });
  });
}

test("a gate without a policy takes up each push at its next call", async () => {
  const store = new MemoryStore();
  const [gate, operator] = [await createGate({ store }), await createGate({ store })];
  const code = async (n, tenant) =>
    (await gate.flow({ agent: "a", tenant }).run({ tool: "t", args: { n }, callId: "1" }, () => 1)).code;
  const atMost = (most) => policyOf({ t: { rules: [{ require: `args.n <= ${most}` }] } });
  assert.deepEqual([await code(1), await operator.registry.show()], ["UNKNOWN_AGENT", undefined]);
  await operator.registry.push(atMost(5));
  assert.equal(await code(5), "OK");
  await operator.registry.push(atMost(4));
  await assert.rejects(operator.registry.push(atMost(9)), { code: "WIDENING" });
  await operator.registry.push(atMost(9), { tenant: "acme", allowWidening: true });
  assert.deepEqual(
    [await code(5), await code(5, "other"), await code(5, "acme")],
    ["RULE_FAILED", "RULE_FAILED", "OK"],
  );
  await assert.rejects(operator.registry.push(policyOf({ t: { efect: "read" } })), /did you mean `effect`/);
  assert.deepEqual(await gate.audit.replay(), { agreed: 5, changed: [], notReplayable: [] });
});

test("a sync changes only roles in a pushed policy, and never a gate's own", async (t) => {
  warnings(t);
  const policy = policyOf({ t: { roles: ["x", "y"], rules: [{ require: "args.n < 5" }] }, u: {} });
  const gate = await createGate({ store: "memory" });
  await gate.registry.push(policy);
  const shield = declare(new ShieldClient({ gate, agent: "a" }), { t: { roles: ["x"] } });
  assert.equal((await shield.syncRegistry()).changes.length, 1);
  const check = async (role, tool, n) => (await shield.session(role).check(tool, { n })).allowed;
  assert.deepEqual(
    [await check("x", "t", 1), await check("x", "t", 9), await check("y", "t", 1), await check("y", "u", 1)],
    [true, false, false, true],
  );
  const own = new ShieldClient({ gate: await createGate({ policy, store: "memory" }), agent: "a" });
  await assert.rejects(declare(own, { t: { roles: [] } }).syncRegistry(), /a policy of its own/);
});

test("a server that fails raises its status, one that refuses denies, and a session asks no admin route", async (t) => {
  let status;
  const seen = [];
  const server = createServer((request, response) => {
    seen.push([request.url, request.headers["x-api-key"], request.headers["x-shield-proxy-token"]].join());
    response.writeHead(status, { location: "/elsewhere" }).end('{"detail": "no"}');
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const variables = {
    LLM_SHIELD_URL: `http://127.0.0.1:${server.address().port}/`,
    TENANT_API_KEY: "k\n",
    AGENT_ID: "a",
    SHIELD_PROXY_TOKEN: "p",
  };
  const session = ShieldClient.fromEnv(variables).session("r");
  for (status of [401, 307]) {
    assert.deepEqual(await session.check("t"), { allowed: false, reason: `${status}: no` });
    assert.match(`${await session.authorize("t")} ${await session.screenInput("hi")}`, /^DENIED.* REFUSED/);
  }
  status = 503;
  await assert.rejects(session.check("t"), { name: "ShieldError", status: 503 });
  assert.deepEqual(
    [...new Set(seen)],
    ["/v1/shield/tool/check,k,p", "/v1/decide,k,p", "/guardrails/input,k,p"],
  );
  assert.throws(() => ShieldClient.fromEnv({ ...variables, TENANT_API_KEY: "" }), /set TENANT_API_KEY/);
  assert.throws(
    () => new ShieldClient({ url: variables.LLM_SHIELD_URL, apiKey: "k", agent: "a", tenant: "b" }),
    /unknown option `tenant`/,
  );
});
