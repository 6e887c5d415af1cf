// A folder to run programs in.

import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { program } from "../programs.mjs";
import "./caps.mjs";

/** A program that waits uses no processor time, so the caps would not end it. */
const WALL_MS = 300_000;

const scratch = mkdtempSync(join(tmpdir(), "dimgate-limits-"));
process.once("exit", () => rmSync(scratch, { recursive: true, force: true }));

/** The developer's own settings must not reach the programs. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(DIMGATE|SHIELD|OLLAMA|NODE_TEST)_/.test(name)),
);

export class Sandbox {
  folder = mkdtempSync(join(scratch, "box-"));

  /** Writes text as it is, and anything else as JSON. Gives the file's name. */
  file(name, content) {
    writeFileSync(join(this.folder, name), typeof content === "string" ? content : JSON.stringify(content));
    return name;
  }

  /** Gives `{ status, stdout, stderr }`, and throws if a signal ends the program. */
  run([name, ...args], input = "") {
    const options = { cwd: this.folder, env, input, encoding: "utf8", maxBuffer: 1 << 28, timeout: WALL_MS };
    const finished = spawnSync(name, args, options);
    if (finished.status === null)
      throw new Error(`ended by ${finished.signal ?? finished.error}: ${finished.stderr?.slice(0, 1000)}`);
    return finished;
  }
}

/** The words that start the command. */
export const dimgate = (words) => [program("dimgate"), ...words.split(" ")];

/** The words that start Node on a script of this folder. */
export const node = (script, ...args) => [
  process.execPath,
  fileURLToPath(new URL(script, import.meta.url)),
  ...args.map(String),
];
