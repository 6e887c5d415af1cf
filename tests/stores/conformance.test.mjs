import { after, test } from "node:test";
import { MemoryStore } from "../../dist/index.js";
import { Cluster, withoutPostgres } from "./cluster.mjs";
import { conform, conformBySteps } from "./conformance.mjs";
import { newPath } from "./places.mjs";
import { HOSTS, Worker } from "./workers.mjs";

const cluster = withoutPostgres ? undefined : await Cluster.start();
after(() => cluster?.stop());

const STORES = {
  memory: () => "memory",
  sqlite: () => newPath("journal.db"),
  postgres: () => cluster.location(),
  "postgres, serializable by default": () =>
    cluster.location({ default_transaction_isolation: "serializable" }),
};

for (const host of HOSTS) {
  for (const [name, location] of Object.entries(STORES)) {
    test(`${host}: ${name}`, { skip: name.startsWith("postgres") && withoutPostgres }, (t) => {
      const worker = Worker.in(t, host);
      return conformBySteps(t, async () => {
        await worker.open(await location());
        return (step) => worker.step(step);
      });
    });
  }
}

test("a store of one's own", (t) => conform(t, () => new MemoryStore()));
