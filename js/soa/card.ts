// The Agent Card, with the notes that mark it as an adapter's.

import { isRecord } from "../json.js";
import { badOption, oneOf, text } from "./options.js";
import type { CardPermissions } from "./registry.js";

export const HOST_FRAMEWORK = "langgraph";
/** The package's version. */
export const ADAPTER_VERSION = "0.1.0";

const DEFERRABLE = ["SV-MEM", "SV-BUD", "SV-SESS"] as const;

export interface TrustAnchor {
  issuer: string;
  spki_sha256: string;
  uri: string;
  publisher_kid?: string;
}

export interface AdapterNotes {
  host_framework: typeof HOST_FRAMEWORK;
  permission_mode: string;
  adapter_version: string;
  deferred_test_families?: string[];
  event_mapping_deviations?: { langgraph_event: string; soa_type: string; rationale: string }[];
}

export interface AgentCard extends Record<string, unknown> {
  name?: string;
  version?: string;
  url?: string;
  permissions?: CardPermissions;
  security?: { trustAnchors?: TrustAnchor[] };
  adapter_notes: AdapterNotes;
}

export interface BuildAdapterCardOptions {
  baseCard: object;
  adapterVersion: string;
  /** `pre-dispatch` by default. */
  permissionMode?: string;
  deferredTestFamilies?: readonly string[];
  eventMappingDeviations?: Readonly<AdapterNotes["event_mapping_deviations"]>;
}

/** A copy of `baseCard` with `adapter_notes`. */
export function buildAdapterCard(options: BuildAdapterCardOptions): AgentCard {
  const { baseCard, adapterVersion, permissionMode = "pre-dispatch" } = options ?? {};
  if (!isRecord(baseCard)) throw badOption("`baseCard` must be an object");
  const notes: AdapterNotes = {
    host_framework: HOST_FRAMEWORK,
    permission_mode: text("permissionMode", permissionMode),
    adapter_version: text("adapterVersion", adapterVersion),
  };
  const { deferredTestFamilies: deferred, eventMappingDeviations: deviations } = options;
  if (deferred?.length)
    notes.deferred_test_families = [deferred]
      .flat()
      .map((one) => oneOf("deferredTestFamilies", one, DEFERRABLE));
  if (deviations?.length) notes.event_mapping_deviations = [...deviations];
  return structuredClone({ ...baseCard, adapter_notes: notes });
}

/** Throws unless the card has the fields that the specification requires of one that is served. */
export function checkCard(card: AgentCard): void {
  const required = ["soaHarnessVersion", "name", "version", "url", "protocolVersion", "agentType"];
  const paths = [
    ...required,
    "permissions.activeMode",
    "permissions.handler",
    "security.oauthScopes",
    "security.trustAnchors",
  ];
  const at = (holder: unknown, key: string): unknown => (isRecord(holder) ? holder[key] : undefined);
  const missing = paths.filter((path) => path.split(".").reduce(at, card) === undefined);
  if (missing.length > 0) throw badOption(`\`baseCard\` lacks ${missing.join(", ")}`);
}
