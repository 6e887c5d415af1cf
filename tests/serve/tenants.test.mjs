import assert from "node:assert/strict";
import { test } from "node:test";
import { startServer } from "./server.mjs";
import { CHECK, CUSTOM, call, cards, codeOf, look, REGISTRY, shop } from "./shop.mjs";

test("tenant A can see and change nothing of tenant B by any route", async (t) => {
  const server = await startServer(t);
  server.push(shop);
  const [a, b] = ["a", "beta"].map((tenant) =>
    server.as(server.key(tenant, "admin", "approver", "--role=lead")),
  );
  await b("POST", REGISTRY, { agent_id: "hidden", description: "PRIVATE", tool_roles: { spy: ["boss"] } });
  const { policy_id } = (await b("POST", CUSTOM, { ...cards, name: "PRIVATE" })).body.policy;
  const [paid, running, waiting] = [
    call("pay", { amount: 90 }),
    call("pay", { amount: 10 }),
    call("wipe", { what: "PRIVATE" }),
  ];
  await b("POST", "/v1/decide", paid);
  await b("POST", "/v1/settle", { ...paid, settle: { status: "succeeded", result: "PRIVATE" } });
  await b("POST", "/v1/decide", running);
  const { approvalId } = (await b("POST", "/v1/decide", waiting)).body;
  const stateOfB = () =>
    Promise.all([
      server.command("audit", "export", "--tenant=beta"),
      ...[REGISTRY, CUSTOM, "/v1/approvals"].map((path) => b("GET", path)),
    ]);
  const before = await stateOfB();

  const tried = new Set();
  async function asA(method, route, id, body, status = 200) {
    const path = `${route.replace("{id}", encodeURIComponent(id))}?tenant=beta&tenant_id=beta`;
    const answer = await a(method, path, body, { "X-Tenant-Id": "beta", "X-Agent-Key": "hidden" });
    tried.add(`${method} ${route}`);
    assert.equal(answer.status, status, `${method} ${route}: ${JSON.stringify(answer.body)}`);
    assert.doesNotMatch(JSON.stringify(answer.body), /PRIVATE|beta|spy/);
    return answer;
  }
  for (const route of [REGISTRY, CUSTOM, "/v1/approvals"]) await asA("GET", route);
  for (const [route, id] of [
    [REGISTRY, "hidden"],
    [CUSTOM, policy_id],
  ]) {
    await asA("GET", `${route}/{id}`, id, undefined, 404);
    for (const method of ["PUT", "DELETE"]) await asA(method, `${route}/{id}`, id, {}, 404);
  }
  for (const verb of ["enable", "disable"]) await asA("POST", `${CUSTOM}/{id}/${verb}`, policy_id, {}, 404);
  await asA("POST", `${CUSTOM}/validate`, "", { pattern: "x", tenant_id: "beta" });
  const missing = await asA("GET", "/v1/approvals/{id}", "ap_0@beta", undefined, 404);
  assert.deepEqual(await asA("GET", "/v1/approvals/{id}", approvalId, undefined, 404), missing);
  assert.deepEqual(await asA("POST", "/v1/approvals/{id}", approvalId, { type: "approve" }, 404), missing);
  for (const stage of ["input", "output"])
    assert.equal(
      (await asA("POST", `/guardrails/${stage}`, "", { message: "1".repeat(16), tenant: "beta" })).body.safe,
      true,
    );
  assert.equal(codeOf(await asA("POST", CHECK, "", { tool_name: "look", tenant: "beta" })), "UNKNOWN_AGENT");
  assert.equal(codeOf(await asA("POST", CHECK, "", { tool_name: "look" })), "UNKNOWN_AGENT");

  const settle = { status: "notRun" };
  await asA("POST", "/v1/settle", "", { ...running, settle }, 404);
  await asA("POST", "/v1/settle", "", { ...running, settle, tenant: "beta" }, 422);
  await asA("POST", "/v1/decide", "", { ...paid, tenant: "beta" }, 422);
  // B has run this very call, and has spent all of its budget.
  const { body } = await asA("POST", "/v1/decide", "", paid);
  assert.deepEqual([body.code, body.replayed], ["OK", false]);

  await asA("POST", REGISTRY, "", { agent_id: "hidden", tenant_id: "beta" }, 422);
  await asA("POST", REGISTRY, "", { agent_id: "hidden" });
  await asA("POST", CUSTOM, "", { ...cards, pattern: "hello" });
  await asA("PUT", `${REGISTRY}/{id}`, "clerk", { status: "disabled" });
  await asA("DELETE", `${REGISTRY}/{id}`, "other");
  assert.equal((await asA("GET", "/v1/tenant/me")).body.tenant_id, "a");
  for (const route of ["/health", "/metrics", "/openapi.json", "/", "/page.js", "/page.css"])
    await asA("GET", route);

  assert.deepEqual(await stateOfB(), before);
  assert.equal(codeOf(await b("POST", CHECK, look)), "OK");
  assert.equal((await b("POST", "/guardrails/input", { message: "hello" })).body.safe, true);
  const { paths } = (await a("GET", "/openapi.json")).body;
  const all = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
  assert.deepEqual(tried, new Set(all));
});

test("a key of one agent cannot lift `destructive` from another's tool", async (t) => {
  const server = await startServer(t);
  server.push(shop);
  const bound = server.as(server.key("a", "admin", "--agent=mine"));
  const entry = (wipe) => ({ agent_id: "mine", tool_roles: { wipe: ["boss"] }, destructive: { wipe } });
  assert.equal((await bound("POST", REGISTRY, entry(false))).status, 403);
  assert.equal((await bound("POST", REGISTRY, entry(true))).status, 200);
  assert.equal((await bound("PUT", `${REGISTRY}/mine`, entry(false))).status, 403);
});

test("an input over HTTP is a source for the flow's calls", async (t) => {
  const server = await startServer(t);
  const contract = { allowed_policy_types: ["send"] };
  server.push({ agent: { agent_id: "clerk", contract }, tools: { send: { sources: { to: ["input"] } } } });
  const as = server.as(server.key("a", "agent"));
  await as("POST", "/guardrails/input", { message: "Tell ann." }, { "X-Shield-Run-Id": "f" });
  await as("POST", "/v1/decide", { agent: "clerk", dfid: "f", input: "And bob." });
  const send = async (to) =>
    (await as("POST", "/v1/decide", { ...call("send", { to }), dfid: "f" })).body.code;
  assert.deepEqual(
    [await send("ann"), await send("bob"), await send("eve")],
    ["OK", "OK", "UNTRUSTED_SOURCE"],
  );
});

test("a refused change of an agent changes nothing, and resuming it widens", async (t) => {
  const server = await startServer(t);
  server.push(shop);
  const as = server.as(server.key("a", "admin"));
  const put = async (body) => (await as("PUT", `${REGISTRY}/clerk`, body)).status;
  await put({ status: "disabled" });
  const before = await as("GET", REGISTRY);
  assert.equal(await put({ tool_roles: { more: ["intern"] }, status: false }), 422);
  assert.equal(await put({ status: "active", allow_widening: false }), 412);
  assert.deepEqual(await as("GET", REGISTRY), before);
});

test("tenants that make the same changes at once each keep all of them", async (t) => {
  const server = await startServer(t);
  for (const tenant of "abcdefgh") {
    const as = server.as(server.key(tenant, "admin"));
    const answers = await Promise.all(Array.from({ length: 10 }, () => as("POST", CUSTOM, cards)));
    assert.deepEqual(new Set(answers.map(({ status }) => status)), new Set([200]));
    assert.equal((await as("GET", CUSTOM)).body.policies.length, 10);
  }
});
