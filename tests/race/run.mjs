// node tests/race/run.mjs [--store sqlite|postgres] [--calls 10000] [--seed TEXT]

import { loadavg } from "node:os";
import { parseArgs } from "node:util";
import { withStore } from "../stores/places.mjs";
import { race } from "./race.mjs";

const { values } = parseArgs({
  options: {
    store: { type: "string", multiple: true, default: ["sqlite", "postgres"] },
    calls: { type: "string", default: "10000" },
    seed: { type: "string", default: String(Date.now()) },
  },
});

for (const kind of values.store) {
  console.log(`${kind}: ${values.calls} calls, seed ${values.seed}`);
  const figures = await withStore(kind, (location) =>
    race(location, { calls: Number(values.calls), seed: values.seed }),
  );
  console.log({ ...figures, load: loadavg() });
}
