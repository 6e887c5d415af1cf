// What the package needs of Node. `browser.ts` has the same exports.

import { closeSync, fstatSync, openSync, readFileSync } from "node:fs";
import { DimgateError, messageOf } from "../errors.js";
import { DEFAULT_STORE, FILE_BYTES, POSTGRES_SIGNS } from "../protocol.js";
import type { Store, StoreOptions } from "../store/store.js";

export const environment: Record<string, string | undefined> = process.env;

export async function readModule(): Promise<Uint8Array<ArrayBuffer>> {
  return readFileSync(new URL("../module/dimgate.wasm", import.meta.url));
}

export async function readText(path: string | URL): Promise<string> {
  let file: number | undefined;
  try {
    file = openSync(path, "r");
    if (fstatSync(file).size > FILE_BYTES) throw new Error("TOO_LARGE: it holds more than 64 MiB");
    const text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file));
    warnOfLookalikes(path, text);
    return text;
  } catch (cause) {
    const isMisencoded = (cause as { code?: unknown }).code === "ERR_ENCODING_INVALID_ENCODED_DATA";
    const why = isMisencoded ? "it is in another encoding; save it as UTF-8" : messageOf(cause);
    throw new DimgateError("BAD_REQUEST", `cannot read ${path}: ${why}`, { cause });
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

/** Rules compare code points, so such a name on a list of forbidden ones would forbid nothing. */
function warnOfLookalikes(path: string | URL, text: string): void {
  const lookalike = (part: string) => {
    if (/[\u00a0\u200b]/.test(part)) return "a no-break or zero-width space stands here";
    return part.normalize() === part ? undefined : "a letter is not in composed form (NFC)";
  };
  if (!lookalike(text)) return;
  const lines = text.split("\n");
  const at = lines.findIndex(lookalike);
  process.emitWarning(
    `${path}:${at + 1}: ${lookalike(lines[at] ?? "")}, so this text does not match the same text as typed; ` +
      "retype it, or write a \\u escape if it is meant",
    "DimgateWarning",
  );
}

export async function openStore(location: string | undefined, options: StoreOptions): Promise<Store> {
  if (location === undefined && environment.NODE_ENV === "production") {
    throw new DimgateError(
      "BAD_REQUEST",
      "under NODE_ENV=production, name the `store`: a lost default file means fresh budgets",
    );
  }
  const scheme = location?.match(/^([^/]*):\/\//)?.[1];
  if (scheme === "postgres" || scheme === "postgresql")
    return (await import("../store/postgres.js")).PostgresStore.open(location as string, options);
  if (scheme === undefined && POSTGRES_SIGNS.some((sign) => location?.includes(sign)))
    throw new DimgateError(
      "BAD_REQUEST",
      "a PostgreSQL database is named by a URL that starts with postgres://",
    );
  if (scheme !== undefined || location === "") {
    throw new DimgateError(
      "BAD_REQUEST",
      `\`${scheme ?? ""}\` is no kind of store; use a file, \`postgres://\` or \`memory\``,
    );
  }
  const store = await (await import("../store/sqlite.js")).SqliteStore.open(
    location ?? DEFAULT_STORE,
    options,
  );
  if (location === undefined && store.isNew) console.error(`dimgate: created the store ${store.path}`);
  return store;
}
