// `npm test`: every test that needs only Rust and Node. It stops at the first suite that fails.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";

const cwd = new URL("..", import.meta.url);
const node = process.execPath;
const testsIn = (folder) =>
  readdirSync(new URL(folder, cwd)).flatMap((name) =>
    name.endsWith(".test.mjs") ? [`${folder}/${name}`] : [],
  );

for (const [command, ...args] of [
  ["npm", "run", "build"],
  ["cargo", "test", "--locked", "--workspace"],
  // First, since it installs the LangChain packages that later suites use too.
  [node, "tests/langgraph/run.mjs"],
  [
    node,
    "--test",
    "--test-reporter=spec",
    ...[
      "js/test",
      "tests/parity",
      "tests/docs",
      "tests/ollama",
      "tests/shield",
      "tests/serve",
      "tests/soa",
    ].flatMap(testsIn),
  ],
  [node, "tests/stores/run.mjs"],
]) {
  const { status } = spawnSync(command, args, {
    cwd,
    stdio: "inherit",
    shell: command === "npm" && process.platform === "win32",
  });
  if (status !== 0) process.exit(status ?? 1);
}
