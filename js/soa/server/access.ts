// Who may ask: bearers, loopback and rates.

import { timingSafeEqual } from "node:crypto";
import { BlockList, isIP } from "node:net";
import { sha256 } from "../digest.js";
import { badOption } from "../options.js";
import { Refusal, type Request } from "./app.js";

export const DEMO_SESSION_BEARER = "adapter-demo-session-bearer";
export const DEMO_BACK_END_BEARER = "adapter-demo-back-end";

const loopback = new BlockList();
loopback.addSubnet("127.0.0.0", 8);
loopback.addAddress("::1", "ipv6");

export function isLoopback(host = ""): boolean {
  return host === "localhost" || (isIP(host) > 0 && loopback.check(host, isIP(host) === 6 ? "ipv6" : "ipv4"));
}

export function refuseDemoBearer(host: string, bearer: string | undefined): void {
  if (!isLoopback(host) && (bearer === DEMO_SESSION_BEARER || bearer === DEMO_BACK_END_BEARER))
    throw badOption(`the demo's bearers are public, and \`${host}\` is not loopback; choose a secret bearer`);
}

export function bearerIn({ headers }: Request): string | undefined {
  return /^Bearer +(\S.*)$/i.exec(String(headers.authorization ?? ""))?.[1];
}

export function isSameSecret(one: string, other: string): boolean {
  return timingSafeEqual(Buffer.from(sha256(one)), Buffer.from(sha256(other)));
}

/** Gives a function that throws once it has been called `limit` times within a minute. */
export function perMinute(limit: number): () => void {
  let times: number[] = [];
  return () => {
    const now = performance.now();
    times = times.filter((time) => now - time < 60_000);
    const wait = Math.ceil(((times[0] ?? now) + 60_000 - now) / 1000);
    if (times.length >= limit) throw new Refusal(429, "rate-limit-exceeded", { "retry-after": `${wait}` });
    times.push(now);
  };
}
