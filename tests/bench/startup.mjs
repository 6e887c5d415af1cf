// What dimgate costs before its first decision. Each figure must stay under its `limit`.
import { gzipSync } from "node:zlib";
import { read, run } from "./project.mjs";
import { median } from "./report.mjs";

const RUNS = 21;
const POLICY = "scenarios/finops/config.yaml";
const FIRST_DECISION = `
  import { loadPolicy } from "./dist/index.js";
  const policy = await loadPolicy("${POLICY}");
  const args = { resource_id: "i-dev-worker-03", reason: "idle" };
  const decision = policy.check({ agent: "finops_autoscaler_v1", tool: "TERMINATE", args });
  if (decision.verdict !== "ACCEPT") throw new Error(decision.reason);
`;

export function packageStartUp() {
  const node = (source) => time(process.execPath, "--input-type=module", "--eval", source);
  const value = typical(() => node(FIRST_DECISION) - node(""));
  return { name: "import, load and first decision, over an empty Node", value, limit: 50, unit: "ms" };
}

export function commandStartUp() {
  const value = typical(() => time("target/release/dimgate", "check", POLICY));
  return { name: "`dimgate check`", value, limit: 50, unit: "ms" };
}

export function moduleSize() {
  const bytes = read("dist/module/dimgate.wasm");
  return [
    { name: "`dimgate.wasm`", value: bytes.length / 1e6, limit: 3, unit: "MB" },
    { name: "`dimgate.wasm`, gzipped", value: gzipSync(bytes).length / 1e6, limit: 1, unit: "MB" },
  ];
}

function typical(sample) {
  return median(Array.from({ length: RUNS }, sample));
}

function time(...command) {
  const start = performance.now();
  run(...command);
  return performance.now() - start;
}
