// What is checked is what runs: a tool's schema is applied once, here, and its body gets that very value.

import type { ToolCall } from "@langchain/core/messages/tool";
import type { RunnableConfig } from "@langchain/core/runnables";
import { messageOf } from "../errors.js";
import { argumentsText, isRecord, isSameJson } from "../json.js";
import type { Flaw } from "../protocol.js";

/** A LangChain tool, a runnable made into one, or any object with a name that can be invoked. */
export interface Tool {
  name: string;
  schema?: unknown;
  returnDirect?: boolean;
  invoke(input: unknown, config?: RunnableConfig): unknown;
  _call?(...input: unknown[]): unknown;
}

export type Args = Record<string, unknown>;

/** Arguments as the tool's body would get them. */
export interface Parsed {
  /** Their JSON text. With a flaw, as much of the model's as can be written. */
  text: string;
  flaw?: Flaw;
  /** Whether the body takes one bare value, such as a string, which `text` holds as `input`. */
  isBare?: boolean;
}

interface Zod {
  safeParseAsync(value: unknown): Promise<{ data?: unknown; error?: { issues: Issue[] } }>;
}

interface Issue {
  path: PropertyKey[];
  message: string;
}

export function zodOf({ schema }: Tool): Zod | undefined {
  return typeof (schema as Partial<Zod> | undefined)?.safeParseAsync === "function"
    ? (schema as Zod)
    : undefined;
}

export async function parse(tool: Tool | undefined, args: unknown): Promise<Parsed> {
  const text = argumentsText(args);
  if (typeof text !== "string") return { text: "", flaw: invalid(text.message, text.code) };
  if (!tool) return { text, flaw: { code: "NOT_PERMITTED", message: "there is no such tool" } };
  const [flaw, zod] = [flawInShape(args), zodOf(tool)];
  if (flaw || !zod) return { text, flaw };
  try {
    // A copy, since a schema passes some values through, and a transform may change its input.
    const value = await apply(zod, JSON.parse(text));
    if (!tool._call && !isRunnable(tool) && !isSameJson(await apply(zod, structuredClone(value)), value))
      throw new Error("the tool's schema changes them each time, and the tool may apply it again");
    const isBare = !isRecord(value);
    const parsed = argumentsText(isBare ? (value === undefined ? {} : { input: value }) : value);
    if (typeof parsed !== "string") return { text, flaw: invalid(parsed.message, parsed.code) };
    return { text: parsed, isBare, flaw: isBare ? undefined : flawInShape(value) };
  } catch (thrown) {
    return { text, flaw: invalid(messageOf(thrown)) };
  }
}

async function apply(zod: Zod, args: unknown): Promise<unknown> {
  const { data, error } = await zod.safeParseAsync(args);
  if (!error) return data;
  const issues = error.issues.slice(0, 5);
  throw new Error(issues.map(({ path, message }) => `${["args", ...path].join(".")}: ${message}`).join("; "));
}

function flawInShape(args: unknown): Flaw | undefined {
  if (!isRecord(args)) return invalid("they must be an object");
  // LangChain would take them for a call, and run the tool with their `args`.
  return args.type === "tool_call" ? invalid("`type` cannot be `tool_call`") : undefined;
}

export function invalid(why: string, code: Flaw["code"] = "INVALID_ARGS"): Flaw {
  return { code, message: `invalid arguments: ${why}`.toWellFormed() };
}

function isRunnable(tool: Tool): boolean {
  return (tool.constructor as { lc_name?(): string } | undefined)?.lc_name?.() === "RunnableToolLike";
}

/**
 * Runs a tool on checked arguments, with its callbacks and its formatting but without a second parse.
 * `onEntry` is called at the last moment at which it is certain that nothing has happened.
 */
export async function invokeChecked(
  tool: Tool,
  { id }: ToolCall,
  { text, isBare }: Parsed,
  config: RunnableConfig,
  onEntry: () => void,
): Promise<unknown> {
  const call = { type: "tool_call", id, name: tool.name, args: JSON.parse(text) };
  // Callbacks see `call.args`, so the body has a copy of its own.
  const input = (): unknown => (isBare ? JSON.parse(text).input : JSON.parse(text));
  const body = tool._call;
  if (!body) {
    onEntry();
    // A runnable parses only what comes in the form of a call.
    return tool.invoke(isRunnable(tool) ? input() : call, config);
  }
  const enter = (_parsed: unknown, ...rest: unknown[]): unknown => {
    onEntry();
    return body.call(tool, input(), ...rest);
  };
  // A JSON Schema changes nothing, so it stays. The empty one accepts anything.
  const schema = zodOf(tool) ? {} : tool.schema;
  const standIn: Tool = Object.create(tool, { schema: { value: schema }, _call: { value: enter } });
  return await standIn.invoke(call, config);
}
