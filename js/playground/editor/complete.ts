// Keys and values come from the policy file's JSON Schema, and names from the last policy that compiled.

import type { Completion, CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import policySchema from "../../../policy.schema.json";
import type { Report } from "../kernel/evaluate.js";
import { type JsonSchema, schemasAt } from "../schema.js";
import { report } from "../state/results.js";
import { placeAt } from "./place.js";

const asKey = (label: string, info?: string): Completion => ({
  label,
  info,
  type: "property",
  apply: `${label}: `,
});
const asValue = (label: unknown): Completion => ({ label: String(label), type: "enum" });
const propertiesOf = (schemas: JsonSchema[]) =>
  schemas.flatMap((one) => Object.entries(one.properties ?? {}));

function fromSchema(path: string[], mayBeKey: boolean): Completion[] {
  const schemas = schemasAt(policySchema as JsonSchema, path);
  const values = schemas.flatMap(
    (one) => one.enum ?? one.const ?? (one.type === "boolean" ? [true, false] : []),
  );
  const keys = mayBeKey ? propertiesOf(schemas) : [];
  return [...keys.map(([key, { description }]) => asKey(key, description)), ...values.map(asValue)];
}

function fromPolicy({ outline, roles }: Report, path: string[], before: string): Completion[] {
  const [place, tools] = [path.join("/"), outline.tools.map(({ name }) => name)];
  const args = outline.tools.find(({ name }) => path[0] === "tools" && name === path[1])?.args;
  if (before.endsWith("args.") && args)
    return propertiesOf(schemasAt(args as JsonSchema, [])).map(([key]) => asValue(key));
  if (/calls\(['"]$/.test(before)) return tools.map(asValue);
  if (/\/(allowed_policy_types\/-|tools\/-|tool|compensate)$/.test(place)) return tools.map(asValue);
  if (/^tools$|\/tool_roles$/.test(place)) return tools.map((name) => asKey(name));
  if (/\/roles\/-$|^scenarios\/-\/role(\/-)?$/.test(place)) return roles.map(asValue);
  return place === "scenarios/-/agent" ? outline.agents.map(asValue) : [];
}

export function complete(context: CompletionContext): CompletionResult | null {
  const from = context.matchBefore(/\w[\w-]*/)?.from ?? context.pos;
  const before = context.state.sliceDoc(Math.max(context.state.doc.lineAt(from).from, from - 200), from);
  const isWanted = context.explicit || from < context.pos || /(args\.|calls\(['"])$/.test(before);
  if (!isWanted || /(^|\s)#/.test(before)) return null;
  const { path, mayBeKey } = placeAt(context.state, from);
  const known = report.peek();
  const options = [...fromSchema(path, mayBeKey), ...(known ? fromPolicy(known, path, before) : [])];
  return { from, options, validFor: /^[\w-]*$/ };
}
