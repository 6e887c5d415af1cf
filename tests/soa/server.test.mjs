// The adapter's routes, the demo back end and the binary.

import assert from "node:assert/strict";
import { generateKeyPairSync, verify, X509Certificate } from "node:crypto";
import { test } from "node:test";
import * as soa from "../../dist/soa/index.js";
import { selfSigned } from "../../dist/soa/server/signing.js";
import { ask, BACK_END_BEARER, baseCard, SESSION, SESSION_BEARER, startBinary } from "./support.mjs";

const trust = { soaHarnessVersion: "1.0", publisher_kid: "k", spki_sha256: "0".repeat(64), issuer: "CN=k" };
const events = { sessionId: SESSION, sessionBearer: "s3cret" };

async function start(t, options) {
  t.mock.method(console, "warn", () => {});
  const server = await soa.startLangGraphAdapterRunner({
    baseCard: baseCard(),
    adapterVersion: "1.0.0",
    trust,
    port: 0,
    ...options,
  });
  t.after(server.close);
  return server;
}

test("the card is cached and signed, and the optional routes are absent", async (t) => {
  const { url, agentCard } = await start(t);
  const card = await ask(`${url}/.well-known/agent-card.json`);
  assert.deepEqual([card.body, card.headers.get("cache-control")], [agentCard, "max-age=300"]);
  const headers = { "if-none-match": card.headers.get("etag") };
  assert.equal((await ask(`${url}/.well-known/agent-card.json`, { headers })).status, 304);
  const [header, , signature] = (await ask(`${url}/.well-known/agent-card.jws`)).body.split(".");
  const certificate = new X509Certificate(
    Buffer.from(JSON.parse(Buffer.from(header, "base64url")).x5c[0], "base64"),
  );
  const signed = Buffer.from(`${header}.${Buffer.from(soa.canonicalJson(card.body)).toString("base64url")}`);
  assert.ok(verify(null, signed, certificate.publicKey, Buffer.from(signature, "base64url")));
  assert.ok(certificate.verify(certificate.publicKey));
  assert.deepEqual((await ask(`${url}/health`)).body, { status: "alive", soaHarnessVersion: "1.0" });
  for (const path of ["/events/recent", "/debug/backend-info"])
    assert.equal((await ask(url + path)).status, 404);
});

test("mistakes in the server's options are named", async (t) => {
  t.mock.method(console, "warn", () => {});
  const signing = { ...selfSigned(), privateKey: generateKeyPairSync("ed25519").privateKey };
  for (const [options, message] of [
    [{ signing }, /not the key's certificate/],
    [{ baseCard: { name: "x" } }, /lacks soaHarnessVersion, version/],
    [{ trust: undefined }, /trust.issuer/],
    [{ port: 70_000 }, /`port`/],
    [{ events: { ...events, sessionId: "short" } }, /`sessionId` must be/],
    [
      { baseCard: baseCard("ReadOnly"), events: { ...events, activeMode: "WorkspaceWrite" } },
      /exceeds the card's/,
    ],
    [{ adapterNotesOverrides: { deferredTestFamilies: ["SV-PERM"] } }, /SV-MEM, SV-BUD, SV-SESS/],
  ])
    await assert.rejects(start(t, options), message);
});

test("events come in pages, to the session's bearer, 120 times a minute", async (t) => {
  const server = await start(t, { events });
  const ids = [1, 2, 3].map(
    (n) => server.events.bridge.emitSynthetic("MessageEnd", { message_id: `m${n}` }).event_id,
  );
  const get = (query, bearer = "s3cret") => ask(`${server.url}/events/recent?${query}`, { bearer });
  const own = `session_id=${SESSION}`;
  const pageOf = async (query) => {
    const { body } = await get(`${own}&${query}`);
    return [body.events.map(({ sequence }) => sequence), body.has_more, body.next_after];
  };
  assert.deepEqual(await pageOf("limit=2"), [[0, 1], true, ids[1]]);
  assert.deepEqual(await pageOf(`after=${ids[1]}`), [[2], false, ids[2]]);
  assert.deepEqual(await pageOf(`after=${ids[2]}`), [[], false, undefined]);
  for (const [query, bearer, expected] of [
    [own, "", "401 missing-or-invalid-bearer"],
    [own, "wrong", "403 session-bearer-mismatch"],
    ["session_id=x", undefined, "400 malformed-session-id"],
    [`${own}2`, undefined, "404 unknown-session"],
    [`${own}&limit=0`, undefined, "400 malformed-limit"],
    [`${own}&after=evt_x`, undefined, "404 unknown-after-id"],
  ]) {
    const { status, body } = await get(query, bearer);
    assert.equal(`${status} ${body.error}`, expected);
  }
  for (let counted = 5; counted < 120; counted++) assert.equal((await get(own)).status, 200);
  const refused = await get(own);
  assert.ok(refused.status === 429 && refused.headers.get("retry-after") > 0);
});

test("the debug route goes by the socket's peer, and not by headers", async (t) => {
  const { app, url } = await start(t, { debug: { backendUrl: "http://127.0.0.1:1" } });
  const far = { "x-forwarded-for": "192.0.2.1" };
  assert.deepEqual((await ask(`${url}/debug/backend-info`, { headers: far })).body, {
    backend_url: "http://127.0.0.1:1",
    admin_read_bearer: null,
  });
  const from = (remoteAddress) =>
    app.inject({
      url: "/debug/backend-info",
      remoteAddress,
      headers: { "x-forwarded-for": "127.0.0.1", host: "localhost" },
    });
  for (const peer of ["::1", "::ffff:127.0.0.1"]) assert.equal((await from(peer)).statusCode, 200);
  for (const peer of ["192.0.2.1", "::ffff:192.0.2.1", ""]) {
    const { statusCode, body } = await from(peer);
    assert.deepEqual([statusCode, body], [403, '{"error":"loopback-only"}']);
  }
});

test("the back end decides both forms of request, and refuses bad ones", async (t) => {
  const backEnd = await soa.startDemoBackEnd();
  t.after(backEnd.close);
  const good = { tool: "add_note", session_id: SESSION, args_digest: soa.digestOf({}) };
  for (const [body, expected, bearer = BACK_END_BEARER] of [
    [good, "201 CapabilityDenied"],
    [{ tool_name: "echo", session_id: SESSION, args: {} }, "201 AutoAllow"],
    [good, "401 missing-bearer", ""],
    [good, "401 invalid-bearer", "wrong"],
    ["{", "400 malformed-json"],
    [{ tool: "echo" }, "400 missing-required-field"],
    [{ ...good, more: 1 }, "400 malformed-request"],
    [{ ...good, tool: "constructor" }, "404 unknown-tool"],
    [{ ...good, pda: "a.b.c" }, "503 pda-verify-unavailable"],
    [" ".repeat(2 << 20), "413 request-too-large"],
  ]) {
    const answer = await ask(`${backEnd.url}/permissions/decisions`, { bearer, body });
    assert.equal(`${answer.status} ${answer.body.decision ?? answer.body.error}`, expected);
  }
  assert.equal(backEnd.appendCount(), 2);
});

for (const [signal, demoMode, status] of [
  ["SIGINT", "", 200],
  ["SIGTERM", "0", 404],
])
  test(`the binary serves, and exits cleanly on ${signal}`, async (t) => {
    const demo = await startBinary(t, { SOA_ADAPTER_DEMO_MODE: demoMode });
    assert.equal((await ask(`${demo.url}/debug/backend-info`)).status, status);
    assert.equal(
      (await ask(`${demo.url}/events/recent?session_id=${SESSION}`, { bearer: SESSION_BEARER })).status,
      200,
    );
    assert.equal((await ask(`${demo.backEnd}/health`)).body.role, "adapter-demo-back-end");
    demo.child.kill(signal);
    assert.equal(await demo.exited, 0);
  });

test("the binary names a bad setting, and keeps the public bearers on loopback", async (t) => {
  for (const [env, message] of [
    [{ ADAPTER_ACTIVE_MODE: "Root" }, /ADAPTER_ACTIVE_MODE.*ReadOnly/],
    [{ PORT: "http" }, /PORT must be a number/],
    [{ HOST: "0.0.0.0" }, /bearers are public/],
  ]) {
    const demo = await startBinary(t, env);
    assert.equal(await demo.exited, 1);
    assert.match(demo.stderr, message);
  }
  await assert.rejects(soa.startDemoBackEnd({ host: "0.0.0.0" }), /bearers are public/);
});
