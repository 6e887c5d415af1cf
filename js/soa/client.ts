// Authenticated POSTs to a Runner.

import { within } from "../abort.js";
import { isRecord } from "../json.js";
import { badOption, milliseconds, text } from "./options.js";

export interface RunnerOptions {
  runnerBaseUrl: string;
  /** A token, or a function that gives the current one. */
  bearer: string | (() => string | PromiseLike<string>);
  /** For the bearer, the request and its answer together; 5,000 by default. */
  timeoutMs?: number;
  fetchImpl?: typeof fetch;
}

export interface RunnerAnswer {
  ok: boolean;
  status: number;
  /** Empty unless it is a JSON object. */
  body: Record<string, unknown>;
}

export class RunnerClient {
  readonly url: string;
  readonly #options: RunnerOptions;
  readonly #timeoutMs: number;

  constructor(options: RunnerOptions, path: string) {
    const base = text("runnerBaseUrl", options?.runnerBaseUrl).replace(/\/+$/, "");
    if (!/^https?:\/\//i.test(base) || !URL.canParse(base))
      throw badOption("`runnerBaseUrl` must be an http or https URL");
    this.url = `${base}/${path.replace(/^\//, "")}`;
    this.#options = options;
    this.#timeoutMs = milliseconds("timeoutMs", options.timeoutMs ?? 5000);
  }

  post(body: object, idempotencyKey: string): Promise<RunnerAnswer> {
    return within(this.#timeoutMs, (late, { signal }) =>
      Promise.race([late, this.#send(body, idempotencyKey, signal)]),
    );
  }

  async #send(body: object, idempotencyKey: string, signal: AbortSignal): Promise<RunnerAnswer> {
    const { bearer, fetchImpl = fetch } = this.#options;
    const token = text("bearer", typeof bearer === "function" ? await bearer() : bearer);
    const response = await fetchImpl(this.url, {
      method: "POST",
      headers: {
        authorization: `Bearer ${token}`,
        "content-type": "application/json",
        "idempotency-key": idempotencyKey,
      },
      body: JSON.stringify(body),
      redirect: "error",
      signal,
    });
    const answer: unknown = await response.json().catch(() => undefined);
    return { ok: response.ok, status: response.status, body: isRecord(answer) ? answer : {} };
  }
}

/** A Runner names a failure in either field. */
export function failureIn({ status, body }: RunnerAnswer): string {
  return [`HTTP ${status}`, body.error, body.reason].filter((part) => typeof part === "string").join(" ");
}
