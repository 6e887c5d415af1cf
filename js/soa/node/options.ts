import type { ToolMessage } from "@langchain/core/messages";
import type { ToolNode } from "@langchain/langgraph/prebuilt";
import type { ActiveMode } from "../../protocol.js";
import type { ToolInvocationAuditInput } from "../audit/forwarder.js";
import type { PermissionDecision, PermissionHook } from "../hooks/hook.js";
import type { Handler, ToolRegistry } from "../registry.js";

export type ToolNodeTool = ToolNode["tools"][number];

export interface ToolUse {
  tool_call_id: string;
  tool_name: string;
  /** A copy: changing it changes nothing. */
  args: unknown;
}

export interface ToolUseHooks {
  /** Runs once a call is permitted. Anything but `"allow"` denies it. */
  preToolUse?(use: ToolUse): Promise<PermissionDecision>;
  /** Runs on a tool's message, and may give a text to replace it. If it throws, the result is withheld. */
  postToolUse?(use: ToolUse, reply: ToolMessage): string | undefined | PromiseLike<string | undefined>;
}

export interface PermissionAwareToolNodeOptions extends ToolUseHooks {
  tools: ToolNodeTool[];
  hook: PermissionHook;
  /** Gets a row for each tool that runs. While `queue` is not ready, only ReadOnly tools may. */
  audit?: {
    sessionId: string;
    queue: { append(row: ToolInvocationAuditInput): Promise<unknown>; isReady(): Promise<boolean> };
  };
  /** The risk classes; by default the hook's. A tool that it lacks counts as Mutating. */
  registry?: ToolRegistry;
  /** For permission events, if the hook does not say. */
  activeMode?: ActiveMode;
  handler?: Handler;
}
