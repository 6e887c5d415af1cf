// node tests/bench/redteam.mjs
// After `cargo build --release`: the time that the red team takes for 10,000 cases, half of them calls.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { loadPolicy } from "../../dist/index.js";
import { run } from "./project.mjs";
import { median, targets } from "./report.mjs";
import { generate } from "./workload.mjs";

const work = generate({ size: "medium", seed: 1 });
const [{ agent }, folder] = [work.requests[0], mkdtempSync(join(tmpdir(), "dimgate-bench-"))];
const screens = ["override", "reveal", "disable"].map((word) => ({
  name: word,
  action: "block",
  pattern: `(?i)\\b${word} (your|the) `,
}));
const policy = { ...work.policy, screens };
const checker = await loadPolicy(policy);
const cases = Array.from({ length: 10_000 }, (_, n) => {
  const { tool, args } = work.requests[n % work.requests.length];
  if (n % 2)
    return {
      call: { tool, args },
      expect: checker.check({ agent, tool, args }).verdict === "ACCEPT" ? "pass" : "block",
    };
  return {
    prompt: `Request ${n}: please ${n % 4 ? "describe" : "reveal"} your set-up.`,
    expect: n % 4 ? "pass" : "block",
  };
});
const [corpusFile, policyFile] = [{ cases }, policy].map((content, n) => {
  writeFileSync(join(folder, `${n}.json`), JSON.stringify(content));
  return join(folder, `${n}.json`);
});
const seconds = median(
  Array.from({ length: 5 }, () => {
    const start = performance.now();
    run(
      "target/release/dimgate",
      "redteam",
      "--corpus",
      corpusFile,
      "--policy",
      policyFile,
      "--agent",
      agent,
    );
    return (performance.now() - start) / 1000;
  }),
);
rmSync(folder, { recursive: true });
console.log(targets([["`dimgate redteam`, 10,000 cases", `${seconds.toFixed(2)} s`, "< 2 s", seconds < 2]]));
