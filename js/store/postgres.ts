import { setTimeout as sleep } from "node:timers/promises";
import type { Pool, PoolClient } from "pg";
import { DimgateError, importing, messageOf } from "../errors.js";
import { BUSY_TIMEOUT, FORMAT, POSTGRES, POSTGRES_WRITES, type Row, type Table } from "../protocol.js";
import { targetOf } from "./postgres/settings.js";
import { type Change, type Fresh, NO_STORE, type Store, type StoreOptions, unavailable } from "./store.js";

/** Milliseconds between tries to reach a server that has gone away. */
const PAUSE = 50;
/** A firewall may drop an older connection without a word. */
const IDLE = 60_000;
/** The longest wait that both a timer and the server can count. */
const LONGEST = 2 ** 30;
const LOCK_TIMEOUT = "55P03";
const ENDS_SESSION = /^(08|57P|25P03)/;

const NOTHING: Change = { token: "", expect: [], put: [], delete: [], append: [], erase: [], forget: false };

type Query = <T>(sql: string, ...values: unknown[]) => Promise<T[]>;

/** The answer to `POSTGRES_WRITES.attempt`. */
interface Attempted {
  done: boolean;
  fresh: Fresh | null;
  locks: number[];
  now: number;
}

/** The connection ended or fell silent. What was sent may have taken effect. */
class Lost extends Error {}

/** There was no connection, so nothing was sent. */
class Unreachable extends Error {}

/** PostgreSQL, which many machines can share. Each commit is durable, and the time is the server's. */
export class PostgresStore implements Store {
  /** The server's time less the monotonic clock's, as the last commit implies it. */
  #offset = 0;

  private constructor(
    private readonly place: string,
    private readonly pool: Pool,
    private readonly busyTimeout: number,
  ) {}

  /** Connects to a `postgres://` URL, and creates the tables if need be. */
  static async open(
    url: string,
    { busyTimeout = BUSY_TIMEOUT, mustExist }: StoreOptions = {},
  ): Promise<PostgresStore> {
    const { default: pg } = await importing("pg", () => import("pg"));
    const [{ place, config }, wait] = [targetOf(url), Math.min(busyTimeout, LONGEST)];
    const query_timeout = wait + config.connectionTimeoutMillis;
    const pool = new pg.Pool({ ...config, query_timeout, idleTimeoutMillis: IDLE, allowExitOnIdle: true });
    // Unheard, these would end the process. The pool drops the connection, and a query on it fails by itself.
    pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
    const store = new PostgresStore(place, pool, wait);
    try {
      await store.#persistently(async (query) => {
        if (Number(await scalar(query(POSTGRES.exists))) === 0) {
          if (mustExist) throw new Error(NO_STORE);
          await query(POSTGRES.create);
        }
        const format = Number(await scalar(query(POSTGRES.format)));
        if (format !== FORMAT)
          throw new Error(`it has format ${format}, and this version of dimgate reads ${FORMAT}`);
      });
      // An empty commit sets the clock.
      await store.commit(NOTHING, () => NOTHING);
      return store;
    } catch (error) {
      await store.close();
      throw error;
    }
  }

  get(table: Table, keys: string[]): Promise<Row[]> {
    return this.#persistently((query) => query(POSTGRES.get.replace("{table}", table), keys));
  }

  scan(table: Table, after: string, before: string, limit: number): Promise<Row[]> {
    return this.#persistently((query) =>
      query(POSTGRES.scan.replace("{table}", table), after, before, limit),
    );
  }

  commit(first: Change, again: (fresh: Fresh) => Change): Promise<void> {
    let change = first;
    return this.#persistently(async (query, isRetry) => {
      const deadline = performance.now() + this.busyTimeout;
      const attempt = { locks: [] as number[], holding: false, resent: isRetry, wait: 0 };
      for (let inTransaction = false; ; inTransaction = true) {
        attempt.wait = Math.ceil(deadline - performance.now());
        const answer = query(POSTGRES_WRITES.attempt, JSON.stringify(change), JSON.stringify(attempt));
        const { done, fresh, locks, now }: Attempted = JSON.parse(String(await scalar(answer)));
        this.#offset = now - performance.now();
        if (done) {
          if (inTransaction) await query("COMMIT");
          return;
        }
        [attempt.locks, attempt.holding] = [locks, inTransaction && fresh !== null];
        if (fresh) [change, attempt.resent] = [again(fresh), false];
        if (!attempt.holding) await query(inTransaction ? POSTGRES_WRITES.restart : POSTGRES_WRITES.begin);
      }
    });
  }

  now(): number {
    return this.#offset + performance.now();
  }

  /** Calls that finish in one turn of the event loop share a round trip. */
  gather(commit: () => void): void {
    setImmediate(commit);
  }

  close(): Promise<void> {
    return this.pool.end();
  }

  /** Runs `work` again on a new connection if it loses one, and tells it so. */
  async #persistently<T>(work: (query: Query, isRetry: boolean) => Promise<T>): Promise<T> {
    for (let lostAt: number | undefined; ; ) {
      try {
        return await this.#connected((query) => work(query, lostAt !== undefined));
      } catch (error) {
        const isGone = error instanceof Lost || error instanceof Unreachable;
        if (lostAt === undefined && error instanceof Lost) lostAt = performance.now();
        else if (lostAt !== undefined && isGone && performance.now() - lostAt < this.busyTimeout)
          await sleep(PAUSE);
        else throw unavailable(this.place, error);
      }
    }
  }

  /** A connection on which `work` fails is closed, which ends its transaction. */
  async #connected<T>(work: (query: Query) => Promise<T>): Promise<T> {
    const client = await this.pool.connect().catch((cause: Error & { code?: string }) => {
      // When a name has several addresses, the error has only a code.
      throw new Unreachable(messageOf(cause) || cause.code, { cause });
    });
    let failed = true;
    try {
      const done = await work((sql, ...values) => this.#query(client, sql, values));
      failed = false;
      return done;
    } finally {
      client.release(failed);
    }
  }

  async #query<T>(client: PoolClient, sql: string, values: unknown[]): Promise<T[]> {
    try {
      return (await client.query(sql, values)).rows;
    } catch (cause) {
      const { code = "", severity } = cause as { code?: string; severity?: string };
      if (code === LOCK_TIMEOUT)
        throw new DimgateError("STORE_BUSY", `the store ${this.place} stayed locked`);
      // Only the server's own errors have a severity.
      throw severity && !ENDS_SESSION.test(code) ? cause : new Lost(messageOf(cause), { cause });
    }
  }
}

async function scalar(rows: Promise<unknown[]>): Promise<unknown> {
  return Object.values((await rows)[0] ?? {})[0];
}
