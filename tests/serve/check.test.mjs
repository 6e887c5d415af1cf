import assert from "node:assert/strict";
import { test } from "node:test";
import { startServer } from "./server.mjs";
import { CHECK, CUSTOM, cards, codeOf, look, REGISTRY, shop } from "./shop.mjs";

test("the quick check answers as the kernel's route does", async (t) => {
  const server = await startServer(t);
  const { context_store, ...policy } = shop;
  server.push(policy, "--context", server.fileOf(context_store));
  const refund = (rest) => ({
    agent_key: "clerk",
    tool_name: "refund",
    user_role: "support",
    tool_params: { amount: 5 },
    ...rest,
  });
  const each = (field, values) => values.map((value) => refund({ [field]: value }));
  const bodies = [
    ...each("agent_key", ["clerk", "other", "nobody", "", null, undefined, 7]),
    ...each("tool_name", ["look", "pay", "wipe", "nothing", "", 'lo"ok', null, undefined]),
    ...each("user_role", ["intern", ["intern", "équipe"], [], "", [""], null, undefined, [1], {}]),
    ...each("tool_params", [{ amount: 9000 }, { amount: "5" }, {}, [], "x", null, undefined]),
    ...[undefined, null, "lucky", { id: "lucky" }, { id: "sam" }, {}, 7, []].map((user) =>
      refund({ user, tool_params: { amount: 13 } }),
    ),
  ].map((body) => JSON.stringify(body));
  bodies.push(
    '{"agent_key":"clerk","tool_name":"look","tool_params":{"a":1,"a":2}}',
    '{"agent_key":"clerk","tool_name":"look","tool_params":{"a":9007199254740993}}',
    '{"agent_key":"clerk","tool_name":"look","user":{"id":9007199254740993}}',
    '["clerk","look",null,null,null]',
  );
  const codes = new Set();
  for (const send of ["a", "closed"].map((tenant) => server.as(server.key(tenant, "agent")))) {
    for (const headers of [{}, { "X-Agent-Key": "clerk", "X-User-Role": encodeURI("intern,équipe") }]) {
      for (const body of bodies) {
        const quick = await send("POST", CHECK, body, headers);
        // A body of this size goes to the kernel's route.
        assert.deepEqual(quick, await send("POST", CHECK, body.padEnd(20_000), headers), body);
        assert.doesNotMatch(JSON.stringify(quick), /7319/, "a reason's fact must not reach a model");
        codes.add(quick.status === 200 ? codeOf(quick) : quick.status);
      }
    }
  }
  for (const code of [
    "OK",
    "UNKNOWN_AGENT",
    "NOT_PERMITTED",
    "INVALID_ARGS",
    "RULE_FAILED",
    "NEEDS_GATE",
    422,
  ])
    assert.ok(codes.has(code), code);
});

test("amid other checks, a change holds for the very next one", async (t) => {
  const server = await startServer(t);
  const send = server.as(server.key("a", "admin"));
  const asLead = { ...look, user_role: "lead" };
  assert.equal(codeOf(await send("POST", CHECK, asLead)), "UNKNOWN_AGENT");
  server.push(shop);
  let isBusy = true;
  const others = Array.from({ length: 8 }, async () => {
    while (isBusy) assert.equal((await send("POST", CHECK, asLead)).status, 200);
  });
  try {
    for (let round = 0; round < 10; round++) {
      for (const [change, code] of [
        [{ tool_roles: { look: [] } }, "NOT_PERMITTED"],
        [{ tool_roles: { look: ["lead"] } }, "OK"],
        [{ status: "disabled" }, "AGENT_SUSPENDED"],
        [{ status: "active" }, "OK"],
      ]) {
        assert.equal((await send("PUT", `${REGISTRY}/clerk`, change)).status, 200);
        assert.equal(codeOf(await send("POST", CHECK, asLead)), code);
      }
    }
  } finally {
    isBusy = false;
    await Promise.all(others);
  }
});

test("with --policy the file decides, and no route changes it", async (t) => {
  const server = await startServer(t, { policy: shop });
  server.push({ agents: [] });
  const send = server.as(server.key("a", "admin"));
  assert.equal(codeOf(await send("POST", CHECK, look)), "OK");
  assert.equal((await send("POST", CUSTOM, cards)).status, 400);
  assert.equal((await send("DELETE", `${REGISTRY}/clerk`)).status, 400);
  server.command("agent", "suspend", "clerk");
  assert.equal(codeOf(await send("POST", CHECK, look)), "AGENT_SUSPENDED");
});
