// Runs the core suites of CEL's specification through the module.

import { tests } from "@bufbuild/cel-spec/testdata/conformance.js";
import { DIFFERENCES } from "./differences.mjs";
import { outcomeOf } from "./kernel.mjs";

// biome-ignore format: a list of words
const SUITES = [
  "basic", "comparisons", "conversions", "fields", "fp_math", "integer_math", "lists", "logic", "macros",
  "parse", "string", "string_ext", "timestamps",
];

/** Durations and timestamps are CEL's own, although the suites spell their values as messages. */
const MESSAGE = /TestAllTypes|google\.protobuf\.\w+\{|"@type":"(?![^"]*\.(Duration|Timestamp)")/;

/** Stands for bytes, types and maps with other keys than strings. The module refuses it as an argument. */
const NO_JSON = Symbol("no JSON");

function jsonOf(value) {
  const [[kind, content]] = Object.entries(value);
  if (kind === "nullValue") return null;
  if (kind === "boolValue" || kind === "stringValue") return content;
  if (kind === "objectValue") return content.value;
  if (kind === "listValue") return (content.values ?? []).map(jsonOf);
  if (["int64Value", "uint64Value", "doubleValue"].includes(kind)) return Number(content);
  const entries = kind === "mapValue" ? (content.entries ?? []) : undefined;
  if (!entries?.every(({ key }) => "stringValue" in key)) return NO_JSON;
  return Object.fromEntries(entries.map(({ key, value }) => [key.stringValue, jsonOf(value)]));
}

/** The expression that makes `value` out of its JSON, which stands at `path`. */
function reading(value, path) {
  const conversion = value.objectValue?.["@type"].split(".").at(-1).toLowerCase() ?? "";
  return `${conversion}(${path})`;
}

/** `passed`, `closed` (refused at load, or rejected) or `misread`, with the kernel's words. */
async function judge({ expr, bindings = {}, value = { boolValue: true }, evalError }) {
  const names = Object.keys(bindings);
  const args = { given: names.map((name) => jsonOf(bindings[name].value)) };
  const lets = Object.fromEntries(
    names.map((name, index) => [name, reading(bindings[name].value, `args.given[${index}]`)]),
  );
  const requiring = (require) => ({ let: { ...lets, value: expr }, rules: [{ require }] });

  const { code, reason } = await outcomeOf(requiring("size([value]) == 1"), args);
  if (code !== "OK") return { result: evalError ? "passed" : "closed", reason };
  if (evalError) return { result: "misread", reason: "has a value" };
  const compared = await outcomeOf(requiring(`[value] == [${reading(value, "args.expected")}]`), {
    ...args,
    expected: jsonOf(value),
  });
  return { result: compared.code === "OK" ? "passed" : "misread", reason: compared.reason };
}

/** Prints the counts, and returns what is wrong. */
export async function runSpecification() {
  const [faults, table, met] = [[], {}, []];
  for (const name of SUITES) {
    const sections = tests.suites.find((suite) => suite.name === name).suites;
    const counts = { "right value": 0, "right to fail": 0, different: 0, protobuf: 0 };
    for (const { original: test } of sections.flatMap((section) => section.tests ?? [])) {
      if (MESSAGE.test(JSON.stringify(test))) {
        counts.protobuf++;
        continue;
      }
      const { result, reason } = await judge(test);
      const passed = test.evalError ? "right to fail" : "right value";
      counts[result === "passed" ? passed : "different"]++;
      if (result === "passed") continue;
      const difference = DIFFERENCES.find(({ closed, misread }) =>
        result === "closed" ? closed?.test(reason) : misread?.includes(test.name),
      );
      if (difference) met.push(difference);
      else faults.push(`${name}/${test.name} is ${result}: ${test.expr} (${reason})`);
    }
    table[name] = counts;
  }
  console.table(table);
  for (const difference of DIFFERENCES) {
    const count = met.filter((other) => other === difference).length;
    console.log(`${String(count).padStart(4)}  ${difference.why}`);
    if (count !== difference.count)
      faults.push(`${difference.count} listed, ${count} met: ${difference.why}`);
  }
  return faults;
}
