// Empty stores and files that last as long as the process.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Cluster, withoutPostgres } from "./cluster.mjs";

const scratch = mkdtempSync(join(tmpdir(), "dimgate-"));
process.once("exit", () => rmSync(scratch, { recursive: true, force: true }));

/** A path in a new folder. */
export function newPath(name) {
  return join(mkdtempSync(join(scratch, "test-")), name);
}

/** The stores that processes can share, each with the `skip` option of its tests. */
export const SHARED = { sqlite: false, postgres: withoutPostgres };

/** Gives `work` the location of an empty store, and its server if it has one. */
export async function withStore(kind, work) {
  if (!Object.hasOwn(SHARED, kind)) throw new Error(`\`${kind}\` is neither sqlite nor postgres`);
  const cluster = kind === "postgres" ? await Cluster.start() : undefined;
  try {
    return await work(cluster ? await cluster.location() : newPath("journal.db"), cluster);
  } finally {
    await cluster?.stop();
  }
}
