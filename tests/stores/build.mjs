// Builds the npm package and the Rust worker.

import { execFileSync } from "node:child_process";

/** Tells this process and those that it starts where the Rust worker is. If they know, nothing is built. */
export function build() {
  if (process.env.DIMGATE_STORE_WORKER) return;
  const options = {
    cwd: new URL("../..", import.meta.url),
    stdio: ["ignore", "pipe", "inherit"],
    maxBuffer: 1 << 28,
  };
  execFileSync("npm", ["run", "--silent", "build"], { ...options, stdio: "inherit" });
  const example = ["--package=dimgate", "--features=postgres", "--example=store_worker"];
  const output = execFileSync(
    "cargo",
    ["build", "--quiet", "--message-format=json-render-diagnostics", ...example],
    options,
  );
  const messages = String(output)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  process.env.DIMGATE_STORE_WORKER = messages.findLast((message) => message.executable).executable;
}
