// What one caller may do. Nothing here touches a route that changes policy.

import { messageOf } from "../errors.js";
import { failed, type Outcome } from "../flow.js";
import type { Tool } from "../intercept/tool.js";
import { argumentsText, isRecord } from "../json.js";
import type { ScreenAction, Stage } from "../protocol.js";
import { sha256 } from "../sha256.js";
import { type Actor, type Decided, ShieldError, type ToolCall, type Transport } from "./transport.js";

export type SessionOptions = Omit<Actor, "role">;

/** As the protocol spells it. */
export interface Screening {
  safe: boolean;
  action: ScreenAction;
  reason: string;
  /** Set if the text must go on in this form. */
  redacted: string | null;
  guardrail_results: { guardrail: string; passed: boolean; action: ScreenAction; message: string }[];
}

/** @internal What a client's sessions share. Its declaration would make these types need LangChain. */
export interface Shared {
  transport: Transport;
  agent: string;
  tools: ReadonlyMap<string, Tool>;
  /** The calls that wait for a person, by a digest of caller and arguments, so that a repeat finds its approval. */
  waiting: Map<string, Pick<ToolCall, "dfid" | "callId">>;
}

const MOST_WAITING = 10_000;

export class Session {
  readonly #shared: Shared;
  readonly #actor: Actor;
  readonly #dfid: string;

  /** @internal */
  constructor(shared: Shared, actor: Actor) {
    [this.#shared, this.#actor, this.#dfid] = [shared, actor, actor.dfid ?? crypto.randomUUID()];
  }

  /**
   * Whether the call would be allowed. It is deterministic and leaves no trace, so it denies a tool that needs
   * an approval or a limit. A server that cannot be reached denies, and one that fails throws.
   */
  async check(tool: string, params: object = {}): Promise<{ allowed: boolean; reason: string }> {
    const [{ transport, agent }, { role, user }, text] = [this.#shared, this.#actor, argumentsText(params)];
    if (typeof text !== "string") return { allowed: false, reason: text.message };
    const body = { agent_key: agent, tool_name: tool, user_role: role, user, tool_params: params };
    try {
      const answer = await transport.request<Screening & { allowed: boolean }>(
        "POST",
        "/v1/shield/tool/check",
        body,
        this.#actor,
      );
      return { allowed: answer.allowed === true, reason: answer.guardrail_results?.[0]?.message ?? "" };
    } catch (error) {
      return { allowed: false, reason: refusalFor(error) };
    }
  }

  /** Null if you may run the call now, which is then journalled and counted as run. Otherwise `DENIED by policy: …`. */
  async authorize(tool: string, params: object = {}): Promise<string | null> {
    const [call, decided] = await this.#decide(tool, params);
    if (!decided.intent) return denial(decided);
    // The caller runs the tool with its own arguments, so those of an edit or a default would not be used.
    const isAsSent = isSame(params, decided.args);
    await this.#shared.transport.settle(call, decided.intent.attempt, {
      status: isAsSent ? "succeeded" : "notRun",
    });
    return isAsSent
      ? null
      : `DENIED by policy: the call is allowed only with the arguments ${JSON.stringify(decided.args)}`;
  }

  /**
   * Null if no policy objects to the user's text, and otherwise a refusal, also for a warning or a redaction. A
   * policy that a model judges can err either way, while roles are deterministic.
   */
  async screenInput(text: string): Promise<string | null> {
    const { safe, action, reason } = await this.screen(text, "input");
    return safe === true && action === "pass" ? null : `REFUSED by policy: ${reason}`;
  }

  /** What each policy of a stage found, and the redacted text. A model's judgement can err either way. */
  async screen(message: string, stage: Stage): Promise<Screening> {
    const verdict = (safe: boolean, reason: string): Screening => ({
      safe,
      action: safe ? "pass" : "block",
      reason,
      redacted: null,
      guardrail_results: [],
    });
    if (typeof message !== "string") return verdict(false, "only a string can be screened");
    if (message === "") return verdict(true, "the text is empty");
    return this.#shared.transport
      .request<Screening>(
        "POST",
        `/guardrails/${stage}`,
        { message: message.toWellFormed() },
        { ...this.#actor, dfid: this.#dfid },
      )
      .catch((error) => verdict(false, refusalFor(error)));
  }

  /** The declared tools, bound to this caller. Each goes through the gate, and tells the model of a refusal in text. */
  tools<T = never>(): T[] {
    return [...this.#shared.tools.values()].map((tool) => {
      const _call = (parsed: unknown, ...rest: unknown[]): Promise<unknown> => this.#run(tool, parsed, rest);
      return Object.create(tool, { _call: { value: _call }, func: { value: _call } });
    });
  }

  /** LangChain has applied the tool's schema by now, so what is checked is what runs. */
  async #run(tool: Tool, parsed: unknown, rest: unknown[]): Promise<unknown> {
    const hasArtifact = (tool as { responseFormat?: string }).responseFormat === "content_and_artifact";
    const say = (text: string): unknown => (hasArtifact ? [text, undefined] : text);
    const [call, decided] = await this.#decide(tool.name, isRecord(parsed) ? parsed : { input: parsed });
    if (!decided.intent) return say(denial(decided));
    const [{ attempt, screened }, args] = [
      decided.intent,
      (decided.args ?? JSON.parse(JSON.stringify(call.args))) as { input?: unknown },
    ];
    const settle = (outcome: Outcome): Promise<unknown> =>
      this.#shared.transport
        .settle(call, attempt, outcome)
        .catch((error) =>
          console.warn(`dimgate: the outcome of \`${tool.name}\` is not stored: ${messageOf(error)}`),
        );
    let output: unknown;
    try {
      output = await tool._call?.(isRecord(parsed) ? args : args.input, ...rest);
    } catch (thrown) {
      // A tool node shows the model an exception's message.
      const error = screened ? await this.#screened(tool, messageOf(thrown)) : undefined;
      await settle({ ...(failed(thrown) as Outcome), ...(error !== undefined && { error }) });
      throw error === undefined ? thrown : new Error(error);
    }
    const result = hasArtifact ? (output as unknown[])[0] : output;
    const replacement = screened ? await this.#screened(tool, result) : undefined;
    await settle({ result: replacement ?? result });
    return replacement === undefined ? output : say(replacement);
  }

  /** What must stand in a result's place, if anything. */
  async #screened({ name }: Tool, result: unknown): Promise<string | undefined> {
    const { safe, redacted } = await this.screen(
      typeof result === "string" ? result : (JSON.stringify(result) ?? ""),
      "output",
    ).catch(() => ({ safe: false, redacted: null }));
    return safe === true ? (redacted ?? undefined) : `The tool \`${name}\` ran, but its result is withheld.`;
  }

  async #decide(tool: string, args: object): Promise<[ToolCall, Decided]> {
    const [{ transport, waiting }, text] = [this.#shared, argumentsText(args)];
    const key = await sha256(JSON.stringify([this.#actor, tool, typeof text === "string" && sorted(args)]));
    const ids = waiting.get(key) ?? { dfid: this.#dfid, callId: crypto.randomUUID() };
    const call = { ...this.#actor, ...ids, tool, args };
    const refusal = (feedback: string) => ({ verdict: "REJECT", feedback }) as Decided;
    const decided =
      typeof text === "string"
        ? await transport.decide(call).catch((error) => refusal(refusalFor(error)))
        : refusal(text.message);
    if (decided.code) waiting.delete(key);
    if (decided.approvalId) waiting.set(key, ids);
    if (waiting.size > MOST_WAITING) waiting.delete(waiting.keys().next().value as string);
    return [call, decided];
  }
}

function denial({ feedback, approvalId, replayed }: Decided): string {
  if (approvalId)
    return `DENIED by policy: the call waits for a person (approval ${approvalId}). Make it again once it is approved.`;
  return `DENIED by policy: ${replayed ? "the call has run before." : feedback}`;
}

/** A server that fails must not pass for a policy that denies. */
function refusalFor(error: unknown): string {
  if (error instanceof ShieldError && error.status < 500) return error.message;
  throw error;
}

function sorted(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sorted);
  return isRecord(value)
    ? Object.keys(value)
        .sort()
        .map((key) => ({ [key]: sorted(value[key]) }))
    : value;
}

function isSame(sent: object, checked: unknown = sent): boolean {
  return JSON.stringify(sorted(sent)) === JSON.stringify(sorted(checked));
}
