// Runs the LangGraph tests against the built package, once for each line of LangGraph.js.
// Arguments narrow them to the files whose names hold one: `node tests/langgraph/run.mjs approvals`.

import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const here = fileURLToPath(new URL(".", import.meta.url));
const wanted = process.argv.slice(2);

function install(project) {
  const receipt = join(project, "node_modules/.package-lock.json");
  if (
    !existsSync(receipt) ||
    statSync(receipt).mtimeMs < statSync(join(project, "package-lock.json")).mtimeMs
  )
    execFileSync("npm", ["ci", "--no-audit", "--no-fund"], { cwd: project, stdio: "inherit" });
  // This one is not compiled. Without it, the checkpointer finds the build at the root.
  rmSync(join(project, "node_modules/better-sqlite3"), { recursive: true, force: true });
  // A copy and not a link, so that it finds this project's LangGraph as an installed package would.
  const copy = join(project, "node_modules/dimgate");
  rmSync(copy, { recursive: true, force: true });
  for (const part of ["package.json", "dist"])
    cpSync(join(here, "../..", part), join(copy, part), { recursive: true });
}

function testsIn(folder) {
  return readdirSync(folder)
    .filter(
      (name) =>
        name.endsWith(".test.mjs") && (wanted.length === 0 || wanted.some((part) => name.includes(part))),
    )
    .map((name) => join(folder, name));
}

for (const line of ["v1", "v0"]) {
  install(join(here, line));
  const files = [...testsIn(here), ...testsIn(join(here, line))];
  if (files.length === 0) continue;
  const { status } = spawnSync(process.execPath, ["--test", "--test-reporter=spec", ...files], {
    env: { ...process.env, LANGGRAPH_LINE: line },
    stdio: "inherit",
  });
  if (status !== 0) process.exitCode = 1;
}
