// Prints what a job costs at a usual size and at ten times that: `node tests/limits/growth.mjs [PATTERN]`.
// It needs GNU time. The figures include start-up, so a linear job grows by ten times or less.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { AXES } from "./axes.mjs";
import { Sandbox } from "./sandbox.mjs";

/** Halfway, on a log scale, from linear to quadratic. */
const STEEP = 30;
/** The least that `time` can tell, in seconds. */
const TICK = 0.01;

function measure(setUp, size) {
  const box = new Sandbox();
  const { words, input, status = 0 } = setUp(size, box);
  const finished = box.run(["time", "--quiet", "--format=%U %S %M", "--output=usage", ...words], input);
  if (finished.status !== status)
    return { fault: `exit ${finished.status}: ${finished.stderr.slice(0, 200)}` };
  const [user, system, kib] = readFileSync(join(box.folder, "usage"), "utf8").split(" ").map(Number);
  return { seconds: Math.max(user + system, TICK), mib: kib / 1024 };
}

const row = (...cells) => console.log(`| ${cells.join(" | ")} |`);

row("axis", "size", "CPU seconds", "growth", "peak MiB");
row("---", "---", "---", "---", "---");
for (const [axis, [usual, setUp]] of Object.entries(AXES)) {
  if (!axis.match(process.argv[2] ?? "")) continue;
  const [small, large] = [usual, 10 * usual].map((size) => measure(setUp, size));
  const both = (key, digits) => [small, large].map((usage) => usage[key].toFixed(digits)).join(" → ");
  const [sizes, fault] = [`${usual} → ${10 * usual}`, small.fault ?? large.fault];
  const growth = large.seconds / small.seconds;
  if (fault) row(axis, sizes, JSON.stringify(fault), "", "");
  else row(axis, sizes, both("seconds", 2), `${growth.toFixed(1)}×`, both("mib", 0));
  if (fault || growth > STEEP || large.mib / small.mib > STEEP) process.exitCode = 1;
}
