import assert from "node:assert/strict";
import { test } from "node:test";
import "./caps.mjs";

/**
 * Tests a limit from both sides. `attempt(size, t)` gives or throws what happened, which must match `within` at `most`
 * and `past` at one more. A limit that is stated roughly has a `margin`, as a share of it.
 */
export function edge(name, { most, margin = 0, within = /^OK/, past = /TOO_LARGE/ }, attempt) {
  const outcome = async (size, t) => {
    try {
      return String(await attempt(size, t));
    } catch (error) {
      return `threw ${error.code}: ${error.message}`;
    }
  };
  const slack = Math.round(most * margin);
  test(`${name}: ${most}`, { timeout: 300_000 }, async (t) => {
    assert.match((await outcome(most - slack, t)).slice(0, 2000), within);
    assert.match((await outcome(most + Math.max(slack, 1), t)).slice(0, 2000), past);
  });
}

export const inWords = ({ code, reason }) => `${code} ${reason}`;
