import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { startServer } from "./server.mjs";
import { CHECK, CUSTOM, call, cards, codeOf, look, REGISTRY, shop } from "./shop.mjs";

test("a key is shown once, is kept nowhere, and ends with its next request", async (t) => {
  const server = await startServer(t, { policy: shop });
  const { key, id } = JSON.parse(server.command("keys", "create", "--tenant=a", "--scope=agent", "--json"));
  const send = server.as(key);
  const statuses = async () => [
    (await send("POST", CHECK, look)).status,
    (await send("POST", "/v1/decide", call("look"))).status,
  ];
  assert.deepEqual(await statuses(), [200, 200]);
  assert.throws(
    () => server.command("keys", "revoke", key),
    ({ stderr }) => /no key has this id/.test(stderr) && !stderr.includes(key),
  );
  server.command("keys", "revoke", id);
  assert.deepEqual(await statuses(), [401, 401]);

  const list = server.command("keys", "list");
  assert.match(list, new RegExp(`^${id}\\n.*revoked.*0 in use`, "s"));
  const files = readdirSync(dirname(server.store)).map((name) =>
    readFileSync(join(dirname(server.store), name), "latin1"),
  );
  for (const text of [list, server.log(), (await send("GET", "/metrics")).body, ...files])
    assert.ok(!text.includes(key.slice(3)));
  server.command("audit", "verify");
});

test("a key needs a tenant and a scope, and only an approver's has roles", async (t) => {
  const { key } = await startServer(t);
  for (const words of [["", "agent"], ["a"], ["a", "root"], ["a", "agent", "--role=lead"]])
    assert.throws(() => key(...words), { status: 2 });
  await assert.rejects(startServer(t, { store: "memory" }), /can have no keys/);
});

test("each route is as OpenAPI describes it, and takes only keys with its scope", async (t) => {
  const server = await startServer(t);
  const { body: document } = await server.as()("GET", "/openapi.json");
  const keys = Object.fromEntries(
    ["agent", "approver", "admin"].map((scope) => [scope, server.key("a", scope)]),
  );
  const scopeOf = (path) =>
    Object.entries({
      approver: /^\/v1\/approvals/,
      admin: /^\/v1\/(agents|tenant\/me\/)/,
      agent: /^\/(v1|guardrails)\//,
    }).find(([, pattern]) => pattern.test(path))?.[0];
  for (const [path, operations] of Object.entries(document.paths)) {
    for (const method of ["GET", "POST", "PUT", "DELETE", "PATCH"]) {
      const send = (key) =>
        server.as(key)(method, path.replace("{id}", "x"), method === "GET" ? undefined : {});
      const [operation, scope, where] = [
        operations[method.toLowerCase()],
        scopeOf(path),
        `${method} ${path}`,
      ];
      assert.equal((await send()).status, operation ? (scope ? 401 : 200) : 405, where);
      if (!operation || !scope) continue;
      assert.deepEqual(operation.security[0], { key: [scope] }, where);
      assert.equal((await send("dg_wrong")).status, 401, where);
      for (const [own, key] of Object.entries(keys)) {
        const { status, body } = await send(key);
        assert.equal(
          status !== 403,
          own === scope || (own === "admin" && scope === "agent"),
          `${where} as ${own}`,
        );
        assert.ok(status === 200 || (status < 500 && body.detail !== "there is no such route"), where);
      }
    }
  }
  for (const [, name] of JSON.stringify(document).matchAll(/schemas\/(\w+)/g))
    assert.ok(document.components.schemas[name], name);
});

test("no spelling of a path takes an agent's key to the registry", async (t) => {
  const server = await startServer(t);
  const send = server.as(server.key("a", "agent"));
  for (const path of [
    `/${REGISTRY}`,
    `${REGISTRY}/`,
    "/v1/%61gents/registry",
    `${CHECK}/..%2F..%2F..%2Fagents%2Fregistry`,
  ])
    assert.deepEqual(await send("POST", path, { agent_id: "x" }), {
      status: 404,
      body: { detail: "there is no such route" },
    });
});

test("a key that is bound to an agent reaches no other", async (t) => {
  const server = await startServer(t);
  server.push(shop);
  const [free, send] = [
    server.key("a", "agent"),
    server.key("a", "admin", "approver", "--agent=clerk", "--role=lead"),
  ].map(server.as);
  const others = call("wipe", {}, { agent: "other" });
  const { approvalId } = (await free("POST", "/v1/decide", others)).body;
  for (const request of [
    ["POST", CHECK, { ...look, agent_key: "other" }],
    ["POST", CHECK, { ...look, agent_key: "other", more: 1 }],
    ["POST", CHECK, { tool_name: "look" }, { "X-Agent-Key": "other" }],
    ["POST", "/guardrails/input", { message: "hi" }, { "X-Agent-Key": "other" }],
    ["POST", "/v1/decide", others],
    ["POST", "/v1/settle", { ...others, settle: { status: "failed" } }],
    ["POST", REGISTRY, { agent_id: "new" }],
    ["GET", `${REGISTRY}/other`],
    ["PUT", `${REGISTRY}/%6Fther`, {}],
    ["DELETE", `${REGISTRY}/other`],
    ["POST", CUSTOM, cards],
  ])
    assert.equal((await send(...request)).status, 403, JSON.stringify(request));
  assert.equal(
    (await send("POST", CHECK, '{"agent_key":"other","agent_key":"clerk","tool_name":"look"}')).status,
    422,
  );
  assert.equal((await send("POST", `/v1/approvals/${approvalId}`, { type: "approve" })).status, 404);
  assert.deepEqual((await send("GET", "/v1/approvals")).body.approvals, []);
  const { agents, total } = (await send("GET", REGISTRY)).body;
  assert.deepEqual([Object.keys(agents), total], [["clerk"], 1]);
  assert.equal(codeOf(await send("POST", CHECK, { tool_name: "look" })), "OK");
  assert.equal((await send("PUT", `${REGISTRY}/clerk`, { status: "disabled" })).status, 200);
  assert.equal(codeOf(await send("POST", CHECK, { tool_name: "look" })), "AGENT_SUSPENDED");
});

test("with SHIELD_PROXY_TOKEN, a key is not enough", async (t) => {
  const server = await startServer(t, { policy: shop, env: { SHIELD_PROXY_TOKEN: "sesame" } });
  const send = server.as(server.key("a", "agent"));
  for (const [token, status] of [
    ["", 401],
    ["sesam", 401],
    ["sesame", 200],
  ]) {
    assert.equal((await send("POST", CHECK, look, { "X-Shield-Proxy-Token": token })).status, status);
    assert.equal(
      (await send("GET", "/metrics", undefined, { "X-Shield-Proxy-Token": token })).status,
      status,
    );
  }
  assert.equal((await send("GET", "/health")).status, 200);
});
