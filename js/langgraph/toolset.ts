// Holds an application's tools against the policy.

import type { Caller } from "../check.js";
import { errorOf } from "../errors.js";
import type { Gate } from "../gate.js";
import { type Tool, zodOf } from "../intercept/tool.js";
import { isRecord } from "../json.js";

const KEPT_CALLERS = 1000;

export class Toolset {
  /** Whether a tool that it has met has limits per flow, sources or history rules. */
  needsFlowId = false;
  readonly #met = new WeakSet<object>();
  /** By the caller's roles and version. Only a gate's own policy never changes. */
  readonly #granted = new Map<string, string[]>();
  readonly #warned = new Set<string>();

  constructor(
    private readonly gate: Gate,
    private readonly agent: string,
  ) {
    this.#compare([]);
  }

  /** Throws if a rule reads what a tool's schema lacks. Given all the tools, it also warns of unshared ones. */
  meet(tools: readonly object[], { areAll }: { areAll: boolean }): void {
    if (tools.every((tool) => this.#met.has(tool))) return;
    const { onlyInCode, onlyInPolicy, needsFlowId } = this.#compare(tools.filter(runsHere));
    this.needsFlowId ||= needsFlowId;
    for (const tool of tools) this.#met.add(tool);
    if (!areAll) return;
    const remote = tools.filter((tool) => !runsHere(tool)) as { name?: string; type?: string }[];
    this.#warn(`the policy does not let \`${this.agent}\` call`, onlyInCode);
    this.#warn(`the policy lets \`${this.agent}\` call tools that it was not given:`, onlyInPolicy);
    this.#warn(
      "the gate cannot guard tools that run at the model's provider:",
      remote.map(({ name, type }) => name ?? type ?? "unnamed"),
    );
  }

  /** The names of the tools that a caller may call, unless the store fails. */
  grantedTo({ role, tenant, version }: Caller): string[] | Promise<string[] | undefined> {
    const key = JSON.stringify([role, version]);
    const remember = (names: string[]): string[] => {
      if (this.gate.digest && this.#granted.size < KEPT_CALLERS) this.#granted.set(key, names);
      return names;
    };
    const ask = (): Promise<string[]> => this.gate.flow({ agent: this.agent, role, tenant, version }).tools();
    return this.#granted.get(key) ?? ask().then(remember, () => undefined);
  }

  #compare(tools: Tool[]) {
    const { runtime, handle, policy } = this.gate.internals;
    // The registry's policy can change at any call, so the kernel meets each tool then.
    if (!policy) return { onlyInCode: [], onlyInPolicy: [], needsFlowId: false };
    const report = runtime.setup("compareTools", {
      handle,
      source: policy.text.source,
      agent: this.agent,
      tools: tools.map((tool) => [tool.name, jsonSchemaOf(tool) ?? JSON.stringify(outline(zodOf(tool)))]),
    });
    if (report.problems.length === 0) return report;
    const message = "rules that do not fit the tools' schemas";
    throw errorOf({ code: "INVALID_POLICY", message, problems: report.problems }, policy.text.files.policy);
  }

  #warn(what: string, names: string[]): void {
    const warning = `dimgate: ${what} ${names.map((name) => `\`${name}\``).join(", ")}`;
    if (names.length > 0 && !this.#warned.has(warning)) console.warn(warning);
    this.#warned.add(warning);
  }
}

export function runsHere(tool: object): tool is Tool {
  return typeof (tool as Partial<Tool>).invoke === "function";
}

const schemaTexts = new WeakMap<object, string>();

/** The text of a tool's schema, if that is a JSON Schema. */
export function jsonSchemaOf(tool: Tool): string | undefined {
  const { schema } = tool;
  if (!isRecord(schema) || zodOf(tool)) return undefined;
  if (!schemaTexts.has(schema)) schemaTexts.set(schema, JSON.stringify(schema));
  return schemaTexts.get(schema);
}

/** What zod 3 and 4 have in common. */
interface ZodNode {
  shape?: Record<string, ZodNode>;
  element?: ZodNode;
  _def?: ZodNode["def"];
  def?: { type?: unknown; typeName?: string; innerType?: ZodNode; catchall?: ZodNode; unknownKeys?: string };
}

/**
 * The names in a zod schema's output, as a JSON Schema. The converters describe the input, of which a
 * transform can make anything, so what is not plainly an object or a list is left open.
 */
function outline(schema: object | undefined, within: object[] = []): object {
  if (!schema || within.includes(schema)) return {};
  const [node, inner] = [schema as ZodNode, (part: object) => outline(part, [...within, schema])];
  const { innerType, catchall, unknownKeys } = node.def ?? node._def ?? {};
  if (innerType) return inner(innerType);
  if (node.element && kindOf(node) === "array") return { type: "array", items: inner(node.element) };
  if (!node.shape) return {};
  return {
    type: "object",
    properties: Object.fromEntries(Object.entries(node.shape).map(([name, part]) => [name, inner(part)])),
    additionalProperties:
      unknownKeys === "passthrough" || (catchall !== undefined && kindOf(catchall) !== "never"),
  };
}

function kindOf({ def, _def }: ZodNode): unknown {
  return def?.type ?? _def?.typeName?.replace("Zod", "").toLowerCase();
}
