// Eight processes, four of each host, spend one budget as fast as they can.

import assert from "node:assert/strict";
import { audit, effectsIn, payment, policyWith, seeded } from "../stores/payments.mjs";
import { newPath } from "../stores/places.mjs";
import { HOSTS, Worker } from "../stores/workers.mjs";

/** Gives the figures of the run. A wait is a whole `flow.run`, in milliseconds. */
export async function race(location, { calls, seed }) {
  // Amounts are 5 on average, so a fifth of the calls find the budget spent.
  const [random, budget, effects] = [seeded(seed), 4 * calls, newPath("effects")];
  const workers = [...HOSTS, ...HOSTS, ...HOSTS, ...HOSTS].map((host) => new Worker(host));
  const lanes = workers.map(() => []);
  for (let invoice = 0; invoice < calls; invoice++) {
    const lane = invoice % lanes.length;
    lanes[lane].push(payment(invoice, { dfid: `flow-${lane}`, amount: 1 + Math.floor(random() * 9) }));
  }
  let answers;
  try {
    await Promise.all(workers.map((worker) => worker.open(location, { policy: policyWith(budget) })));
    answers = (await Promise.all(workers.map((worker, lane) => worker.run(effects, lanes[lane])))).flat();
  } finally {
    await Promise.all(workers.map((worker) => worker.kill()));
  }
  const outcomes = lanes.flat().map(({ args }, index) => ({ ...args, ...answers[index] }));
  const figures = { budget, ...check(outcomes, budget, effectsIn(effects)), ...timing(outcomes) };
  assert.equal((await audit(location)).decisions, calls);
  return figures;
}

const sum = (payments) => payments.reduce((total, { amount }) => total + amount, 0);

function check(outcomes, budget, effects) {
  const [accepted, refused] = [
    outcomes.filter(({ code }) => code === "OK"),
    outcomes.filter(({ code }) => code !== "OK"),
  ];
  const spent = sum(accepted);
  assert.ok(spent <= budget, `${spent} was accepted of ${budget}`);
  assert.deepEqual([effects.length, sum(effects.map(({ args }) => args))], [accepted.length, spent]);
  assert.ok(refused.length > 0, "the budget never ran out");
  for (const { code, reason, amount, ended } of refused) {
    assert.equal(code, "LIMIT_EXCEEDED", reason);
    // Only a call that had begun can have been counted against this one.
    const used = sum(accepted.filter(({ began }) => began <= ended));
    assert.ok(
      used + amount > budget,
      `${amount} was refused with at most ${used} of ${budget} used: ${reason}`,
    );
  }
  return { spent, accepted: accepted.length, refused: refused.length };
}

function timing(outcomes) {
  const waits = outcomes.map(({ wait }) => wait).sort((a, b) => a - b);
  const at = (share) => Number(waits[Math.ceil(share * waits.length) - 1].toFixed(1));
  const first = outcomes.reduce((first, { began }) => Math.min(first, began), Infinity);
  const last = outcomes.reduce((last, { ended }) => Math.max(last, ended), 0);
  return { seconds: (last - first) / 1000, wait: { median: at(0.5), p99: at(0.99), longest: at(1) } };
}
