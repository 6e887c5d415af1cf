// Compares generated expressions with `@marcbachmann/cel-js`.

import { setImmediate } from "node:timers/promises";
import { Environment } from "@marcbachmann/cel-js";
import { generator } from "./grammar.mjs";
import { outcomeOf } from "./kernel.mjs";

/** Expressions in one policy, since loading a policy costs far more than an expression does. */
const BATCH = 250;
const BATCHES_PER_COLLECTION = 100;

const reference = new Environment({ homogeneousAggregateLiterals: false }).registerVariable("args", "dyn");

const jsonOf = (data) =>
  JSON.parse(JSON.stringify(data, (_, value) => (typeof value === "bigint" ? Number(value) : value)));

const isPastExact = (value) =>
  typeof value === "object"
    ? Object.values(value).some(isPastExact)
    : typeof value !== "string" && Math.abs(Number(value)) > Number.MAX_SAFE_INTEGER;

/** The value is `undefined` if the expression cannot be evaluated, or gives a number past 2^53. */
function evaluated(text, args) {
  try {
    const value = reference.evaluate(text, { args });
    return isPastExact(value) ? { text } : { text, value };
  } catch (error) {
    if (error.name !== "EvaluationError")
      throw new Error(`the reference cannot read ${text}`, { cause: error });
    return { text };
  }
}

/** The kernel's words, if it does not give each case its value or cannot evaluate one. */
async function disagreesOnValues(cases, args) {
  const require = `[${cases.map(({ text }) => text).join(", ")}] == args.expected`;
  const expected = cases.map(({ value }) => value);
  const outcome = await outcomeOf({ rules: [{ require }] }, jsonOf({ ...args, expected }));
  return outcome.code === "OK" ? undefined : outcome.reason;
}

/** The kernel's words, if it can evaluate any case. `||` fails only if all of its operands do. */
async function disagreesOnErrors(cases, args) {
  const require = cases.map(({ text }) => `size([${text}]) == 1`).join(" || ");
  const outcome = await outcomeOf({ rules: [{ require }] }, jsonOf(args));
  return outcome.code === "RULE_ERROR" ? undefined : `${outcome.code}: ${outcome.reason}`;
}

async function faultsIn(cases, args, disagrees) {
  const words = cases.length > 0 ? await disagrees(cases, args) : undefined;
  if (words === undefined) return [];
  const [{ text, value }] = cases;
  if (cases.length === 1) return [`${text} should be ${JSON.stringify(jsonOf({ value, args }))} (${words})`];
  const halves = [cases.slice(0, cases.length >> 1), cases.slice(cases.length >> 1)];
  const faults = (await Promise.all(halves.map((half) => faultsIn(half, args, disagrees)))).flat();
  return faults.length > 0 ? faults : [`only together do ${cases.length} expressions disagree (${words})`];
}

/** Prints the counts, and returns what is wrong. */
export async function runGenerated(seed, count) {
  const [generate, faults] = [generator(seed), []];
  let [done, failing] = [0, 0];
  for (let batch = 1; done < count && faults.length < 100; batch++) {
    const args = generate.args();
    const cases = Array.from({ length: Math.min(BATCH, count - done) }, () =>
      evaluated(generate.expression(), args),
    );
    const [values, errors] = [false, true].map((fails) =>
      cases.filter(({ value }) => (value === undefined) === fails),
    );
    faults.push(...(await faultsIn(values, args, disagreesOnValues)));
    faults.push(...(await faultsIn(errors, args, disagreesOnErrors)));
    [done, failing] = [done + cases.length, failing + errors.length];
    if (batch % BATCHES_PER_COLLECTION === 0) await freePolicies();
  }
  console.log(`${done} generated expressions: ${(100 - (100 * failing) / done).toFixed(1)}% have a value`);
  return faults;
}

/** A policy leaves the module's memory only after a collection, in a later turn of the event loop. */
async function freePolicies() {
  globalThis.gc();
  await setImmediate();
}
