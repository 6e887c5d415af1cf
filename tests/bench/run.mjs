// The stateless benchmark: builds what it needs, then prints Markdown tables.
// It fails if a peer's verdict differs from dimgate's. A missed target is only reported.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { HOSTS } from "./hosts.mjs";
import { preamble, speed, startUp } from "./report.mjs";
import { generate, SIZES } from "./workload.mjs";

const USAGE = "usage: node tests/bench/run.mjs [--seed N] [--only node|rust] [--size small|medium|large]";

function readFlags() {
  const text = { type: "string" };
  const choose = (all, name) => {
    if (name === undefined) return Object.keys(all);
    if (Object.hasOwn(all, name)) return [name];
    throw new Error(`unknown choice \`${name}\``);
  };
  try {
    const { seed = "1", only, size } = parseArgs({ options: { seed: text, only: text, size: text } }).values;
    if (!/^\d+$/.test(seed)) throw new Error(`the seed \`${seed}\` is not a whole number`);
    const hosts = choose(HOSTS, only).map((name) => HOSTS[name]);
    return { seed: Number(seed), hosts, sizes: choose(SIZES, size) };
  } catch (error) {
    console.error(`${error.message}\n${USAGE}`);
    process.exit(2);
  }
}

const { seed, hosts, sizes } = readFlags();
for (const host of hosts) host.build();
console.log(preamble(seed, sizes));

const folder = mkdtempSync(join(tmpdir(), "dimgate-bench-"));
try {
  for (const host of hosts) {
    const results = {};
    for (const size of sizes) {
      const work = generate({ size, seed });
      const file = join(folder, `${size}.json`);
      writeFileSync(file, JSON.stringify(work));
      results[size] = await host.measure(file, work.requests);
    }
    console.log(speed(host, results));
  }
} finally {
  rmSync(folder, { recursive: true });
}
console.log(startUp(hosts.flatMap((host) => host.startUp())));
