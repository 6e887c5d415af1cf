import { onAbort } from "./abort.js";
import { type Caller, rejection } from "./check.js";
import type { Driver } from "./driver.js";
import { DimgateError, messageOf, ToolFailedError } from "./errors.js";
import { argumentsText, dataText } from "./json.js";
import { callerOf, textField } from "./policy.js";
import type * as protocol from "./protocol.js";

export interface FlowOptions extends Caller {
  agent: string;
  /** The flow's id within its tenant. Left out, the flow is new. */
  dfid?: string;
  /** The flow whose limits this one shares, or its dfid. */
  parent?: Flow | string;
}

export interface Call<Args = unknown> {
  tool: string;
  args: Args;
  /** Names the call within its tenant, agent and flow. The same id is the same call. */
  callId: string;
  /** The model's confidence, from 0 to 1. */
  confidence?: number;
  /**
   * Names the model's turn. Calls of one turn are not retries of each other, and turns that have only
   * rejections count toward `REASONING_EXHAUSTION`.
   */
  turn?: string;
  /** When the tool's `ttl` started, in milliseconds since 1970; by default now. */
  proposedAt?: number;
  /** An abort before the tool starts keeps it from starting. After that, it leaves the outcome unknown. */
  signal?: AbortSignal;
  /** Whether the decision should carry a trace. */
  trace?: boolean;
}

/** The claim to run one call. It is plain data, so another process can settle it. */
export interface Intent<Args = unknown> extends protocol.Intent {
  dfid: string;
  callId: string;
  /** Exactly what the kernel checked. */
  args: Args;
}

export interface Submitted<Args = unknown, Result = unknown> extends protocol.Decision {
  /** Set if the tool must run now. */
  intent?: Intent<Args>;
  /** Whether the call has run before. `result` or `error` is then the stored one, as JSON kept it. */
  replayed: boolean;
  result?: Result;
  error?: string;
  /** Set on ESCALATE. */
  approvalId?: string;
}

export interface Ran<Result> extends protocol.Decision {
  result?: Result;
  replayed: boolean;
  approvalId?: string;
  /** Set if the tool ran and its outcome could not be stored. The call is then a dead letter. */
  unsettled?: DimgateError;
}

export interface Screening extends protocol.Decision, Pick<protocol.Screened, "action" | "results"> {
  /** The text as it may go on, with any redactions. It is set only on ACCEPT. */
  text?: string;
}

/** What became of a claim. Without a status, it succeeded. */
export type Outcome =
  { status?: "succeeded"; result?: unknown } | { status: "failed" | "notRun" | "unknown"; error?: unknown };

export type Executor<Args, Result> = (args: Args, intent: Intent<Args>) => Result | PromiseLike<Result>;

export interface Compensated {
  /** Each write that was reached, newest first, with its compensation if it succeeded and has one. */
  steps: {
    id: string;
    tool: string;
    status: protocol.Status;
    undo?: Ran<unknown> & { tool: string };
    error?: string;
  }[];
  /** Whether every write has been undone. */
  complete: boolean;
}

/** What a flow needs of its gate. */
export interface Backing {
  driver: Driver;
  hasSecrets: boolean;
}

type Extras = Partial<protocol.Submit>;

/** One conversation or job, and who acts in it. Making one touches no store. */
export class Flow {
  readonly dfid: string;
  readonly #backing: Backing;
  /** @internal */
  readonly reference: protocol.FlowRef;

  /** @internal */
  constructor(backing: Backing, reference: protocol.FlowRef) {
    [this.dfid, this.#backing, this.reference] = [reference.dfid, backing, reference];
  }

  /** @internal */
  static referenceTo({ agent, dfid, parent, ...caller }: FlowOptions): protocol.FlowRef {
    const ancestors =
      parent instanceof Flow
        ? [...(parent.reference.ancestors ?? []), parent.dfid]
        : parent === undefined
          ? undefined
          : [textField("parent", parent)];
    const own = callerOf(agent, caller);
    if (parent instanceof Flow && (own.tenant ?? "") !== (parent.reference.caller.tenant ?? "")) {
      throw new DimgateError("BAD_REQUEST", "a child flow must have its parent's `tenant`");
    }
    return { caller: own, dfid: textField("dfid", dfid) ?? newFlowId(), ancestors };
  }

  /** Whether the agent is known, not suspended, and built for a version that its contract offers. */
  handshake(): Promise<protocol.Decision> {
    return this.#backing.driver.ask("handshake", { caller: this.reference.caller }).catch(asRejection);
  }

  /** The tools that this caller may call, so that a model is offered no others. Rules can still refuse a call. */
  tools(): Promise<string[]> {
    return this.#backing.driver.ask("offerTools", { caller: this.reference.caller });
  }

  /** Screens what the user has said, and gives the model new tries. Go on with the answer's `text`. */
  input(text: string): Promise<Screening> {
    return this.screen(text, "input");
  }

  /** @internal Makes a message of the user's a source, unscreened. */
  hear(id: string, text: string): Promise<null> {
    return this.#backing.driver.ask("hear", { flow: this.reference, id, text });
  }

  /** Holds a text to the screens of a stage. One that a model judges can err either way. */
  async screen(given: string, stage: protocol.Stage): Promise<Screening> {
    if (typeof given !== "string") throw new DimgateError("BAD_REQUEST", "only a string can be screened");
    const text = given.toWellFormed();
    try {
      const { decision, action, redacted, results } = await this.#backing.driver.ask("screen", {
        flow: this.reference,
        stage,
        text,
      });
      return {
        ...decision,
        action,
        results,
        text: decision.verdict === "ACCEPT" ? (redacted ?? text) : undefined,
      };
    } catch (error) {
      return { ...asRejection(error as DimgateError), action: "block", results: [] };
    }
  }

  /**
   * Decides a call and, on ACCEPT, runs `execute` with the arguments that were checked, unless the call has
   * run before. What `execute` throws is thrown on, and leaves the outcome unknown unless it is a
   * `NotRunError` or a `ToolFailedError`.
   */
  run<Args, Result>(call: Call<Args>, execute: Executor<Args, Result>): Promise<Ran<Result>> {
    if (typeof execute === "function") return this.dispatch(call, execute, undefined);
    return Promise.reject(new DimgateError("BAD_REQUEST", "`run` needs a function that runs the tool"));
  }

  /** The first half of `run`. If the answer has an `intent`, run the tool with `intent.args`, and `settle` it. */
  async submit<Args>(call: Call<Args>): Promise<Submitted<Args>> {
    const command = this.command(call);
    const ruling = await this.decide(command);
    const submitted: Submitted<Args> = answerOf(ruling);
    if (ruling.intent)
      submitted.intent = this.#intent(ruling.intent, call.callId, ruling.args ?? command.args);
    if (ruling.replay?.status === "failed") submitted.error = ruling.replay.error ?? "the call failed";
    return submitted;
  }

  /** Decides a submitted call again, once, just before it is run after a wait. A refusal gives the claim up. */
  async confirm(call: Call): Promise<protocol.Decision> {
    return (await this.decide({ ...this.command(call), confirm: true, turn: undefined })).decision;
  }

  /** The second half of `run`. It is `late` if the claim was closed before, and then changes nothing. */
  async settle(intent: Intent, outcome: Outcome): Promise<protocol.Settled> {
    const args = this.#backing.hasSecrets ? argumentsText(intent.args) : undefined;
    const reported: protocol.Outcome =
      outcome.status === undefined || outcome.status === "succeeded"
        ? succeeded(outcome.result)
        : {
            status: outcome.status,
            error: "error" in outcome && outcome.error !== undefined ? messageOf(outcome.error) : undefined,
          };
    if (outcome.status === undefined && "error" in outcome)
      throw new DimgateError("BAD_REQUEST", "an outcome with an `error` needs a `status`");
    return this.report(intent.callId, intent.attempt, reported, typeof args === "string" ? args : undefined);
  }

  /**
   * Undoes the flow's completed writes, newest first, each through the gate and at most once. It stops at
   * a compensation that does not succeed; calling it again goes on from there.
   */
  // biome-ignore lint/suspicious/noExplicitAny: each executor knows its own tool's arguments
  async compensate(executors: Record<string, Executor<any, unknown>>): Promise<Compensated> {
    const writes = await this.#backing.driver.all("listUndo", { flow: this.reference });
    const missing = writes.find(({ undo }) => undo && !Object.hasOwn(executors, undo[0]));
    if (missing) throw new DimgateError("BAD_REQUEST", `there is no executor for \`${missing.undo?.[0]}\``);
    const steps: Compensated["steps"] = [];
    for (const { id, agent, tool, status, undo, error } of writes.reverse()) {
      const step: Compensated["steps"][number] = { id, tool, status, error: error ?? undefined };
      steps.push(step);
      if (undo) {
        const flow = new Flow(this.#backing, {
          ...this.reference,
          caller: { ...this.reference.caller, agent },
        });
        const call = { tool: undo[0], args: undo[1], callId: `undo:${id}` };
        try {
          step.undo = {
            ...(await flow.dispatch(call, executors[call.tool] as Executor<unknown, unknown>, {
              undoes: id,
            })),
            tool: call.tool,
          };
        } catch (thrown) {
          step.error = messageOf(thrown);
        }
      }
      if (step.error !== undefined || (step.undo && step.undo.verdict !== "ACCEPT")) break;
    }
    return { steps, complete: steps.every((step) => step.undo?.verdict === "ACCEPT") };
  }

  /** @internal */
  command({ tool, args, callId, confidence, turn, proposedAt, trace }: Call): protocol.Submit {
    const { driver } = this.#backing;
    if (!callId)
      throw new DimgateError("BAD_REQUEST", "`callId` is required: it is how a repeat of the call is known");
    const text = argumentsText(args);
    return {
      flow: this.reference,
      callId: textField("callId", callId),
      tool: typeof tool === "string" ? tool.toWellFormed() : "",
      args: typeof text === "string" ? text : "",
      flaw:
        typeof text === "string"
          ? undefined
          : { code: text.code, message: `invalid arguments: ${text.message}` },
      confidence: typeof confidence === "number" ? confidence : undefined,
      proposedAt: proposedAt === undefined ? driver.now() : Math.floor(proposedAt) || 0,
      turn: textField("turn", turn),
      wave: driver.wave(),
      trace,
    };
  }

  /** @internal A store or a kernel that fails is a rejection. */
  decide(command: protocol.Submit): Promise<protocol.Ruling> {
    const { driver } = this.#backing;
    return driver.ask("submit", command).catch(async (error: DimgateError) => {
      const decision = asRejection(error);
      if (decision.code === "KERNEL_FAULT") {
        // Without the arguments that broke the kernel, the rejection can still be journalled.
        const { flow, callId, tool } = command;
        await driver
          .ask("submit", {
            flow,
            callId,
            tool,
            args: "",
            flaw: { code: decision.code, message: decision.reason },
          })
          .catch(() => {});
      }
      return { decision, exhausted: false };
    });
  }

  /** @internal `args` is the text that the tool got. */
  report(
    callId: string,
    attempt: number,
    outcome: protocol.Outcome,
    args: string | undefined,
  ): Promise<protocol.Settled> {
    const { driver, hasSecrets } = this.#backing;
    return driver.ask("settle", {
      flow: this.reference,
      callId,
      attempt,
      outcome,
      args: hasSecrets ? args : undefined,
    });
  }

  #intent<Args>(intent: protocol.Intent, callId: string, args: string): Intent<Args> {
    return Object.assign(intent, { dfid: this.dfid, callId, args: JSON.parse(args) });
  }

  /** @internal Without `execute`, a claim is given back at once. */
  async dispatch<Args, Result>(
    call: Call<Args>,
    execute: Executor<Args, Result> | undefined,
    extras: Extras | undefined,
  ): Promise<Ran<Result>> {
    const { signal } = call;
    signal?.throwIfAborted();
    const command = Object.assign(this.command(call), extras);
    const ruling = await this.decide(command);
    const ran: Ran<Result> = answerOf(ruling);
    if (ruling.replay?.status === "failed")
      throw new ToolFailedError(ruling.replay.error ?? "the call failed");
    if (!ruling.intent) return ran;

    const [{ attempt }, args] = [ruling.intent, ruling.args ?? command.args];
    const intent = this.#intent<Args>(ruling.intent, command.callId, args);
    const report = (outcome: protocol.Outcome): Promise<unknown> =>
      this.report(command.callId, attempt, outcome, args).catch((error: DimgateError) => {
        ran.unsettled = error;
      });
    if (!execute || signal?.aborted) {
      await report({ status: "notRun" });
      signal?.throwIfAborted();
      return ran;
    }
    try {
      ran.result = await (signal
        ? untilAborted(async () => execute(intent.args, intent), signal, report)
        : execute(intent.args, intent));
    } catch (thrown) {
      await report(
        signal?.aborted && thrown === signal.reason
          ? { status: "unknown", error: "aborted while it ran" }
          : failed(thrown),
      );
      throw thrown;
    }
    await report(succeeded(ran.result));
    return ran;
  }
}

/** An abort does not stop the tool, so whatever it comes to is reported too, and is journalled as late. */
export function untilAborted<T>(
  start: () => Promise<T>,
  signal: AbortSignal,
  report: (late: protocol.Outcome) => unknown,
): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => {
      reject(signal.reason);
      // After the caller's own report of the abort.
      void running.then(succeeded, failed).then((late) => setTimeout(() => report(late)));
    };
    const running = start();
    if (signal.aborted) return abort();
    const forget = onAbort(signal, abort);
    const end = (settle: (outcome: T) => void) => (outcome: T) => {
      forget();
      settle(outcome);
    };
    running.then(end(resolve), end(reject));
  });
}

/** A result that JSON cannot hold is not kept, and the call has succeeded all the same. */
export function succeeded(result: unknown): protocol.Outcome {
  try {
    return { status: "succeeded", result: result === undefined ? undefined : dataText(result, "the result") };
  } catch (error) {
    return { status: "succeeded", error: messageOf(error) };
  }
}

/** By code and not by class, since an application can hold two copies of this package. */
export function failed(thrown: unknown): protocol.Outcome {
  const code = (thrown as { code?: unknown } | null | undefined)?.code;
  const status =
    code === "DIMGATE_NOT_RUN" ? "notRun" : code === "DIMGATE_TOOL_FAILED" ? "failed" : "unknown";
  return { status, error: messageOf(thrown) };
}

function answerOf<Result>({ decision, replay, approval }: protocol.Ruling): Ran<Result> {
  const answer = decision as Ran<Result>;
  answer.replayed = Boolean(replay);
  if (replay?.result) answer.result = JSON.parse(replay.result);
  if (approval) answer.approvalId = approval.id;
  return answer;
}

/** When the gate itself fails, a proposal is rejected. A caller's mistake stays an error. */
export function asRejection(error: DimgateError): protocol.Decision {
  const { code, message } = error;
  if (code === "STORE_BUSY" || code === "STORE_UNAVAILABLE" || code === "KERNEL_FAULT")
    return rejection(code, message);
  throw error;
}

/** A UUID of version 7, so that flows sort by when they began. */
function newFlowId(): string {
  const time = Date.now().toString(16).padStart(12, "0");
  return `${time.slice(0, 8)}-${time.slice(8)}-7${crypto.randomUUID().slice(15)}`;
}
