// SOA-Harness's stream events, and the payload that both the mapper and the node make.

import { randomBytes } from "node:crypto";
import type { ActiveMode, Control, RiskClass } from "../../protocol.js";
import { newId } from "../digest.js";
import type { Handler } from "../registry.js";

const DIRECT = [
  "SessionStart",
  "SessionEnd",
  "MessageStart",
  "MessageEnd",
  "ContentBlockStart",
  "ContentBlockDelta",
  "ContentBlockEnd",
  "ToolInputStart",
  "ToolInputDelta",
  "ToolResult",
  "ToolError",
  "PermissionPrompt",
] as const;

export const EVENT_TYPES = [
  ...DIRECT,
  "ToolInputEnd",
  "PermissionDecision",
  "PreToolUseOutcome",
  "PostToolUseOutcome",
  "MemoryLoad",
  "CompactionStart",
  "CompactionEnd",
  "HandoffStart",
  "HandoffComplete",
  "HandoffFailed",
  "SelfImprovementStart",
  "SelfImprovementAccepted",
  "SelfImprovementRejected",
  "SelfImprovementOrphaned",
  "CrashEvent",
] as const;

export type DirectMappedType = (typeof DIRECT)[number];
export type SoaStreamEventType = (typeof EVENT_TYPES)[number];
export type Payload = Record<string, unknown>;

export interface SoaStreamEventDraft {
  type: SoaStreamEventType;
  payload: Payload;
}

export interface SoaStreamEvent extends SoaStreamEventDraft {
  event_id: string;
  sequence: number;
  session_id: string;
  /** The same time twice, since two published schemas name it differently. */
  timestamp: string;
  emitted_at: string;
}

export interface LangGraphEvent {
  event: string;
  run_id?: string;
  name?: string;
  metadata?: Record<string, unknown>;
  data?: unknown;
}

/** The name of the custom events in which the node's own travel, in order with the graph's. */
export const NODE_EVENT = "dimgate:soa";
/** In a tool run's metadata, its own id if the node reports it. Runs inside it inherit another's. */
export const REPORTED_RUN = "dimgate_soa_run";
/** What a tool counts as if no registry knows it. */
export const UNKNOWN_RISK: RiskClass = "Mutating";

export interface PromptTerms {
  tool: { name: string; risk_class: RiskClass; args_digest: string };
  capability: ActiveMode;
  control: Control;
  handler: Handler;
  deadline: number;
}

export function promptPayload({ deadline, ...terms }: PromptTerms, id = newId("prm")): Payload {
  return {
    prompt_id: id,
    ...terms,
    deadline: new Date(deadline).toISOString(),
    allowed_decisions: ["allow", "deny"],
    nonce: randomBytes(16).toString("base64url"),
  };
}

export function errorPayload(tool_call_id: string, code: string, message: string): Payload {
  return { tool_call_id, code, message: message.slice(0, 1024).toWellFormed() };
}
