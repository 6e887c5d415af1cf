// A small Runner for trying the adapter: the kernel decides, and the audit chain is kept in memory.

import { isRecord } from "../../json.js";
import type { ActiveMode, Permission, PermissionOutcome } from "../../protocol.js";
import { deriveRetentionClass } from "../audit/forwarder.js";
import { digestOf } from "../digest.js";
import { SESSION_ID, text } from "../options.js";
import { type Lattice, resolveRegistry, type ToolRegistry } from "../registry.js";
import { bearerIn, DEMO_BACK_END_BEARER, isSameSecret, refuseDemoBearer } from "../server/access.js";
import { AdapterFastifyApp, json, Refusal, type Request, type Response, type Routes } from "../server/app.js";
import { page, RUNNER_VERSION } from "../server/page.js";
import { AuditChain } from "./chain.js";

export const DEMO_REGISTRY: ToolRegistry = [
  { name: "echo", risk_class: "ReadOnly", default_control: "AutoAllow" },
  { name: "read_note", risk_class: "ReadOnly", default_control: "AutoAllow" },
  { name: "add_note", risk_class: "Mutating", default_control: "AutoAllow" },
  { name: "erase_notes", risk_class: "Destructive", default_control: "Prompt" },
];

const OUTCOMES: PermissionOutcome[] = [
  "AutoAllow",
  "Prompt",
  "Deny",
  "CapabilityDenied",
  "ConfigPrecedenceViolation",
];
const DIGEST = /^sha256:[a-f0-9]{64}$/;

/** By default the registry is the demo's, and the mode is `ReadOnly`. */
export interface DemoBackEndOptions extends Partial<Lattice> {
  /** Decides in place of the kernel. It gets `args` only from a client that sends them. */
  decide?(request: { tool_name: string; args: unknown; args_digest: string; session_id: string }): {
    decision: string;
  };
  expectedBearer?: string;
  host?: string;
  port?: number;
}

export interface DemoBackEnd {
  url: string;
  host: string;
  port: number;
  bearer: string;
  /** The rows in the chain, of decisions and invocations alike. */
  appendCount(): number;
  head(): string;
  close(): Promise<void>;
}

type Body = Record<string, unknown>;

export async function startDemoBackEnd(options: DemoBackEndOptions = {}): Promise<DemoBackEnd> {
  const { expectedBearer: bearer = DEMO_BACK_END_BEARER, host = "127.0.0.1", port = 0 } = options;
  refuseDemoBearer(text("host", host), text("expectedBearer", bearer));
  const runner = new DemoRunner(options);
  const { chain } = runner;
  const guarded =
    (route: Routes[string]): Routes[string] =>
    (request) => {
      const given = bearerIn(request);
      if (!given || !isSameSecret(given, bearer))
        throw new Refusal(401, given ? "invalid-bearer" : "missing-bearer");
      return route(request);
    };
  const app = new AdapterFastifyApp({
    "GET /health": () => json(200, { status: "alive", role: "adapter-demo-back-end" }),
    "POST /permissions/decisions": guarded(once((body) => runner.decide(body))),
    "POST /audit/tool-invocations": guarded(once((body) => runner.record(body))),
    "GET /audit/records": guarded(({ query }) => page("records", chain.records, ({ id }) => id, query)),
    "GET /audit/tail": guarded(() =>
      json(200, {
        this_hash: chain.head,
        record_count: chain.records.length,
        last_record_timestamp: chain.records.at(-1)?.timestamp,
        runner_version: RUNNER_VERSION,
        generated_at: new Date().toISOString(),
      }),
    ),
  });
  const url = await app.listen({ host, port });
  const [appendCount, head] = [() => chain.records.length, () => chain.head];
  return { url, host, port: app.port, bearer, appendCount, head, close: () => app.close() };
}

/** A request that repeats an `Idempotency-Key` gets the first answer, and adds no row. */
function once(create: (body: Body) => object): (request: Request) => Response {
  const answers = new Map<string, { request: string; answer: object }>();
  return ({ headers, body }) => {
    const key = String(headers["idempotency-key"] ?? "");
    const earlier = answers.get(key);
    if (earlier && earlier.request !== body) throw new Refusal(409, "idempotency-key-reused");
    const answer = earlier?.answer ?? create(objectIn(body));
    if (key) answers.set(key, { request: body, answer });
    return json(201, { ...answer, ...(earlier && { idempotency_key: key, replayed: true }) });
  };
}

function objectIn(body: string): Body {
  let parsed: unknown;
  try {
    parsed = JSON.parse(body);
  } catch {
    throw new Refusal(400, "malformed-json");
  }
  if (isRecord(parsed)) return parsed;
  throw new Refusal(400, "malformed-request");
}

function field(value: unknown, pattern = /./): string {
  if (value === undefined) throw new Refusal(400, "missing-required-field");
  if (typeof value === "string" && value.isWellFormed() && pattern.test(value)) return value;
  throw new Refusal(400, "malformed-request");
}

class DemoRunner {
  readonly chain = new AuditChain();
  readonly #mode: ActiveMode;
  readonly #permissions: Map<string, Permission>;
  readonly #custom: DemoBackEndOptions["decide"];

  constructor({
    registry = DEMO_REGISTRY,
    activeMode = "ReadOnly",
    permissions,
    decide,
  }: DemoBackEndOptions) {
    this.#permissions = resolveRegistry({ registry, activeMode, permissions });
    [this.#mode, this.#custom] = [activeMode, decide];
  }

  /** It takes the specified body, and the one that `@soa-harness/langgraph-adapter` sends. */
  decide(body: Body): object {
    const hasArgs = "tool_name" in body;
    const known = hasArgs
      ? ["tool_name", "session_id", "args"]
      : ["tool", "session_id", "args_digest", "pda"];
    if (Object.keys(body).some((key) => !known.includes(key))) throw new Refusal(400, "malformed-request");
    const [tool, session_id] = [
      field(hasArgs ? body.tool_name : body.tool),
      field(body.session_id, SESSION_ID),
    ];
    const args_digest = field(hasArgs ? digestOf(body.args ?? {}) : body.args_digest, DIGEST);
    if (body.pda) throw new Refusal(503, "pda-verify-unavailable");
    const permission = this.#custom
      ? permissionOf(this.#custom({ tool_name: tool, args: body.args, args_digest, session_id })?.decision)
      : this.#permissions.get(tool);
    if (!permission) throw new Refusal(404, "unknown-tool");
    const [capability, retention_class] = [this.#mode, deriveRetentionClass(this.#mode)];
    const row = this.chain.append({
      session_id,
      tool,
      args_digest,
      capability,
      retention_class,
      ...permission,
    });
    return {
      decision: row.decision,
      resolved_capability: capability,
      resolved_control: row.control,
      reason: row.reason,
      audit_record_id: row.id,
      audit_this_hash: row.this_hash,
      handler_accepted: true,
      runner_version: RUNNER_VERSION,
      recorded_at: row.timestamp,
    };
  }

  /** The tool has run, so the row is taken whatever the mode. The schema has only `reason` for its outcome. */
  record(body: Body): object {
    const tool = field(body.tool_name);
    const retention = field(body.retention_class, /^(dfa-365d|standard-90d)$/);
    const { id, this_hash, prev_hash, timestamp, retention_class } = this.chain.append({
      session_id: field(body.session_id, SESSION_ID),
      tool,
      args_digest: field(body.args_digest, DIGEST),
      capability: this.#mode,
      retention_class: retention === "dfa-365d" ? retention : "standard-90d",
      ...(this.#permissions.get(tool) ?? permissionOf("AutoAllow")),
      reason: body.ok === false ? "tool-invocation-failed" : "tool-invocation",
    });
    return { record_id: id, this_hash, prev_hash, sink_timestamp: timestamp, retention_class };
  }
}

function permissionOf(given: string | undefined): Permission {
  const decision = OUTCOMES.find((outcome) => outcome === given) ?? "Deny";
  const control = decision === "AutoAllow" || decision === "Prompt" ? decision : "Deny";
  return { decision, control, reason: "decided-by-callback" };
}
