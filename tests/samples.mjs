// `node tests/samples.mjs FOLDER` runs policy files in the two layouts that users of DIR have, unchanged.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { tempFolder } from "../js/test/support.mjs";
import { program } from "./programs.mjs";

const [samples, command] = [process.argv[2], program("dimgate")];
const ACCEPTED = ["ACCEPT", "i-dev-worker-03 is DEV, within allowed ['DEV', 'STG']"];
const REJECTED = ["REJECT", "Instance i-prod-api-01 is PROD; agent allowed_environments=['DEV', 'STG']"];

for (const [files, expected] of [
  [["finops.yaml"], [ACCEPTED, ACCEPTED, REJECTED]],
  [
    ["split/config.yaml", "split/scenarios.yaml"],
    [ACCEPTED, REJECTED],
  ],
]) {
  test(files[0], (t) => {
    // A run writes its store beside the file, and the folder may be read-only.
    const cwd = tempFolder(t);
    for (const file of files) {
      mkdirSync(dirname(join(cwd, file)), { recursive: true });
      writeFileSync(join(cwd, file), readFileSync(join(samples, file)));
    }
    const { scenarios } = JSON.parse(execFileSync(command, ["run", files[0], "--mock", "--json"], { cwd }));
    assert.deepEqual(
      scenarios.map(({ verdict, reason }) => [verdict, reason]),
      expected,
    );
  });
}
