// What the package needs of a browser. `node.ts` has the same exports.

import { DimgateError } from "../errors.js";
import type { Store } from "../store/store.js";

export const environment: Record<string, string | undefined> = {};

async function download(url: string | URL): Promise<ArrayBuffer> {
  const response = await fetch(url);
  if (!response.ok) throw new DimgateError("BAD_REQUEST", `cannot read ${url}: status ${response.status}`);
  return response.arrayBuffer();
}

export async function readModule(): Promise<Uint8Array<ArrayBuffer>> {
  return new Uint8Array(await download(new URL("../module/dimgate.wasm", import.meta.url)));
}

export async function readText(url: string | URL): Promise<string> {
  return new TextDecoder("utf-8", { fatal: true }).decode(await download(url));
}

export async function openStore(): Promise<Store> {
  throw new DimgateError("BAD_REQUEST", 'in a browser, the `store` must be "memory" or one of your own');
}
