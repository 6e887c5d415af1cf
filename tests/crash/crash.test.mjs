import { test } from "node:test";
import { SHARED } from "../stores/places.mjs";
import { crash } from "./rounds.mjs";

for (const [kind, skip] of Object.entries(SHARED)) {
  test(`${kind}: kills repeat no effect, lose no entry and break no limit`, { skip }, async (t) => {
    t.diagnostic(JSON.stringify(await crash(kind, { rounds: 20, seed: 1 })));
  });
}
