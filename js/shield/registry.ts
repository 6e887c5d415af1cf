// Keeps an agent's entry in the registry in step with the roles that stand beside its tools.

import { DimgateError, inWords, knownOptions, WideningError } from "../errors.js";
import type { Difference } from "../protocol.js";
import { ShieldError, type Transport } from "./transport.js";

export interface ToolOptions {
  /** Who may call it. `[]` is nobody. Left out, the registry keeps what it has, and a new tool is not granted. */
  roles?: readonly string[];
  /** Whether each call waits for a person. Left out, the registry keeps what it has. */
  destructive?: boolean;
}

export interface SyncOptions {
  /** The agent's name for people. */
  name?: string;
  description?: string;
  /** Gives the diff, and writes nothing. */
  dryRun?: boolean;
  /** Lets the sync allow more than the registry did. */
  allowWidening?: boolean;
  /** With `false`, a widening is only printed. */
  strict?: boolean;
}

export interface Synced {
  /** Whether the agent was new to the registry. */
  created: boolean;
  /** False in a dry run. */
  applied: boolean;
  changes: Difference[];
  widens: boolean;
  /** What happened, in words. */
  message: string;
  /** For each role, its tools among those declared here. */
  role_permissions: Record<string, string[]>;
}

/** An agent's entry, as the protocol spells it. */
export interface Matrix {
  agent_id: string;
  name: string;
  tools: string[];
  role_permissions: Record<string, string[]>;
  /** For each tool, its roles. `[]` is nobody, and a tool that is missing here is open to any caller. */
  tool_roles: Record<string, string[]>;
  destructive: Record<string, boolean>;
  status: string;
}

export interface AuditFinding {
  finding: "no_registry" | "tool_not_registered" | "registered_not_in_code" | "role_undeclared";
  tool?: string;
  message: string;
}

export type Declared = ReadonlyMap<string, ToolOptions>;

const ROUTE = "/v1/agents/registry";

export async function matrixOf(transport: Transport, agent: string): Promise<Matrix | undefined> {
  const { agents } = await transport.request<{ agents: Record<string, Matrix> }>("GET", ROUTE);
  return Object.hasOwn(agents, agent) ? agents[agent] : undefined;
}

export async function sync(
  transport: Transport,
  agent: string,
  tools: Declared,
  options: SyncOptions,
): Promise<Synced> {
  knownOptions(options, ["name", "description", "dryRun", "allowWidening", "strict"]);
  if (tools.size === 0)
    throw new DimgateError(
      "BAD_REQUEST",
      "there are no tools to sync; declare them with `shield.tool` first",
    );
  const { name, description, dryRun = false, allowWidening = false, strict = true } = options;
  const stated = (key: keyof ToolOptions) =>
    Object.fromEntries(
      [...tools].flatMap(([tool, own]) => (own[key] === undefined ? [] : [[tool, own[key]]])),
    );
  const role_permissions = byRole(tools);
  // An update names only its own tools, so that two syncs at once lose nothing.
  const body = {
    name,
    description,
    tool_roles: stated("roles"),
    destructive: stated("destructive"),
    dry_run: dryRun,
    allow_widening: allowWidening || !strict,
  };
  const send = (method: string, path: string, more?: object) =>
    transport.request<Pick<Synced, "changes" | "applied">>(method, path, { ...body, ...more });
  const update = () => send("PUT", `${ROUTE}/${encodeURIComponent(agent)}`);

  let [created, note] = [!(await matrixOf(transport, agent)), ""];
  const register = () =>
    send("POST", ROUTE, { agent_id: agent, role_permissions }).catch((error: ShieldError) => {
      if (error.status !== 409) throw error;
      [created, note] = [false, "; it had been registered meanwhile (409), so this is an update"];
      console.warn(`dimgate: \`${agent}\`${note}`);
      return update();
    });
  const printed = (changes: Difference[]): Difference[] => {
    console.warn(`dimgate: the sync of \`${agent}\` widens what is allowed\n${inWords(changes)}`);
    return changes;
  };
  const { changes, applied } = await (created ? register() : update()).catch((error) => {
    throw error instanceof ShieldError && error.status === 412
      ? new WideningError(printed(error.changes))
      : error;
  });
  const isNew = (path: string): boolean => created && path.startsWith(`agents.${agent}.`);
  const widens = changes.some(({ direction, path }) => direction === "wider" && !isNew(path));
  if (widens) printed(changes);
  const message = `\`${agent}\` ${applied ? "is" : "would be"} ${created ? "registered" : "updated"}${note}`;
  return { created, applied, changes, widens, message, role_permissions };
}

function byRole(tools: Declared): Record<string, string[]> {
  const permitted = new Map<string, string[]>();
  for (const [tool, { roles = [] }] of tools)
    for (const role of new Set(roles)) permitted.set(role, [...(permitted.get(role) ?? []), tool]);
  return Object.fromEntries(permitted);
}

export function audit(agent: string, matrix: Matrix | undefined, tools: Declared): AuditFinding[] {
  const findings: AuditFinding[] = [];
  if (!matrix) {
    const message = `NO REGISTRY: \`${agent}\` is not registered, so every call is denied. Run \`syncRegistry\`.`;
    console.warn(`dimgate: ${message}`);
    findings.push({ finding: "no_registry", message });
  }
  const registered = matrix?.tools ?? [];
  for (const [tool, { roles }] of tools) {
    if (!registered.includes(tool))
      findings.push({
        finding: "tool_not_registered",
        tool,
        message: `\`${tool}\` is not in the registry, so nobody may call it`,
      });
    if (!roles)
      findings.push({
        finding: "role_undeclared",
        tool,
        message: `\`${tool}\` has no \`roles\` in code, so a sync leaves its roles alone`,
      });
  }
  for (const tool of registered.filter((name) => !tools.has(name)))
    findings.push({
      finding: "registered_not_in_code",
      tool,
      message: `\`${tool}\` is in the registry, and this program lacks it`,
    });
  return findings;
}
