import type { BaseMessage } from "@langchain/core/messages";
import type { Caller } from "../check.js";
import { DimgateError, knownOptions } from "../errors.js";
import type { Compensated, Executor, Flow, FlowOptions, Ran } from "../flow.js";
import type { Gate } from "../gate.js";
import { messages as langchain } from "../intercept/peers.js";
import type { Tool } from "../intercept/tool.js";
import { dataText } from "../json.js";
import { type GateMiddleware, gateMiddleware } from "../langgraph/middleware.js";
import { Toolset } from "../langgraph/toolset.js";
import { type ChatModel, nameOfModel } from "../model.js";
import { callerOf } from "../policy.js";
import type { Code, Decision, Mode, PolicyProposal, Prompt, ToolSpec } from "../protocol.js";
import { Consultation, type Heard, type ModelOptions, refused } from "./consultation.js";
import { feedbackOn } from "./feedback.js";
import { turnInText, turnWithTools } from "./turn.js";

export interface ROAOptions extends ModelOptions {
  gate: Gate;
  /** The agent's id in the policy. */
  agent: string;
  model: ChatModel;
  /** LangChain tools that the policy declares with `effect: read`. They run behind the gate, in the mode `tools`. */
  tools?: readonly { name: string }[];
  /** By default `tools`, until the model turns out to have none. */
  mode?: Mode;
}

export interface ProposeOptions extends Omit<FlowOptions, "agent">, Pick<ModelOptions, "trustInputLabels"> {
  /** An abort is journalled, and then thrown. */
  signal?: AbortSignal;
}

/** For each action, what carries it out. */
// biome-ignore lint/suspicious/noExplicitAny: each executor knows its own action's arguments
export type Executors = Record<string, Executor<any, unknown>>;

export interface RunOptions extends ProposeOptions {
  executors?: Executors;
}

export interface Proposed {
  dfid: string;
  proposals: PolicyProposal[];
  /** What the model said besides. */
  explanation: string;
  /** Its last reply as it came. */
  raw: string;
  mode: Mode;
  /** Set if the model was not called, failed, could not be read or has used up its tries. */
  failure?: Decision;
}

export interface ProposalOutcome extends Ran<unknown> {
  proposal: PolicyProposal;
  /** Whether an executor was called just now. */
  executed: boolean;
}

export interface ROAResult extends Proposed {
  /** The decision on each proposal of each turn, in order. */
  outcomes: ProposalOutcome[];
}

const COUNTS = ["timeout", "retries", "retryDelay", "maxTries", "memory"] as const;
const OPTIONS = ["gate", "agent", "model", "tools", "mode", "trustInputLabels", ...COUNTS];
/** No other proposal would fare better. */
const FINAL: Code[] = ["STORE_BUSY", "STORE_UNAVAILABLE", "KERNEL_FAULT", "OUTCOME_UNKNOWN"];

/** A Responsibility-Oriented Agent: a model that is bound to its contract's mission, and can only propose. */
export class LangChainROAWrapper {
  readonly #options: ROAOptions;
  readonly #guard: GateMiddleware;
  #mode: Mode;

  constructor(options: ROAOptions) {
    knownOptions(options, OPTIONS);
    const { gate, agent, model, tools = [], mode = "tools" } = options;
    this.#guard = gateMiddleware({ gate, agent, caller: ({ configurable }) => configurable.dimgate_caller });
    [this.#options, this.#mode] = [options, mode];
    const { reads } = this.prompt();
    const isCount = (value = 0): boolean => Number.isInteger(value) && value >= 0 && value < 2 ** 31;
    const [write, count] = [
      tools.find(({ name }) => !reads.includes(name)),
      COUNTS.find((name) => !isCount(options[name])),
    ];
    const mistake =
      (typeof model?.invoke !== "function" && "`model` must be a LangChain chat model") ||
      (write &&
        `the policy does not let \`${agent}\` use \`${write.name}\` with \`effect: read\`; give an action to \`executors\``) ||
      ((tools as Tool[]).some((tool) => tool.returnDirect) &&
        "a tool with `returnDirect` would end the turn unheard") ||
      (count && `\`${count}\` must be a whole number, 0 or more`);
    if (mistake) throw new DimgateError("BAD_REQUEST", mistake);
    new Toolset(gate, agent).meet(tools, { areAll: false });
  }

  /** What the model is told of its contract, for a caller with these roles. */
  prompt({
    trustInputLabels = this.#options.trustInputLabels ?? false,
    ...caller
  }: Caller & Pick<ModelOptions, "trustInputLabels"> = {}): Prompt {
    const { runtime, handle } = this.#options.gate.internals;
    return runtime.setup("makePrompt", {
      handle,
      caller: callerOf(this.#options.agent, caller),
      mode: this.#mode,
      trustInputLabels,
    });
  }

  /** Gives the model one turn. Nothing is decided, and only read tools run. */
  async propose(input: string | object, options: ProposeOptions = {}): Promise<Proposed> {
    const { consultation, messages, failure } = await this.#begin(input, options);
    return proposed(
      consultation,
      ...(failure
        ? ([refused(failure), this.#mode] as const)
        : await this.#turn(consultation, messages, options)),
    );
  }

  /**
   * Proposes and decides, and gives the model new tries while it is rejected. Only `executors` run anything,
   * each accepted proposal at most once. What one throws is thrown on.
   */
  async run(input: string | object, { executors, ...options }: RunOptions = {}): Promise<ROAResult> {
    const { consultation, messages, failure } = await this.#begin(input, options);
    let result: ROAResult = { ...proposed(consultation, refused(failure), this.#mode), outcomes: [] };
    for (; !failure; consultation.tries++) {
      const [heard, mode] = await this.#turn(consultation, messages, options);
      const [turn, outcomes] = [crypto.randomUUID(), [] as ProposalOutcome[]];
      for (const proposal of heard.proposals)
        outcomes.push(
          await carryOut(consultation.subject.flow, proposal, executors, { turn, signal: options.signal }),
        );
      result = {
        ...(heard.message
          ? proposed(consultation, heard, mode)
          : { ...result, mode, failure: heard.failure ?? undefined }),
        proposals: [...result.proposals, ...heard.proposals],
        outcomes: [...result.outcomes, ...outcomes],
      };
      const rejected = outcomes.filter(({ verdict }) => verdict === "REJECT");
      const mayImprove = rejected.length > 0 && !rejected.some(({ code }) => FINAL.includes(code));
      if (!mayImprove && heard.failure?.code !== "UNREADABLE_REPLY") break;
      messages.push(...feedbackOn(mode, heard, outcomes));
    }
    return result;
  }

  /** Sends a proposal to the gate without asking the model: after `propose`, or again once it is approved. */
  execute(
    proposal: PolicyProposal,
    { executors, signal, trustInputLabels: _, ...caller }: RunOptions = {},
  ): Promise<ProposalOutcome> {
    const { gate, agent } = this.#options;
    return carryOut(gate.flow({ ...caller, agent, dfid: proposal.dfid }), proposal, executors, { signal });
  }

  /** Undoes what was executed in a flow, newest first, each through the gate. */
  compensate(
    dfid: string,
    { executors, ...caller }: Caller & { executors: Executors },
  ): Promise<Compensated> {
    return this.#options.gate.flow({ ...caller, agent: this.#options.agent, dfid }).compensate(executors);
  }

  async #begin(given: string | object, { signal, trustInputLabels, ...caller }: ProposeOptions) {
    signal?.throwIfAborted();
    const { gate, agent, model } = this.#options;
    const [flow, text] = [
      gate.flow({ ...caller, agent }),
      typeof given === "string" ? given.toWellFormed() : dataText(given, "the input"),
    ];
    const noted = await flow.input(text);
    const input = noted.text ?? "";
    const options = {
      ...this.#options,
      trustInputLabels: trustInputLabels ?? this.#options.trustInputLabels,
    };
    return {
      consultation: new Consultation({
        driver: gate.internals.driver,
        flow,
        input,
        model: nameOfModel(model),
        signal,
        options,
      }),
      messages: [new langchain.HumanMessage({ id: crypto.randomUUID(), content: input })] as BaseMessage[],
      failure: noted.verdict === "ACCEPT" ? undefined : noted,
    };
  }

  async #turn(
    consultation: Consultation,
    messages: BaseMessage[],
    options: ProposeOptions,
  ): Promise<[Heard, Mode]> {
    const [{ model, tools = [], mode: fixed }, mode] = [this.#options, this.#mode];
    const { role, user, tenant, version, signal } = options;
    const caller = { role, user, tenant, version };
    const kit = () => {
      const { tool, reads } = this.prompt(caller);
      const offered = (tools as Tool[]).filter(({ name }) => reads.includes(name));
      return { model, action: tool as ToolSpec, reads: offered, guard: this.#guard, caller };
    };
    const heard = await (mode === "text"
      ? turnInText(consultation, model, messages)
      : turnWithTools(consultation, kit(), messages));
    signal?.throwIfAborted();
    if (heard.again !== "withoutTools" || fixed) return [heard, mode];
    this.#mode = "text";
    return this.#turn(consultation, messages, options);
  }
}

function proposed(
  { subject }: Consultation,
  { proposals, explanation, raw, failure }: Heard,
  mode: Mode,
): Proposed {
  return { dfid: subject.flow.dfid, proposals, explanation, raw, mode, failure: failure ?? undefined };
}

/** An accepted proposal that has no executor gives its claim back, so that it can be executed later. */
async function carryOut(
  flow: Flow,
  proposal: PolicyProposal,
  executors: Executors = {},
  more: { turn?: string; signal?: AbortSignal },
): Promise<ProposalOutcome> {
  const { policy_kind: tool, params: args, call_id: callId, confidence, proposed_at: proposedAt } = proposal;
  const call = { tool, args, callId, confidence: confidence ?? undefined, proposedAt, ...more };
  const execute = Object.hasOwn(executors, tool) ? executors[tool] : undefined;
  const ran = await flow.dispatch(call, execute, { remember: true });
  return { ...ran, proposal, executed: execute !== undefined && ran.verdict === "ACCEPT" && !ran.replayed };
}
