// Runs the steps of `cases.mjs` on any store.

import { DimgateError } from "../../../dist/index.js";

const steps = {
  get: async (store, table, keys) => (await store.get(table, keys)).sort((a, b) => (a.key < b.key ? -1 : 1)),
  scan: (store, ...range) => store.scan(...range),
  /** The first change, and one for each conflict. It gives the fresh records of each conflict. */
  async commit(store, first, ...later) {
    const conflicts = [];
    await store.commit(first, (fresh) => {
      conflicts.push(fresh);
      if (later.length === 0) throw new DimgateError("KERNEL_FAULT", "no change is left");
      return later.shift();
    });
    return conflicts;
  },
  now: (store) => Math.floor(store.now?.() ?? Date.now()),
  secretKey: (store) => store.secretKey?.() ?? null,
};

export async function perform(store, step) {
  const [[name, values]] = Object.entries(step);
  try {
    return await steps[name](store, ...values);
  } catch (error) {
    // A gate reads any other error so.
    return {
      error: error instanceof DimgateError ? error.code : "STORE_UNAVAILABLE",
      message: error.message,
    };
  }
}
