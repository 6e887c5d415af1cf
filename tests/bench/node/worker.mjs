// One contender in a process of its own, so that it shares no call site, heap or V8 flag with another.
// It answers each message by running one round.
import { readFileSync } from "node:fs";

const ROUND_MS = 50;
const BATCH = 250;

const [contender, file] = process.argv.slice(2);
const { requests, ...work } = JSON.parse(readFileSync(file, "utf8"));
const { prepare } = await import(`./contenders/${contender}.mjs`);
const decide = await prepare(work);

// Requests are parsed anew, off the clock, for every pass. V8 keeps a string's hash, and a real request is
// decided only once, so deciding the same objects again would flatter whoever looks strings up.
const batches = [];
for (let i = 0; i < requests.length; i += BATCH) batches.push(JSON.stringify(requests.slice(i, i + BATCH)));
const verdicts = new Array(requests.length).fill(false);

function time(batch, offset) {
  const start = performance.now();
  for (let i = 0; i < batch.length; i++) verdicts[offset + i] = decide(batch[i]);
  return performance.now() - start;
}

process.on("message", () => {
  let elapsed = 0;
  let decisions = 0;
  while (elapsed < ROUND_MS) {
    for (const [i, text] of batches.entries()) elapsed += time(JSON.parse(text), i * BATCH);
    decisions += requests.length;
  }
  process.send({ nanoseconds: (elapsed * 1e6) / decisions, verdicts });
});
process.send("ready");
