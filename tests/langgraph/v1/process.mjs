// One run of a graph whose checkpoints and journal are in a folder. It prints what ran and what waits.

import { join } from "node:path";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { call, entries, told, world } from "../kit.mjs";

const [folder, entry, answer] = process.argv.slice(2);
const { start, resume, requests, ran, gate } = await world(
  entries.find(({ name }) => name === entry),
  {
    rules: { charge: {}, wire: { effect: "destructive" } },
    script: [[call("charge", { amount: 1 }), call("wire", { amount: 2 })], [call("wire", { amount: 3 })]],
    gate: { store: join(folder, "journal.db") },
    checkpointer: SqliteSaver.fromConnString(join(folder, "checkpoints.db")),
  },
);
const state = await (answer ? resume(JSON.parse(answer)) : start());
const waiting = (await requests()).map(({ args }) => args.amount);
console.log(JSON.stringify({ ran: ran.map(([, args]) => args.amount), waiting, told: told(state) }));
await gate.close();
