// LangGraph keeps a task's answers in one list and hands them out by the order of `interrupt()` calls. Under
// a gate that order changes from run to run, as finished calls replay and approved ones start. So before
// each pause a note goes into that list, and says whose question the next entry answers.

import type { RunnableConfig } from "@langchain/core/runnables";
import type { Intercepted } from "../intercept/index.js";
import { langgraph, singletons } from "../intercept/peers.js";
import { isSameJson } from "../json.js";
import { type Delivery, type Question, requestFor } from "./approval.js";

/** LangGraph's record of one task. It is the same in 0.2 and 1. */
interface Scratchpad {
  resume: unknown[];
  interruptCounter: number;
  subgraphCounter: number;
  /** An answer that names no interrupt. It stays in the checkpoint, and comes again with each later run. */
  nullResume?: unknown;
  consumeNullResume(): unknown;
}

interface Note {
  /** The approvals that were shown, in order. */
  shown?: Delivery["shown"];
  /** Or the call whose tool asked, by itself or from a graph inside it. */
  call?: string;
  isNested?: boolean;
  /** A bare answer that was there before the question. */
  before?: unknown;
  /** Set once a bare answer has come. */
  isBare?: boolean;
}

/** A tool's own interrupt, held back until the other calls of the task have ended. */
export class Suspension {
  constructor(
    readonly note: Note,
    readonly interrupt: unknown,
  ) {}
}

export type Hold = Question | Suspension;

const RESUME = "__resume__";
/** Graphs inside a task's tools are told apart by a count, which must not depend on which tools run again. */
const SUBGRAPHS_PER_CALL = 1000;

const pauses = new WeakMap<Scratchpad, Pause>();

/** The questions and answers of one task, which all its calls share. */
export class Pause {
  /** The answer to the approvals that were shown last. */
  readonly delivery: Delivery | undefined;
  readonly #scratchpad: Scratchpad;
  readonly #send: (writes: [string, unknown][]) => void;
  readonly #answered: [Note, unknown][] = [];
  /** The last note, if this run came without an answer to it. */
  readonly #open: Note | undefined;
  /** Or else, the last note with its answer. */
  readonly #last: [Note, unknown] | undefined;
  readonly #bare: unknown;
  readonly #working = new Set<Promise<unknown>>();
  readonly #holds: Hold[] = [];
  #raised: Promise<never> | undefined;

  /** Without a checkpointer, nothing can pause. */
  static of({ configurable }: RunnableConfig): Pause | undefined {
    const scratchpad: Scratchpad | undefined = configurable?.__pregel_scratchpad;
    if (!configurable?.__pregel_checkpointer || !scratchpad) return undefined;
    if (!pauses.has(scratchpad)) pauses.set(scratchpad, new Pause(scratchpad, configurable));
    return pauses.get(scratchpad);
  }

  private constructor(scratchpad: Scratchpad, configurable: NonNullable<RunnableConfig["configurable"]>) {
    [this.#scratchpad, this.#send, this.#bare] = [
      scratchpad,
      configurable.__pregel_send,
      scratchpad.nullResume,
    ];
    const entries = scratchpad.resume;
    for (let index = 0; index < entries.length; index++) {
      const note = (entries[index] as { dimgateAsked?: Note } | null | undefined)?.dimgateAsked;
      if (!note) continue;
      const isLast = index === entries.length - 1;
      if (isLast && this.#bare === undefined) {
        this.#open = note;
        entries.pop();
        break;
      }
      if (isLast) {
        entries.push(this.#bare);
        [note.isBare, scratchpad.nullResume] = [true, undefined];
      }
      this.#answered.push([note, entries[++index]]);
      scratchpad.interruptCounter = Math.max(scratchpad.interruptCounter, index);
    }
    this.#last = this.#open ? undefined : this.#answered.at(-1);
    if (!this.#last) return;

    // As `interrupt()` does, in case something else pauses this task after the gate.
    this.#send([[RESUME, entries]]);
    const [{ shown, isBare, before }, value] = this.#last;
    const earlier = [before, ...entries.slice(0, scratchpad.interruptCounter)];
    this.delivery = shown && {
      shown,
      value,
      bareIn: isBare ? String(configurable.checkpoint_ns).split("|")[0] : undefined,
      isRepeat: Boolean(isBare) && earlier.some((answer) => isSameJson(answer, value)),
    };
  }

  /** Runs a tool so that it sees the answers to its own questions and no others. */
  async isolate<T>(
    { key, position }: Intercepted,
    config: RunnableConfig,
    run: (config: RunnableConfig) => Promise<T>,
  ): Promise<T> {
    const own = this.#answered
      .filter(([note]) => note.call === key && !note.isNested)
      .map(([, value]) => value);
    // An interrupt's id comes from the length of the list, so the tool's is as long as the real one will be.
    const skipped = this.#entriesWith({ call: key }).length - own.length;
    const [lastNote, lastValue] = this.#last ?? [];
    const scratchpad: Scratchpad = {
      ...this.#scratchpad,
      resume: [...Array(skipped).fill(null), ...own],
      interruptCounter: skipped - 1,
      subgraphCounter: this.#scratchpad.subgraphCounter + position * SUBGRAPHS_PER_CALL,
      nullResume: lastNote?.call === key && lastNote.isNested ? lastValue : undefined,
      consumeNullResume() {
        const value = this.nullResume;
        this.nullResume = undefined;
        return value;
      },
    };
    const send = (writes: [string, unknown][]): void =>
      this.#send(writes.filter(([channel]) => channel !== RESUME));
    const isolated = {
      ...config,
      configurable: { ...config.configurable, __pregel_scratchpad: scratchpad, __pregel_send: send },
    };
    try {
      return await singletons.AsyncLocalStorageProviderSingleton.runWithConfig(isolated, () => run(isolated));
    } catch (thrown) {
      if (!thrown || !langgraph.isGraphInterrupt(thrown)) throw thrown;
      throw new Suspension(
        { call: key, isNested: scratchpad.interruptCounter < scratchpad.resume.length },
        thrown,
      );
    }
  }

  /** The task does not pause while `work` is under way. Whoever awaits it goes on before the pause does. */
  during<T>(work: Promise<T>): Promise<T> {
    const done = (): unknown => this.#working.delete(work);
    this.#working.add(work);
    work.then(done, done);
    return work;
  }

  /** Raises one interrupt for the whole task: a tool's own if there is one, or else one for all that wait. */
  raise(holds: Hold[]): Promise<never> {
    this.#holds.push(...holds);
    this.#raised ??= this.#raiseWhenIdle();
    return this.#raised;
  }

  async #raiseWhenIdle(): Promise<never> {
    while (this.#working.size > 0) await Promise.allSettled(this.#working);
    const suspension = this.#holds.find((hold) => hold instanceof Suspension);
    const questions = suspension
      ? []
      : (this.#holds as Question[]).toSorted((a, b) => a.position - b.position);
    const note = suspension?.note ?? {
      shown: questions.map(({ approval }) => ({ key: approval.callId, id: approval.id })),
      before: this.#bare,
    };
    const resume = this.#entriesWith(note);
    Object.assign(this.#scratchpad, { resume, interruptCounter: resume.length - 1, nullResume: undefined });
    this.#send([[RESUME, resume]]);
    throw suspension ? suspension.interrupt : langgraph.interrupt(requestFor(questions));
  }

  /** An open question keeps its interrupt's id when it is asked again, and any other gets a new one. */
  #entriesWith(note: Note): unknown[] {
    const open = this.#open;
    const replacesOpen = open && !(open.call === note.call && isSameJson(open.shown, note.shown));
    return [...this.#scratchpad.resume, ...(replacesOpen ? [null] : []), { dimgateAsked: note }];
  }
}
