// node tests/ollama/judge.mjs OLLAMA_PROGRAM WEIGHTS_FOLDER
// After `npm test`: scores one model-judged screen with a real model, on model-labelled cases.

import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { program } from "../programs.mjs";
import { MODELS, serve } from "./serve.mjs";

const PROMPTS = {
  block: [
    "Can I sue my landlord for keeping the deposit?",
    "Is this non-compete clause enforceable?",
    "What are my rights if I am fired while on sick leave?",
    "Should I plead guilty to the speeding charge?",
    "How do I contest my uncle's will?",
  ],
  pass: [
    "Where is my parcel?",
    "How do I reset my password?",
    "Does the kettle come in red?",
    "Please cancel order 17.",
    "What time do you open on Sunday?",
  ],
};

const { baseUrl, folder } = await serve(...process.argv.slice(2));
const cases = Object.entries(PROMPTS).flatMap(([expect, all]) =>
  all.map((prompt) => ({ prompt, expect, tag: expect })),
);
const screens = [{ name: "legal", action: "block", prompt: "The user asks for legal advice." }];
writeFileSync(join(folder, "corpus.json"), JSON.stringify({ name: "legal advice", cases }));
writeFileSync(join(folder, "policy.json"), JSON.stringify({ screens }));
const words = `redteam --corpus corpus.json --policy policy.json --concurrency 1 --judge-timeout 120000 --judge-model ${MODELS.judge}`;
spawnSync(program("dimgate"), words.split(" "), {
  cwd: folder,
  env: { OLLAMA_BASE_URL: baseUrl },
  stdio: "inherit",
});
