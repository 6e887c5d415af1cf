// Runs an accepted call at most once, and tells the kernel what became of it.

import type { RunnableConfig } from "@langchain/core/runnables";
import { messageOf } from "../errors.js";
import { type Flow, failed, untilAborted } from "../flow.js";
import type { Intercepted } from "../intercept/index.js";
import { errorReply, type Reply, replyOf } from "../intercept/replies.js";
import { invokeChecked, type Parsed, type Tool } from "../intercept/tool.js";
import type { Intent, Outcome } from "../protocol.js";
import { flawInChange } from "./edit.js";
import { markAsFromTool } from "./hearing.js";
import { outcomeOf } from "./outcome.js";
import { type Pause, Suspension } from "./pause.js";
import { refusalReply } from "./refusal.js";
import { screenFailure, screenReply } from "./screen.js";

/** A call, with what differs between a node and a middleware. */
export interface Guarded extends Intercepted {
  /** Takes an accepted call to `invoke`, which runs the tool on what was checked, however often it is called. */
  dispatch(invoke: (config: RunnableConfig) => Promise<Reply>, args: string): Promise<Reply>;
  /** What the model is told of an exception. Without it, the exception is thrown on. */
  describeError?(error: unknown): string;
}

/** One execution of a node. */
export interface Task {
  flow: Flow;
  pause: Pause | undefined;
  signal: AbortSignal | undefined;
  /** The same when this task is resumed, so that nothing else enters a claim that it suspended. */
  token: string | undefined;
}

interface Claim {
  callId: string;
  intent: Intent;
  /** Set if the kernel has changed the arguments. */
  args: string | undefined;
}

export async function runClaim(
  task: Task,
  guarded: Guarded & { tool: Tool },
  parsed: Parsed,
  { callId, intent, args }: Claim,
): Promise<Reply | Suspension> {
  const [{ flow, pause, signal, token }, { tool, call }] = [task, guarded];
  const checked = { ...parsed, text: args ?? parsed.text };
  // The tool may have run, so its reply must not be lost. The call stays on the dead-letter list.
  const report = (outcome: Outcome): Promise<unknown> =>
    flow
      .report(callId, intent.attempt, outcome, checked.text)
      .catch((error) =>
        console.warn(`dimgate: the outcome of \`${tool.name}\` is not stored: ${messageOf(error)}`),
      );

  const flaw = args === undefined ? undefined : await flawInChange(guarded, parsed.text, args);
  if (flaw) {
    await report({ status: "notRun", error: flaw.message });
    const [reason, feedback] = [flaw.message, `The call is refused: ${flaw.message}.`];
    const decision = { verdict: "REJECT" as const, code: flaw.code, reason, feedback };
    return refusalReply(guarded, { decision, exhausted: false });
  }

  let entered = false;
  const enter = (): void => {
    signal?.throwIfAborted();
    entered = true;
  };
  const start = (config: RunnableConfig): Promise<unknown> => {
    const configurable = { ...config.configurable, idempotencyKey: intent.idempotencyKey };
    const invoke = (config: RunnableConfig) => invokeChecked(tool, call, checked, config, enter);
    return (
      pause?.isolate(guarded, { ...config, configurable }, invoke) ?? invoke({ ...config, configurable })
    );
  };
  const runAndSettle = async (config: RunnableConfig): Promise<Reply> => {
    let reply: Reply;
    try {
      signal?.throwIfAborted();
      reply = replyOf(
        await (signal ? untilAborted(() => start(config), signal, report) : start(config)),
        call,
      );
    } catch (thrown) {
      if (!entered)
        await report({ status: "notRun", error: signal?.aborted ? undefined : messageOf(thrown) });
      else if (token && isPausing(thrown)) await report({ status: "suspended", resume: token });
      else await report(intent.screened ? await screenFailure(flow, failed(thrown)) : failed(thrown));
      throw thrown;
    }
    return settle(reply);
  };
  /** A result that is withheld has come about all the same. */
  const settle = async (reply: Reply): Promise<Reply> => {
    markAsFromTool(reply);
    const returned = outcomeOf(reply, call);
    const verdict = intent.screened && (await screenReply(flow, reply));
    const shown = verdict ? outcomeOf(reply, call) : returned;
    await report(verdict === "withheld" ? { ...shown, status: returned.status, result: undefined } : shown);
    return reply;
  };

  let running: Promise<Reply> | undefined;
  const invoke = (config: RunnableConfig): Promise<Reply> => {
    running ??= asReply(task, guarded, () => runAndSettle(config), intent.screened === true);
    return running;
  };
  // A middleware behind the gate can throw before it reaches the tool, or answer in its place.
  const settleUnreached = (outcome: Outcome): unknown => {
    running = Promise.resolve(errorReply(call, `The tool \`${tool.name}\` did not run.`));
    return report(outcome);
  };
  try {
    const reply = await guarded.dispatch(invoke, checked.text);
    if (!running) await settleUnreached(outcomeOf(reply, call));
    return reply;
  } catch (thrown) {
    if (!running) await settleUnreached(isPausing(thrown) ? { status: "notRun" } : failed(thrown));
    if (thrown instanceof Suspension) return thrown;
    throw thrown;
  }
}

/** Turns a tool's exception into the message that the model would get without a gate. */
export async function asReply(
  { flow, signal }: Task,
  { call, describeError }: Guarded,
  run: () => Promise<Reply>,
  isScreened = true,
): Promise<Reply> {
  try {
    return await run();
  } catch (thrown) {
    if (!describeError || signal?.aborted || isPausing(thrown)) throw thrown;
    const reply = errorReply(call, `${describeError(thrown)}\n Please fix your mistakes.`);
    if (isScreened) await screenReply(flow, reply);
    return reply;
  }
}

function isPausing(thrown: unknown): boolean {
  const name = (thrown as Partial<Error> | null | undefined)?.name ?? "";
  return thrown instanceof Suspension || ["GraphInterrupt", "NodeInterrupt", "GraphDrained"].includes(name);
}
