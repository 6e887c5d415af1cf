// The adapter's HTTP face: its card, its health and a session's events.

import type { ActiveMode } from "../../protocol.js";
import { type AgentCard, type BuildAdapterCardOptions, buildAdapterCard, checkCard } from "../card.js";
import { canonicalJson, sha256 } from "../digest.js";
import { EventBridge, type EventBridgeOptions } from "../events/bridge.js";
import { StreamEventEmitter } from "../events/emitter.js";
import { EventMapper } from "../events/mapper.js";
import { SESSION_ID, sessionIdOf, text } from "../options.js";
import { checkModes, type ToolRegistry } from "../registry.js";
import { bearerIn, isLoopback, isSameSecret, perMinute, refuseDemoBearer } from "./access.js";
import { AdapterFastifyApp, json, Refusal, type Routes } from "./app.js";
import { page } from "./page.js";
import { type Signing, selfSigned, signDetached, spkiDigests } from "./signing.js";

export interface StartLangGraphAdapterRunnerOptions {
  baseCard: object;
  adapterVersion: string;
  /** The publisher's anchor. It is added to the card's `trustAnchors` if they lack it. */
  trust: {
    soaHarnessVersion: string;
    publisher_kid: string;
    spki_sha256: string;
    issuer: string;
    issued_at?: string;
    channel?: string;
  };
  /** Without it, a throwaway key signs the card, which then lists that key as an anchor. */
  signing?: Signing;
  /** 7700 by default. */
  port?: number;
  /** `127.0.0.1` by default. */
  host?: string;
  adapterNotesOverrides?: Omit<BuildAdapterCardOptions, "baseCard" | "adapterVersion">;
  /** Serves `/events/recent`. Without `memory`, the card defers `SV-MEM`. */
  events?: {
    sessionId: string;
    sessionBearer: string;
    activeMode?: ActiveMode;
    registry?: ToolRegistry;
    memory?: EventBridgeOptions["memory"];
  };
  /** `/ready` answers 503 while this is not ready. */
  auditQueue?: { isReady(): Promise<boolean> };
  /** Serves `/debug/backend-info`, which hands out a bearer. Never for production. */
  debug?: { backendUrl: string; adminReadBearer?: string };
}

export interface LangGraphAdapterServer {
  app: AdapterFastifyApp;
  url: string;
  address: { host: string; port: number };
  agentCard: AgentCard;
  events?: { emitter: StreamEventEmitter; bridge: EventBridge; sessionId: string; sessionBearer: string };
  close(): Promise<void>;
}

type Options = StartLangGraphAdapterRunnerOptions;
type Session = NonNullable<LangGraphAdapterServer["events"]>;

export async function startLangGraphAdapterRunner(options: Options): Promise<LangGraphAdapterServer> {
  const { host = "127.0.0.1", port = 7700, debug, auditQueue } = options;
  refuseDemoBearer(text("host", host), options.events?.sessionBearer);
  refuseDemoBearer(host, debug?.adminReadBearer);
  const agentCard = cardOf(options);
  const events = options.events && sessionOf(options.events, agentCard);
  const app = new AdapterFastifyApp({
    "GET /health": () => json(200, { status: "alive", soaHarnessVersion: "1.0" }),
    "GET /ready": async () =>
      !auditQueue || (await auditQueue.isReady())
        ? json(200, { status: "ready" })
        : json(503, { status: "not-ready", reason: "audit-sink-unreachable" }),
    ...(await cardRoutes(agentCard, options)),
    ...(events && eventRoutes(events)),
    ...(debug && debugRoutes(debug)),
  });
  const url = await app.listen({ host, port });
  return { app, url, address: { host, port: app.port }, agentCard, events, close: () => app.close() };
}

function cardOf({ baseCard, adapterVersion, adapterNotesOverrides, events, trust }: Options): AgentCard {
  const deferredTestFamilies = events && !events.memory ? ["SV-MEM"] : undefined;
  const card = buildAdapterCard({ deferredTestFamilies, ...adapterNotesOverrides, baseCard, adapterVersion });
  checkCard(card);
  const field = (name: keyof Options["trust"]): string => text(`trust.${name}`, trust?.[name]);
  addAnchor(card, field("issuer"), field("spki_sha256"), field("publisher_kid"));
  return card;
}

function isAnchor({ security }: AgentCard, spki: string): boolean {
  return (
    security?.trustAnchors?.some(({ spki_sha256 }) => spki_sha256.toLowerCase() === spki.toLowerCase()) ??
    false
  );
}

function addAnchor(card: AgentCard, issuer: string, spki_sha256: string, publisher_kid: string): void {
  if (!isAnchor(card, spki_sha256))
    card.security?.trustAnchors?.push({ issuer, spki_sha256, uri: card.url as string, publisher_kid });
}

async function cardRoutes(card: AgentCard, options: Options): Promise<Routes> {
  const signing = options.signing ?? selfSigned();
  if (!options.signing) addAnchor(card, `CN=${signing.kid}`, spkiDigests(signing)[0] as string, signing.kid);
  const canonical = canonicalJson(card);
  const jws = await signDetached(canonical, signing);
  if (!spkiDigests(signing).some((spki) => isAnchor(card, spki)))
    console.warn("dimgate: no certificate in `signing.x5c` is among the card's trust anchors");
  const serve = (type: string, body: string): Routes[string] => {
    const etag = `"${sha256(body)}"`;
    const headers = { "content-type": type, etag, "cache-control": "max-age=300" };
    return (request) => {
      const held = String(request.headers["if-none-match"] ?? "");
      const isFresh = held === "*" || held.includes(etag);
      return { statusCode: isFresh ? 304 : 200, headers, body: isFresh ? "" : body };
    };
  };
  return {
    "GET /.well-known/agent-card.json": serve("application/json; charset=utf-8", canonical),
    "GET /.well-known/agent-card.jws": serve("application/jose", jws),
  };
}

function sessionOf(events: NonNullable<Options["events"]>, card: AgentCard): Session {
  const { activeMode = "ReadOnly", registry, memory } = events;
  const [sessionId, sessionBearer] = [
    sessionIdOf(events.sessionId),
    text("sessionBearer", events.sessionBearer),
  ];
  checkModes(activeMode, card.permissions?.activeMode as ActiveMode);
  const [emitter, mapper] = [new StreamEventEmitter(), new EventMapper({ card, registry, activeMode })];
  return {
    emitter,
    bridge: new EventBridge({ emitter, sessionId, mapper, memory }),
    sessionId,
    sessionBearer,
  };
}

function eventRoutes({ emitter, sessionId, sessionBearer }: Session): Routes {
  const count = perMinute(120);
  return {
    "GET /events/recent": (request) => {
      const [bearer, asked] = [bearerIn(request), request.query.get("session_id") ?? ""];
      if (!bearer) throw new Refusal(401, "missing-or-invalid-bearer");
      if (!SESSION_ID.test(asked)) throw new Refusal(400, "malformed-session-id");
      if (asked !== sessionId) throw new Refusal(404, "unknown-session");
      if (!isSameSecret(bearer, sessionBearer)) throw new Refusal(403, "session-bearer-mismatch");
      // Only now, so that a stranger cannot use up the session's requests.
      count();
      return page("events", emitter.snapshot(sessionId), (event) => event.event_id, request.query);
    },
  };
}

function debugRoutes({ backendUrl, adminReadBearer }: NonNullable<Options["debug"]>): Routes {
  const info = {
    backend_url: text("debug.backendUrl", backendUrl),
    admin_read_bearer: adminReadBearer ?? null,
  };
  return {
    "GET /debug/backend-info": ({ peer }) =>
      isLoopback(peer) ? json(200, info) : json(403, { error: "loopback-only" }),
  };
}
