// Digests over RFC 8785's canonical JSON, and random ids.

import { createHash, randomUUID } from "node:crypto";
import canonicalize from "canonicalize";

/** It throws for what JSON cannot hold, such as `NaN` or half a surrogate pair. */
export function canonicalJson(value: unknown): string {
  return canonicalize(value) ?? "null";
}

export function sha256(data: string | Uint8Array): string {
  return createHash("sha256").update(data).digest("hex");
}

export function digestOf(value: unknown): string {
  return `sha256:${sha256(canonicalJson(value))}`;
}

/** For reports of what has happened, which must not fail. A message counts by its content. */
export function reportedDigest(value: unknown): string {
  const message = value as { getType?: unknown; content?: unknown } | null | undefined;
  const content = typeof message?.getType === "function" ? message.content : value;
  try {
    return digestOf(content);
  } catch {
    return digestOf(typeof content === "string" ? content.toWellFormed() : null);
  }
}

export function newId(prefix: string): string {
  return `${prefix}_${randomUUID().replaceAll("-", "")}`;
}
