// The gate as a permission hook: it decides calls, runs and settles the accepted, and pauses for the rest.

import type { BaseMessage } from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import type { Caller } from "../check.js";
import { DimgateError } from "../errors.js";
import { asRejection } from "../flow.js";
import type { Gate } from "../gate.js";
import { isFromModel, isFromUser, nameOf } from "../intercept/calls.js";
import { intercept } from "../intercept/index.js";
import type { Reply } from "../intercept/replies.js";
import { type Parsed, zodOf } from "../intercept/tool.js";
import { deliver, Question } from "./approval.js";
import { asReply, type Guarded, runClaim, type Task } from "./claim.js";
import { Hearing } from "./hearing.js";
import { replayOf } from "./outcome.js";
import { type Hold, Pause, Suspension } from "./pause.js";
import { refusalReply } from "./refusal.js";
import { jsonSchemaOf, runsHere, Toolset } from "./toolset.js";

/** What the application passed to `invoke`. It holds no graph state, which the model can influence. */
export interface CallerConfig {
  // biome-ignore lint/suspicious/noExplicitAny: as in LangChain's own config
  configurable: Record<string, any>;
  // biome-ignore lint/suspicious/noExplicitAny: only the application knows its type
  context?: any;
  metadata?: Record<string, unknown>;
}

export interface GuardOptions {
  gate: Gate;
  /** The agent's id in the policy. */
  agent: string;
  /** Who the agent acts for. It is read on every call and every resume. */
  caller?: (config: CallerConfig) => Caller | PromiseLike<Caller>;
  /** Whether a tool's exception becomes an error message for the model, as it does by default. */
  handleToolErrors?: boolean;
}

export type Config = RunnableConfig & { context?: unknown };

export class Guard {
  readonly tools: Toolset;
  readonly #options: GuardOptions;
  readonly #hearing: Hearing | undefined;
  /** Without a thread, a run is known by the model's first message in it. */
  readonly #flowIds = new WeakMap<BaseMessage, string>();

  constructor(options: GuardOptions) {
    if (!options?.gate?.internals || typeof options.agent !== "string")
      throw new DimgateError(
        "BAD_REQUEST",
        "the options need an `agent`, and a `gate` from `await createGate()`",
      );
    this.#options = options;
    this.tools = new Toolset(options.gate, options.agent);
    this.#hearing = Hearing.of(options.gate);
  }

  /** Gives one reply for each call, in order, or pauses the task once none of them is running. */
  async run(calls: Guarded[], history: BaseMessage[], config: Config): Promise<Reply[]> {
    const pause = Pause.of(config);
    const work = this.#intercept(calls, history, config, pause);
    const ends = await (pause?.during(work) ?? work);
    const results = ends.map((end) => {
      if (end.status === "rejected") throw end.reason;
      return end.value;
    });
    const holds = results.filter((result) => result instanceof Question || result instanceof Suspension);
    return pause && holds.length > 0 ? pause.raise(holds) : (results as Reply[]);
  }

  /** The tools that are worth showing to the model. If the gate cannot say, it refuses their calls anyway. */
  async offered(tools: readonly object[], config: Config): Promise<readonly object[]> {
    const granted = await this.tools.grantedTo((await this.#callerIn(config)) ?? {});
    return granted ? tools.filter((tool) => !runsHere(tool) || granted.includes(tool.name)) : tools;
  }

  #callerIn(config: Config): Caller | PromiseLike<Caller> | undefined {
    return this.#options.caller?.(callerConfig(config));
  }

  async #intercept(calls: Guarded[], history: BaseMessage[], config: Config, pause: Pause | undefined) {
    config.signal?.throwIfAborted();
    const threadId = String(config.configurable?.thread_id ?? "") || undefined;
    const spoken = history.findLastIndex(isFromUser);
    const dfid = threadId ?? this.#flowIdWithoutThread(history.slice(spoken + 1));
    const { gate, agent } = this.#options;
    const { role, user, tenant, version } = (await this.#callerIn(config)) ?? {};
    const task: Task = {
      flow: gate.flow({ agent, dfid, role, user, tenant, version }),
      pause,
      signal: config.signal,
      token: config.configurable?.checkpoint_ns || undefined,
    };
    const delivery = pause?.delivery;
    const problems =
      delivery && (await Promise.all(calls.map((call) => deliver(gate, dfid, call, delivery))));
    const input = nameOf(history, spoken);
    const unheard =
      this.#hearing && (await this.#hearing.catchUp(task.flow, history, config).catch(asRejection));
    return intercept<Guarded, Reply | Hold>(calls, (call, parsed) => {
      if (unheard) return Promise.resolve(() => refusalReply(call, { decision: unheard, exhausted: false }));
      // With no thread to scope it, an id that a model made up must never find another call's outcome.
      const callId = threadId ? call.key : crypto.randomUUID();
      return decide(task, call, parsed, {
        callId,
        input,
        threadless: !threadId,
        problem: problems?.[calls.indexOf(call)],
      });
    });
  }

  #flowIdWithoutThread(run: BaseMessage[]): string {
    if (this.tools.needsFlowId) {
      const advice = "invoke the graph with `configurable.thread_id`";
      throw new DimgateError(
        "BAD_REQUEST",
        `the policy has limits per flow, sources or history rules; ${advice}`,
      );
    }
    const opening = run.find(isFromModel);
    const { gate, agent } = this.#options;
    const dfid = (opening && this.#flowIds.get(opening)) ?? gate.flow({ agent }).dfid;
    if (opening) this.#flowIds.set(opening, dfid);
    return dfid;
  }
}

function callerConfig({ configurable = {}, context, metadata }: Config): CallerConfig {
  const own = Object.entries(configurable).filter(([name]) => !name.startsWith("__pregel_"));
  return { configurable: Object.fromEntries(own), context, metadata };
}

async function decide(
  task: Task,
  guarded: Guarded,
  parsed: Parsed,
  {
    callId,
    input,
    threadless,
    problem,
  }: { callId: string; input?: string; threadless: boolean; problem?: string },
): Promise<() => Reply | Hold | Promise<Reply | Hold>> {
  const { call, tool, turn, rawArgs, position } = guarded;
  const command = task.flow.command({ tool: call.name, args: null, callId, turn });
  const isParsed = tool && zodOf(tool) && !parsed.flaw;
  const proposed = rawArgs?.toWellFormed() ?? (isParsed ? JSON.stringify(call.args) : undefined);
  const ruling = await task.flow.decide(
    Object.assign(command, {
      args: parsed.text,
      flaw: parsed.flaw,
      proposed: proposed === parsed.text ? undefined : proposed,
      schema: tool && jsonSchemaOf(tool),
      input,
      threadless,
      resume: task.token,
    }),
  );
  const { intent, replay, approval } = ruling;
  if (intent && tool)
    return () => runClaim(task, { ...guarded, tool }, parsed, { callId, intent, args: ruling.args });
  if (replay) return () => asReply(task, guarded, async () => replayOf(replay, call));
  if (approval && task.pause) return () => new Question(approval, position, call.id, problem);
  return () => refusalReply(guarded, ruling);
}
