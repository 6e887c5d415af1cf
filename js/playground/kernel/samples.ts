// Where a composed call starts from.

import type { Policy } from "dimgate";
import type { DraftStep } from "../draft.js";
import { type JsonSchema, variants } from "../schema.js";
import { fieldOf, type Run, stepOf, stepsOf } from "./scenario.js";

const FORMATS: Record<string, string> = {
  "date-time": "2027-01-02T10:00:00Z",
  date: "2027-01-02",
  time: "10:00:00Z",
  email: "kim@example.com",
  hostname: "example.com",
  uri: "https://example.com/",
  url: "https://example.com/",
  ipv4: "192.0.2.1",
  uuid: "00000000-0000-4000-8000-000000000000",
};
/** A schema may refer to itself. */
const DEPTH = 4;

function sample(root: JsonSchema, part: unknown, depth = 0): unknown {
  const schema =
    variants(root, part).find((one) => one.type ?? one.enum ?? one.const ?? one.properties) ?? {};
  const stated = schema.const ?? schema.default ?? schema.examples?.[0] ?? schema.enum?.[0];
  if (stated !== undefined || depth > DEPTH) return stated ?? null;
  switch ([schema.type].flat()[0] ?? (schema.properties && "object")) {
    case "object": {
      const names = schema.required ?? Object.keys(schema.properties ?? {});
      return Object.fromEntries(
        names.map((name) => [name, sample(root, schema.properties?.[name], depth + 1)]),
      );
    }
    case "array":
      return [sample(root, schema.items, depth + 1)];
    case "number":
    case "integer":
      return Math.min(schema.minimum ?? Number(schema.exclusiveMinimum ?? 0) + 1, schema.maximum ?? Infinity);
    case "boolean":
      return false;
    default:
      return FORMATS[schema.format ?? ""] ?? "text";
  }
}

/** A call of each tool: one that a scenario makes, an accepted one if possible, or else one from its schema. */
export function samples({ outline }: Policy, runs: Run[]): DraftStep[] {
  const made = runs.flatMap((run) =>
    stepsOf(run).map((step, index) => ({
      ...step,
      isAccepted: run.calls[index]?.decision.verdict === "ACCEPT",
    })),
  );
  made.sort((one, other) => Number(other.isAccepted) - Number(one.isAccepted));
  const firstCalls = new Map(made.toReversed().map((step) => [step.tool, step]));
  // Tools without a schema, such as a contract's bare actions, tend to take the same arguments.
  const bare = outline.tools.find((tool) => !tool.args && firstCalls.has(tool.name));
  return outline.tools.map(({ name, args }) => {
    const [own, schema] = [firstCalls.get(name), args as JsonSchema | null];
    if (own) return { ...stepOf(own), after: "", approval: "", approvalAfter: "" };
    const guess = schema ? sample(schema, schema) : bare && firstCalls.get(bare.name)?.args;
    return { ...stepOf({ tool: name }), args: fieldOf(guess ?? {}) };
  });
}
