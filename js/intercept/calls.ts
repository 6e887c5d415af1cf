// Finds the calls that a tool node is asked to run, and where each stands in the conversation.

import type { AIMessage, AIMessageChunk, BaseMessage, ToolMessage } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import { isSameJson } from "../json.js";
import { parsePartialJson } from "./peers.js";

export interface Placed {
  call: ToolCall;
  /** The same for every execution of one model output, and different for every other call of the thread. */
  key: string;
  /** The message that proposes it, and its name. A `Send` can bring a call without one. */
  message?: AIMessage;
  turn?: string;
  /** Its place among that message's calls. */
  position: number;
  /** The provider's own text of its arguments, which shows what LangChain has repaired or dropped. */
  rawArgs?: string;
}

export interface Work {
  /** What a tool sees as the graph's state. */
  state: unknown;
  history: BaseMessage[];
  calls: Placed[];
}

/** Reads what a `ToolNode` takes: messages, a state with `messages`, or a `Send` of one call. */
export function workIn(input: unknown): Work {
  if (typeof input === "object" && input !== null && "lg_tool_call" in input) {
    const { lg_tool_call: call, ...state } = input as { lg_tool_call: ToolCall; messages?: unknown };
    const history = Array.isArray(state.messages) ? state.messages : [];
    return { state, history, calls: [place(history, call)] };
  }
  const history: unknown = Array.isArray(input) ? input : (input as { messages?: unknown } | null)?.messages;
  const index = Array.isArray(history) ? history.findLastIndex(isFromModel) : -1;
  if (!Array.isArray(history) || index < 0)
    throw new Error("a tool node needs messages, or a state with `messages`, among which is an AIMessage");
  // Only later replies count, since some providers use one id again in every turn.
  const answered = new Set(history.slice(index + 1).flatMap((reply) => reply.tool_call_id || []));
  const calls = ((history[index] as AIMessage).tool_calls ?? [])
    .map((call, position) => placeAt(history, index, call, position))
    .filter(({ call }) => !answered.has(call.id));
  return { state: input, history, calls };
}

/** Places a call that comes by itself, and may be a copy of the one in its message. */
export function place(history: BaseMessage[], call: ToolCall): Placed {
  const hasItsId = (other: ToolCall): boolean => (other.id ?? "") === (call.id ?? "");
  const index = history.findLastIndex(
    (message) => isFromModel(message) && message.tool_calls?.some(hasItsId),
  );
  if (index < 0) {
    const last = history.findLastIndex(isFromModel);
    return { call, key: keyOf(nameOf(history, last), "sent", call), position: 0 };
  }
  const siblings = (history[index] as AIMessage).tool_calls ?? [];
  const isItself = (other: ToolCall): boolean =>
    hasItsId(other) && other.name === call.name && isSameJson(other.args, call.args);
  const position = [siblings.indexOf(call), siblings.findIndex(isItself)].find((found) => found >= 0);
  return placeAt(history, index, call, position ?? siblings.findIndex(hasItsId));
}

function placeAt(history: BaseMessage[], index: number, call: ToolCall, position: number): Placed {
  const [message, turn] = [history[index] as AIMessage, nameOf(history, index)];
  const earlier = (message.tool_calls ?? []).slice(0, position);
  const namesakes = earlier.filter((other) => shortId(other) === shortId(call)).length;
  return {
    call,
    key: keyOf(turn, namesakes, call),
    message,
    turn,
    position,
    rawArgs: rawArgsOf(message, call),
  };
}

/** `which` tells apart the calls of a turn that have one id, or none. */
function keyOf(turn: string | undefined, which: number | "sent", call: ToolCall): string {
  return `${turn ?? ""} ${which} ${shortId(call)}`.toWellFormed();
}

/** Some proxies pack kilobytes of signature into an id. */
function shortId({ id }: ToolCall): string {
  return String(id ?? "").slice(0, 128);
}

/** A custom reducer can leave a message without an id. */
export function nameOf(history: BaseMessage[], index: number): string | undefined {
  return index < 0 ? undefined : history[index]?.id?.toWellFormed() || `#${index}`;
}

/** Each client keeps the text elsewhere. It is of no use once somebody has edited the parsed arguments. */
function rawArgsOf(message: AIMessage, call: ToolCall): string | undefined {
  const { additional_kwargs, tool_call_chunks, content, response_metadata } = message as AIMessageChunk;
  return [
    ...listed(additional_kwargs?.tool_calls).map((raw) => raw.id === call.id && raw.function?.arguments),
    ...listed(tool_call_chunks ?? response_metadata?.dimgate_chunks).map(
      (chunk) => chunk.id === call.id && chunk.args,
    ),
    ...listed(content).map((block) => block.id === call.id && block.input),
    ...listed(response_metadata?.output).map((item) => item.call_id === call.id && item.arguments),
  ].find((text) => typeof text === "string" && text.trim() !== "" && readsAs(text, call.args));
}

/** LangGraph 1 drops a streamed message's chunks when it enters the state, and keeps its metadata. */
export function keepRawArgs(message: AIMessage): AIMessage {
  const chunks = listed((message as AIMessageChunk).tool_call_chunks).map(({ id, args }) => ({ id, args }));
  if (chunks.length > 0) Object.assign(message.response_metadata, { dimgate_chunks: chunks });
  return message;
}

// biome-ignore lint/suspicious/noExplicitAny: the shapes are the providers' own
function listed(items: unknown): any[] {
  return Array.isArray(items) ? items.filter(Boolean) : [];
}

function readsAs(text: string, args: unknown): boolean {
  try {
    return isSameJson(JSON.parse(text), args);
  } catch {
    return isSameJson(parsePartialJson(text) ?? {}, args);
  }
}

// By type and not by class, since an application can hold two copies of LangChain.
function typeOf(message: unknown): string | undefined {
  return (message as Partial<BaseMessage> | null | undefined)?.getType?.();
}

export const isFromModel = (message: unknown): message is AIMessage => typeOf(message) === "ai";
export const isFromTool = (message: unknown): message is ToolMessage => typeOf(message) === "tool";
export const isFromUser = (message: unknown): boolean => typeOf(message) === "human";
