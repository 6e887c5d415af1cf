// The events of one call. They go into the graph's own stream, which keeps them in order with the model's.

import type { RunnableConfig } from "@langchain/core/runnables";
import { importing } from "../../errors.js";
import type { ActiveMode, RiskClass } from "../../protocol.js";
import { newId, reportedDigest } from "../digest.js";
import {
  errorPayload,
  NODE_EVENT,
  type Payload,
  promptPayload,
  REPORTED_RUN,
  type SoaStreamEventType,
  UNKNOWN_RISK,
} from "../events/types.js";
import type { Inquiry } from "../hooks/hook.js";
import type { Handler } from "../registry.js";

const { dispatchCustomEvent } = await importing(
  "@langchain/langgraph @langchain/core",
  () => import("@langchain/core/callbacks/dispatch/web"),
);

export interface Subject {
  id: string;
  name: string;
  /** The arguments as they were decided. */
  text: string;
  risk: RiskClass | undefined;
  activeMode: ActiveMode | undefined;
  handler: Handler | undefined;
}

/** If not, a call is spared its digests and events. */
export function isStreamed({ callbacks }: RunnableConfig): boolean {
  const handlers = Array.isArray(callbacks) ? [] : (callbacks?.handlers ?? []);
  return handlers.some((handler) => handler.handleCustomEvent !== undefined);
}

export const digestOfText = (text: string): string => reportedDigest(JSON.parse(text || "null"));

export class Report {
  #promptId: string | undefined;

  constructor(
    private readonly subject: Subject,
    private readonly config: RunnableConfig,
  ) {}

  start(): Promise<void> {
    const { risk } = this.subject;
    return this.#ofTool("ToolInputStart", risk ? { risk_class: risk } : {});
  }

  /** A prompt that waits for a person has the letters and digits of its approval's id. */
  prompt(inquiry: Inquiry, isAllowed: boolean, deadline: number, approvalId?: string): Promise<void> {
    const { name, text, risk, activeMode, handler } = this.subject;
    this.#promptId = approvalId ? `prm_${approvalId.replace(/^ap_|@.*/g, "")}` : newId("prm");
    const terms = {
      tool: { name, risk_class: risk ?? UNKNOWN_RISK, args_digest: digestOfText(text) },
      capability: inquiry.capability ?? activeMode ?? "ReadOnly",
      control: inquiry.control ?? (isAllowed ? "AutoAllow" : "Deny"),
      handler: handler ?? (approvalId ? "Interactive" : "Autonomous"),
      deadline,
    };
    return this.#emit("PermissionPrompt", promptPayload(terms, this.#promptId));
  }

  async decision(inquiry: Inquiry, isAllowed: boolean): Promise<void> {
    const { control = "AutoAllow", signer = "dimgate", reason } = inquiry;
    if (!this.#promptId) {
      if (isAllowed && control === "AutoAllow" && this.subject.risk === "ReadOnly") return;
      await this.prompt(inquiry, isAllowed, Date.now());
    }
    await this.#emit("PermissionDecision", {
      prompt_id: this.#promptId,
      decision: isAllowed ? "allow" : "deny",
      scope: "once",
      signer_kid: signer,
      ...(reason && { reason }),
    });
  }

  preOutcome(outcome: "allow" | "deny"): Promise<void> {
    return this.#ofTool("PreToolUseOutcome", { outcome });
  }

  /** `text` is what will run, which differs if the gate has filled in defaults. */
  async inputEnd(text: string, hasPreHook: boolean): Promise<void> {
    const [args_digest_before, args_digest] = [digestOfText(this.subject.text), digestOfText(text)];
    const replaced = { outcome: "replace_args", args_digest_before, args_digest_after: args_digest };
    if (args_digest !== args_digest_before) await this.#ofTool("PreToolUseOutcome", replaced);
    else if (hasPreHook) await this.preOutcome("allow");
    await this.#emit("ToolInputEnd", { tool_call_id: this.subject.id, args_digest });
  }

  result(ok: boolean, output_digest: string): Promise<void> {
    return this.#emit("ToolResult", { tool_call_id: this.subject.id, ok, output_digest });
  }

  error(code: string, message: string): Promise<void> {
    return this.#emit("ToolError", errorPayload(this.subject.id, code, message));
  }

  postOutcome(output_digest_before: string, output_digest_after: string): Promise<void> {
    const replaced = { outcome: "replace_result", output_digest_before, output_digest_after };
    const isKept = output_digest_before === output_digest_after;
    return this.#ofTool("PostToolUseOutcome", isKept ? { outcome: "pass" } : replaced);
  }

  /** Marks the tool's run, so that a bridge does not report it a second time. */
  mark(config: RunnableConfig): RunnableConfig {
    const runId = crypto.randomUUID();
    return { ...config, runId, metadata: { ...config.metadata, [REPORTED_RUN]: runId } };
  }

  #ofTool(type: SoaStreamEventType, fields: Payload): Promise<void> {
    return this.#emit(type, { tool_call_id: this.subject.id, tool_name: this.subject.name, ...fields });
  }

  #emit(type: SoaStreamEventType, payload: Payload): Promise<void> {
    return dispatchCustomEvent(NODE_EVENT, { type, payload }, this.config);
  }
}
