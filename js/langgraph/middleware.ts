import type { AIMessage, BaseMessage, ToolMessage } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import type { Command } from "@langchain/langgraph";
import { messageOf } from "../errors.js";
import { keepRawArgs, place } from "../intercept/calls.js";
import { langgraph } from "../intercept/peers.js";
import type { Reply } from "../intercept/replies.js";
import type { Tool } from "../intercept/tool.js";
import type { Guarded } from "./claim.js";
import { type Config, Guard, type GuardOptions } from "./guard.js";
import { endsExhausted, finalMessage } from "./refusal.js";

interface ModelRequest {
  tools: readonly object[];
  toolChoice?: unknown;
  state: { messages: BaseMessage[] };
  runtime: object;
}

interface ToolRequest {
  toolCall: ToolCall;
  tool: object | undefined;
  state: { messages: BaseMessage[] };
  runtime: object;
}

/** An `AgentMiddleware`, spelled out so that neither this package nor its types need `langchain`. */
export interface GateMiddleware {
  name: string;
  wrapModelCall<Request extends ModelRequest>(
    request: Request,
    handler: (request: Request) => AIMessage | Promise<AIMessage>,
  ): Promise<AIMessage>;
  wrapToolCall<Request extends ToolRequest>(
    request: Request,
    handler: (request: Request) => ToolMessage | Command | Promise<ToolMessage | Command>,
  ): Promise<ToolMessage | Command>;
}

/**
 * Guards the tools of `createAgent`, and offers the model only those that its caller may call. List it last, so
 * that it sees each call as other middleware leaves it.
 */
export function gateMiddleware(options: GuardOptions): GateMiddleware {
  const guard = new Guard(options);
  return {
    name: "dimgate",

    // Unlike `beforeModel`, this hook adds no step to the graph.
    async wrapModelCall(request, handler) {
      guard.tools.meet(request.tools, { areAll: true });
      if (endsExhausted(request.state.messages)) return finalMessage();
      // A provider refuses a forced choice that it is not offered, so the gate is left to refuse that call.
      const isFree = (request.toolChoice ?? "auto") === "auto";
      const tools = isFree ? await guard.offered(request.tools, configOf(request.runtime)) : request.tools;
      return keepRawArgs(
        await handler(tools.length === request.tools.length ? request : { ...request, tools }),
      );
    },

    async wrapToolCall(request, handler) {
      const [history, tool] = [request.state.messages, request.tool as Tool | undefined];
      if (tool) guard.tools.meet([tool], { areAll: false });
      // `request.tool` is what would run, whatever the call names.
      const call = { ...request.toolCall, name: tool?.name ?? request.toolCall.name };
      const guarded: Guarded = {
        ...place(history, request.toolCall),
        call,
        tool,
        dispatch: async (invoke, args) => {
          const standIn = Object.create(tool as Tool, {
            invoke: { value: (_call: unknown, config = {}) => invoke(config) },
          });
          return handler({ ...request, tool: standIn, toolCall: { ...call, args: JSON.parse(args) } });
        },
        describeError: options.handleToolErrors === false ? undefined : describeError,
      };
      return (await guard.run([guarded], history, configOf(request.runtime)))[0] as Reply;
    },
  };
}

function configOf(runtime: object): Config {
  return { ...runtime, metadata: langgraph.getConfig()?.metadata };
}

function describeError(error: unknown): string {
  return error instanceof Error ? String(error) : messageOf(error);
}
