// node tests/crash/run.mjs [--store sqlite|postgres] [--rounds 1000] [--seed TEXT]

import { loadavg } from "node:os";
import { parseArgs } from "node:util";
import { crash } from "./rounds.mjs";

const { values } = parseArgs({
  options: {
    store: { type: "string", multiple: true, default: ["sqlite", "postgres"] },
    rounds: { type: "string", default: "1000" },
    seed: { type: "string", default: String(Date.now()) },
  },
});

for (const kind of values.store) {
  console.log(`${kind}: ${values.rounds} rounds, seed ${values.seed}`);
  const start = performance.now();
  const figures = await crash(kind, { rounds: Number(values.rounds), seed: values.seed });
  console.log({ ...figures, seconds: Math.round((performance.now() - start) / 1000), load: loadavg() });
}
