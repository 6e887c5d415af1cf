import { DimgateError, messageOf } from "../errors.js";
import type { Row, Table } from "../protocol.js";

export type Awaitable<T> = T | Promise<T>;

/** Expected records that were otherwise, as they are now. */
export type Fresh = [key: string, row: Row | null][];

/** One atomic change. */
export interface Change {
  /** The version of every row that it writes. No other change has it. */
  token: string;
  /** Records with the version that each must have, or null if it must be absent. */
  expect: [key: string, version: string | null][];
  /** Records to write, all of them expected. */
  put: [key: string, value: string][];
  /** Records to delete, all of them expected. */
  delete: string[];
  /** New journal entries. One that exists already fails the change. */
  append: [key: string, value: string][];
  /** Journal entries to write again. They keep their versions. */
  erase: [key: string, value: string][];
  /** Whether to drop old copies of erased rows afterwards. */
  forget: boolean;
}

/** Two tables of opaque rows. A store that throws means that nothing runs. */
export interface Store {
  /** The rows with these keys that exist, in any order. */
  get(table: Table, keys: string[]): Awaitable<Row[]>;
  /** Up to `limit` rows whose keys lie strictly between `after` and `before`, in bytewise order. */
  scan(table: Table, after: string, before: string, limit: number): Awaitable<Row[]>;
  /**
   * Applies `change` atomically and durably if every expected record has its version. If not, asks `again`
   * for another change and tries that, keeping its locks where it can.
   */
  commit(change: Change, again: (fresh: Fresh) => Change): Awaitable<void>;
  /** The time by the store's own clock; by default the system's. */
  now?(): number;
  /** Calls `commit` once more jobs have had a chance to join; by default as soon as can be. */
  gather?(commit: () => void): void;
  /** A key for secret arguments that is kept outside the store, if the store can find a place for one. */
  secretKey?(): string;
  close?(): Awaitable<void>;
}

export interface StoreOptions {
  /** How long to wait for another process's lock before `STORE_BUSY`, in milliseconds; 10,000 by default. */
  busyTimeout?: number;
  /** For an operator's script: a file or a database that holds no store is refused, and left as it is. */
  mustExist?: boolean;
}

export const NO_STORE = "it holds no tables of dimgate's";

/** If not, the change only checks. */
export function writes(change: Change): boolean {
  return change.put.length + change.delete.length + change.append.length + change.erase.length > 0;
}

/** Why the store at `place` failed, unless that has a code already. */
export function unavailable(place: string, cause: unknown): DimgateError {
  if (cause instanceof DimgateError) return cause;
  return new DimgateError("STORE_UNAVAILABLE", `the store ${place} cannot be used: ${messageOf(cause)}`, {
    cause,
  });
}
