import { environment } from "#platform";
import { DimgateError, knownOptions } from "../errors.js";
import type { Gate } from "../gate.js";
import type { Tool } from "../intercept/tool.js";
import { CustomPolicies } from "./policies.js";
import {
  type AuditFinding,
  audit,
  type Matrix,
  matrixOf,
  type Synced,
  type SyncOptions,
  sync,
  type ToolOptions,
} from "./registry.js";
import { Session, type SessionOptions, type Shared } from "./session.js";
import { embedded, type Remote, remote } from "./transport.js";

/** A gate in this process, or a server. On a server, the API key alone chooses the tenant. */
export type ShieldOptions = { agent: string } & ({ gate: Gate } | Remote);

/** Roles beside the tools, and policies on text, for one agent. */
export class ShieldClient {
  readonly policies: CustomPolicies;
  readonly #shared: Shared & { tools: Map<string, Tool> };
  readonly #declared = new Map<string, ToolOptions>();

  constructor(options: ShieldOptions) {
    knownOptions(
      options,
      "gate" in options ? ["agent", "gate"] : ["agent", "url", "apiKey", "proxyToken", "timeout"],
    );
    const { agent } = options;
    if (typeof agent !== "string" || agent === "")
      throw new DimgateError("BAD_REQUEST", "`agent` is required");
    if ("gate" in options && !options.gate?.internals)
      throw new DimgateError("BAD_REQUEST", "the `gate` must be from `await createGate()`");
    const transport = "gate" in options ? embedded(options.gate, agent) : remote(options, agent);
    this.#shared = { transport, agent, tools: new Map(), waiting: new Map() };
    this.policies = new CustomPolicies(transport);
  }

  /** From `LLM_SHIELD_URL`, `TENANT_API_KEY`, `AGENT_ID` and, if a proxy needs it, `SHIELD_PROXY_TOKEN`. */
  static fromEnv(variables: Record<string, string | undefined> = environment): ShieldClient {
    const read = (name: string): string | undefined => variables[name]?.trim() || undefined;
    const needed = (name: string): string => {
      const value = read(name);
      if (value === undefined) throw new DimgateError("BAD_REQUEST", `set ${name}`);
      return value;
    };
    const [url, apiKey, agent] = [
      needed("LLM_SHIELD_URL"),
      needed("TENANT_API_KEY"),
      read("SHIELD_AGENT_KEY") ?? needed("AGENT_ID"),
    ];
    return new ShieldClient({ url, apiKey, agent, proxyToken: read("SHIELD_PROXY_TOKEN") });
  }

  /** Declares a LangChain tool and who may call it. The tool comes back unguarded: give a model `session(role).tools()`. */
  tool<T extends { name: string }>(tool: T, options: ToolOptions = {}): T {
    knownOptions(options, ["roles", "destructive"]);
    const { roles = [], destructive = false } = options;
    const mistake =
      (typeof (tool as Partial<Tool>)?._call !== "function" &&
        "`shield.tool` takes a LangChain tool, as `tool(…)` makes one") ||
      (this.#declared.has(tool.name) && `two tools are named \`${tool.name}\``) ||
      (!(Array.isArray(roles) && roles.every((role) => role && typeof role === "string")) &&
        "`roles` must be a list of names") ||
      (typeof destructive !== "boolean" && "`destructive` must be true or false");
    if (mistake) throw new DimgateError("BAD_REQUEST", mistake);
    this.#declared.set(tool.name, structuredClone(options));
    this.#shared.tools.set(tool.name, tool as unknown as Tool);
    return tool;
  }

  /** Writes the declared roles to the registry. A sync that would allow more prints its diff and throws. */
  syncRegistry(options: SyncOptions = {}): Promise<Synced> {
    return sync(this.#shared.transport, this.#shared.agent, this.#declared, options);
  }

  /** Who may call what. Undefined if the agent is not registered, and so may call nothing. */
  registry(): Promise<Matrix | undefined> {
    return matrixOf(this.#shared.transport, this.#shared.agent);
  }

  /** Where the code and the registry differ. */
  async auditRegistry(): Promise<AuditFinding[]> {
    return audit(this.#shared.agent, await this.registry(), this.#declared);
  }

  /** Binds a caller. Take the role from your own authentication, and never from the model. */
  session(role: string | readonly string[], options: SessionOptions = {}): Session {
    knownOptions(options, ["user", "dfid"]);
    return new Session(this.#shared, { role, user: options.user, dfid: options.dfid });
  }
}
