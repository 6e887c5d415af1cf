import { execFileSync } from "node:child_process";

/**
 * Builds the Rust programs that tests start, and gives the path of one. They are built with the features
 * that `cargo test --workspace` has, so that nothing is compiled twice. Child processes inherit the paths.
 */
export function program(name) {
  process.env.DIMGATE_PROGRAMS ??= JSON.stringify(build());
  return JSON.parse(process.env.DIMGATE_PROGRAMS)[name];
}

function build() {
  const args =
    "build --locked --quiet --workspace --bins --examples --message-format=json-render-diagnostics";
  const output = execFileSync("cargo", args.split(" "), {
    cwd: new URL("..", import.meta.url),
    encoding: "utf8",
    maxBuffer: 1 << 26,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const messages = output
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  return Object.fromEntries(
    messages.flatMap(({ target, executable }) => (executable ? [[target.name, executable]] : [])),
  );
}
