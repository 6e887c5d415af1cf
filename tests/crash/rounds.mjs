// Kills workers of both hosts while they compete for the same calls and budgets.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { payment, policyWith, seeded } from "../stores/payments.mjs";
import { newPath, withStore } from "../stores/places.mjs";
import { HOSTS, Worker } from "../stores/workers.mjs";
import { check } from "./check.mjs";

/** An account's 20 invoices come to 100 on average, so its budget runs out. */
const [BUDGET, INVOICES] = [50, 20];
const RESTART_EVERY = 10;
const policy = policyWith(BUDGET);

/** The seed fixes the calls, the victims and the share of each round that passes before its kill. */
export function crash(kind, { rounds, seed }) {
  return withStore(kind, async (location, cluster) => {
    const [random, effects, answers] = [seeded(seed), newPath("effects"), []];
    const below = (count) => Math.floor(random() * count);
    const lanes = (round, length) => [0, 1].map(() => Array.from({ length }, () => callIn(round, below)));
    const hosts = [...HOSTS, ...HOSTS];
    const workers = hosts.map((host) => new Worker(host));
    const counts = { kills: 0, killsMidCall: 0, restarts: 0 };
    try {
      await Promise.all(workers.map((worker) => worker.open(location, { policy })));
      for (let round = 0, usual = 50; round < rounds; round++) {
        const [victim, start] = [below(workers.length), performance.now()];
        // The victim has more to do than it will live for.
        const runs = workers.map((worker, index) =>
          worker.run(effects, ...lanes(round, index === victim ? 40 : 3)),
        );
        const [doomed] = runs.splice(victim, 1);
        const isRestart = cluster && round % RESTART_EVERY === RESTART_EVERY - 1;
        const [answered] = await Promise.all([
          Promise.all(runs).finally(() => {
            if (!isRestart) usual = performance.now() - start;
          }),
          doomed.catch(() => counts.killsMidCall++),
          sleep(random() * usual).then(() => workers[victim].kill()),
          isRestart && restart(cluster, random() * usual, counts.restarts++ % 2 ? "fast" : "immediate"),
        ]);
        counts.kills++;
        answers.push(...answered.flat());
        workers[victim] = new Worker(hosts[victim]);
        await workers[victim].open(location, { policy });
      }
    } finally {
      await Promise.all(workers.map((worker) => worker.kill()));
    }
    assert.ok(counts.killsMidCall > 0, "no kill found a worker at work");
    return { ...counts, ...(await check({ location, effects, answers, budget: BUDGET })) };
  });
}

/** A round's invoices are also the next one's, so that what a kill cut short is tried again. */
function callIn(round, below) {
  const invoice = round * INVOICES + below(2 * INVOICES);
  const [dfid, account] = [`flow-${Math.floor(invoice / 7)}`, `account-${Math.floor(invoice / INVOICES)}`];
  if (below(4) === 0) return { dfid, callId: `notify-${invoice}`, tool: "notify", args: { invoice } };
  return payment(invoice, { dfid, account, amount: 1 + (invoice % 9), callId: `pay-${invoice}-${below(2)}` });
}

async function restart(cluster, delay, mode) {
  await sleep(delay);
  await cluster.stop(mode);
  await cluster.resume();
}
