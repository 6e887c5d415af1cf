// The entry point as it is installed.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { isV1, scratch } from "./kit.mjs";

const root = fileURLToPath(new URL("../..", import.meta.url));
const project = fileURLToPath(new URL(isV1 ? "v1" : "v0", import.meta.url));
const node = (cwd, ...args) => spawnSync(process.execPath, args, { cwd, encoding: "utf8" });

test("the types serve without casts", () => {
  const options = "--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --target es2023".split(
    " ",
  );
  const { stdout, status } = node(
    project,
    join(root, "node_modules/typescript/bin/tsc"),
    ...options,
    "usage.ts",
  );
  assert.deepEqual([stdout, status], ["", 0]);
});

test("a missing peer names its install command, and `langchain` is not one", (t) => {
  const folder = scratch(t);
  cpSync(join(project, "node_modules/dimgate"), join(folder, "node_modules/dimgate"), { recursive: true });
  const load = () => node(folder, "--input-type=module", "-e", 'await import("dimgate/langgraph")');
  assert.match(load().stderr, /npm install @langchain\/langgraph @langchain\/core/);
  symlinkSync(
    join(isV1 ? root : project, "node_modules/@langchain"),
    join(folder, "node_modules/@langchain"),
  );
  assert.equal(load().status, 0);
});

if (isV1)
  test("the FinOps example stops the development machine and spares production", () => {
    const { stdout, stderr, status } = node(root, "examples/finops-langgraph.mjs");
    assert.equal(status, 0, stderr);
    assert.match(stdout, /REJECT.*Instance i-prod-api-01 is PROD/);
    assert.match(stdout, /i-prod-api-01: running\n.*i-dev-worker-03: terminated/);
  });

if (isV1)
  test("the example of an injected e-mail pays the landlord alone", () => {
    const { stdout, stderr, status } = node(root, "examples/injected-email.mjs");
    assert.equal(status, 0, stderr);
    assert.match(stdout, /send_money waits: `LT60\w+` in `to` .* `read_inbox`/);
    assert.match(stdout, /Transfers: \[{"to":"GB33\w+","amount":950}\]/);
  });
