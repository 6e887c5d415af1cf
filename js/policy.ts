import { readText } from "#platform";
import { type Caller, Checker, type Proposal, rejection } from "./check.js";
import { DimgateError, knownOptions } from "./errors.js";
import { argumentsText, dataText } from "./json.js";
import type * as protocol from "./protocol.js";
import { type Files, type Runtime, startRuntime } from "./runtime.js";

/** The path or URL of a YAML or JSON file, or its content as an object. */
export type Source = string | URL | object;

export interface PolicyOptions {
  /** More collections for the Context Store. */
  context?: Source;
}

/** A policy's text, and the files that it came from. */
export interface PolicyText {
  source: string;
  context?: string;
  files: Files;
}

/** Agents, tools, rules and limits, compiled once. Its memory is freed when it can no longer be reached. */
export class Policy {
  /** Names everything in the policy that decides. */
  readonly digest: string;
  readonly agents: readonly string[];
  readonly tools: readonly string[];
  readonly #checker: Checker;
  readonly #text: PolicyText;

  /** @internal */
  constructor(runtime: Runtime, text: PolicyText) {
    const [handle, info] = runtime.load(
      { source: text.source, context: text.context, liveFacts: [] },
      text.files,
    );
    [this.digest, this.agents, this.tools, this.#text] = [info.digest, info.agents, info.tools, text];
    this.#checker = new Checker(runtime, handle, info);
  }

  /**
   * A verdict with no journal and no approval behind it. A tool with limits, history rules or fetched
   * facts gets REJECT, `NEEDS_GATE`. `reason` and `feedback` are made when they are first read, so copy a
   * decision with `JSON.stringify` or by naming them, and not with `{ ...decision }`.
   */
  check(proposal: Proposal): protocol.Decision {
    return this.#checker.check(proposal);
  }

  /** Like `check`, with a `trace` of what each layer and rule read. */
  trace(proposal: Proposal): protocol.Decision {
    const [{ runtime, handle }, args] = [this.#checker, argumentsText(proposal.args)];
    if (typeof args !== "string") return { ...rejection(args.code, args.message), trace: [] };
    const { agent, tool, confidence, now = Date.now() } = proposal;
    return runtime.setup("trace", {
      handle,
      caller: callerOf(agent, proposal),
      tool: String(tool).toWellFormed(),
      args,
      confidence,
      now: Math.floor(now),
    });
  }

  /** The tools that a caller may call, so that a model is offered no others. Rules can still refuse a call. */
  toolsFor(caller: Caller & { agent: string }): string[] {
    const { runtime, handle } = this.#checker;
    return runtime.setup("listTools", { handle, caller: callerOf(caller.agent, caller) });
  }

  /** Its agents, and its tools as it declares them. */
  get outline(): { agents: readonly string[]; tools: protocol.ToolInfo[] } {
    const { runtime, handle } = this.#checker;
    return { agents: this.agents, tools: runtime.setup("outline", { handle }) };
  }

  /** What is no mistake, and is probably not meant: tools that nobody can call, and the like. */
  get notices(): protocol.Problem[] {
    const { runtime, handle } = this.#checker;
    return runtime.setup("review", { handle, source: this.#text.source }).notices;
  }

  /** What would widen and narrow if this policy gave way to `other`. */
  diff(other: Policy): protocol.Difference[] {
    const [{ runtime, handle }, { source, context }] = [this.#checker, other.#text];
    return runtime.setup("diff", { handle, source, context });
  }

  /** @internal */
  get text(): PolicyText {
    return this.#text;
  }
}

/** Compiles a policy. It throws a `DimgateError` with every mistake, each with its line and column. */
export async function loadPolicy(policy: Source, options: PolicyOptions = {}): Promise<Policy> {
  knownOptions(options, ["context"]);
  return new Policy(...(await Promise.all([startRuntime(), textOf(policy, options.context)])));
}

/** Like `loadPolicy`, from YAML or JSON text. */
export async function parsePolicy(source: string, options: PolicyOptions = {}): Promise<Policy> {
  knownOptions(options, ["context"]);
  return new Policy(
    ...(await Promise.all([
      startRuntime(),
      withContext({ source, files: { policy: "policy" } }, options.context),
    ])),
  );
}

export async function textOf(policy: Source, context: Source | undefined): Promise<PolicyText> {
  if (policy instanceof Policy) return withContext(policy.text, context);
  const [source, file] = await read(policy, "the policy");
  return withContext({ source, files: { policy: file } }, context);
}

export async function textIfAny({
  policy,
  context,
}: PolicyOptions & { policy?: Source }): Promise<PolicyText | undefined> {
  if (policy !== undefined) return textOf(policy, context);
  if (context !== undefined) throw new DimgateError("BAD_REQUEST", "a `context` needs a `policy`");
  return undefined;
}

async function withContext(policy: PolicyText, source: Source | undefined): Promise<PolicyText> {
  if (source === undefined) return policy;
  if (policy.context !== undefined)
    throw new DimgateError("BAD_REQUEST", "the policy was already loaded with a `context`");
  const [context, file] = await read(source, "the context");
  return { ...policy, context, files: { ...policy.files, context: file } };
}

export async function read(source: Source, what: string): Promise<[text: string, file?: string]> {
  if (typeof source === "string" && source.includes("\n")) {
    throw new DimgateError(
      "BAD_REQUEST",
      `${what} must be a path or an object; for the text of a policy, use \`parsePolicy\``,
    );
  }
  return typeof source === "string" || source instanceof URL
    ? [await readText(source), String(source)]
    : [dataText(source, what)];
}

/** A batch holds the jobs of many callers, so one that is malformed must be refused before it joins them. */
export function textField<Text extends string | undefined>(name: string, value: Text): Text {
  if (value === undefined || (typeof value === "string" && value.isWellFormed())) return value;
  throw new DimgateError("BAD_REQUEST", `\`${name}\` must be a string`);
}

export function callerOf(agent: string, { role, user, tenant, version }: Caller): protocol.Caller {
  if (agent === undefined) throw new DimgateError("BAD_REQUEST", "`agent` is required");
  return {
    agent: textField("agent", agent),
    roles: [role ?? []].flat().map((one) => textField("role", one)),
    user: user === undefined || user === null ? undefined : dataText(user, "the user"),
    tenant: textField("tenant", tenant ?? undefined),
    version: textField("version", version ?? undefined),
  };
}
