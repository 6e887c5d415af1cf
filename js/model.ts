// Puts what a LangChain chat model answers, or throws, into the kernel's terms. It imports no LangChain.

import type { AIMessage } from "@langchain/core/messages";
import { messageOf } from "./errors.js";
import type { ModelError, ModelReply, ModelRequest } from "./protocol.js";

/** Any LangChain chat model. */
export interface ChatModel {
  // biome-ignore lint/suspicious/noExplicitAny: each version of LangChain has its own types for these
  invoke(messages: any, options?: { signal?: AbortSignal; callbacks?: never[] }): Promise<unknown>;
}

export function nameOfModel(model: object): string {
  const { model: id, modelName, constructor: type } = model as { model?: unknown; modelName?: unknown };
  return String([id, modelName].find((name) => typeof name === "string") ?? type.name).toWellFormed();
}

/** Puts the kernel's requests to the model that judges screens. */
export function judgeWith(
  model: ChatModel | undefined,
  timeout: number,
): (request: ModelRequest) => Promise<ModelReply> {
  return async ({ system, user }) => {
    if (!model) return failedWith({ message: "the gate has no `judge`" });
    const [start, messages] = [
      performance.now(),
      [
        ["system", system],
        ["human", user],
      ],
    ];
    // Without callbacks, so that a judge's words do not join the stream of the agent that is being screened.
    const [reply] = await replyWithin(timeout, undefined, (signal) =>
      model.invoke(messages, { signal, callbacks: [] }),
    );
    return { ...reply, millis: Math.round(performance.now() - start) };
  };
}

/**
 * The reply of `call`, which is given up on after `timeout` milliseconds or when `signal` aborts.
 * @internal Its declaration would make the core's types need LangChain.
 */
export async function replyWithin(
  timeout: number,
  signal: AbortSignal | undefined,
  call: (signal: AbortSignal) => Promise<unknown>,
): Promise<[ModelReply, AIMessage?]> {
  const controller = new AbortController();
  let giveUp = (_error: ModelError): void => {};
  const givenUp = new Promise<[ModelReply]>((resolve) => {
    giveUp = (error) => {
      resolve([failedWith(error)]);
      controller.abort();
    };
  });
  const timer = setTimeout(
    () => giveUp({ message: `no answer within ${timeout} ms`, cause: "timeout" }),
    timeout,
  );
  const cancel = (): void => giveUp({ message: "the application gave up", cause: "cancelled" });
  signal?.addEventListener("abort", cancel);
  const answered = async (): Promise<[ModelReply, AIMessage]> => {
    signal?.throwIfAborted();
    const message = (await call(controller.signal)) as AIMessage;
    return [replyIn(message), message];
  };
  try {
    return await Promise.race([givenUp, answered()]);
  } catch (thrown) {
    return [failedWith(errorIn(thrown))];
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", cancel);
  }
}

function failedWith(error: ModelError): ModelReply {
  return { text: "", calls: [], cutOff: false, error };
}

const CUT_OFF = ["length", "max_tokens", "MAX_TOKENS", "incomplete", "content_filter"];

function replyIn({ content, response_metadata, usage_metadata }: AIMessage): ModelReply {
  const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
  const { finish_reason, done_reason, stop_reason, finishReason, stopReason, status } =
    response_metadata ?? {};
  const tokens = usage_metadata?.total_tokens ?? Number.NaN;
  return {
    text: blocks
      .map((block) => (block.type === "text" ? block.text : ""))
      .join("")
      .toWellFormed(),
    calls: [],
    cutOff: [finish_reason, done_reason, stop_reason, finishReason, stopReason, status].some((why) =>
      CUT_OFF.includes(why as string),
    ),
    tokens: tokens >= 0 ? Math.min(Math.ceil(tokens), 2 ** 32 - 1) : undefined,
  };
}

/** An abort that is not ours counts too: one client of Ollama aborts all its requests together. */
const BROKEN_CONNECTION = /ECONN|EPIPE|ETIMEDOUT|EAI_AGAIN|UND_ERR|fetch failed|Connection error|AbortError/;

function errorIn(thrown: unknown): ModelError {
  // biome-ignore lint/suspicious/noExplicitAny: each client has its own errors
  const chain: any[] = [thrown];
  while (chain.length < 4 && chain.at(-1)?.cause) chain.push(chain.at(-1).cause);
  const status = chain
    .flatMap((error) => [error?.status, error?.status_code, error?.statusCode, error?.response?.status])
    .find((code) => Number.isInteger(code) && code >= 100 && code < 600);
  const isBroken = chain.some((error) =>
    BROKEN_CONNECTION.test(`${error?.name} ${error?.code} ${messageOf(error)}`),
  );
  const message = [...new Set(chain.map(messageOf))].join(": ");
  return { message, status, cause: status === undefined && isBroken ? "connection" : undefined };
}
