// One call's way through the stages: permission, pre-hook, tool, post-hook, audit.

import type { BaseMessage, ToolMessage } from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import { messageOf, NotRunError } from "../../errors.js";
import { isFromTool } from "../../intercept/calls.js";
import type { Intercepted } from "../../intercept/index.js";
import { errorReply, type Reply, replyOf } from "../../intercept/replies.js";
import { invokeChecked, type Parsed, type Tool } from "../../intercept/tool.js";
import type { ActiveMode, Control, RiskClass } from "../../protocol.js";
import { reportedDigest } from "../digest.js";
import { UNKNOWN_RISK } from "../events/types.js";
import type { Claim, Inquiry } from "../hooks/hook.js";
import { onlyReads } from "../registry.js";
import type { PermissionAwareToolNodeOptions, ToolUse } from "./options.js";
import { digestOfText, isStreamed, Report } from "./report.js";

const [SINK_DOWN, TOOL_FAILED] = ["audit-sink-unreachable", "ToolExecutionError"];

/** One execution of the node. */
export interface Batch {
  options: PermissionAwareToolNodeOptions;
  risks: Map<string, RiskClass>;
  state: unknown;
  history: BaseMessage[];
  config: RunnableConfig;
  /** Set if the graph is aborted or a hook pauses it. Then no call runs. */
  halt?: { thrown: unknown };
}

export type Proceed = () => Promise<Reply>;

export class Passage implements Inquiry {
  capability?: ActiveMode;
  control?: Control;
  reason?: string;
  signer?: string;
  claim?: Claim;
  readonly config: RunnableConfig;
  readonly #report: Report | undefined;
  #isAllowed = false;
  /** Set if the tool threw and a claim has already put that into words. */
  #failure: string | undefined;

  constructor(
    readonly call: Intercepted,
    readonly parsed: Parsed,
    private readonly batch: Batch,
  ) {
    this.config = batch.config;
    if (!isStreamed(this.config)) return;
    const [{ activeMode, handler }, name] = [batch.options, this.#name];
    const subject = {
      id: this.#id,
      name,
      text: parsed.text,
      risk: batch.risks.get(name),
      activeMode,
      handler,
    };
    this.#report = new Report(subject, this.config);
  }

  get history(): BaseMessage[] {
    return this.batch.history;
  }

  get #name(): string {
    return this.call.call.name;
  }

  get #id(): string {
    return this.call.call.id ?? "unknown";
  }

  async prompt(deadline: number, approvalId: string): Promise<void> {
    await this.#report?.prompt(this, false, deadline, approvalId);
  }

  /** Decides the call once the one before it is decided. Promises are few, since each costs as much as a stage. */
  async decide(earlier: Promise<unknown> | undefined): Promise<Proceed> {
    const [{ hook, audit }, { text, flaw }, name] = [this.batch.options, this.parsed, this.#name];
    const proceed: Proceed = () =>
      this.#isAllowed && !this.claim && !this.batch.halt ? this.#stages(undefined, text) : this.#proceed();
    if (earlier) await earlier;
    if (this.config.signal?.aborted) this.batch.halt ??= { thrown: this.config.signal.reason };
    if (this.batch.halt) return proceed;
    if (this.#report) await this.#report.start();
    try {
      // Each gets a copy, so that nothing can change what runs.
      const observed: unknown = hook.observe(name, JSON.parse(text || "null"));
      if (observed) await observed;
      if (audit && !(await audit.queue.isReady()) && !onlyReads(this.batch.risks.get(name) ?? UNKNOWN_RISK))
        this.reason = SINK_DOWN;
      else this.#isAllowed = (await hook.decide(name, JSON.parse(text || "null"), this)) === "allow" && !flaw;
    } catch (thrown) {
      if (isPausing(thrown)) {
        this.batch.halt = { thrown };
        return proceed;
      }
      this.reason = `the permission hook failed: ${messageOf(thrown)}`;
      console.warn(`dimgate: \`${name}\` is denied, since ${this.reason}`);
    }
    if (this.#report) await this.#report.decision(this, this.#isAllowed);
    return proceed;
  }

  /** Refuses the call, or runs it under the hook's claim. */
  async #proceed(): Promise<Reply> {
    const { halt } = this.batch;
    if (halt || !this.#isAllowed || !this.claim) {
      await this.claim?.release().catch(() => {});
      if (halt) throw halt.thrown;
      return this.#denial();
    }
    try {
      return await this.claim.run({
        ...this.call,
        dispatch: (invoke, text) => this.#stages(invoke, text),
        describeError: (error) => {
          this.#failure = messageOf(error);
          return `Error: ${this.#failure}`;
        },
      });
    } catch (thrown) {
      if (!(thrown instanceof NotRunError)) throw thrown;
      return this.#lateDenial();
    }
  }

  async #lateDenial(): Promise<ToolMessage> {
    await this.#report?.preOutcome("deny");
    return this.#denial();
  }

  #denial(): ToolMessage {
    const { flaw } = this.parsed;
    const detail = this.reason === SINK_DOWN ? SINK_DOWN : this.call.tool && flaw?.message;
    const content = `permission denied for tool ${this.#name}${detail ? `: ${detail}` : ""}`;
    return errorReply({ id: this.#id, name: this.#name }, content);
  }

  /** Without `invoke`, which a claim gives, the tool is run directly. */
  async #stages(
    invoke: ((config: RunnableConfig) => Promise<Reply>) | undefined,
    text: string,
  ): Promise<Reply> {
    const [{ preToolUse, postToolUse, audit }, report] = [this.batch.options, this.#report];
    if (preToolUse && !(await this.#passesPreHook(text))) {
      // This gives the claim back.
      if (invoke) throw new NotRunError("the pre-hook denies it");
      return this.#lateDenial();
    }
    if (report) await report.inputEnd(text, preToolUse !== undefined);
    this.config.signal?.throwIfAborted();
    const observedAt = audit && new Date();
    let reply: Reply;
    try {
      reply = replyOf(await (invoke ? invoke(this.#toolConfig()) : this.#invoke()), this.call.call);
    } catch (thrown) {
      if (isPausing(thrown) || this.config.signal?.aborted) {
        await this.#audit(text, observedAt, {
          ok: false,
          error_code: isPausing(thrown) ? "Interrupted" : "Aborted",
        });
        throw thrown;
      }
      this.#failure = messageOf(thrown);
      reply = errorReply(
        { id: this.#id, name: this.#name },
        `Error: ${this.#failure}\n Please fix your mistakes.`,
      );
    }
    if (!report && !audit && !postToolUse) return reply;

    const [ok, output_digest] = [!isFromTool(reply) || reply.status !== "error", reportedDigest(reply)];
    if (this.#failure === undefined) await report?.result(ok, output_digest);
    else if (this.claim?.hasSecrets) await report?.error(TOOL_FAILED, "its text may hold a secret");
    // A claim has screened the reply, and not the exception.
    else await report?.error(TOOL_FAILED, invoke && isFromTool(reply) ? reply.text : this.#failure);
    if (postToolUse) {
      reply = await this.#afterPostHook(text, reply);
      await report?.postOutcome(output_digest, reportedDigest(reply));
    }
    await this.#audit(text, observedAt, ok ? { ok, output_digest } : { ok, error_code: TOOL_FAILED });
    return reply;
  }

  #invoke(): Promise<unknown> {
    const { tool, call } = this.call;
    const enter = (): void => this.config.signal?.throwIfAborted();
    return invokeChecked(tool as Tool, call, this.parsed, this.#toolConfig(), enter);
  }

  /** With what a `ToolNode` of LangGraph 1 adds. */
  #toolConfig(): RunnableConfig {
    const { config, state } = this.batch;
    const runtime = { ...config, state, toolCallId: this.#id, config };
    return this.#report?.mark(runtime) ?? runtime;
  }

  #use(text: string): ToolUse {
    return { tool_call_id: this.#id, tool_name: this.#name, args: JSON.parse(text) };
  }

  async #passesPreHook(text: string): Promise<boolean> {
    try {
      return (await this.batch.options.preToolUse?.(this.#use(text))) === "allow";
    } catch (thrown) {
      console.warn(`dimgate: \`${this.#name}\` is denied, since the pre-hook failed: ${messageOf(thrown)}`);
      return false;
    }
  }

  async #afterPostHook(text: string, reply: Reply): Promise<Reply> {
    if (!isFromTool(reply)) return reply;
    const call = { ...this.call.call, id: this.#id };
    try {
      const content = await this.batch.options.postToolUse?.(this.#use(text), reply);
      if (content === undefined) return reply;
      return reply.status === "error" ? errorReply(call, content) : replyOf(content, call);
    } catch (thrown) {
      console.warn(`dimgate: the post-hook failed on \`${this.#name}\`: ${messageOf(thrown)}`);
      return errorReply(call, `The tool \`${this.#name}\` ran, but its result is withheld.`);
    }
  }

  /** The tool has run, so a failure here must not lose its reply. */
  async #audit(
    text: string,
    observedAt: Date | undefined,
    outcome: { ok: boolean; output_digest?: string; error_code?: string },
  ): Promise<void> {
    const { audit } = this.batch.options;
    if (!audit || !observedAt || this.claim?.isReplay) return;
    const call = { session_id: audit.sessionId, tool_call_id: this.#id, tool_name: this.#name };
    await audit.queue
      .append({ ...call, args_digest: digestOfText(text), ...outcome, observed_at: observedAt.toISOString() })
      .catch((error) => console.warn(`dimgate: \`${this.#name}\` has no audit row: ${messageOf(error)}`));
  }
}

/** LangGraph pauses, drains and routes to a parent graph by throwing. */
function isPausing(thrown: unknown): boolean {
  return (thrown as { is_bubble_up?: unknown } | null | undefined)?.is_bubble_up === true;
}
