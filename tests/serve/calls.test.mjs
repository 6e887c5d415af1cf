import assert from "node:assert/strict";
import { test } from "node:test";
import { tool } from "@langchain/core/tools";
import { z } from "zod";
import { ShieldClient } from "../../dist/shield/index.js";
import { Cluster, withoutPostgres } from "../stores/cluster.mjs";
import { startServer } from "./server.mjs";
import { CHECK, CUSTOM, call, cards, codeOf, look, REGISTRY, shop } from "./shop.mjs";

test("a call is decided, settled and then replayed", async (t) => {
  const server = await startServer(t, { policy: shop });
  const [send, pay] = [server.as(server.key("a", "agent")), call("pay", { amount: 5 })];
  const settle = { status: "succeeded", result: { id: 1 } };
  assert.equal((await send("POST", "/v1/decide", pay)).body.intent.attempt, 1);
  assert.deepEqual((await send("POST", "/v1/settle", { ...pay, settle })).body, {
    settled: true,
    late: false,
  });
  const { replayed, result, intent } = (await send("POST", "/v1/decide", pay)).body;
  assert.deepEqual([replayed, result, intent], [true, { id: 1 }, undefined]);
  for (const body of [
    { ...pay, now: 1 },
    { ...pay, facts: {} },
    { ...pay, settle },
    { ...pay, callId: undefined },
    [],
    "{",
  ])
    assert.equal((await send("POST", "/v1/decide", body)).status, 422);
  assert.equal((await send("POST", "/v1/settle", pay)).status, 422);
});

test("an approver's name and roles come from the key", async (t) => {
  const server = await startServer(t, { policy: shop });
  const [agent, intern, dana] = [["agent"], ["approver"], ["approver", "--name=dana", "--role=lead"]].map(
    (scopes) => server.as(server.key("a", ...scopes)),
  );
  const wipe = call("wipe", { disk: 1 });
  const path = `/v1/approvals/${(await agent("POST", "/v1/decide", wipe)).body.approvalId}`;
  assert.equal((await intern("POST", path, { type: "approve" })).status, 403);
  assert.equal((await intern("POST", path, { type: "approve", by: "dana", roles: ["lead"] })).status, 422);
  const { body } = await dana("POST", path, { type: "edit", args: { disk: 2 }, why: "the other" });
  assert.deepEqual(body.answer[0], {
    type: "edit",
    by: "dana",
    roles: ["lead"],
    why: "the other",
    args: '{"disk":2}',
  });
  assert.equal((await dana("POST", path, { type: "reject" })).status, 409);
  assert.deepEqual((await agent("POST", "/v1/decide", wipe)).body.args, { disk: 2 });
});

test("one admin key serves the client, and a screening is journalled under its run", async (t) => {
  const server = await startServer(t);
  const key = server.key("a", "admin");
  const shield = ShieldClient.fromEnv({ LLM_SHIELD_URL: server.url, TENANT_API_KEY: key, AGENT_ID: "bot" });
  shield.tool(
    tool(() => "done", { name: "restart", schema: z.object({}) }),
    { roles: ["lead"] },
  );
  await shield.syncRegistry();
  await shield.policies.create(cards);
  assert.equal(await shield.session("lead").tools()[0].invoke({}), "done");
  assert.match(await shield.session("intern").authorize("restart"), /^DENIED/);
  assert.match(await shield.session("lead", { dfid: "é 1" }).screenInput("1".repeat(16)), /^REFUSED/);
  assert.notEqual(server.command("audit", "export", "--tenant=a", "--dfid=é 1"), "");
  const { body } = await server.as()("GET", "/metrics");
  for (const line of [
    'dimgate_http_requests_total{route="/v1/decide",method="POST",status="200"} 2',
    'dimgate_http_request_duration_seconds_count{route="/v1/settle",method="POST"} 1',
    'dimgate_verdicts_total{kind="decide",verdict="REJECT"} 1',
    'dimgate_screenings_total{action="block"} 1',
  ])
    assert.ok(body.split("\n").includes(line), line);
});

test("two servers share one PostgreSQL", { skip: withoutPostgres }, async (t) => {
  const cluster = await Cluster.start();
  t.after(() => cluster.stop());
  const store = (await cluster.location()).replace("dimgate@", "dimgate:hunter2@");
  const servers = await Promise.all([1, 2].map(() => startServer(t, { store })));
  servers[0].push(shop);
  const key = servers[0].key("a", "admin", "approver", "--role=lead");
  const both = servers.map((server) => server.as(key));
  const [one, two] = both;
  const race = async (bodyOf) => {
    const answers = await Promise.all(
      Array.from({ length: 20 }, (_, index) => both[index % 2]("POST", "/v1/decide", bodyOf(index))),
    );
    return answers.filter(({ body }) => body.intent).length;
  };

  await t.test("budgets, claims and approvals", async () => {
    assert.equal(await race((index) => call("pay", { amount: 30 }, { dfid: `flow-${index}` })), 3);
    const wipe = call("wipe");
    const { approvalId } = (await one("POST", "/v1/decide", wipe)).body;
    assert.equal((await two("POST", `/v1/approvals/${approvalId}`, { type: "approve" })).status, 200);
    assert.equal(await race(() => wipe), 1);
  });
  await t.test("the registry", async () => {
    assert.equal(codeOf(await two("POST", CHECK, look)), "OK");
    await one("PUT", `${REGISTRY}/clerk`, { tools: ["pay"] });
    assert.equal(codeOf(await two("POST", CHECK, look)), "NOT_PERMITTED");
  });
  await t.test("while it is down, all is 503 and tells nothing of it", async () => {
    await cluster.stop();
    for (const request of [
      ["POST", CHECK, look],
      ["POST", "/v1/decide", call("look")],
      ["GET", CUSTOM],
    ])
      assert.deepEqual(await one(...request), {
        status: 503,
        body: { detail: "the store cannot be used now" },
      });
    assert.doesNotMatch(servers[0].log(), /hunter2/);
    await cluster.resume();
    for (const send of both) assert.equal((await send("POST", CHECK, look)).status, 200);
  });
  await t.test("revocation, and a clean stop", async () => {
    servers[1].command("keys", "revoke", JSON.parse(servers[1].command("keys", "list", "--json"))[0].id);
    for (const send of both) assert.equal((await send("POST", CHECK, look)).status, 401);
    servers[0].child.kill("SIGTERM");
    assert.deepEqual(await servers[0].exited, [0, null]);
  });
});
