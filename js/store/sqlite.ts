import { randomBytes } from "node:crypto";
import {
  closeSync,
  existsSync,
  fsyncSync,
  linkSync,
  mkdirSync,
  openSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Database, Statement } from "better-sqlite3";
import { DimgateError, importing } from "../errors.js";
import { BUSY_TIMEOUT, FORMAT, type Row, SQLITE, SQLITE_WRITES, type Table } from "../protocol.js";
import {
  type Change,
  type Fresh,
  NO_STORE,
  type Store,
  type StoreOptions,
  unavailable,
  writes,
} from "./store.js";

/** A SQLite file, which the processes of one machine can share. Each commit is synced to disk. */
export class SqliteStore implements Store {
  readonly #statements = new Map<string, Statement<unknown[]>>();

  private constructor(
    readonly path: string,
    readonly isNew: boolean,
    private readonly database: Database,
    private readonly busyTimeout: number,
  ) {}

  /** Opens the file, and creates it and its folder if need be, private to their owner. */
  static async open(
    location: string,
    { busyTimeout = BUSY_TIMEOUT, mustExist = false }: StoreOptions = {},
  ): Promise<SqliteStore> {
    const { default: Sqlite } = await importing("better-sqlite3@12", () => import("better-sqlite3"));
    const path = resolve(location);
    let store: SqliteStore | undefined;
    try {
      // An existing file is left unopened, since closing it would drop this process's locks on it.
      const isNew = !mustExist && unlessThere(() => createPrivate(path, ""));
      // SQLite's own waiting would block the event loop.
      store = new SqliteStore(
        path,
        isNew,
        new Sqlite(path, { timeout: 0, fileMustExist: true }),
        busyTimeout,
      );
      const format = await store.#setUp(mustExist);
      if (format !== FORMAT)
        throw new Error(`it has format ${format}, and this version of dimgate reads ${FORMAT}`);
      return store;
    } catch (error) {
      store?.close();
      throw unavailable(path, error);
    }
  }

  #setUp(mustExist: boolean): Promise<unknown> {
    return this.#patiently(() => {
      // Asked first, since the settings rewrite the file's header.
      const isMissing = this.#sql(SQLITE.exists).pluck().get() === 0;
      if (isMissing && mustExist) throw new Error(NO_STORE);
      this.database.exec(SQLITE.connect);
      if (isMissing) this.database.exec(SQLITE.create);
      return this.#sql(SQLITE.format).pluck().get();
    });
  }

  get(table: Table, keys: string[]): Promise<Row[]> {
    return this.#patiently(() => keys.flatMap((key) => this.#row(table, key) ?? []));
  }

  scan(table: Table, after: string, before: string, limit: number): Promise<Row[]> {
    return this.#patiently(
      () => this.#sql(SQLITE.scan.replace("{table}", table)).all(after, before, limit) as Row[],
    );
  }

  async commit(first: Change, again: (fresh: Fresh) => Change): Promise<void> {
    let change = first;
    // A change that only checks needs a snapshot and no lock, until deciding again makes it write.
    const attempt = (): void => {
      const locked = writes(change);
      this.#sql(locked ? "BEGIN IMMEDIATE" : "BEGIN").run();
      for (let fresh = this.#stale(change); fresh.length > 0; fresh = this.#stale(change)) {
        change = again(fresh);
        if (!locked && writes(change)) {
          this.#sql("ROLLBACK").run();
          attempt();
          return;
        }
      }
      this.#write(change);
      this.#sql("COMMIT").run();
    };
    await this.#patiently(attempt);
    // The change is committed, whatever comes of this.
    if (change.forget) await this.#patiently(() => this.#forget()).catch(() => {});
  }

  /** Calls that finish in one turn of the event loop share a sync. */
  gather(commit: () => void): void {
    setImmediate(commit);
  }

  /** From `PATH.key`. */
  secretKey(): string {
    const path = `${this.path}.key`;
    try {
      if (!existsSync(path)) createKey(path);
      const key = readFileSync(path, "utf8").trim();
      if (key === "") throw new Error("the key file is empty");
      return key;
    } catch (error) {
      throw unavailable(path, error);
    }
  }

  close(): void {
    this.database.close();
  }

  #sql(text: string): Statement<unknown[]> {
    const statement = this.#statements.get(text) ?? this.database.prepare(text);
    this.#statements.set(text, statement);
    return statement;
  }

  #row(table: Table, key: string): Row | undefined {
    return this.#sql(SQLITE.get.replace("{table}", table)).get(key) as Row | undefined;
  }

  #stale(change: Change): Fresh {
    const version = this.#sql(SQLITE_WRITES.version).pluck();
    const stale = change.expect.filter(([key, expected]) => (version.get(key) ?? null) !== expected);
    return stale.map(([key]) => [key, this.#row("records", key) ?? null]);
  }

  #write(change: Change): void {
    for (const [key, value] of change.put) this.#sql(SQLITE_WRITES.put).run(key, change.token, value);
    for (const key of change.delete) this.#sql(SQLITE_WRITES.delete).run(key);
    for (const [key, value] of change.append) this.#sql(SQLITE_WRITES.append).run(key, change.token, value);
    for (const [key, value] of change.erase) this.#sql(SQLITE_WRITES.erase).run(value, key);
  }

  #forget(): void {
    if (this.#sql(SQLITE_WRITES.forget).pluck().get()) throw { code: "SQLITE_BUSY" };
  }

  /** Runs `work` again while the file is locked. */
  async #patiently<T>(work: () => T): Promise<T> {
    for (const start = performance.now(); ; await sleep(1)) {
      try {
        return work();
      } catch (error) {
        if (this.database.inTransaction) this.database.exec("ROLLBACK");
        if (!(error as { code?: string }).code?.startsWith("SQLITE_BUSY"))
          throw unavailable(this.path, error);
        if (performance.now() - start >= this.busyTimeout) {
          throw new DimgateError("STORE_BUSY", `the store ${this.path} stayed locked`);
        }
      }
    }
  }
}

function createPrivate(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(path, text, { flag: "wx", mode: 0o600, flush: true });
}

/** Linking a whole file into place lets one of two racing processes win. */
function createKey(path: string): void {
  const draft = `${path}.${randomBytes(8).toString("hex")}`;
  createPrivate(draft, randomBytes(32).toString("hex"));
  unlessThere(() => linkSync(draft, path));
  rmSync(draft);
  // The name has to outlive a power cut too. Windows cannot sync a folder.
  if (process.platform === "win32") return;
  const folder = openSync(dirname(path), "r");
  try {
    fsyncSync(folder);
  } finally {
    closeSync(folder);
  }
}

/** Whether `create` made its file, and did not find it there. */
function unlessThere(create: () => void): boolean {
  try {
    create();
    return true;
  } catch (error) {
    if ((error as { code?: string }).code !== "EEXIST") throw error;
    return false;
  }
}
