// What a permission hook is, and what it and the node tell each other about a call.

import type { BaseMessage } from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import type { Intercepted } from "../../intercept/index.js";
import type { Reply } from "../../intercept/replies.js";
import type { Parsed } from "../../intercept/tool.js";
import type { Guarded } from "../../langgraph/claim.js";
import type { ActiveMode, Control } from "../../protocol.js";
import type { ToolRegistry } from "../registry.js";

export type PermissionDecision = "allow" | "deny";

export interface PermissionHook {
  observe(name: string, args: unknown): void;
  /** Only exactly `"allow"` runs the tool. A hook that wraps another must pass `inquiry` on. */
  decide(name: string, args: unknown, inquiry?: Inquiry): Promise<PermissionDecision>;
  /** Gives the node the risk classes, unless it has a registry of its own. */
  readonly registry?: ToolRegistry;
}

/** One call while it is being decided. The hook fills in what it knows, for the permission events. */
export interface Inquiry {
  readonly config: RunnableConfig;
  capability?: ActiveMode;
  control?: Control;
  reason?: string;
  /** Who answered a prompt. */
  signer?: string;
  /** Announces that the call now waits for a person, until a time in milliseconds since 1970. */
  prompt(deadline: number, approvalId: string): Promise<void>;
  /** @internal */
  readonly call: Intercepted;
  /** @internal */
  readonly history: BaseMessage[];
  /** @internal */
  readonly parsed: Parsed;
  /** @internal Set by a hook that holds a claim, which this runs or gives back. */
  claim?: Claim;
}

/** @internal */
export interface Claim {
  /** Whether the tool has run before, so that `run` gives its stored reply. */
  isReplay: boolean;
  /** Whether the policy may have secret arguments, which an error could quote. */
  hasSecrets: boolean;
  run(call: Guarded): Promise<Reply>;
  release(): Promise<unknown>;
}

export interface Observation {
  name: string;
  args: unknown;
  /** From `process.hrtime.bigint()`. */
  at: bigint;
}

const KEPT_OBSERVATIONS = 1000;

export abstract class ObservingHook implements PermissionHook {
  readonly #observations: Observation[] = [];

  observe(name: string, args: unknown): void {
    if (this.#observations.push({ name, args, at: process.hrtime.bigint() }) > KEPT_OBSERVATIONS)
      this.#observations.shift();
  }

  /** The latest 1,000, oldest first. */
  getObservations(): Observation[] {
    return [...this.#observations];
  }

  abstract decide(name: string, args: unknown, inquiry?: Inquiry): Promise<PermissionDecision>;
}

export function deny(inquiry: Inquiry | undefined, reason: string): "deny" {
  if (inquiry) inquiry.reason = reason;
  return "deny";
}
