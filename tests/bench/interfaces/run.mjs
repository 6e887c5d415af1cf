// node tests/bench/interfaces/run.mjs [--seed N] [--shape WORD] [--only node,rust,browser,command,http,langgraph]
// Times every interface on unusual shapes of work, and prints Markdown tables. Run `npm test` once before it.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { build } from "../project.mjs";
import { table } from "../report.mjs";
import { CONTENDERS } from "./contenders.mjs";
import { lateInFlow } from "./flows.mjs";
import { generate, SHAPE_NAMES } from "./shapes.mjs";

const text = (usual) => ({ type: "string", default: usual });
const options = { seed: text("1"), shape: text(""), only: text(Object.keys(CONTENDERS).join()) };
const flags = parseArgs({ options }).values;
const chosen = flags.only.split(",");
if (chosen.includes("command") || chosen.includes("http")) build("cargo", "build", "--release");
if (chosen.includes("rust"))
  build("cargo", "build", "--release", "--manifest-path", "tests/bench/rust/Cargo.toml");

const folder = mkdtempSync(join(tmpdir(), "dimgate-bench-"));
process.once("exit", () => rmSync(folder, { recursive: true }));

/** `columns` has, for each heading, the microseconds of each row. */
function print(columns) {
  const [headings, times] = [Object.keys(columns), Object.values(columns)];
  const shown = (micros) => (+micros.toPrecision(micros < 100 ? 2 : 3)).toLocaleString("en-US");
  const rows = Object.keys(times[0]).map((name) => [name, ...times.map((column) => shown(column[name]))]);
  console.log(table(["µs for a call", ...headings], rows));
}

const columns = {};
for (const shape of SHAPE_NAMES.filter((name) => name.includes(flags.shape))) {
  const work = { ...generate(shape, Number(flags.seed)), folder, file: join(folder, "policy.json") };
  writeFileSync(work.file, JSON.stringify(work.policy));
  for (const name of chosen) columns[shape] = { ...columns[shape], ...(await CONTENDERS[name](work)) };
}
print(columns);
if (flags.shape === "")
  print({ "after 10 calls": await lateInFlow(10), "after 10,000": await lateInFlow(10_000) });
