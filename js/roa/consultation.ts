// Each call of the model for one input: allowed by the kernel first, and journalled and read by it after.

import type { AIMessage, BaseMessage } from "@langchain/core/messages";
import type { Driver } from "../driver.js";
import { asRejection, type Flow } from "../flow.js";
import { place } from "../intercept/calls.js";
import { replyWithin } from "../model.js";
import {
  type Decision,
  type Interpreted,
  MODEL_RETRIES,
  MODEL_TIMEOUT,
  type Mode,
  type Prompt,
} from "../protocol.js";

export interface ModelOptions {
  /** How long each call of the model may take, in milliseconds; 120,000 by default. A timeout is not retried. */
  timeout?: number;
  /** How often a call is tried again after a transient error; 2 by default. */
  retries?: number;
  /** About the pause before the first retry, in milliseconds; 500 by default. It doubles each time. */
  retryDelay?: number;
  /** The turns that `run` gives the model; by default the contract's `max_rejected_turns`. */
  maxTries?: number;
  /** How many of its recent decisions the agent is reminded of; 5 by default, and 20 at most. */
  memory?: number;
  /** Tells the model to believe the labels in its input. */
  trustInputLabels?: boolean;
}

export interface Heard extends Interpreted {
  /** The model's text, and then the arguments of each of its calls. */
  raw: string;
  message?: AIMessage;
}

export interface Subject {
  driver: Driver;
  flow: Flow;
  input: string;
  model: string;
  signal: AbortSignal | undefined;
  options: ModelOptions;
}

export class Consultation {
  /** The turns that the model has had. */
  tries = 0;
  /** The mode whose prompt is in the journal. */
  #journalled: Mode | undefined;

  constructor(readonly subject: Subject) {}

  /** Calls the model, again after transient errors. A store that fails is a failure, and is not thrown. */
  async ask(
    mode: Mode,
    { messages, reads = [] }: { messages: BaseMessage[]; reads?: string[] },
    call: (prompt: Prompt, signal: AbortSignal) => Promise<unknown>,
  ): Promise<Heard> {
    const { signal, options } = this.subject;
    const bytes = messages.reduce((sum, { content }) => sum + JSON.stringify(content).length, 0);
    for (let failures = 0; ; failures++) {
      const heard = await this.#once(mode, bytes, reads, call).catch((error) => refused(asRejection(error)));
      if (heard.again !== "later" || failures >= (options.retries ?? MODEL_RETRIES)) return heard;
      await pause((options.retryDelay ?? 500) * 2 ** failures * (0.75 + Math.random() / 2), signal);
      if (signal?.aborted) return heard;
    }
  }

  async #once(
    mode: Mode,
    bytes: number,
    reads: string[],
    call: (prompt: Prompt, signal: AbortSignal) => Promise<unknown>,
  ): Promise<Heard> {
    const { driver, input, model, signal, options } = this.subject;
    const { timeout = MODEL_TIMEOUT, memory = 5, trustInputLabels = false, maxTries } = options;
    const [flow, tries] = [this.subject.flow.reference, this.tries];
    const consult = { flow, mode, trustInputLabels, bytes, memory, tries, maxTries };
    const { decision, prompt, ticket } = await driver.ask("consult", consult);
    if (!prompt) return refused(decision);

    const [reply, message] = await replyWithin(timeout, signal, (own) => call(prompt, own));
    if (message) reply.calls = callsIn(message);
    const system = this.#journalled === mode ? undefined : prompt.system;
    const read = await driver.ask("interpret", { flow, ticket, mode, model, input, system, reads, reply });
    this.#journalled = mode;
    const raw = [reply.text, ...reply.calls.map(([, args]) => args)].filter(Boolean).join("\n");
    return { ...read, raw, message };
  }
}

export function refused(failure: Decision | undefined): Heard {
  return { failure, explanation: "", proposals: [], raw: "" };
}

/** The provider's own text wherever it is kept, since LangChain repairs arguments that are cut off. */
function callsIn(message: AIMessage): [string, string][] {
  const valid = (message.tool_calls ?? []).map((call) => [
    call.name,
    place([message], call).rawArgs ?? JSON.stringify(call.args),
  ]);
  const invalid = (message.invalid_tool_calls ?? []).map((call) => [call.name, call.args]);
  return [...valid, ...invalid].map(([name, args]) => [
    String(name).toWellFormed(),
    String(args).toWellFormed(),
  ]);
}

function pause(milliseconds: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, signal?.aborted ? 0 : milliseconds);
    signal?.addEventListener("abort", end);
  });
}
