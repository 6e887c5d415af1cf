// The workload of the tests that go through a gate, and the checks on what it leaves behind.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { HOSTS, Worker } from "./workers.mjs";

/** An invoice is paid once under any call id, and a `notify` runs once under each. */
export function policyWith(budget) {
  return JSON.stringify({
    agent: { agent_id: "payer", contract: { allowed_policy_types: ["pay", "notify"] } },
    tools: { pay: { key: "args.invoice" }, notify: {} },
    limits: [
      { name: "daily", tools: ["pay"], sum: "args.amount", max: budget, per: "args.account", window: "24h" },
    ],
  });
}

export function payment(
  invoice,
  { amount = 1, account = "main", dfid = "flow", callId = `pay-${invoice}`, memo } = {},
) {
  return { dfid, callId, tool: "pay", args: { invoice, account, amount, memo } };
}

/** What the tools did. */
export function effectsIn(path) {
  const lines = existsSync(path) ? readFileSync(path, "utf8").split("\n") : [];
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

/** Each host finds the journal whole, and comes to the same decisions again. Gives the counts. */
export async function audit(location) {
  const counts = [];
  for (const host of HOSTS) {
    const worker = new Worker(host);
    try {
      await worker.open(location, { policy: policyWith(0) });
      const { verified, replayed } = await worker.must({ audit: {} });
      assert.deepEqual([verified.faults, replayed.changed, replayed.notReplayable], [[], [], []], host);
      counts.push({ entries: verified.entries, decisions: replayed.agreed });
    } finally {
      await worker.kill();
    }
  }
  assert.deepEqual(counts[0], counts[1]);
  return counts[0];
}

/** Numbers from 0 up to 1, the same for the same seed. */
export function seeded(seed) {
  let count = 0;
  return () => createHash("sha256").update(`${seed}/${count++}`).digest().readUInt32BE() / 2 ** 32;
}
