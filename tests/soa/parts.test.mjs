// Resolution, the mapper, the emitter, and what each entry point loads.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import * as soa from "../../dist/soa/index.js";
import { fromRoot } from "../../js/test/support.mjs";
import { entry, SESSION } from "./support.mjs";

test("a card can tighten a control and cannot loosen one, and the mode comes first", () => {
  const registry = [
    entry("a", "Mutating", "AutoAllow"),
    entry("b", "Mutating", "Prompt"),
    entry("c", "Destructive", "Deny"),
  ];
  const permissions = {
    activeMode: "DangerFullAccess",
    toolRequirements: { a: "Deny", b: "AutoAllow", c: "Prompt" },
  };
  assert.deepEqual(
    [...soa.resolveRegistry({ registry, activeMode: "WorkspaceWrite", permissions }).values()].map(
      Object.values,
    ),
    [
      ["Deny", "Deny", "deny-by-control"],
      ["ConfigPrecedenceViolation", "Prompt", "toolRequirements-loosens-default"],
      ["CapabilityDenied", "Deny", "risk-class-not-permitted-under-capability"],
    ],
  );
});

test("mistakes in options are named", () => {
  const resolving = (registry, permissions) => () =>
    soa.resolveRegistry({ registry, activeMode: "ReadOnly", permissions });
  const runner = { runnerBaseUrl: "http://127.0.0.1:1", bearer: "b" };
  for (const [make, message] of [
    [
      resolving([entry("rm", "Destructive", "AutoAllow")]),
      /`rm`: a Destructive tool cannot default to AutoAllow/,
    ],
    [resolving([entry("rm", "Risky", "Deny")]), /risk_class of rm/],
    [resolving([], { toolRequirements: { rm: "Deny" } }), /`rm`, which the registry lacks/],
    [resolving([], { policyEndpoint: "https://policy.example" }), /policyEndpoint/],
    [() => new soa.RunnerBackedPermissionHook({ ...runner, runnerBaseUrl: "" }), /runnerBaseUrl/],
    [() => new soa.RunnerBackedPermissionHook(runner), /sessionId/],
    [() => new soa.RunnerAuditSinkForwarder(runner), /activeMode/],
    [() => soa.buildPermissionAwareToolNode({ tools: [] }), /`hook`/],
    [() => soa.createLangGraphAdapter({ tools: [] }), /`permission` is required/],
  ])
    assert.throws(make, message);
});

test("the mapper starts and ends a run once, and ignores what is not in its table", () => {
  const mapper = new soa.EventMapper();
  for (const [event, run_id, expected, data] of [
    ["on_thread_start", "t", "SessionStart"],
    ["on_chain_start", "root", ""],
    ["on_chain_start", "node", ""],
    ["on_llm_start", "m", "MessageStart"],
    ["on_llm_stream", "m", "ContentBlockStart ContentBlockDelta", { chunk: { text: "a" } }],
    ["on_text", "m", "ContentBlockDelta", { chunk: { content: [{ type: "text", text: "b" }] } }],
    ["on_llm_error", "m", ""],
    ["on_llm_end", "m", "ContentBlockEnd MessageEnd"],
    ["on_tool_stream", "c", "ToolInputDelta", { chunk: "{" }],
    ["on_tool_error", "c", "ToolError"],
    ["on_interrupt", "c", "PermissionPrompt"],
    ["on_chain_error", "node", ""],
    ["on_chain_error", "root", "SessionEnd"],
    ["on_thread_end", "t", ""],
    ["on_chain_start", "next", "SessionStart"],
  ])
    assert.equal(
      mapper
        .map({ event, run_id, data })
        .map(({ type }) => type)
        .join(" "),
      expected,
      event,
    );
});

test("a session keeps its latest 1,000 events", () => {
  const emitter = new soa.StreamEventEmitter();
  const emit = (type) => emitter.emit({ session_id: SESSION, type, payload: {} });
  for (let n = 0; n < 2500; n++) emit("MessageEnd");
  assert.deepEqual(
    emitter.snapshot(SESSION).map(({ sequence }) => sequence),
    Array.from({ length: 1000 }, (_, n) => 1500 + n),
  );
  assert.throws(() => emit("Novel"), /`type` must be one of/);
});

test("ADAPTER_VERSION is the package's", () => {
  assert.equal(soa.ADAPTER_VERSION, JSON.parse(readFileSync(fromRoot("package.json"), "utf8")).version);
});

test("no other entry point loads the adapter or its dependencies", () => {
  const spy = `import { writeSync } from "node:fs";
    export const load = (url, context, next) => (writeSync(1, url + "\\n"), next(url, context));`;
  const loadedBy = (...entries) => {
    const input = `(await import("node:module")).register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(spy)}`)});
      for (const entry of ${JSON.stringify(entries)}) await import(entry);`;
    return execFileSync(process.execPath, ["--input-type=module"], {
      cwd: fromRoot(""),
      input,
      encoding: "utf8",
    });
  };
  const ours = /\/dist\/soa\/|\/node_modules\/(jose|canonicalize|@peculiar)\//;
  assert.doesNotMatch(loadedBy("dimgate", "dimgate/langgraph"), ours);
  assert.match(loadedBy("dimgate/soa"), ours);
});
