// Compares what the tools did with what the store remembers.

import assert from "node:assert/strict";
import { createGate } from "../../dist/index.js";
import { audit, effectsIn } from "../stores/payments.mjs";

/** `answers` are those of the workers that lived to give them. Gives the figures of the run. */
export async function check({ location, effects: path, answers, budget }) {
  const [effects, { accepted, settled, letters }] = [effectsIn(path), await callsIn(location)];
  const [done, spent] = [new Set(), new Map()];
  for (const { intent, tool, args } of effects) {
    const effect = `${tool} ${args.invoice}`;
    assert.ok(!done.has(effect), `${effect} ran twice`);
    done.add(effect);
    assert.ok(accepted.has(intent), `${effect} ran without its journal entry`);
    assert.ok(
      settled.has(intent) || letters.has(intent),
      `${effect} has neither an outcome nor a dead letter`,
    );
    if (tool === "pay") spent.set(args.account, (spent.get(args.account) ?? 0) + args.amount);
  }
  for (const [account, sum] of spent) assert.ok(sum <= budget, `${account} paid ${sum} of ${budget}`);

  const [ran, codes] = [new Set(effects.map(({ intent }) => intent)), {}];
  for (const intent of settled) assert.ok(ran.has(intent), `${intent} has an outcome and never ran`);
  for (const { code, result, unsettled } of answers) {
    codes[code] = (codes[code] ?? 0) + 1;
    if (code === "OK" && !unsettled) assert.ok(settled.has(result), `the outcome of ${result} was lost`);
  }
  assert.ok(codes.OK && codes.LIMIT_EXCEEDED, "the calls never reached a limit");
  return {
    effects: effects.length,
    killedBeforeEffect: [...letters].filter((intent) => !ran.has(intent)).length,
    killedAfterEffect: ran.size - settled.size,
    codes,
    ...(await audit(location)),
  };
}

async function callsIn(store) {
  const [gate, accepted, settled] = [await createGate({ store }), new Set(), new Set()];
  for await (const line of gate.audit.export()) {
    const { kind, verdict, call } = JSON.parse(line);
    if (kind === "decision" && verdict === "ACCEPT") accepted.add(call);
    if (kind === "outcome") settled.add(call);
  }
  const letters = new Set((await gate.deadLetters.list()).map(({ id }) => id));
  await gate.close();
  return { accepted, settled, letters };
}
