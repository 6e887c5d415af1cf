// What the model is told of a call that did not run, and how a run ends when it has no tries left.

import type { AIMessage, ToolMessage } from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import { isFromModel, isFromTool } from "../intercept/calls.js";
import type { Intercepted } from "../intercept/index.js";
import { messages } from "../intercept/peers.js";
import { errorReply } from "../intercept/replies.js";
import type { Code, Ruling, Verdict } from "../protocol.js";

/** Under `response_metadata.dimgate`. It has no `reason`, since messages reach people who may not see facts. */
export interface Refusal {
  verdict: Verdict;
  code: Code;
  approvalId?: string;
  /** Set if the model has no tries left, unless another call of its turn went through. */
  exhausted?: true;
}

/** The text says it all, because providers are not sent a message's status. */
export function refusalReply(
  { call, tool }: Intercepted,
  { decision: { verdict, code, feedback }, approval, exhausted }: Ruling,
): ToolMessage {
  const dimgate: Refusal = { verdict, code };
  if (approval) dimgate.approvalId = approval.id;
  if (exhausted) dimgate.exhausted = true;
  const content = `The tool \`${call.name}\` did not run (${code}). ${feedback}${approval ? " Approval is pending." : ""}`;
  // `createReactAgent` would make a reply in the name of a `returnDirect` tool the final answer.
  return errorReply({ id: call.id, name: tool?.returnDirect ? undefined : call.name }, content, { dimgate });
}

export function refusalIn(reply: unknown): Refusal | undefined {
  return (reply as { response_metadata?: { dimgate?: Refusal } } | undefined)?.response_metadata?.dimgate;
}

/** Whether these messages end with a turn that used up the model's tries. */
export function endsExhausted(history: unknown[]): boolean {
  const replies = history.slice(history.findLastIndex((message) => !isFromTool(message)) + 1);
  return replies.length > 0 && replies.every((reply) => refusalIn(reply)?.exhausted);
}

export function finalMessage(): AIMessage {
  const dimgate: Refusal = { verdict: "REJECT", code: "REASONING_EXHAUSTION" };
  return new messages.AIMessage({
    content: "I stopped, because my tool calls were refused too many times in a row (REASONING_EXHAUSTION).",
    response_metadata: { dimgate },
  });
}

export function isFinalMessage(message: unknown): boolean {
  return isFromModel(message) && refusalIn(message) !== undefined;
}

/**
 * Ends a graph after the node that was invoked with `config`. No `Command` overrides an edge, but a node's
 * edges are writes that follow it under the same config, so they can be dropped while its update is kept.
 */
export function cutEdges({ configurable }: RunnableConfig): void {
  const send: ((writes: [channel: string, value: unknown][]) => void) | undefined =
    configurable?.__pregel_send;
  if (!configurable || !send) return;
  configurable.__pregel_send = ((writes) =>
    send(
      writes.filter(([channel]) => !/^(branch:|join:|__pregel_tasks$)/.test(channel)),
    )) satisfies typeof send;
}
