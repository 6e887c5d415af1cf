// The hook that asks a Runner.

import { messageOf } from "../../errors.js";
import { failureIn, RunnerClient, type RunnerOptions } from "../client.js";
import { digestOf, newId } from "../digest.js";
import { text } from "../options.js";
import { CONTROLS, MODES, type ToolRegistry } from "../registry.js";
import { deny, type Inquiry, ObservingHook, type PermissionDecision } from "./hook.js";
import { type PromptOptions, Prompts } from "./prompts.js";

export interface RunnerBackedPermissionHookOptions extends RunnerOptions {
  sessionId: string;
  /** For the risk classes in events. The Runner decides by its own. */
  registry?: ToolRegistry;
  /** Where a `Prompt` waits for a person. Without it, a `Prompt` denies. */
  prompts?: PromptOptions;
}

export class RunnerBackedPermissionHook extends ObservingHook {
  readonly registry: ToolRegistry | undefined;
  readonly #client: RunnerClient;
  readonly #sessionId: string;
  readonly #prompts: Prompts | undefined;

  constructor(options: RunnerBackedPermissionHookOptions) {
    super();
    this.#client = new RunnerClient(options, "/permissions/decisions");
    this.#sessionId = text("sessionId", options.sessionId);
    this.#prompts = options.prompts && new Prompts(options.prompts);
    this.registry = options.registry;
  }

  /** It never throws: every failure denies. */
  async decide(tool: string, args: unknown, inquiry?: Inquiry): Promise<PermissionDecision> {
    if (inquiry?.parsed.flaw) return deny(inquiry, inquiry.parsed.flaw.code);
    try {
      const request = { tool, session_id: this.#sessionId, args_digest: digestOf(args) };
      const answer = await this.#client.post(request, newId("ask"));
      if (!answer.ok) return deny(inquiry, failureIn(answer));
      const { decision, reason, resolved_capability, resolved_control } = answer.body;
      if (inquiry) {
        inquiry.capability = MODES.find((mode) => mode === resolved_capability);
        inquiry.control = CONTROLS.find((control) => control === resolved_control);
        inquiry.reason = typeof reason === "string" ? reason : undefined;
      }
      // `handler_accepted` is no approval: a Runner sets it for a refusal too.
      if (decision === "Prompt" && this.#prompts)
        return await this.#prompts.ask({ agent: "soa", dfid: this.#sessionId }, tool, args, inquiry);
      return decision === "AutoAllow" ? "allow" : "deny";
    } catch (error) {
      return deny(inquiry, messageOf(error));
    }
  }
}

export function createRunnerBackedPermissionHook(
  options: RunnerBackedPermissionHookOptions,
): RunnerBackedPermissionHook {
  return new RunnerBackedPermissionHook(options);
}
