import type { RunnableConfig } from "@langchain/core/runnables";
import type { LangGraphRunnableConfig } from "@langchain/langgraph";
import type { ToolNode as PlainToolNode } from "@langchain/langgraph/prebuilt";
import { DimgateError, messageOf } from "../errors.js";
import { type Placed, workIn } from "../intercept/calls.js";
import { ToolNode } from "../intercept/peers.js";
import { outputOf, type Reply } from "../intercept/replies.js";
import type { Tool } from "../intercept/tool.js";
import type { Guarded } from "./claim.js";
import { Guard, type GuardOptions } from "./guard.js";
import { cutEdges, finalMessage, isFinalMessage, refusalIn } from "./refusal.js";

export interface GatedToolNodeOptions extends GuardOptions {
  /** As for a `ToolNode`. */
  name?: string;
  tags?: string[];
}

/** Takes the place of `new ToolNode(tools)`. It decides every call of a message before it runs any. */
export function gatedToolNode(tools: PlainToolNode["tools"], options: GatedToolNodeOptions): PlainToolNode {
  return new GatedToolNode(tools, options);
}

/** The outputs after which the graph must stop. */
const lastOutputs = new WeakSet<object>();

// A subclass, because `createReactAgent` takes no other runnable.
class GatedToolNode extends ToolNode {
  readonly #guard: Guard;

  constructor(tools: PlainToolNode["tools"], options: GatedToolNodeOptions) {
    super(tools, options);
    this.#guard = new Guard(options);
    this.#guard.tools.meet(tools, { areAll: true });
  }

  override async invoke(input: unknown, config?: RunnableConfig): Promise<unknown> {
    const output = await super.invoke(input, config);
    // Only here is the config the graph's own object. `run` gets a copy.
    if (config && lastOutputs.has(output)) cutEdges(config);
    return output;
  }

  protected override async run(input: unknown, config: LangGraphRunnableConfig): Promise<unknown> {
    const { state, history, calls } = workIn(input);
    this.#guard.tools.meet(this.tools, { areAll: true });
    const guarded = calls.map((call) => this.#guarded(call, state, config));
    const replies = await this.#guard.run(guarded, history, config);
    const [last, siblings] = [calls.at(-1), calls[0]?.message?.tool_calls?.length ?? 0];
    // A task that has only some calls of its turn cannot know that the others were refused too, until the
    // next turn is refused for exhaustion as a whole.
    const isPart = state !== input && siblings > 1;
    const stops = isPart
      ? refusalIn(replies[0])?.code === "REASONING_EXHAUSTION"
      : replies.length > 0 && replies.every((reply) => refusalIn(reply)?.exhausted);
    if (!stops || !last?.message) return outputOf(replies, input);

    if (isFinalMessage(history[history.lastIndexOf(last.message) - 1]))
      throw new DimgateError(
        "BAD_REQUEST",
        "REASONING_EXHAUSTION: the run must end, or get a new user message",
      );
    const ending = !isPart || last.position === siblings - 1 ? [finalMessage()] : [];
    const output = outputOf([...replies, ...ending] as Reply[], input) as object;
    lastOutputs.add(output);
    return output;
  }

  #guarded(placed: Placed, state: unknown, config: LangGraphRunnableConfig): Guarded {
    const { context, store = null, writer = config.configurable?.writer ?? null } = config;
    const runtime = { ...config, state, toolCallId: placed.call.id ?? "", config, context, store, writer };
    return {
      ...placed,
      tool: this.tools.find(({ name }) => name === placed.call.name) as Tool | undefined,
      dispatch: (invoke) => invoke(runtime),
      describeError: this.handleToolErrors ? (error) => `Error: ${messageOf(error)}` : undefined,
    };
  }
}
