// The messages that answer calls, in the forms that a `ToolNode` gives them.

import type { BaseMessageLike, ToolMessage } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import type { Command, Send } from "@langchain/langgraph";
import { isRecord } from "../json.js";
import { isFromTool } from "./calls.js";
import { langgraph, messages } from "./peers.js";

/** Under this key stands a value that replaces the state's, in place of being added to it. */
const OVERWRITE = "__overwrite__";

export type Reply = ToolMessage | Command;

export function replyOf(output: unknown, { id, name }: ToolCall): Reply {
  if (isFromTool(output)) return output;
  if (langgraph.isCommand(output)) return withRealMessages(output);
  const content = typeof output === "string" ? output : (JSON.stringify(output) ?? "");
  return new messages.ToolMessage({ status: "success", name, content, tool_call_id: id ?? "" });
}

/** A reducer makes messages of strings, pairs and plain objects. Screens and sources must see them as it will. */
function withRealMessages(command: Command): Command {
  const real = (value: unknown): unknown =>
    isRecord(value) && OVERWRITE in value
      ? { [OVERWRITE]: real(value[OVERWRITE]) }
      : ([value ?? []].flat() as BaseMessageLike[]).map(messages.coerceMessageLikeToMessage);
  const update = command._updateAsTuples();
  if (update.some(([key]) => key === "messages")) {
    const entries = update.map(([key, value]): [string, unknown] => [
      key,
      key === "messages" ? real(value) : value,
    ]);
    command.update = Array.isArray(command.update) ? entries : Object.fromEntries(entries);
  }
  return command;
}

/** A reply's own message, or all that its command adds to the state. */
export function itemsOf(reply: Reply): unknown[] {
  return isFromTool(reply)
    ? [reply]
    : reply._updateAsTuples().flatMap(([, value]) => (isRecord(value) && value[OVERWRITE]) || value);
}

export function errorReply(
  { id, name }: Partial<ToolCall>,
  content: string,
  response_metadata?: Record<string, unknown>,
): ToolMessage {
  return new messages.ToolMessage({
    status: "error",
    name,
    content,
    tool_call_id: id ?? "",
    response_metadata,
  });
}

/** A node's output, in the shape of its input. Sends to the parent graph must travel in one command. */
export function outputOf(replies: Reply[], input: unknown): unknown {
  const { Command, isCommand } = langgraph;
  const update = (messages: Reply[]): unknown => (Array.isArray(input) ? messages : { messages });
  if (!replies.some(isCommand)) return update(replies);
  const toParent = replies.filter(isCommand).filter(sendsToParent);
  const others = replies.filter((reply) => !toParent.includes(reply as Command));
  const output = others.map((reply) => (isCommand(reply) ? reply : update([reply])));
  if (toParent.length === 0) return output;
  return [
    ...output,
    new Command({ graph: Command.PARENT, goto: toParent.flatMap(({ goto }) => goto as Send[]) }),
  ];
}

function sendsToParent({ graph, goto }: Command): boolean {
  return (
    graph === langgraph.Command.PARENT &&
    Array.isArray(goto) &&
    goto.length > 0 &&
    goto.every((target) => typeof target === "object")
  );
}
