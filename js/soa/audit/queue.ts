// Forwards audit rows in order, and keeps them through an outage or a restart.

import { messageOf } from "../../errors.js";
import type { Store } from "../../store/store.js";
import { badOption } from "../options.js";
import type { RunnerAuditSinkForwarder, ToolInvocationAuditInput } from "./forwarder.js";
import { type Letter, Outbox } from "./outbox.js";

const [FIRST_RETRY_MS, LAST_RETRY_MS] = [1000, 30_000];
/** A backlog beyond either makes the sink count as unreachable. */
const [BACKLOG_MS, BACKLOG_ROWS] = [60_000, 1000];

export interface AuditQueueOptions {
  sink: RunnerAuditSinkForwarder;
  /** As for a gate: a SQLite file, a `postgres://` URL, `"memory"` or a store; by default `.dimgate/journal.db`. */
  store?: string | Store;
  /** Tells the queues of one store apart; by default the sink's URL. */
  queueName?: string;
  /** Milliseconds since 1970. */
  clock?: () => number;
}

export class AuditQueue {
  readonly #sink: RunnerAuditSinkForwarder;
  readonly #outbox: Outbox;
  readonly #now: () => number;
  /** Rows that the store has yet to take. */
  readonly #unsaved = new Set<Letter>();
  /** When each row that is known to wait was queued, by its id, oldest first. */
  #waiting = new Map<string, number>();
  /** The first reading of the store. */
  readonly #read: Promise<unknown>;
  #isStoreDown = false;
  #isOverdue = false;
  #draining: Promise<void> | undefined;
  #retry: NodeJS.Timeout | undefined;
  #failures = 0;
  #isClosed = false;

  /** It starts on the rows that an earlier process left. */
  constructor({ sink, store, queueName, clock = Date.now }: AuditQueueOptions) {
    if (typeof sink?.send !== "function") throw badOption("`sink` must be a RunnerAuditSinkForwarder");
    if (store === undefined && process.env.NODE_ENV === "production")
      throw badOption(
        "under NODE_ENV=production, name the audit queue's `store`: a lost file means lost rows",
      );
    [this.#sink, this.#outbox, this.#now] = [sink, new Outbox(store, queueName ?? sink.url), clock];
    this.#read = this.#oldest().catch(() => {});
    void this.flush();
  }

  /** Resolves once the row is stored, and does not wait for the sink. If the store fails, the row waits in memory. */
  async append(input: ToolInvocationAuditInput): Promise<void> {
    if (this.#isClosed) throw badOption("the audit queue is closed");
    const row = { ...input, retention_class: this.#sink.retentionClass };
    const letter = this.#outbox.address(row, Math.floor(this.#now()));
    await this.#outbox.put(letter).catch(() => this.#unsaved.add(letter));
    this.#waiting.set(letter.id, letter.queuedAt);
    if (!this.#retry) void this.flush();
  }

  /** False while the store fails, and from when the backlog passes 60 seconds or 1,000 rows until it is gone. */
  async isReady(): Promise<boolean> {
    await this.#read;
    this.#noteBacklog();
    return !(this.#isOverdue || this.#isStoreDown || this.#isClosed || this.#unsaved.size > 0);
  }

  /** Tries the sink now, and says whether every row has been delivered. */
  async flush(): Promise<boolean> {
    if (!this.#isClosed) this.#draining ??= this.#drain();
    await this.#draining;
    return this.#waiting.size === 0 && !this.#isStoreDown;
  }

  /** Tries the sink once more. The rows that are left wait in the store. */
  async close(): Promise<void> {
    if (this.#isClosed) return;
    await this.flush();
    this.#isClosed = true;
    clearTimeout(this.#retry);
    await this.#outbox.close();
  }

  #noteBacklog(): void {
    const [oldest = Number.POSITIVE_INFINITY] = this.#waiting.values();
    this.#isOverdue ||= this.#waiting.size > BACKLOG_ROWS || this.#now() - oldest > BACKLOG_MS;
  }

  async #drain(): Promise<void> {
    clearTimeout(this.#retry);
    this.#retry = undefined;
    try {
      await this.#read;
      for (let letters = await this.#oldest(); this.#waiting.size > 0; letters = await this.#oldest()) {
        for (const letter of letters) {
          await this.#sink.send(letter.row, letter.id);
          await this.#outbox.remove(letter);
          this.#waiting.delete(letter.id);
        }
      }
      [this.#isOverdue, this.#failures] = [false, 0];
    } catch (error) {
      if (this.#failures === 0) console.warn(`dimgate: audit rows are held back: ${messageOf(error)}`);
      const delay = Math.min(FIRST_RETRY_MS * 2 ** this.#failures++, LAST_RETRY_MS);
      // The rows are durable, so they need not keep the process alive.
      this.#retry = setTimeout(() => this.flush(), delay).unref();
    } finally {
      this.#draining = undefined;
    }
  }

  /** The head of the queue. The store has the last word, since other processes may share it. */
  async #oldest(): Promise<Letter[]> {
    try {
      for (const letter of this.#unsaved) {
        await this.#outbox.put(letter);
        this.#unsaved.delete(letter);
      }
      const known = new Set(this.#waiting.keys());
      const letters = await this.#outbox.oldest(BACKLOG_ROWS + 1);
      const since = [...this.#waiting].filter(([id]) => !known.has(id));
      this.#waiting = new Map([...letters.map(({ id, queuedAt }) => [id, queuedAt] as const), ...since]);
      this.#isStoreDown = false;
      this.#noteBacklog();
      return letters;
    } catch (error) {
      this.#isStoreDown = true;
      throw error;
    }
  }
}
