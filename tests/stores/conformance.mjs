// Runs the conformance cases as tests.

import assert from "node:assert/strict";
import { CASES } from "./cases.mjs";
import { perform } from "./node/steps.mjs";

/** Adds a test to `t` for each case. `open` gives an empty store. */
export function conform(t, open) {
  return conformBySteps(t, async (t) => {
    const store = await open();
    t.after(() => store.close?.());
    return (step) => perform(store, step);
  });
}

/** For a store in another process: `open` gives a function that runs a step on an empty one. */
export async function conformBySteps(t, open) {
  for (const [name, steps] of Object.entries(CASES)) {
    await t.test(name, async (t) => {
      const run = await open(t);
      for (const [step, expected] of steps) {
        const answer = JSON.parse(JSON.stringify(await run(step)));
        assert.deepEqual(expected.error ? { error: answer.error } : answer, expected);
      }
    });
  }
}
