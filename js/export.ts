// Checks an export of the journal away from its store.

import { DimgateError, knownOptions } from "./errors.js";
import { openInMemory } from "./gate.js";
import { replayUnder } from "./operator.js";
import type { PolicyOptions, Source } from "./policy.js";
import type { Replayed, Verified } from "./protocol.js";

const PAGE_LINES = 500;
const LISTED_FAULTS = 100;

export interface CheckedExport {
  verified: Verified & { ok: boolean };
  /** The digests of the policies that made its decisions. */
  policies: string[];
  /** Set if a policy was given. */
  replayed?: Replayed;
}

/**
 * Verifies the chains of `dimgate audit export` and, given a policy, decides its entries again under that.
 * Only the store and its seals can show that entries were cut from the very end of a flow.
 */
export async function checkExport(
  text: string,
  options: PolicyOptions & { policy?: Source } = {},
): Promise<CheckedExport> {
  knownOptions(options, ["policy", "context"]);
  if (text.trim() === "") throw new DimgateError("BAD_REQUEST", "the export is empty");
  const gate = await openInMemory(options);
  try {
    const { driver, handle, policy } = gate.internals;
    const [lines, policies] = [
      text
        .replace(/^\uFEFF/, "")
        .toWellFormed()
        .split("\n"),
      new Set<string>(),
    ];
    const unread: Verified["faults"] = [];
    for (let at = 0; at < lines.length; at += PAGE_LINES) {
      const page = await driver.ask("import", { firstLine: at + 1, lines: lines.slice(at, at + PAGE_LINES) });
      for (const digest of page.policies) policies.add(digest);
      unread.push(...page.faults);
    }
    const chains = await gate.audit.verify();
    const faults = [...unread, ...chains.faults].slice(0, LISTED_FAULTS);
    return {
      verified: { ...chains, ok: faults.length === 0, faults, faultCount: unread.length + chains.faultCount },
      policies: [...policies],
      replayed: policy && (await replayUnder(driver, handle)),
    };
  } finally {
    await gate.close();
  }
}
