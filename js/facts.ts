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
  async fetch(wanted: [collection: string, key: string][], caller: Caller | undefined): Promise<Fetched[]> {
    const controller = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const tooSlow = new Promise<never>((_, reject) => {
      timer = setTimeout(() => {
        const error = new Error(`no answer within ${this.timeout} ms`);
        reject(error);
        controller.abort(error);
      }, this.timeout);
    });
    const lookup: Lookup = {
      tenant: caller?.tenant ?? undefined,
      user: caller?.user ? JSON.parse(caller.user) : undefined,
      get signal() {
        return controller.signal;
      },
    };
    const fetchOne = async ([collection, key]: [string, string]): Promise<Fetched> => {
      try {
        const source = this.sources.get(collection);
        if (!source) throw new Error("the gate has no source for this collection");
        return {
          collection,
          key,
          value: dataText(await Promise.race([tooSlow, source(key, lookup)]), "the record"),
        };
      } catch (thrown) {
        return { collection, key, error: messageOf(thrown) };
      }
    };
    return Promise.all(wanted.map(fetchOne)).finally(() => clearTimeout(timer));
  }
}
