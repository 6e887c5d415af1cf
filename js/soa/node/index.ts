// The tool node that puts a permission hook before every dispatch.

import type { BaseMessage } from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import { knownOptions } from "../../errors.js";
import { workIn } from "../../intercept/calls.js";
import { type Intercepted, intercept } from "../../intercept/index.js";
import { outputOf, type Reply } from "../../intercept/replies.js";
import { invalid, type Parsed, type Tool } from "../../intercept/tool.js";
import { badOption } from "../options.js";
import { riskClasses } from "../registry.js";
import type { PermissionAwareToolNodeOptions } from "./options.js";
import { Passage, type Proceed } from "./passage.js";

export interface MessagesState {
  messages: BaseMessage[];
}

/** If a tool returns a `Command`, it gives a list of updates and commands instead, as a `ToolNode` does. */
export type PermissionAwareToolNode = (
  state: MessagesState,
  config?: RunnableConfig,
) => Promise<Partial<MessagesState>>;

/** Observes and decides the calls of the last message one by one, and only then runs those that are allowed. */
export function buildPermissionAwareToolNode(
  options: PermissionAwareToolNodeOptions,
): PermissionAwareToolNode {
  const { tools, hook } = options ?? {};
  knownOptions(options, [
    "tools",
    "hook",
    "audit",
    "registry",
    "activeMode",
    "handler",
    "preToolUse",
    "postToolUse",
  ]);
  if (!Array.isArray(tools)) throw badOption("`tools` must be a list of tools");
  if (typeof hook?.observe !== "function" || typeof hook.decide !== "function")
    throw badOption("`hook` must have the methods `observe` and `decide`");
  const risks = riskClasses(options.registry ?? hook.registry);

  return async (input, config = {}) => {
    if (!hasCalls(input)) return {};
    const { state, history, calls } = workIn(input);
    const batch = { options, risks, state, history, config };
    const intercepted = calls.map((placed) =>
      Object.assign(placed, {
        tool: tools.find(({ name }) => name === placed.call.name) as Tool | undefined,
      }),
    );
    let decided: Promise<Proceed> | undefined;
    const ends = await intercept<Intercepted, Reply>(intercepted, (call, parsed) => {
      const passage = new Passage(call, unlessCutOff(call, parsed), batch);
      decided = passage.decide(decided);
      return decided;
    });
    const replies = ends.map((end) => {
      if (end.status === "rejected") throw end.reason;
      return end.value;
    });
    return outputOf(replies, input) as Partial<MessagesState>;
  };
}

function hasCalls(input: unknown): boolean {
  const { messages = input, lg_tool_call } = (input ?? {}) as { messages?: unknown; lg_tool_call?: unknown };
  if (lg_tool_call) return true;
  if (!Array.isArray(messages)) throw badOption("a tool node needs a state with `messages`");
  return messages.at(-1)?.tool_calls?.length > 0;
}

/** LangChain repairs streamed arguments that end early, and they then mean something else. */
function unlessCutOff({ rawArgs }: Intercepted, parsed: Parsed): Parsed {
  try {
    if (rawArgs !== undefined) JSON.parse(rawArgs);
    return parsed;
  } catch {
    return { ...parsed, flaw: invalid("they were cut off") };
  }
}
