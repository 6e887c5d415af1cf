import { test } from "node:test";
import { SHARED, withStore } from "../stores/places.mjs";
import { race } from "./race.mjs";

for (const [kind, skip] of Object.entries(SHARED)) {
  test(`${kind}: racing processes spend a budget to its end and no further`, { skip }, async (t) => {
    t.diagnostic(
      JSON.stringify(await withStore(kind, (location) => race(location, { calls: 400, seed: 1 }))),
    );
  });
}
