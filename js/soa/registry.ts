// The tool registry, and the kernel's resolution of each entry.

import { messageOf } from "../errors.js";
import type { ActiveMode, Control, Permission, RiskClass } from "../protocol.js";
import { startRuntime } from "../runtime.js";
import { badOption, oneOf, text } from "./options.js";

const runtime = await startRuntime();

export const MODES: ActiveMode[] = ["ReadOnly", "WorkspaceWrite", "DangerFullAccess"];
const RISKS: RiskClass[] = ["ReadOnly", "Mutating", "Destructive"];
export const CONTROLS: Control[] = ["AutoAllow", "Prompt", "Deny"];

export interface ToolRegistryEntry {
  name: string;
  risk_class: RiskClass;
  default_control: Control;
}

export type ToolRegistry = readonly ToolRegistryEntry[];
export type Handler = "Interactive" | "Coordinator" | "Autonomous";

/** An Agent Card's `permissions`. */
export interface CardPermissions {
  activeMode: ActiveMode;
  handler?: Handler;
  toolRequirements?: Record<string, Control>;
  policyEndpoint?: string;
}

export interface Lattice {
  registry: ToolRegistry;
  /** The session's mode. */
  activeMode: ActiveMode;
  /** The card's bound on the mode, and its overrides of controls. */
  permissions?: CardPermissions;
}

export function activeModeOf(value: unknown, name = "activeMode"): ActiveMode {
  return oneOf(name, value, MODES);
}

/** Throws if the session's mode is no mode, or exceeds the card's. */
export function checkModes(activeMode: ActiveMode, cardMode: ActiveMode): void {
  runtime.setup("resolvePermission", {
    activeMode: activeModeOf(activeMode),
    cardMode: activeModeOf(cardMode, "permissions.activeMode"),
    riskClass: "ReadOnly",
    defaultControl: "Deny",
  });
}

/** Whether a tool of this class is admitted where only reading is. */
export function onlyReads(riskClass: RiskClass): boolean {
  const asked = { activeMode: "ReadOnly", cardMode: "ReadOnly", defaultControl: "Prompt" } as const;
  return runtime.setup("resolvePermission", { ...asked, riskClass }).decision === "Prompt";
}

export function riskClasses(registry: ToolRegistry = []): Map<string, RiskClass> {
  if (!Array.isArray(registry))
    throw badOption("`registry` must be a list of { name, risk_class, default_control }");
  const risks = new Map<string, RiskClass>();
  for (const entry of registry) {
    const name = text("name of a registry entry", entry?.name);
    if (risks.has(name)) throw badOption(`the registry has \`${name}\` twice`);
    risks.set(name, oneOf(`risk_class of ${name}`, entry.risk_class, RISKS));
  }
  return risks;
}

/** What each registered tool may do in a session. */
export function resolveRegistry({ registry, activeMode, permissions }: Lattice): Map<string, Permission> {
  const { activeMode: cardMode = activeMode, toolRequirements = {}, policyEndpoint } = permissions ?? {};
  checkModes(activeMode, cardMode);
  if (!registry) throw badOption("`registry` is required");
  if (policyEndpoint)
    throw badOption("only a Runner consults a `policyEndpoint`; put its rules in the gate's policy");
  const [known, requirements] = [riskClasses(registry), new Map(Object.entries(toolRequirements))];
  for (const [name, control] of requirements) {
    if (!known.has(name)) throw badOption(`\`toolRequirements\` names \`${name}\`, which the registry lacks`);
    oneOf(`toolRequirements.${name}`, control, CONTROLS);
  }
  const resolve = ({ name, risk_class: riskClass, default_control }: ToolRegistryEntry): Permission => {
    try {
      const defaultControl = oneOf("default_control", default_control, CONTROLS);
      const asked = { activeMode, cardMode, riskClass, defaultControl, requirement: requirements.get(name) };
      return runtime.setup("resolvePermission", asked);
    } catch (error) {
      throw badOption(`the registry's \`${name}\`: ${messageOf(error)}`);
    }
  };
  return new Map(registry.map((entry) => [entry.name, resolve(entry)]));
}
