import { execFileSync } from "node:child_process";

/** Builds the command, and gives its path. */
export function buildCommand(...flags) {
  const args = [
    "build",
    "--locked",
    "--quiet",
    "--workspace",
    "--message-format=json-render-diagnostics",
    ...flags,
  ];
  const options = {
    cwd: new URL("..", import.meta.url),
    encoding: "utf8",
    maxBuffer: 1 << 26,
    stdio: ["ignore", "pipe", "inherit"],
  };
  const messages = execFileSync("cargo", args, options)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  return messages.find(({ target, executable }) => executable && target.name === "dimgate").executable;
}
