// The loop around the kernel: ask, fetch, commit. Jobs that wait together share one commit.

import { DimgateError, errorOf, messageOf } from "./errors.js";
import type { LiveFacts } from "./facts.js";
import {
  type Answer,
  BATCH_JOBS,
  type Command,
  type FlowRef,
  type Job,
  type ModelReply,
  type ModelRequest,
  type Page,
  type Read,
  type Row,
  type Step,
} from "./protocol.js";
import type { KeyOf, Runtime, Under } from "./runtime.js";
import type { Awaitable, Change, Fresh, Store } from "./store/store.js";

type ItemOf<Key extends KeyOf<Command>> = Under<Answer, Key> extends { items: (infer Item)[] } ? Item : never;

interface Waiting {
  job: Job;
  resolve(answer: Answer): void;
  reject(error: unknown): void;
}

export interface DriverOptions {
  runtime: Runtime;
  handle: number;
  store: Store;
  facts: LiveFacts;
  judge(request: ModelRequest): Promise<ModelReply>;
  clock: (() => number) | undefined;
  secretKey: string | undefined;
}

const soon = Promise.resolve();

export class Driver {
  readonly #options: DriverOptions;
  readonly #gateId = Array.from(crypto.getRandomValues(new Uint32Array(3)), (word) => word.toString(36)).join(
    "",
  );
  #finished = 0;
  #queue: Waiting[] = [];
  /** Whether a batch is in flight, or about to be. */
  #busy = false;
  /** The jobs that have no answer yet. */
  #open = 0;
  #whenIdle: (() => void) | undefined;

  constructor(options: DriverOptions) {
    this.#options = options;
  }

  now(): number {
    const { clock, store } = this.#options;
    const now = Math.floor(clock ? clock() : (store.now?.() ?? Date.now()));
    if (!(Math.abs(now) < 253e12))
      throw new DimgateError("BAD_REQUEST", "the `clock` must give milliseconds since 1970");
    return now;
  }

  get store(): Store {
    return this.#options.store;
  }

  /** The collections that the application looks up. */
  get liveFacts(): string[] {
    return [...this.#options.facts.sources.keys()];
  }

  /** The same for calls that are proposed before any batch can have released one of them. */
  wave(): string {
    return `${this.#gateId}.${this.#finished}`;
  }

  ask<Key extends KeyOf<Command>>(
    key: Key,
    command: Under<Command, Key>,
    cursor?: string,
  ): Promise<Under<Answer, Key>> {
    if (this.#whenIdle) return Promise.reject(new DimgateError("STORE_UNAVAILABLE", "the gate is closed"));
    this.#open++;
    return new Promise((resolve, reject) => {
      const job = { command: { [key]: command } as unknown as Command, cursor };
      this.#enqueue({
        job,
        resolve: (answer) => resolve((answer as Record<Key, Under<Answer, Key>>)[key]),
        reject,
      });
    });
  }

  /** The items of a command that answers in pages, fetched as they are read. */
  async *items<Key extends KeyOf<Command>>(
    key: Key,
    command: Under<Command, Key>,
  ): AsyncGenerator<ItemOf<Key>> {
    let cursor: string | undefined;
    do {
      const page = (await this.ask(key, command, cursor)) as unknown as Page<ItemOf<Key>>;
      yield* page.items;
      cursor = page.next ?? undefined;
    } while (cursor !== undefined);
  }

  async all<Key extends KeyOf<Command>>(key: Key, command: Under<Command, Key>): Promise<ItemOf<Key>[]> {
    const items: ItemOf<Key>[] = [];
    for await (const item of this.items(key, command)) items.push(item);
    return items;
  }

  /** Takes no more jobs, and waits for those that it has. */
  drain(): Promise<void> {
    return new Promise((resolve) => {
      this.#whenIdle = resolve;
      if (this.#open === 0) resolve();
    });
  }

  #enqueue(waiting: Waiting): void {
    this.#queue.push(waiting);
    if (!this.#busy) this.#schedule();
  }

  #schedule(): void {
    const { store } = this.#options;
    this.#busy = true;
    if (store.gather) store.gather(this.#flush);
    else void soon.then(this.#flush);
  }

  readonly #flush = (): void => {
    const running = this.#run(this.#queue.splice(0, BATCH_JOBS));
    running ? void running.then(this.#rest) : this.#rest();
  };

  readonly #rest = (): void => {
    this.#busy = false;
    if (this.#queue.length > 0) this.#schedule();
  };

  /** It makes no promise for a store that makes none, since each is costly under `AsyncLocalStorage`. */
  #run(batch: Waiting[]): Promise<void> | undefined {
    const { runtime, handle, store, secretKey } = this.#options;
    const [token, jobs] = [this.wave(), batch.map((waiting) => waiting.job)];
    let steps: Step[] = [];
    const decide = (fresh?: Fresh): Change => {
      const [reply, lines] = runtime.run({ handle, now: this.now(), token, secretKey, jobs, fresh });
      const { expect, put, delete: deleted, append, erase, forget } = reply.commit;
      let line = 0;
      const withValue = (key: string): [string, string] => [key, lines[++line] as string];
      steps = reply.steps;
      return {
        token,
        expect,
        put: put.map(withValue),
        delete: deleted,
        append: append.map(withValue),
        erase: erase.map(withValue),
        forget,
      };
    };
    const release = (): undefined => {
      this.#finished++;
      for (let index = 0; index < batch.length; index++)
        this.#advance(batch[index] as Waiting, steps[index] as Step);
    };
    const recover = (thrown: unknown): Promise<void> => this.#recover(batch, storeError(thrown));
    let committing: Awaitable<void>;
    try {
      committing = store.commit(decide(), decide);
    } catch (thrown) {
      return recover(thrown);
    }
    return committing ? Promise.resolve(committing).then(release, recover) : release();
  }

  /** One job can break the kernel or spoil the batch, so each is tried alone. */
  async #recover(batch: Waiting[], error: DimgateError): Promise<void> {
    this.#finished++;
    const isOneJobsFault =
      batch.length > 1 && (error.code === "KERNEL_FAULT" || error.code === "BAD_REQUEST");
    for (const waiting of batch) isOneJobsFault ? await this.#run([waiting]) : this.#fail(waiting, error);
  }

  #advance(waiting: Waiting, step: Step): void {
    if ("done" in step) {
      waiting.resolve(step.done);
      this.#close();
    } else if ("failed" in step) {
      this.#fail(waiting, errorOf(step.failed));
    } else {
      this.#fetch(waiting.job, step).then(
        () => this.#enqueue(waiting),
        (thrown: unknown) => this.#fail(waiting, storeError(thrown)),
      );
    }
  }

  async #fetch(job: Job, need: Exclude<Step, { done: unknown } | { failed: unknown }>): Promise<void> {
    if ("needRows" in need) {
      job.rows = [...(job.rows ?? []), await this.#read(need.needRows)];
    } else if ("needReplies" in need) {
      const replies = await Promise.all(need.needReplies.map(this.#options.judge));
      job.replies = [...(job.replies ?? []), ...replies];
    } else {
      const caller = (Object.values(job.command)[0] as { flow?: FlowRef }).flow?.caller;
      job.facts = [...(job.facts ?? []), ...(await this.#options.facts.fetch(need.needFacts, caller))];
    }
  }

  async #read(read: Read): Promise<Row[]> {
    const { store } = this.#options;
    if ("get" in read) return store.get(read.get.table, read.get.keys);
    return store.scan(read.scan.table, read.scan.after, read.scan.before, read.scan.limit);
  }

  #fail(waiting: Waiting, error: DimgateError): void {
    waiting.reject(error);
    this.#close();
  }

  #close(): void {
    if (--this.#open === 0) this.#whenIdle?.();
  }
}

function storeError(cause: unknown): DimgateError {
  if (cause instanceof DimgateError) return cause;
  return new DimgateError("STORE_UNAVAILABLE", `the store cannot be used: ${messageOf(cause)}`, { cause });
}
