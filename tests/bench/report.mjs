// The results as Markdown.
import { availableParallelism, cpus, machine, totalmem, type } from "node:os";
import { SIZES } from "./workload.mjs";

export function median(samples) {
  return samples.toSorted((a, b) => a - b)[samples.length >> 1];
}

export function preamble(seed, sizes) {
  const hardware = `${cpus()[0]?.model}, ${availableParallelism()} cores, ${whole(totalmem() / 2 ** 30)} GiB`;
  const rows = sizes.map((size) => [size, ...Object.values(SIZES[size]).map(whole)]);
  const work = table(["size", "tools", "agents", "instances"], rows);
  return `${hardware}, ${type()} ${machine()}. Seed ${seed}.\n\n${work}`;
}

/** `results` has, for each size, each contender's nanoseconds per decision in every round. */
export function speed(host, results) {
  const rows = Object.entries(results).flatMap(([size, samples]) => {
    const ours = median(samples.dimgate);
    const peers = Object.entries(host.peers).map(([peer, { packages, target }]) => {
      const name = packages.map((name) => `\`${name}\` ${host.version(name)}`).join(" + ");
      const theirs = median(samples[peer]);
      const ratio = theirs / ours;
      return [size, name, whole(theirs), ratio.toFixed(2), `≥ ${+target.toFixed(2)}`, met(ratio >= target)];
    });
    return [[size, "dimgate", whole(ours), "1.00", "", ""], ...peers];
  });
  const head = ["size", "contender", "median ns per decision", "time ÷ dimgate's", "target", "met"];
  return `### ${host.title()}\n\n${table(head, rows)}`;
}

export function startUp(figures) {
  const rows = figures.map(({ name, value, limit, unit }) => [
    name,
    `${+value.toPrecision(3)} ${unit}`,
    `< ${limit} ${unit}`,
    value < limit,
  ]);
  return `### Start-up and size\n\n${targets(rows)}`;
}

/** Each row has a name, a measurement, its target and whether that holds. */
export function targets(rows) {
  const cells = rows.map(([name, measured, target, holds]) => [name, measured, target, met(holds)]);
  return table(["what", "measured", "target", "met"], cells);
}

export function table(head, rows) {
  return [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |\n`).join("");
}

function whole(number) {
  return Math.round(number).toLocaleString("en-US");
}

function met(holds) {
  return holds ? "yes" : "**no**";
}
