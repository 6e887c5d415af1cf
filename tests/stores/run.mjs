// After `npm run build`, runs the store tests, with the short versions of the crash and race tests.
// Arguments go to `node --test`.

import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { program } from "../programs.mjs";

program("store_worker");
const files = ["stores", "crash", "race"]
  .map((name) => fileURLToPath(new URL(`../${name}`, import.meta.url)))
  .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)))
  .filter((file) => file.endsWith(".test.mjs"));
const flags = ["--test", "--test-reporter=spec", "--test-timeout=300000", ...process.argv.slice(2)];
process.exitCode = spawnSync(process.execPath, [...flags, ...files], { stdio: "inherit" }).status ?? 1;
