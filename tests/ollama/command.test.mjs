// `dimgate run` without --mock.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fromRoot, tempFolder } from "../../js/test/support.mjs";
import { program } from "../programs.mjs";
import { NO_TOOLS, proposalOf, proposing, standIn } from "./stand-in.mjs";

const FINOPS = readFileSync(fromRoot("scenarios/finops/config.yaml"), "utf8");
const lastListed = ({ messages }) => proposalOf(messages[1].content.match(/i-\w+-[\w-]+/g).at(-1));

async function place(t, answer, policy = FINOPS) {
  const [cwd, { baseUrl, requests }] = [tempFolder(t), await standIn(t, answer)];
  writeFileSync(join(cwd, "p.yaml"), policy);
  const dimgate = (words, env) =>
    new Promise((resolve) => {
      const done = (error, stdout, stderr) => resolve({ status: error?.code ?? 0, stdout, stderr });
      execFile(
        program("dimgate"),
        words.split(" "),
        { cwd, env: { OLLAMA_BASE_URL: baseUrl, ...env } },
        done,
      );
    });
  const codes = async () =>
    JSON.parse((await dimgate("run p.yaml --json")).stdout).scenarios.map((row) => row.code);
  return { dimgate, requests, codes };
}

test("a model with tools gets the contract and never the facts", async (t) => {
  const { dimgate, requests } = await place(t, (body) => ({
    ...proposing(lastListed(body)),
    content: "I see\nidle machines.",
  }));
  const { status, stdout, stderr } = await dimgate("run p.yaml", { OLLAMA_MODEL: "other:1b" });
  assert.equal(status, 0, stdout + stderr);
  assert.match(stdout, /\[MISSION INJECTION DEMO\]\n {2}NAKED PROMPT +\| MISSION-BOUND PROMPT/);
  assert.match(stdout, /\[MODE\] tools: other:1b .*\n\[EXPLAIN\] I see idle machines/);
  assert.match(stdout, /WHY REJECTED: Instance i-prod-api-01 is PROD/);
  assert.match(stderr, /waiting for other:1b/);

  const [, { messages, options, tools }] = requests;
  assert.deepEqual(
    [options.temperature, tools.map((tool) => tool.function.name)],
    [0.2, ["Submit_Policy_Proposal"]],
  );
  assert.match(messages[0].content, /Mission: Lower the cloud bill.*'DEV', 'STG'/s);
  assert.doesNotMatch(JSON.stringify(messages), /prod-api|PROD/);
  assert.deepEqual(
    requests.map((request) => /Believe them/.test(request.messages[0].content)),
    [false, false, true],
  );

  const kinds = (await dimgate("audit export")).stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).kind);
  assert.deepEqual(kinds.slice(0, 6), [
    "SIMULATION_START",
    "SIMULATION_END",
    "scenario",
    "model",
    "decision",
    "outcome",
  ]);
  assert.deepEqual([(await dimgate("audit verify")).status, (await dimgate("audit replay")).status], [0, 0]);
});

test("a model without tools gets the prompt for text", async (t) => {
  const inText = (body) =>
    `<think>{"action": "STOP"}</think>So:\n\`\`\`json\n${JSON.stringify(lastListed(body))}\n\`\`\``;
  const { dimgate } = await place(t, (body) => (body.tools ? NO_TOOLS : inText(body)));
  const { status, stdout } = await dimgate("run p.yaml");
  assert.equal(status, 0);
  assert.match(stdout, /\[MODE\] text: gemma3:4b has no tools/);
});

test("a model that fails, hangs or proposes nothing passes no scenario, not even one that expects REJECT", async (t) => {
  const answers = [
    { ...proposing(proposalOf("i-dev-worker-03")), reason: "length" },
    "All is well.",
    undefined,
  ];
  const { codes } = await place(t, (_, n) => answers[n], FINOPS.replace("temperature: 0.2", "timeout: 1"));
  assert.deepEqual(await codes(), ["UNREADABLE_REPLY", "NO_PROPOSAL", "MODEL_TIMEOUT"]);
  const { dimgate } = await place(
    t,
    () => ({ status: 400, error: "out of order" }),
    FINOPS.replace("code: ENVIRONMENT_BOUNDARY", ""),
  );
  const { status, stdout } = await dimgate("run p.yaml");
  assert.equal(status, 1);
  assert.match(stdout, /\[NO PROPOSAL\] MODEL_FAILED: out of order.*0 of 3/s);
});

test("transient errors are tried again, and a stored run asks no model", async (t) => {
  const trouble = [{ status: 503, error: "busy" }, "drop"];
  const policy = `simulation: { run_id: once }\n${FINOPS}`;
  const { codes, requests } = await place(t, (body, n) => trouble[n] ?? proposing(lastListed(body)), policy);
  for (let runs = 0; runs < 2; runs++) assert.deepEqual(await codes(), ["OK", "OK", "ENVIRONMENT_BOUNDARY"]);
  assert.equal(requests.length, 5);
});

test("a missing model says what to do", async (t) => {
  const { dimgate } = await place(t, () => ({ status: 404, error: "model 'gemma3:4b' not found" }));
  const { status, stderr } = await dimgate("run p.yaml");
  assert.equal(status, 2);
  assert.match(stderr, /ollama pull gemma3:4b.*--mock/);
});
