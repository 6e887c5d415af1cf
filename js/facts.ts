import { within } from "./abort.js";
import { messageOf } from "./errors.js";
import { dataText } from "./json.js";
import type { Caller, Fetched } from "./protocol.js";

export interface Lookup {
  tenant: string | undefined;
  // biome-ignore lint/suspicious/noExplicitAny: it is whatever the application gave the flow
  user: any;
  /** Aborted when the lookup has taken too long. */
  signal: AbortSignal;
}

/** Gives the record with this key, or null or undefined if there is none. The key usually comes from the model. */
export type FactSource = (key: string, lookup: Lookup) => unknown;

/** Live facts: records that the application looks up for each decision. */
export class LiveFacts {
  constructor(
    readonly sources: ReadonlyMap<string, FactSource>,
    private readonly timeout: number,
  ) {}

  /** Looks all up at once. A lookup that fails or is too slow gives an error, on which the kernel rejects. */
  fetch(wanted: [collection: string, key: string][], caller: Caller | undefined): Promise<Fetched[]> {
    return within(this.timeout, (late, aborter) => {
      const lookup: Lookup = {
        tenant: caller?.tenant ?? undefined,
        user: caller?.user ? JSON.parse(caller.user) : undefined,
        // Node makes a signal when it is first read, and slowly.
        get signal() {
          return aborter.signal;
        },
      };
      return Promise.all(wanted.map(([collection, key]) => this.#fetchOne(collection, key, lookup, late)));
    });
  }

  async #fetchOne(collection: string, key: string, lookup: Lookup, late: Promise<never>): Promise<Fetched> {
    try {
      const source = this.sources.get(collection);
      if (!source) throw new Error("the gate has no source for this collection");
      return {
        collection,
        key,
        value: dataText(await Promise.race([late, source(key, lookup)]), "the record"),
      };
    } catch (thrown) {
      return { collection, key, error: messageOf(thrown) };
    }
  }
}
