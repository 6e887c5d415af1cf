// `node --expose-gc tests/conformance/cel/run.mjs SEED COUNT` holds the built module to CEL's specification,
// and to another implementation on so many generated expressions.

import { runGenerated } from "./generated.mjs";
import { runSpecification } from "./spec.mjs";

const [seed, count] = process.argv.slice(2).map(Number);
if (!Number.isInteger(seed) || !(count > 0) || !globalThis.gc) {
  console.error("usage: node --expose-gc tests/conformance/cel/run.mjs SEED COUNT");
  process.exit(2);
}

// The reference throws for each expression without a value, and stack traces would be most of its time.
Error.stackTraceLimit = 0;
const faults = [...(await runSpecification()), ...(await runGenerated(seed, count))];
for (const fault of faults) console.error(fault);
console.log(`${faults.length} faults`);
process.exitCode = faults.length > 0 ? 1 : 0;
