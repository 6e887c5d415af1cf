// Sends one audit row to a Runner.

import { messageOf } from "../../errors.js";
import type { ActiveMode } from "../../protocol.js";
import { failureIn, RunnerClient, type RunnerOptions } from "../client.js";
import { newId } from "../digest.js";
import { activeModeOf } from "../registry.js";

export type RetentionClass = "dfa-365d" | "standard-90d";

export interface AuditSinkForwarderOptions extends RunnerOptions {
  activeMode: ActiveMode;
  /** `/audit/tool-invocations` by default. */
  endpointPath?: string;
}

export interface ToolInvocationAuditInput {
  session_id: string;
  tool_call_id: string;
  tool_name: string;
  args_digest: string;
  output_digest?: string;
  ok: boolean;
  error_code?: string;
  observed_at: string;
}

export type AuditRow = ToolInvocationAuditInput & { retention_class: RetentionClass };

const RECEIPT = ["record_id", "this_hash", "prev_hash", "sink_timestamp", "retention_class"] as const;

export interface AuditAppendResponse extends Record<(typeof RECEIPT)[number], string> {
  retention_class: RetentionClass;
}

export class AuditSinkForwardError extends Error {
  override readonly name = "AuditSinkForwardError";

  constructor(
    message: string,
    cause?: unknown,
    readonly status?: number,
  ) {
    super(message, { cause });
  }
}

/** It follows the session's mode, whatever the tool. */
export function deriveRetentionClass(activeMode: ActiveMode): RetentionClass {
  return activeMode === "DangerFullAccess" ? "dfa-365d" : "standard-90d";
}

export class RunnerAuditSinkForwarder {
  readonly url: string;
  readonly retentionClass: RetentionClass;
  readonly #client: RunnerClient;

  constructor(options: AuditSinkForwarderOptions) {
    this.#client = new RunnerClient(options, options?.endpointPath ?? "/audit/tool-invocations");
    this.url = this.#client.url;
    this.retentionClass = deriveRetentionClass(activeModeOf(options.activeMode));
  }

  /** One attempt. It rejects with an `AuditSinkForwardError` unless the sink gives a whole receipt. */
  append(input: ToolInvocationAuditInput): Promise<AuditAppendResponse> {
    return this.send({ ...input, retention_class: this.retentionClass }, newId("aud"));
  }

  /** Like `append`, under an `Idempotency-Key` by which the sink can drop a repeat. */
  async send(row: AuditRow, id: string): Promise<AuditAppendResponse> {
    const answer = await this.#client.post(row, id).catch((cause: unknown) => {
      throw new AuditSinkForwardError(`the audit sink cannot be reached: ${messageOf(cause)}`, cause);
    });
    const missing = RECEIPT.find((field) => typeof answer.body[field] !== "string");
    if (answer.ok && !missing) return answer.body as unknown as AuditAppendResponse;
    const why = answer.ok ? `gave no \`${missing}\`` : `answered ${failureIn(answer)}`;
    throw new AuditSinkForwardError(`the audit sink ${why}`, undefined, answer.status);
  }
}

export function createRunnerAuditSinkForwarder(options: AuditSinkForwarderOptions): RunnerAuditSinkForwarder {
  return new RunnerAuditSinkForwarder(options);
}
