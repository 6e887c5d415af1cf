// Turns a tool's reply into an outcome for the kernel, and a stored outcome into that reply again.

import type { BaseMessageLike, ToolMessage } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import { ToolFailedError } from "../errors.js";
import { succeeded } from "../flow.js";
import { isFromTool } from "../intercept/calls.js";
import { langgraph, messages } from "../intercept/peers.js";
import { itemsOf, type Reply, replyOf } from "../intercept/replies.js";
import { dataText, isRecord } from "../json.js";
import type { Outcome } from "../protocol.js";

export function outcomeOf(reply: Reply, call: ToolCall): Outcome {
  const message = isFromTool(reply)
    ? reply
    : itemsOf(reply).findLast(
        (item): item is ToolMessage => isFromTool(item) && item.tool_call_id === call.id,
      );
  const outcome: Outcome =
    message?.status === "error"
      ? { status: "failed", error: textOf(message).toWellFormed() }
      : succeeded(message && resultOf(message));
  outcome.reply = stored(reply, call);
  return outcome;
}

/** What rules read: an MCP server's structured content, else the content as JSON, else its text. */
function resultOf(message: ToolMessage): unknown {
  const artifacts = Array.isArray(message.artifact) ? message.artifact : [];
  const structured = artifacts.find((artifact) => artifact?.type === "mcp_structured_content");
  if (structured) return structured.data;
  const { content } = message;
  // LangChain takes any list whose items have a `type` for content blocks.
  if (Array.isArray(content) && !(content.length > 0 && content.every((block) => block?.type === "text")))
    return content;
  const text = textOf(message);
  // A failed parse is slow, so prose is told from JSON by how it starts.
  if (!/^\s*([[{"\d-]|true|false|null)/.test(text)) return text;
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function textOf({ content }: ToolMessage): string {
  return typeof content === "string" ? content : content.map((block) => block?.text ?? "").join("");
}

/** A reply that JSON cannot hold is not kept, and a repeat gets the result alone. */
function stored(reply: Reply, { id }: ToolCall): string | undefined {
  try {
    if (!isFromTool(reply)) {
      const { graph, update, goto } = reply;
      return dataText({ id, command: { graph, update, goto } }, "the reply");
    }
    const { content, status, artifact, metadata, additional_kwargs, response_metadata } = reply;
    return dataText(
      { message: { content, status, artifact, metadata, additional_kwargs, response_metadata } },
      "the reply",
    );
  } catch {
    return undefined;
  }
}

/** A business key can bring the outcome of another call, so the reply is addressed afresh. */
export function replayOf({ status, result, reply, error }: Outcome, call: ToolCall): Reply {
  const { id, message, command } = JSON.parse(reply ?? "{}");
  const address = { name: call.name, tool_call_id: call.id ?? "" };
  if (message) return new messages.ToolMessage({ ...message, ...address });
  if (command) {
    const revive = (_key: string, value: unknown): unknown => {
      if (!isSerializedMessage(value)) return value;
      if (id !== undefined && value.kwargs.tool_call_id === id)
        Object.assign(value.kwargs, address, { id: undefined });
      return messages.coerceMessageLikeToMessage(value as unknown as BaseMessageLike);
    };
    return new langgraph.Command(JSON.parse(JSON.stringify(command), revive));
  }
  if (status === "failed") throw new ToolFailedError(error ?? "the call failed");
  return replyOf(
    result ? JSON.parse(result) : "The call has already run. Its result is no longer kept.",
    call,
  );
}

function isSerializedMessage(value: unknown): value is { kwargs: Record<string, unknown> } {
  return (
    isRecord(value) &&
    value.lc === 1 &&
    Array.isArray(value.id) &&
    value.id[1] === "messages" &&
    isRecord(value.kwargs)
  );
}
