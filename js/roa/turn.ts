// One turn of the model: it may read, and ends when it proposes, falls silent or fails.

import type { BaseMessage } from "@langchain/core/messages";
import type { Caller } from "../check.js";
import { importing } from "../errors.js";
import { keepRawArgs } from "../intercept/calls.js";
import type { Tool } from "../intercept/tool.js";
import type { GateMiddleware } from "../langgraph/middleware.js";
import type { ChatModel } from "../model.js";
import type { ToolSpec } from "../protocol.js";
import type { Consultation, Heard } from "./consultation.js";

const { AIMessage, createAgent, SystemMessage, tool } = await importing(
  "langchain @langchain/langgraph @langchain/core",
  () => import("langchain"),
);

/** Calls of the model in one turn, after which a model that only ever reads has used up its tries. */
const STEPS = 20;
const NO_TRIES_LEFT = 2 ** 31;

export interface Kit {
  model: ChatModel;
  action: ToolSpec;
  reads: readonly Tool[];
  guard: GateMiddleware;
  caller: Caller;
}

export function turnInText(
  consultation: Consultation,
  model: ChatModel,
  messages: BaseMessage[],
): Promise<Heard> {
  return consultation.ask("text", { messages }, ({ system }, signal) =>
    model.invoke([new SystemMessage(system), ...messages], { signal }),
  );
}

/** Adds to `messages` the reads that the model makes on its way. */
export async function turnWithTools(
  consultation: Consultation,
  kit: Kit,
  messages: BaseMessage[],
): Promise<Heard> {
  const [{ flow, signal }, reads] = [consultation.subject, kit.reads.map(({ name }) => name)];
  // The agent gives the model its own signal, so a call is cut off by stopping the agent.
  const stop = new AbortController();
  let [steps, asking] = [0, undefined as Promise<Heard> | undefined];
  const wrapModelCall: GateMiddleware["wrapModelCall"] = async (request, handler) => {
    messages.splice(0, messages.length, ...request.state.messages);
    if (++steps > STEPS) consultation.tries = NO_TRIES_LEFT;
    asking = consultation.ask("tools", { messages, reads }, async ({ system }, own) => {
      own.addEventListener("abort", () => stop.abort());
      return keepRawArgs(await handler({ ...request, systemPrompt: system }));
    });
    const { failure, proposals, message } = await asking;
    // Only reads go on to the tools. A proposal halts the loop, and so executes nothing.
    return message && !failure && proposals.length === 0 ? message : new AIMessage("");
  };
  const { name, description, parameters } = kit.action;
  const agent = createAgent({
    model: kit.model as never,
    tools: [
      tool(() => "Noted.", { name, description, schema: parameters as never }),
      ...kit.reads,
    ] as never[],
    middleware: [{ name: "dimgate", wrapModelCall, wrapToolCall: kit.guard.wrapToolCall }],
    checkpointer: false,
  });
  try {
    await agent.invoke(
      { messages: [...messages] },
      {
        signal: signal ? AbortSignal.any([signal, stop.signal]) : stop.signal,
        recursionLimit: 2 * STEPS + 4,
        configurable: { thread_id: flow.dfid, dimgate_caller: kit.caller },
      },
    );
  } catch (thrown) {
    if (!stop.signal.aborted || !asking) throw thrown;
  }
  return asking as Promise<Heard>;
}
