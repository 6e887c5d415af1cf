// The Node process of the store, crash and race tests: a request on each input line, its answer on each
// output line. `host/examples/store_worker` does the same in Rust. It closes nothing when its input ends.

import { createInterface } from "node:readline";
import { createGate, MemoryStore, parsePolicy } from "../../../dist/index.js";
import { openStore } from "../../../dist/platform/node.js";
import { run } from "./calls.mjs";
import { perform } from "./steps.mjs";

let opened;

const requests = {
  /** With a policy it opens a gate, and otherwise the bare store. */
  async open({ location, busyTimeout, policy }) {
    const before = opened;
    if (policy)
      opened = await createGate({ policy: await parsePolicy(policy), store: location, busyTimeout });
    else opened = location === "memory" ? new MemoryStore() : await openStore(location, { busyTimeout });
    await before?.close?.();
    return null;
  },
  step: (step) => perform(opened, step),
  run: (plan) => run(opened, plan),
  audit: async () => ({ verified: await opened.audit.verify(), replayed: await opened.audit.replay() }),
};

for await (const line of createInterface(process.stdin)) {
  const [[name, request]] = Object.entries(JSON.parse(line));
  const answer = await requests[name](request).catch(({ code, message }) => ({ error: code, message }));
  console.log(JSON.stringify(answer));
}
