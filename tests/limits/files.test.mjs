// The limits on policy and context files, in both hosts.

import { join } from "node:path";
import { loadPolicy } from "../../dist/index.js";
import { edge } from "./edge.mjs";
import { listOf, MIB, mapOf, nested, policyOf } from "./inputs.mjs";
import { dimgate, Sandbox } from "./sandbox.mjs";

const SMALL = "agent: { agent_id: a, contract: { allowed_policy_types: [t] } }\n";

const HOSTS = {
  async Node({ folder }) {
    await loadPolicy(join(folder, "policy"), { context: join(folder, "context") });
    return "OK";
  },
  "the command"(box) {
    const { status, stderr } = box.run(dimgate("decide policy --context context"));
    return status === 0 ? "OK" : `exit ${status}: ${stderr}`;
  },
};

/** A policy or a context of so many bytes, nearly all of them one fact. */
const filled = (bytes, before, after) => before + "x".repeat(bytes - before.length - after.length) + after;
const requiring = (rule) => ({ policy: policyOf({ t: { rules: [{ require: rule }] } }) });

for (const [host, load] of Object.entries(HOSTS)) {
  const files = (name, limit, make, said = (text) => text) =>
    edge(`${host}: ${name}`, limit, async (size) => {
      const [box, { policy = SMALL, context = "{}" }] = [new Sandbox(), make(size)];
      box.file("policy", policy);
      box.file("context", context);
      return said(await Promise.resolve(load(box)).catch((error) => `${error.code}: ${error.message}`));
    });
  const size = { most: 64 * MIB, past: /TOO_LARGE.* more than 64 MiB/ };
  const depth = { most: 64, past: /nests? deeper than 64/ };

  files("bytes of a YAML policy", size, (bytes) => ({
    policy: filled(bytes, `${SMALL}context_store:\n  notes:\n    - `, "\n"),
  }));
  files("bytes of a JSON context", size, (bytes) => ({ context: filled(bytes, '{"notes":["', '"]}') }));
  files("MiB that aliases stand for", { ...size, most: 64 }, (count) => ({
    context: `notes: [&a ${"x".repeat(MIB - 100)}${", *a".repeat(count - 1)}]`,
  }));
  files("nesting of YAML", depth, (levels) => ({ context: `notes: ${nested(levels - 1)}` }));
  files("nesting of JSON", depth, (levels) => ({ context: `{"notes": ${nested(levels - 1)}}` }));
  files("nesting of an expression", depth, (levels) =>
    requiring(`${"(".repeat(levels)}true${")".repeat(levels)}`),
  );
  files("terms of a sum, which nest", { ...depth, margin: 0.05 }, (terms) =>
    requiring(`${listOf(terms, () => "args.n").join(" + ")} > 0`),
  );
  files(
    "mistakes that are reported",
    { most: 100, within: /^100 of 100/, past: /^100 of more/ },
    (count) => ({ policy: policyOf(mapOf(count, "tool", () => ({ efect: "read" }))) }),
    (text) => `${text.match(/unknown key `efect`/g).length} of ${/and more/.test(text) ? "more" : 100}`,
  );
}
