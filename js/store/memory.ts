import type { Row, Table } from "../protocol.js";
import type { Change, Fresh, Store } from "./store.js";

/**
 * Rows by key. A deleted row keeps its key, since a `Map` grows slow when one key is deleted and set again
 * and again. The keys are sorted only when a scan needs them so.
 */
class Rows extends Map<string, Row | undefined> {
  /** Undefined once a key has been added. */
  #sorted: string[] | undefined;

  write(key: string, version: string, value: string): void {
    const size = this.size;
    if (this.set(key, { key, version, value }).size > size) this.#sorted = undefined;
  }

  scan(after: string, before: string, limit: number): Row[] {
    this.#sorted ??= [...this.keys()].sort();
    const [keys, rows] = [this.#sorted, [] as Row[]];
    let [low, high] = [0, keys.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((keys[middle] as string) > after) high = middle;
      else low = middle + 1;
    }
    for (let key = keys[low]; key !== undefined && key < before && rows.length < limit; key = keys[++low]) {
      const row = this.get(key);
      if (row) rows.push(row);
    }
    return rows;
  }
}

/** For tests and browsers: all of it is lost with the process. Several gates can share one. */
export class MemoryStore implements Store {
  readonly #tables = { records: new Rows(), journal: new Rows() };
  #secretKey: string | undefined;

  get(table: Table, keys: string[]): Row[] {
    return keys.flatMap((key) => this.#tables[table].get(key) ?? []);
  }

  scan(table: Table, after: string, before: string, limit: number): Row[] {
    return this.#tables[table].scan(after, before, limit);
  }

  commit(first: Change, again: (fresh: Fresh) => Change): void {
    const { records, journal } = this.#tables;
    let change = first;
    for (let fresh = this.#stale(change); fresh.length > 0; fresh = this.#stale(change))
      change = again(fresh);
    for (const [key] of change.append) {
      if (journal.has(key)) throw new Error(`the journal already has the entry \`${key}\``);
    }
    for (const [key, value] of change.put) records.write(key, change.token, value);
    for (const key of change.delete) if (records.has(key)) records.set(key, undefined);
    for (const [key, value] of change.append) journal.write(key, change.token, value);
    for (const [key, value] of change.erase) {
      const entry = journal.get(key);
      if (entry) journal.write(key, entry.version, value);
    }
  }

  secretKey(): string {
    this.#secretKey ??= crypto.getRandomValues(new Uint32Array(8)).join();
    return this.#secretKey;
  }

  #stale(change: Change): Fresh {
    const fresh: Fresh = [];
    for (const [key, version] of change.expect) {
      const row = this.#tables.records.get(key) ?? null;
      if ((row?.version ?? null) !== version) fresh.push([key, row]);
    }
    return fresh;
  }
}
