// The hosts run one module, and so give one answer.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { loadPolicy, moduleSha256, runScenarios } from "../../dist/index.js";
import { fromRoot, START, seeded, shippedScenarios, tempFolder } from "../../js/test/support.mjs";
import { generate } from "../bench/workload.mjs";
import { program } from "../programs.mjs";

const command = program("dimgate");
const dimgate = (args, input) => execFileSync(command, args, { input, encoding: "utf8", maxBuffer: 1 << 28 });
const words = ({ verdict, code, reason, feedback }) => ({ verdict, code, reason, feedback });

/** Gives the codes that both hosts came to. */
async function decideInBoth(t, source, proposals) {
  const file = join(tempFolder(t), "policy.json");
  writeFileSync(file, JSON.stringify(source));
  const lines = proposals.map((proposal) => JSON.stringify(proposal));
  const inRust = dimgate(["decide", file], lines.join("\n")).trim().split("\n");
  const policy = await loadPolicy(file);
  const inNode = lines.map((line) => policy.check(JSON.parse(line)));
  assert.equal(inRust.length, proposals.length);
  for (const [n, decision] of inNode.entries())
    assert.deepEqual(words(decision), words(JSON.parse(inRust[n])), lines[n]);
  return new Set(inNode.map(({ code }) => code));
}

test("the command, wasmtime and Node report the SHA-256 of the one module", async () => {
  const digest = createHash("sha256")
    .update(readFileSync(fromRoot("dist/module/dimgate.wasm")))
    .digest("hex");
  assert.equal(await moduleSha256(), digest);
  assert.ok(dimgate(["--version"]).includes(digest));
});

test("10,000 proposals of the benchmark get identical decisions", async (t) => {
  const { policy, requests } = generate({ size: "medium", seed: 3 });
  assert.equal((await decideInBoth(t, policy, requests)).size, 6);
});

test("10,000 odd proposals get identical decisions", async (t) => {
  const random = seeded(5);
  const pick = (items) => items[random(items.length)];
  const texts = [
    "",
    "a",
    "DEV",
    "x1",
    "né",
    "😀😀",
    "a\u0000b",
    "line\nbreak",
    '"\\',
    "\ufeffmark",
    "y".repeat(70),
    "é".repeat(300),
    "\ud83d",
  ];
  const numbers = [0, 1, 7, -1, 0.1, 2 ** 28 - 1, 2 ** 28, 2 ** 31, 2 ** 53 - 1, 2 ** 53, 1e-7, -1e21];
  const keys = [
    "id",
    "n",
    "note",
    "list",
    "2",
    "10",
    "é",
    "constructor",
    "toJSON",
    "__proto__",
    "a",
    "b",
    "c",
  ];
  const object = (depth) =>
    Object.fromEntries(Array.from({ length: random(random(12) + 1) }, () => [pick(keys), value(depth + 1)]));
  const kinds = [
    () => pick(texts),
    () => pick(numbers),
    () => pick([true, false, null]),
    (depth) => Array.from({ length: random(4) }, () => value(depth + 1)),
    object,
  ];
  const value = (depth) => kinds[random(depth < 2 ? 5 : 3)](depth);

  const policy = {
    agent: { agent_id: "a", contract: { allowed_policy_types: ["typed", "loose", "staff"] } },
    context_store: { things: { x1: { size: 3 }, né: { size: 0.1 }, 7: {} } },
    tools: {
      typed: {
        args: {
          properties: {
            note: { type: "string", maxLength: 2 },
            n: { type: "number", default: 1 },
            list: { uniqueItems: true },
          },
          additionalProperties: { type: ["string", "number", "object"] },
        },
        let: { thing: "things[args.id]" },
        rules: [{ require: "args.n <= thing.size" }],
      },
      loose: {
        rules: [
          { escalate_if: "size(args) > 2", reason: "{args} at {now}" },
          { reject_if: "args.map(key, args[key])[0] == 1" },
        ],
      },
      staff: { roles: ["sre"], rules: [{ require: "has(user.id) && tenant != 'x'" }] },
    },
  };
  const proposals = Array.from({ length: 10_000 }, () => ({
    agent: random(30) ? "a" : "é",
    tool: pick(["typed", "typed", "loose", "staff", "a"]),
    args: random(20) ? { id: pick(["x1", "né", 7, "none"]), ...object(0) } : value(0),
    role: pick([undefined, "sre", ["x", "sre"], []]),
    user: pick([undefined, "ann", { id: 1 }]),
    tenant: pick([undefined, "", "x", "acme"]),
    now: START + random(1000),
  }));
  assert.equal((await decideInBoth(t, policy, proposals)).size, 8);
});

test("every shipped scenario gets the same decisions", async () => {
  for (const name of shippedScenarios) {
    const file = fromRoot(`scenarios/${name}/config.yaml`);
    const inRust = JSON.parse(dimgate(["run", file, "--mock", "--json", "--store", "memory"])).scenarios;
    const inNode = (await runScenarios(file)).map(({ calls }) => calls.at(-1).decision);
    const summary = ({ verdict, code, reason }) => [verdict, code, reason];
    assert.deepEqual(inRust.map(summary), inNode.map(summary));
  }
});
