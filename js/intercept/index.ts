// The order in which any permission hook meets the calls of one message.

import type { Placed } from "./calls.js";
import { type Parsed, parse, type Tool } from "./tool.js";

export interface Intercepted extends Placed {
  /** Undefined if no tool has the call's name. */
  tool: Tool | undefined;
}

/** Decides one call, and gives what follows from that: a dispatch, or a refusal. */
export type Hook<Call, Result> = (call: Call, parsed: Parsed) => Promise<() => Result | Promise<Result>>;

/**
 * Decides every call before it dispatches any, and lets every one end before it answers, so that neither
 * a failure nor a pause leaves a call running unseen. The hook is called for all in one tick, in order.
 */
export async function intercept<Call extends Intercepted, Result>(
  calls: Call[],
  hook: Hook<Call, Result>,
): Promise<PromiseSettledResult<Result>[]> {
  const parsed = await Promise.all(calls.map(({ tool, call }) => parse(tool, call.args)));
  const decisions = calls.map((call, index) => hook(call, parsed[index] as Parsed));
  return Promise.allSettled((await Promise.allSettled(decisions)).map(follow));
}

/** Not async, since every promise is costly under LangChain's `AsyncLocalStorage`. */
function follow<Result>(decision: PromiseSettledResult<() => Result>): Result | Promise<never> {
  try {
    return decision.status === "fulfilled" ? decision.value() : Promise.reject(decision.reason);
  } catch (thrown) {
    return Promise.reject(thrown);
  }
}
