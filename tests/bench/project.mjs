// Files and commands, relative to the root of the repository.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

const ROOT = new URL("../../", import.meta.url);

export function read(path) {
  return readFileSync(new URL(path, ROOT));
}

/** Runs a command and returns what it printed. Throws if it fails. */
export function run(command, ...args) {
  return execFileSync(command, args, { cwd: ROOT, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
}

/** Runs a command with its output on standard error, which leaves standard output to the tables. */
export function build(command, ...args) {
  execFileSync(command, args, { cwd: ROOT, stdio: ["ignore", process.stderr, "inherit"] });
}
