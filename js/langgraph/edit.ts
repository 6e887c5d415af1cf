// A person sees arguments after the tool's schema has transformed them, and edits those. What they write
// is what runs, so the schema may judge an edit and fill its gaps, but may not transform it again.

import type { Intercepted } from "../intercept/index.js";
import { type Args, invalid, parse, zodOf } from "../intercept/tool.js";
import { isSameJson } from "../json.js";
import type { Flaw } from "../protocol.js";

/** Gives the edit with the defaults that it leaves out. The kernel holds it to a JSON Schema by itself. */
export async function fitEdit(
  { tool, call }: Intercepted,
  shown: Args,
  edit: Args,
): Promise<{ args: Args; flaw?: Flaw }> {
  const isKept = (name: string): boolean => isSameJson(edit[name], shown[name]);
  const hasZod = tool && zodOf(tool);
  // What the person left alone goes through the schema as the model wrote it.
  const input = Object.entries(edit).map(([name, value]) => [
    name,
    hasZod && isKept(name) && Object.hasOwn(call.args, name) ? call.args[name] : value,
  ]);
  const { text, flaw } = await parse(tool, Object.fromEntries(input));
  if (flaw || !hasZod) return { args: edit, flaw };
  const parsed: Args = JSON.parse(text);
  const misfit = Object.keys(parsed).find(
    (name) => Object.hasOwn(edit, name) && !isKept(name) && !hasFormOf(edit[name], parsed[name]),
  );
  if (misfit) return { args: edit, flaw: invalid(`\`${misfit}\` is not in the form that the tool takes`) };
  return { args: { ...parsed, ...edit } };
}

/** Whether `value` has the types and the members of `model`, so that it needs no coercion and no default. */
function hasFormOf(value: unknown, model: unknown): boolean {
  if (typeof model !== "object" || model === null) return typeof value === typeof model;
  if (typeof value !== "object" || value === null || Array.isArray(value) !== Array.isArray(model))
    return false;
  return Object.entries(model).every(([name, part]) => hasFormOf((value as Args)[name], part));
}

/** The flaw in arguments that the kernel gives in place of those sent, which an operator may have edited. */
export async function flawInChange(
  call: Intercepted,
  sent: string,
  given: string,
): Promise<Flaw | undefined> {
  const edit: Args = JSON.parse(given);
  const { args, flaw } = await fitEdit(call, JSON.parse(sent), edit);
  const lacking = Object.keys(args).find((name) => !Object.hasOwn(edit, name));
  return flaw ?? (lacking === undefined ? undefined : invalid(`the edit lacks \`${lacking}\``));
}
