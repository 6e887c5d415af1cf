import { DimgateError } from "../errors.js";
import type { ScreenAction, Stage } from "../protocol.js";
import { ShieldError, type Transport } from "./transport.js";

export interface PolicyFields {
  name: string;
  /** By default the name. */
  description?: string;
  /**
   * What a text must not do, in 20 to 2,000 characters. A model judges it, and can err either way: it may pass an
   * attack and block an honest request. Roles are deterministic, so guard what matters with them.
   */
  prompt?: string;
  /** In place of a prompt: a regular expression, which needs no model. */
  pattern?: string;
  action: ScreenAction;
  /** `input` by default. */
  stage?: Stage;
  enabled?: boolean;
  /** From 0.5 to 1; 0.8 by default. A judge that is less sure does not fire the policy. */
  confidenceThreshold?: number;
  /** From 1 to 1,000, lowest first; 100 by default. */
  priority?: number;
}

/** As the protocol spells it. */
export interface CustomPolicy {
  policy_id: string;
  name: string;
  description: string;
  prompt: string | null;
  pattern: string | null;
  action: ScreenAction;
  stage: Stage;
  enabled: boolean;
  confidence_threshold: number;
  priority: number;
  version: number;
}

export interface Validation {
  valid: boolean;
  issues: string[];
  suggestions: string[];
}

const ROUTE = "/v1/tenant/me/policies/custom";
const CHOICES = { action: ["pass", "warn", "redact", "block"], stage: ["input", "output"] };

/** Screens on text. One that a model judges can err either way, while roles are deterministic. */
export class CustomPolicies {
  /** @internal */
  constructor(private readonly transport: Transport) {}

  async list({ enabledOnly = false } = {}): Promise<CustomPolicy[]> {
    const path = enabledOnly ? `${ROUTE}?enabled_only=true` : ROUTE;
    return (await this.transport.request<{ policies: CustomPolicy[] }>("GET", path)).policies;
  }

  /** Validates first, and throws with the issues. A `prompt` is judged by a model, which can err either way. */
  async create({ confidenceThreshold, ...fields }: PolicyFields): Promise<CustomPolicy> {
    const body = {
      confidence_threshold: confidenceThreshold,
      description: fields.name,
      ...fields,
      stage: fields.stage ?? "input",
    };
    for (const name of ["action", "stage"] as const) {
      if (!CHOICES[name].includes(body[name]))
        throw new DimgateError("BAD_REQUEST", `\`${name}\` must be one of ${CHOICES[name].join(", ")}`);
    }
    const { valid, issues } = await this.validate(fields);
    if (!valid || issues.length > 0)
      throw new ShieldError(422, `the policy is not valid: ${issues.join("; ")}`);
    return (await this.transport.request<{ policy: CustomPolicy }>("POST", ROUTE, body)).policy;
  }

  /** Checks the form of a prompt or a pattern. It asks no model, and says nothing of how well one would judge. */
  async validate(test: string | Pick<PolicyFields, "prompt" | "pattern">): Promise<Validation> {
    const { prompt, pattern } = typeof test === "string" ? { prompt: test, pattern: undefined } : test;
    return (
      await this.transport.request<{ validation: Validation }>("POST", `${ROUTE}/validate`, {
        prompt,
        pattern,
      })
    ).validation;
  }

  enable(id: string): Promise<void> {
    return this.#change("POST", id, "/enable");
  }

  disable(id: string): Promise<void> {
    return this.#change("POST", id, "/disable");
  }

  delete(id: string): Promise<void> {
    return this.#change("DELETE", id, "");
  }

  async #change(method: string, id: string, verb: string): Promise<void> {
    await this.transport.request(method, `${ROUTE}/${encodeURIComponent(id)}${verb}`);
  }
}
