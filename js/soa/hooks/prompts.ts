// A `Prompt` as one of a gate's approvals, which any operator of its store can answer.

import { setTimeout as sleep } from "node:timers/promises";
import type { FlowOptions } from "../../flow.js";
import { createGate, type Gate } from "../../gate.js";
import { digestOf } from "../digest.js";
import { badOption, milliseconds } from "../options.js";
import { deny, type Inquiry, type PermissionDecision } from "./hook.js";

const POLL_MS = 50;

export interface PromptOptions {
  gate: Gate;
  /** How long a person has to answer; 30,000 by default. */
  promptTimeoutMs?: number;
  /** Who may answer a prompt that no rule of the policy raises; by default anybody. */
  approval?: { roles?: string[]; second_person?: boolean };
}

export class Prompts {
  readonly #options: PromptOptions;
  readonly #timeoutMs: number;

  constructor(options: PromptOptions) {
    if (!options?.gate?.internals) throw badOption("`gate` must come from `await createGate()`");
    this.#options = options;
    this.#timeoutMs = milliseconds("promptTimeoutMs", options.promptTimeoutMs ?? 30_000);
  }

  /** Asks about a call that the gate's own policy does not escalate, under a policy that does. */
  async ask(
    caller: FlowOptions,
    tool: string,
    args: unknown,
    inquiry?: Inquiry,
  ): Promise<PermissionDecision> {
    const { driver, hasSecrets } = this.#options.gate.internals;
    const rules = [{ escalate_if: "true", reason: "prompt-required-by-control" }];
    // It outlives the wait, so that the lack of an answer can be journalled as one.
    const approval = { ...this.#options.approval, expires: `${Math.ceil(this.#timeoutMs / 1000) + 60}s` };
    const asker = await createGate({
      policy: {
        agent: { agent_id: caller.agent, contract: { allowed_policy_types: [tool] } },
        tools: { [tool]: { rules, approval } },
      },
      store: driver.store,
      clock: () => driver.now(),
    });
    // A flow of its own keeps the question out of the caller's history. That policy cannot mask secrets.
    const { approvalId, code } = await asker
      .flow({ ...caller, dfid: `${caller.dfid}:prompts`, version: undefined })
      .submit({
        tool,
        args: hasSecrets ? { args_digest: digestOf(args) } : args,
        callId: crypto.randomUUID(),
      })
      .finally(() => asker.close());
    return approvalId ? this.wait(approvalId, inquiry) : deny(inquiry, code);
  }

  /** An edit denies, since a prompt is bound to the digest of its arguments. */
  async wait(id: string, inquiry?: Inquiry): Promise<PermissionDecision> {
    const { approvals } = this.#options.gate;
    const [deadline, signal] = [Date.now() + this.#timeoutMs, inquiry?.config.signal];
    await inquiry?.prompt(deadline, id);
    for (; ; await sleep(POLL_MS)) {
      const { answer, roles } = await approvals.get(id);
      if (answer) {
        const [{ type, by }] = answer;
        if (inquiry) inquiry.signer = by;
        return type === "approve" ? "allow" : deny(inquiry, "prompt-refused");
      }
      if (Date.now() < deadline && !signal?.aborted) continue;
      const why = signal?.aborted ? "aborted" : "escalation-timeout";
      // It takes the question off the list. The call is denied whether or not that works.
      await approvals
        .resolve(id, { type: "reject", by: "dimgate/soa", role: roles ?? [], why })
        .catch(() => {});
      return deny(inquiry, why);
    }
  }
}
