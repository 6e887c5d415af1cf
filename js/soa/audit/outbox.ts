// The rows that a sink has yet to take, as records in a store.

import { openStore } from "#platform";
import { MemoryStore } from "../../store/memory.js";
import type { Change, Store } from "../../store/store.js";
import { newId, sha256 } from "../digest.js";
import type { AuditRow } from "./forwarder.js";

export interface Letter {
  /** Sorts by age, and is the row's `Idempotency-Key` on every attempt. */
  id: string;
  queuedAt: number;
  row: AuditRow;
}

export class Outbox {
  readonly #location: string | Store | undefined;
  readonly #prefix: string;
  #store: Promise<Store> | undefined;
  #lastTick = 0;

  constructor(location: string | Store | undefined, name: string) {
    this.#location = location === "memory" || location === ":memory:" ? new MemoryStore() : location;
    this.#prefix = `soa-audit/${sha256(name).slice(0, 16)}/`;
  }

  address(row: AuditRow, queuedAt: number): Letter {
    this.#lastTick = Math.max(this.#lastTick + 1, queuedAt * 1000);
    return { id: newId(`aud_${this.#lastTick.toString(36).padStart(12, "0")}`), queuedAt, row };
  }

  put(letter: Letter): Promise<void> {
    return this.#write(letter.id, JSON.stringify(letter));
  }

  remove({ id }: Letter): Promise<void> {
    return this.#write(id, undefined);
  }

  async oldest(limit: number): Promise<Letter[]> {
    const rows = await (await this.#open()).scan("records", this.#prefix, `${this.#prefix}~`, limit);
    return rows.map(({ value }) => JSON.parse(value));
  }

  /** A store that was given as an object stays open. */
  async close(): Promise<void> {
    await (await this.#store?.catch(() => undefined))?.close?.();
  }

  /** Whatever the record's version: another process may be draining the same rows. */
  async #write(id: string, value: string | undefined): Promise<void> {
    const [store, key, token] = [await this.#open(), this.#prefix + id, newId("soa")];
    const change = (version: string | null): Change => ({
      token,
      expect: [[key, version]],
      put: value === undefined ? [] : [[key, value]],
      delete: value === undefined ? [key] : [],
      append: [],
      erase: [],
      forget: false,
    });
    await store.commit(change(null), (fresh) => change(fresh[0]?.[1]?.version ?? null));
  }

  async #open(): Promise<Store> {
    if (typeof this.#location === "object") return this.#location;
    this.#store ??= openStore(this.#location, {}).catch((error: unknown) => {
      this.#store = undefined;
      throw error;
    });
    return this.#store;
  }
}
