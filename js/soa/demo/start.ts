// The demo: a back end on loopback, and an adapter before it.

import type { ActiveMode } from "../../protocol.js";
import { ADAPTER_VERSION } from "../card.js";
import { newId } from "../digest.js";
import type { EventBridge, EventBridgeOptions } from "../events/bridge.js";
import type { ToolRegistry } from "../registry.js";
import { DEMO_SESSION_BEARER, isLoopback } from "../server/access.js";
import { startLangGraphAdapterRunner } from "../server/runner.js";
import { selfSigned, spkiDigests } from "../server/signing.js";
import { DEMO_REGISTRY, startDemoBackEnd } from "./backend.js";

export interface StartAdapterDemoOptions {
  /** 7701 by default. */
  port?: number;
  host?: string;
  sessionId?: string;
  sessionBearer?: string;
  activeMode?: ActiveMode;
  /** Whether to serve `/debug/backend-info`, as it does by default. */
  demoMode?: boolean;
  registry?: ToolRegistry;
  memory?: EventBridgeOptions["memory"];
}

export interface AdapterDemoRunning {
  adapterUrl: string;
  backEndUrl: string;
  backEndBearer: string;
  publisherKid: string;
  sessionId: string;
  sessionBearer: string;
  activeMode: ActiveMode;
  registry: ToolRegistry;
  /** Feeds the session that `/events/recent` serves. */
  bridge: EventBridge;
  close(): Promise<void>;
}

export async function startAdapterDemo(options: StartAdapterDemoOptions = {}): Promise<AdapterDemoRunning> {
  const { port = 7701, host = "127.0.0.1", activeMode = "ReadOnly", demoMode = true, memory } = options;
  const { sessionId = "ses_adapterdemo0000001", sessionBearer = DEMO_SESSION_BEARER } = options;
  const { registry = DEMO_REGISTRY } = options;
  const expectedBearer = isLoopback(host) ? undefined : newId("bearer");
  const backEnd = await startDemoBackEnd({ registry, activeMode, expectedBearer });
  try {
    const signing = selfSigned();
    const adapter = await startLangGraphAdapterRunner({
      baseCard: {
        soaHarnessVersion: "1.0",
        name: signing.kid,
        version: ADAPTER_VERSION,
        url: "https://adapter-demo.invalid",
        protocolVersion: "a2a-0.3",
        agentType: "general-purpose",
        permissions: { activeMode, handler: "Interactive" },
        security: { oauthScopes: [], trustAnchors: [] },
      },
      adapterVersion: ADAPTER_VERSION,
      trust: {
        soaHarnessVersion: "1.0",
        publisher_kid: signing.kid,
        spki_sha256: spkiDigests(signing)[0] as string,
        issuer: `CN=${signing.kid}`,
      },
      signing,
      host,
      port,
      events: { sessionId, sessionBearer, activeMode, registry, memory },
      debug: demoMode ? { backendUrl: backEnd.url, adminReadBearer: backEnd.bearer } : undefined,
    });
    return {
      adapterUrl: adapter.url,
      backEndUrl: backEnd.url,
      backEndBearer: backEnd.bearer,
      publisherKid: signing.kid,
      sessionId,
      sessionBearer,
      activeMode,
      registry,
      bridge: adapter.events?.bridge as EventBridge,
      close: () => adapter.close().then(backEnd.close),
    };
  } catch (error) {
    await backEnd.close();
    throw error;
  }
}
