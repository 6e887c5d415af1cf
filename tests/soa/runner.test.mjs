// The hook and the forwarder against servers that misbehave, and the audit queue through outages.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { test } from "node:test";
import { AIMessage } from "@langchain/core/messages";
import { createGate, MemoryStore } from "../../dist/index.js";
import * as soa from "../../dist/soa/index.js";
import { fromRoot, tempFolder } from "../../js/test/support.mjs";
import { answerNext } from "./model.mjs";
import { ask, BACK_END_BEARER, baseCard, entry, recordsOf, SESSION, serve } from "./support.mjs";

const hookOn = (runnerBaseUrl, more) =>
  soa.createRunnerBackedPermissionHook({
    runnerBaseUrl,
    bearer: BACK_END_BEARER,
    sessionId: SESSION,
    ...more,
  });
const sinkOn = (runnerBaseUrl, activeMode = "ReadOnly") =>
  soa.createRunnerAuditSinkForwarder({ runnerBaseUrl, bearer: BACK_END_BEARER, activeMode });
const rowOf = (n) => ({
  session_id: SESSION,
  tool_call_id: `c${n}`,
  tool_name: "echo",
  args_digest: soa.digestOf({ n }),
  ok: true,
  observed_at: new Date().toISOString(),
});

/** A back end behind a relay that can be stopped, or lose its answers. */
async function flakySink(t) {
  t.mock.method(console, "warn", () => {});
  const backEnd = await soa.startDemoBackEnd();
  t.after(backEnd.close);
  const sink = await serve(t, async ({ url, headers, body }, response) => {
    const passed = { authorization: headers.authorization, "idempotency-key": headers["idempotency-key"] };
    const answer = await ask(backEnd.url + url, { headers: passed, body }).catch(() => {});
    if (sink.losesAnswers || !answer) response.destroy();
    else response.writeHead(answer.status).end(JSON.stringify(answer.body));
  });
  return Object.assign(sink, {
    digests: async () => (await recordsOf(backEnd.url)).map((row) => row.args_digest),
  });
}

test("the hook sends the specified request, and only a 2xx AutoAllow allows", async (t) => {
  let [answer, request] = [];
  const { url, stop } = await serve(t, (received, response) => {
    request = received;
    if (answer) response.writeHead(answer[0], { location: "/elsewhere" }).end(answer[1]);
  });
  const ALLOW = '{"decision":"AutoAllow"}';
  answer = [201, ALLOW];
  assert.equal(
    await hookOn(`${url}//`, { bearer: async () => "fresh" }).decide("echo", { city: "Tokyo" }),
    "allow",
  );
  assert.deepEqual([request.url, request.headers.authorization], ["/permissions/decisions", "Bearer fresh"]);
  assert.deepEqual(JSON.parse(request.body), {
    tool: "echo",
    session_id: SESSION,
    args_digest: soa.digestOf({ city: "Tokyo" }),
  });
  for (const bearer of ["", async () => "", () => assert.fail("no token"), () => new Promise(() => {})])
    assert.equal(await hookOn(url, { bearer, timeoutMs: 200 }).decide("echo", {}), "deny");
  assert.equal(await hookOn(url).decide("echo", { n: Number.NaN }), "deny");
  const refusals = [
    [500, ALLOW],
    [307, ALLOW],
    [201, "{"],
    [201, "null"],
    [201, '{"decision":"Prompt","handler_accepted":true}'],
  ];
  for (answer of [...refusals, undefined])
    assert.equal(await hookOn(url, { timeoutMs: 200 }).decide("echo", {}), "deny");
  await stop();
  assert.equal(await hookOn(url).decide("echo", {}), "deny");
});

test("a Runner's Prompt can wait for a gate's approvals", async (t) => {
  const backEnd = await soa.startDemoBackEnd({ activeMode: "DangerFullAccess" });
  const gate = await createGate({ store: "memory" });
  t.after(() => Promise.all([backEnd.close(), gate.close()]));
  const hook = hookOn(backEnd.url, { prompts: { gate } });
  for (const [type, decision] of [
    ["approve", "allow"],
    ["reject", "deny"],
  ])
    assert.equal(
      (await Promise.all([hook.decide("erase_notes", {}), answerNext(gate, { type })]))[0],
      decision,
    );
});

test("the forwarder adds the retention class, and rejects without a whole receipt", async (t) => {
  const { url, stop } = await flakySink(t);
  assert.equal((await sinkOn(url, "DangerFullAccess").append(rowOf(1))).retention_class, "dfa-365d");
  assert.equal((await sinkOn(url, "WorkspaceWrite").append(rowOf(2))).retention_class, "standard-90d");
  await assert.rejects(sinkOn(url).append({}), { name: "AuditSinkForwardError", status: 400 });
  const terse = await serve(t, (_request, response) => response.writeHead(201).end('{"record_id":"a"}'));
  await assert.rejects(sinkOn(terse.url).append(rowOf(3)), /gave no `this_hash`/);
  await stop();
  await assert.rejects(sinkOn(url).append(rowOf(4)), soa.AuditSinkForwardError);
});

test("no row is lost or doubled by a lost answer, a stopped sink and a killed adapter", async (t) => {
  const sink = await flakySink(t);
  const store = join(tempFolder(t), "queue.db");
  const options = {
    permission: {
      runnerBaseUrl: (await serve(t, (_request, response) => response.end('{"decision":"AutoAllow"}'))).url,
      bearer: "b",
      sessionId: SESSION,
    },
    audit: { runnerBaseUrl: sink.url, bearer: BACK_END_BEARER, activeMode: "ReadOnly", store },
    card: { baseCard: baseCard(), adapterVersion: "1.0.0" },
  };
  const runAndDie = async (inputs) => {
    const program = `
      import { createLangGraphAdapter } from "dimgate/soa";
      import { buildGraph, echoTool } from "dimgate/templates/demo-stategraph.mjs";
      const adapter = createLangGraphAdapter({ tools: [echoTool], ...${JSON.stringify(options)} });
      for (const content of ${JSON.stringify(inputs)}) {
        const { messages } = await buildGraph(adapter).invoke({ messages: [{ role: "user", content }] });
        if (messages.at(-1).content !== "echoed: " + content) process.exit(1);
      }
      await adapter.auditQueue.flush();
      process.kill(process.pid, "SIGKILL");`;
    const child = spawn(process.execPath, ["--input-type=module", "-e", program], {
      cwd: fromRoot(""),
      stdio: "ignore",
    });
    assert.deepEqual(await once(child, "exit"), [null, "SIGKILL"]);
  };
  sink.losesAnswers = true;
  await runAndDie(["a", "b"]);
  assert.equal((await sink.digests()).length, 1);
  await sink.stop();
  await runAndDie(["c", "d"]);
  sink.losesAnswers = false;
  const adapter = soa.createLangGraphAdapter({ tools: [], ...options });
  t.after(adapter.close);
  assert.equal(await adapter.auditQueue.flush(), false);
  await sink.start();
  // The queue's own retry delivers them.
  while ((await sink.digests()).length < 4) await new Promise((resolve) => setTimeout(resolve, 50));
  assert.equal(await adapter.auditQueue.flush(), true);
  assert.deepEqual(
    await sink.digests(),
    [..."abcd"].map((input) => soa.digestOf({ input })),
  );
});

test("a backlog of over 60 seconds refuses all but reads until it drains", async (t) => {
  const sink = await flakySink(t);
  let now = Date.now();
  const queue = new soa.AuditQueue({ sink: sinkOn(sink.url), store: "memory", clock: () => now });
  const trust = { soaHarnessVersion: "1.0", publisher_kid: "k", spki_sha256: "0".repeat(64), issuer: "CN=k" };
  const server = await soa.startLangGraphAdapterRunner({
    baseCard: baseCard(),
    adapterVersion: "1.0.0",
    trust,
    port: 0,
    auditQueue: queue,
  });
  t.after(() => Promise.all([queue.close(), server.close()]));
  const names = ["look", "pay", "unlisted"];
  const node = soa.buildPermissionAwareToolNode({
    tools: names.map((name) => ({ name, invoke: () => "ok" })),
    hook: { observe() {}, decide: () => "allow" },
    registry: [entry("look", "ReadOnly", "AutoAllow"), entry("pay", "Mutating", "AutoAllow")],
    audit: { sessionId: SESSION, queue },
  });
  const probe = async () => {
    const tool_calls = names.map((name) => ({ name, id: name, args: {} }));
    const { messages } = await node({ messages: [new AIMessage({ content: "", tool_calls })] });
    return [
      (await ask(`${server.url}/ready`)).status,
      ...messages.map(({ content }) => content.split(": ").at(-1)),
    ];
  };
  await sink.stop();
  assert.deepEqual(await probe(), [200, "ok", "ok", "ok"]);
  now += 60_001;
  assert.deepEqual(await probe(), [503, "ok", "audit-sink-unreachable", "audit-sink-unreachable"]);
  await queue.flush();
  await sink.start();
  assert.equal(await queue.flush(), true);
  assert.equal((await sink.digests()).length, 4);
  assert.deepEqual(await probe(), [200, "ok", "ok", "ok"]);
});

test("so does a backlog of over 1,000 rows, also after a restart", async (t) => {
  const sink = await flakySink(t);
  await sink.stop();
  const options = { sink: sinkOn(sink.url), store: new MemoryStore() };
  const queue = new soa.AuditQueue(options);
  for (let n = 0; n < 1000; n++) await queue.append(rowOf(n));
  assert.equal(await queue.isReady(), true);
  await queue.append(rowOf(1000));
  assert.equal(await queue.isReady(), false);
  await queue.close();
  const next = new soa.AuditQueue(options);
  t.after(() => next.close());
  assert.equal(await next.isReady(), false);
});

test("a row that the store refuses waits in memory, and the queue is not ready", async (t) => {
  const [sink, store] = [await flakySink(t), new MemoryStore()];
  const queue = new soa.AuditQueue({ sink: sinkOn(sink.url), store });
  t.after(() => queue.close());
  const full = t.mock.method(store, "commit", () => assert.fail("the disk is full"));
  await queue.append(rowOf(1));
  assert.deepEqual([await queue.flush(), await queue.isReady()], [false, false]);
  full.mock.restore();
  assert.deepEqual([await queue.flush(), await queue.isReady()], [true, true]);
  assert.deepEqual(await sink.digests(), [rowOf(1).args_digest]);
});
