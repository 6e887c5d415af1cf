// `node tests/soa/conformance.mjs DATA`: SV-ADAPTER-01 to 04 against the demo binary, and the vectors.
// DATA holds the specification's `schemas/` and `vectors/`, which are not part of this project.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash, verify, X509Certificate } from "node:crypto";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { Validator } from "@cfworker/json-schema";
import * as soa from "../../dist/soa/index.js";
import { fromRoot, tempFolder } from "../../js/test/support.mjs";
import { ask, BACK_END_BEARER, entry, SESSION, SESSION_BEARER, startBinary } from "./support.mjs";

const data = resolve(process.argv[2] ?? "");
if (!existsSync(join(data, "schemas"))) {
  console.error("usage: node tests/soa/conformance.mjs DATA, a folder with `schemas/` and `vectors/`");
  process.exit(2);
}
const read = (path) => JSON.parse(readFileSync(resolve(data, path), "utf8"));
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
const TRACE = join(data, "vectors/langgraph-adapter/simple-agent-trace.json");
const REGISTRY = join(data, "vectors/tool-registry/tools.json");
const typesOf = (events) => events.map(({ type }) => type);

function valid(schema, value) {
  const { errors } = new Validator(read(`schemas/${schema}.schema.json`), "2020-12").validate(value);
  assert.deepEqual(errors.slice(-3), [], `${schema}: ${JSON.stringify(value)}`);
  return value;
}

async function get(url, bearer) {
  const { status, body } = await ask(url, { bearer });
  assert.equal(status, 200);
  return body;
}

async function eventsOf({ url }) {
  const { events } = valid(
    "events-recent-response",
    await get(`${url}/events/recent?session_id=${SESSION}`, SESSION_BEARER),
  );
  for (const event of events) valid("stream-event-payloads", valid("stream-event", event));
  return events;
}

async function chainOf({ backEnd }) {
  const { records } = valid("audit-records-response", await get(`${backEnd}/audit/records`, BACK_END_BEARER));
  let head = "GENESIS";
  for (const { this_hash, ...row } of records) {
    assert.deepEqual([row.prev_hash, this_hash], [head, sha256(head + soa.canonicalJson(row))]);
    head = this_hash;
  }
  assert.equal(
    valid("audit-tail-response", await get(`${backEnd}/audit/tail`, BACK_END_BEARER)).this_hash,
    head,
  );
  return records;
}

async function running(t, SCENARIO, env) {
  const demo = await startBinary(t, {
    ADAPTER_MODULE: fromRoot("tests/soa/scenario.mjs"),
    SCENARIO,
    TRACE,
    ...env,
  });
  assert.ok(demo.backEnd, demo.stderr);
  return demo;
}

test("the 47 cases of canonical JSON", () => {
  const cases = readdirSync(join(data, "vectors/jcs-parity")).flatMap(
    (name) => read(`vectors/jcs-parity/${name}`).cases,
  );
  assert.equal(cases.length, 47);
  for (const { input, expected_canonical } of cases)
    assert.equal(soa.canonicalJson(input), expected_canonical);
});

test("the 8 tools under 3 modes", async (t) => {
  const { tools } = read(REGISTRY);
  assert.equal(tools.length, 8);
  for (const mode of ["ReadOnly", "WorkspaceWrite", "DangerFullAccess"]) {
    const demo = await startBinary(t, { ADAPTER_ACTIVE_MODE: mode, ADAPTER_TOOL_REGISTRY: REGISTRY });
    for (const { name, description } of tools) {
      // The vector states each outcome in words.
      const clauses = description.split("Expected: ")[1].split("; ");
      const expected = clauses
        .find((clause) => clause.includes(mode) || clause.includes("any activeMode"))
        .split(" ")[0];
      const body = valid("permission-decision-request", {
        tool: name,
        session_id: SESSION,
        args_digest: soa.digestOf({}),
      });
      const request = { bearer: BACK_END_BEARER, body, headers: { "idempotency-key": name } };
      for (const replayed of [undefined, true]) {
        const answer = await ask(`${demo.backEnd}/permissions/decisions`, request);
        valid("permission-decision-response", answer.body);
        assert.deepEqual(
          [answer.status, answer.body.decision, answer.body.replayed],
          [201, expected, replayed],
          `${name} in ${mode}`,
        );
      }
    }
    assert.equal((await chainOf(demo)).length, 8);
  }
});

test("SV-ADAPTER-01 to 04, as the validator probes them", async (t) => {
  const demo = await startBinary(t);
  const { adapter_notes: notes } = await get(`${demo.url}/.well-known/agent-card.json`);
  assert.deepEqual(
    [notes.host_framework, notes.deferred_test_families, notes.permission_mode],
    ["langgraph", ["SV-MEM"], "pre-dispatch"],
  );
  assert.deepEqual(await eventsOf(demo), []);
  for (const [tool_name, letter, retention_class] of [
    ["fs__read_file", "a", "standard-90d"],
    ["fs__write_file", "b", "dfa-365d"],
  ]) {
    const body = {
      session_id: SESSION,
      tool_name,
      args_digest: `sha256:${letter.repeat(64)}`,
      retention_class,
    };
    assert.equal(
      (await ask(`${demo.backEnd}/audit/tool-invocations`, { bearer: BACK_END_BEARER, body })).status,
      201,
    );
  }
  assert.deepEqual(
    (await chainOf(demo)).map((row) => row.retention_class),
    ["standard-90d", "dfa-365d"],
  );
  const synthetic = /Memory|Permission|Outcome|ToolInputEnd/;
  const direct = typesOf(read(TRACE).expected_soa_emission).filter((type) => !synthetic.test(type));
  assert.deepEqual([direct.length, typesOf(await eventsOf(await running(t, "replay")))], [16, direct]);
});

test("SV-ADAPTER-01: the card fits its schema, and its signature reaches an anchor", async (t) => {
  const { url } = await startBinary(t);
  const card = await get(`${url}/.well-known/agent-card.json`);
  const { adapter_notes: _, ...standard } = card;
  valid("agent-card", standard);
  const [header, payload, signature] = (await get(`${url}/.well-known/agent-card.jws`)).split(".");
  const { alg, typ, kid, x5c } = JSON.parse(Buffer.from(header, "base64url"));
  assert.deepEqual([alg, typ, payload], ["EdDSA", "soa-agent-card+jws", ""]);
  const { publicKey } = new X509Certificate(Buffer.from(x5c[0], "base64"));
  const signed = Buffer.from(`${header}.${Buffer.from(soa.canonicalJson(card)).toString("base64url")}`);
  assert.ok(verify(null, signed, publicKey, Buffer.from(signature, "base64url")));
  const anchor = card.security.trustAnchors.find(({ publisher_kid }) => publisher_kid === kid);
  assert.equal(anchor.spki_sha256, sha256(publicKey.export({ type: "spki", format: "der" })));
});

test("the mapper's rarer payloads fit their schemas", () => {
  const mapper = new soa.EventMapper();
  const data = {
    chunk: { a: 1 },
    error: new Error("x".repeat(5000)),
    output: { usage_metadata: { input_tokens: 1 } },
  };
  const names = [
    "chain_start",
    "tool_stream",
    "tool_error",
    "interrupt",
    "llm_end",
    "chain_error",
    "chain_start",
  ];
  const drafts = names.flatMap((name) => mapper.map({ event: `on_${name}`, run_id: "r", data }));
  assert.equal(drafts.map((draft) => valid("stream-event-payloads", draft)).length, names.length);
});

// With a filter that no test matches, it only installs both lines.
execFileSync(process.execPath, [fromRoot("tests/langgraph/run.mjs"), "no test"], { stdio: "inherit" });

for (const LANGGRAPH_LINE of ["v1", "v0"]) {
  test(`SV-ADAPTER-02 on ${LANGGRAPH_LINE}: a denied Mutating call ends at its decision`, async (t) => {
    const demo = await running(t, "notes", { LANGGRAPH_LINE });
    const events = await eventsOf(demo);
    const rest = events.slice(events.findIndex(({ payload }) => payload.tool_name === "add_note"));
    assert.deepEqual(typesOf(rest.slice(0, 4)), [
      "ToolInputStart",
      "PermissionPrompt",
      "PermissionDecision",
      "MessageStart",
    ]);
    assert.deepEqual(
      [rest[2].payload.decision, rest[2].payload.prompt_id],
      ["deny", rest[1].payload.prompt_id],
    );
    assert.deepEqual(
      typesOf(rest).filter((type) => /ToolResult|ToolError/.test(type)),
      [],
    );
    assert.deepEqual(demo.stderr.match(/^ran .*/gm), ["ran read_note"]);
  });

  test(`SV-ADAPTER-03 on ${LANGGRAPH_LINE}: a real graph gives the vector's 22 events`, async (t) => {
    const ADAPTER_TOOL_REGISTRY = join(tempFolder(t), "tools.json");
    writeFileSync(ADAPTER_TOOL_REGISTRY, JSON.stringify([entry("get_weather", "ReadOnly", "Prompt")]));
    const events = await eventsOf(await running(t, "trace", { LANGGRAPH_LINE, ADAPTER_TOOL_REGISTRY }));
    const expected = read(TRACE).expected_soa_emission;
    assert.deepEqual([events.length, typesOf(events)], [22, typesOf(expected)]);
    for (const [index, { payload_shape }] of expected.entries()) {
      for (const [path, shape] of Object.entries(payload_shape)) {
        const value = path.split(".").reduce((holder, key) => holder[key], events[index].payload);
        // What starts with an angle bracket only describes a value.
        if (/^[<>]/.test(shape)) assert.notEqual(value, undefined, path);
        else assert.equal(value, shape, path);
      }
    }
    const of = (type) => events.find((event) => event.type === type).payload;
    const input = `sha256:${sha256('{"city":"Tokyo"}')}`;
    assert.deepEqual(
      [of("PermissionPrompt").tool.args_digest, of("ToolInputEnd").args_digest],
      [input, input],
    );
    assert.equal(of("ToolResult").output_digest, `sha256:${sha256('"18°C, clear"')}`);
  });

  test(`SV-ADAPTER-04 on ${LANGGRAPH_LINE}: calls that ran leave rows whose hashes recompute`, async (t) => {
    const invocations = async (demo) =>
      (await chainOf(demo)).flatMap((row) =>
        row.reason.startsWith("tool-") ? `${row.tool} ${row.reason} ${row.retention_class}` : [],
      );
    const demo = await running(t, "notes", { LANGGRAPH_LINE, ADAPTER_ACTIVE_MODE: "DangerFullAccess" });
    assert.deepEqual(await invocations(demo), [
      "read_note tool-invocation dfa-365d",
      "add_note tool-invocation dfa-365d",
    ]);
    assert.deepEqual(demo.stderr.match(/^ran .*/gm), ["ran read_note", "ran add_note"]);
    const failing = await running(t, "failure", { LANGGRAPH_LINE });
    assert.deepEqual(await invocations(failing), ["echo tool-invocation-failed standard-90d"]);
    assert.ok(typesOf(await eventsOf(failing)).includes("ToolError"));
  });
}
