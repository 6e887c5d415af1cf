// The two ways to reach Shield's routes: a gate in this process, and a server.

import { DimgateError, messageOf } from "../errors.js";
import type { Outcome } from "../flow.js";
import type { Gate } from "../gate.js";
import { dataText } from "../json.js";
import type { Decision, Difference } from "../protocol.js";

/** A route has refused a request, or could not be reached. */
export class ShieldError extends Error {
  override readonly name = "ShieldError";

  constructor(
    /** The HTTP status, or 0 if there was no answer. */
    readonly status: number,
    message: string,
    /** What a change that was refused for widening would have done. */
    readonly changes: Difference[] = [],
  ) {
    super(message);
  }
}

/** Who a request is made for. */
export interface Actor {
  role?: string | readonly string[];
  user?: string | object;
  dfid?: string;
}

export interface ToolCall extends Actor {
  dfid: string;
  callId: string;
  tool: string;
  args: unknown;
}

export interface Decided extends Decision {
  intent?: { attempt: number; idempotencyKey: string; screened?: boolean };
  /** Set if the tool must get other arguments than were sent. */
  args?: unknown;
  approvalId?: string;
  replayed: boolean;
  result?: unknown;
  error?: string;
}

export interface Transport {
  /** The body of a 200. Anything else throws a `ShieldError`. */
  request<Answer>(method: string, path: string, body?: object, actor?: Actor): Promise<Answer>;
  decide(call: ToolCall): Promise<Decided>;
  settle(call: ToolCall, attempt: number, outcome: Outcome): Promise<unknown>;
}

function answerOf<Answer>(status: number, body: unknown): Answer {
  if (status === 200 && typeof body === "object" && body !== null) return body as Answer;
  const { detail = "the answer is not Shield's", changes } = (body ?? {}) as {
    detail?: unknown;
    changes?: Difference[];
  };
  throw new ShieldError(
    status,
    `${status}: ${typeof detail === "string" ? detail : JSON.stringify(detail)}`,
    changes,
  );
}

export function embedded(gate: Gate, agent: string): Transport {
  const flowOf = ({ role, user, dfid }: Actor = {}) => gate.flow({ agent, role, user, dfid });
  return {
    async request(method, path, body, actor) {
      const request = {
        flow: flowOf(actor).reference,
        method,
        path,
        body: body ? dataText(body, "the request") : "",
      };
      const answer = await gate.internals.driver.ask("shield", request).catch((error: DimgateError) => {
        throw new ShieldError(error.code === "BAD_REQUEST" ? 400 : 503, error.message);
      });
      return answerOf(...answer);
    },
    async decide(call) {
      const submitted = await flowOf(call).submit(call);
      if (submitted.code.startsWith("STORE_")) throw new ShieldError(503, submitted.reason);
      return { ...submitted, args: submitted.intent?.args };
    },
    settle: (call, attempt, outcome) =>
      flowOf(call).settle({ ...call, attempt, id: "", idempotencyKey: "" }, outcome),
  };
}

export interface Remote {
  url: string;
  apiKey: string;
  proxyToken?: string;
  /** How long a request may take, in milliseconds; 30,000 by default. */
  timeout?: number;
}

export function remote({ url, apiKey, proxyToken, timeout = 30_000 }: Remote, agent: string): Transport {
  const base = URL.canParse(url) ? new URL(url) : undefined;
  if (!base?.protocol.startsWith("http") || base.password)
    throw new DimgateError("BAD_REQUEST", "the `url` must be http or https, with no password");
  // `fetch` would quote a header that it refuses.
  if (![apiKey, proxyToken ?? "-"].every((secret) => /^[!-~]+$/.test(secret ?? "")))
    throw new DimgateError("BAD_REQUEST", "the API key and the proxy token must be ASCII without spaces");

  async function request<Answer>(
    method: string,
    path: string,
    body?: object,
    { role, dfid }: Actor = {},
  ): Promise<Answer> {
    const named = {
      "X-Agent-Key": agent,
      "X-User-Role": [role ?? []].flat().join(),
      "X-Shield-Run-Id": dfid,
    };
    const headers = [
      ...Object.entries({
        "Content-Type": "application/json",
        "X-API-Key": apiKey,
        "X-Shield-Proxy-Token": proxyToken,
      }),
      ...Object.entries(named).map(([name, value]) => [name, value && encodeURI(value)]),
    ].filter((header): header is [string, string] => Boolean(header[1]));
    const options = {
      method,
      headers,
      body: body && dataText(body, "the request"),
      redirect: "manual" as const,
    };
    const response = await fetch(url.replace(/\/+$/, "") + path, {
      ...options,
      signal: AbortSignal.timeout(timeout),
    }).catch((error) => {
      throw new ShieldError(0, `cannot reach ${base?.origin}: ${messageOf(error.cause ?? error)}`);
    });
    return answerOf(response.status, await response.json().catch(() => undefined));
  }
  return {
    request,
    decide: (call) => request("POST", "/v1/decide", { agent, ...call }),
    settle({ tool: _, ...call }, attempt, outcome) {
      const error = "error" in outcome && outcome.error !== undefined ? messageOf(outcome.error) : undefined;
      return request("POST", "/v1/settle", {
        agent,
        ...call,
        settle: { status: "succeeded", ...outcome, error, attempt },
      });
    },
  };
}
