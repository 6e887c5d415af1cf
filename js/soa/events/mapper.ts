// Turns LangGraph's `streamEvents` into SOA events.

import { messageOf } from "../../errors.js";
import { isRecord } from "../../json.js";
import type { ActiveMode, RiskClass } from "../../protocol.js";
import { ADAPTER_VERSION } from "../card.js";
import { reportedDigest } from "../digest.js";
import { type Handler, riskClasses, type ToolRegistry } from "../registry.js";
import {
  errorPayload,
  type LangGraphEvent,
  type Payload,
  promptPayload,
  type SoaStreamEventDraft,
  type SoaStreamEventType,
  UNKNOWN_RISK,
} from "./types.js";

/** A model that fails sends no end, so its block would stay open for good. */
const OPEN_BLOCKS = 1000;
const PROMPT_MS = 30_000;

export interface EventMapperOptions {
  /** Names the agent in `SessionStart`. */
  card?: { name?: string; version?: string; permissions?: { handler?: Handler } };
  registry?: ToolRegistry;
  activeMode?: ActiveMode;
}

const draft = (type: SoaStreamEventType, payload: Payload): SoaStreamEventDraft => ({ type, payload });

/** It follows one run of a graph at a time. A later run starts the session again, as `resumed`. */
export class EventMapper {
  readonly #options: EventMapperOptions;
  readonly #risks: Map<string, RiskClass>;
  readonly #openBlocks = new Set<string>();
  #state: "new" | "started" | "ended" = "new";
  #root: string | undefined;

  constructor(options: EventMapperOptions = {}) {
    [this.#options, this.#risks] = [options, riskClasses(options.registry)];
  }

  /** Whether a graph has started, and its end has not been seen. */
  get isInRun(): boolean {
    return this.#root !== undefined;
  }

  map(event: LangGraphEvent): SoaStreamEventDraft[] {
    const { run_id: run = "unknown", name = "unknown" } = event;
    const data = isRecord(event.data) ? event.data : {};
    const rootFlag = event.metadata?.is_root;
    switch (event.event) {
      case "on_thread_start":
        return this.#start(name);
      case "on_chain_start":
        // Real streams have no flag. Their first chain is the graph.
        if (!(rootFlag ?? this.#root === undefined)) return [];
        this.#root = run;
        return this.#start(name);
      case "on_thread_end":
        return this.#end("Completed");
      case "on_chain_end":
      case "on_chain_error":
        if (!(rootFlag ?? run === this.#root)) return [];
        return this.#end(event.event === "on_chain_end" ? "Completed" : "Failed");
      case "on_chat_model_start":
      case "on_llm_start":
        return [draft("MessageStart", { message_id: `msg_${run}`, role: "assistant" })];
      case "on_chat_model_stream":
      case "on_llm_stream":
      case "on_text":
        return this.#delta(run, textIn(data.chunk ?? data.text));
      case "on_chat_model_end":
      case "on_llm_end":
        return this.#endMessage(run, isRecord(data.output) ? data.output.usage_metadata : undefined);
      case "on_tool_start": {
        const risk_class = this.#risks.get(name);
        return [
          draft("ToolInputStart", { tool_call_id: run, tool_name: name, ...(risk_class && { risk_class }) }),
        ];
      }
      case "on_tool_stream": {
        const args_delta = typeof data.chunk === "string" ? data.chunk : (JSON.stringify(data.chunk) ?? "");
        return [draft("ToolInputDelta", { tool_call_id: run, args_delta })];
      }
      case "on_tool_end": {
        const ok = !(
          isRecord(data.output) &&
          data.output.status === "error" &&
          "tool_call_id" in data.output
        );
        return [draft("ToolResult", { tool_call_id: run, ok, output_digest: reportedDigest(data.output) })];
      }
      case "on_tool_error": {
        const error = isRecord(data.error) ? data.error.message : data.error;
        return [
          draft("ToolError", errorPayload(run, "ToolExecutionError", messageOf(error ?? "the tool failed"))),
        ];
      }
      case "on_interrupt":
        return [this.#prompt(typeof data.tool_name === "string" ? data.tool_name : name, data.args ?? {})];
      default:
        return [];
    }
  }

  #start(graphName: string): SoaStreamEventDraft[] {
    if (this.#state === "started") return [];
    const { name = graphName, version = ADAPTER_VERSION } = this.#options.card ?? {};
    const resumed = this.#state === "ended" && { resumed: true };
    this.#state = "started";
    return [
      draft("SessionStart", { agent_name: name, agent_version: version, card_version: version, ...resumed }),
    ];
  }

  #end(stop_reason: string): SoaStreamEventDraft[] {
    if (this.#state === "ended") return [];
    [this.#state, this.#root] = ["ended", undefined];
    this.#openBlocks.clear();
    return [draft("SessionEnd", { stop_reason })];
  }

  #delta(run: string, delta: string): SoaStreamEventDraft[] {
    // The chunks of a tool call have no text.
    if (delta === "") return [];
    const [block_id, open] = [`blk_${run}`, this.#openBlocks];
    const said = draft("ContentBlockDelta", { block_id, delta });
    if (open.has(run)) return [said];
    if (open.add(run).size > OPEN_BLOCKS) open.delete(open.values().next().value as string);
    return [draft("ContentBlockStart", { block_id, content_type: "text" }), said];
  }

  #endMessage(run: string, usage: unknown): SoaStreamEventDraft[] {
    const end = draft("MessageEnd", { message_id: `msg_${run}`, ...(isRecord(usage) && { usage }) });
    return this.#openBlocks.delete(run) ? [draft("ContentBlockEnd", { block_id: `blk_${run}` }), end] : [end];
  }

  #prompt(name: string, args: unknown): SoaStreamEventDraft {
    const { activeMode = "ReadOnly", card } = this.#options;
    const payload = promptPayload({
      tool: { name, risk_class: this.#risks.get(name) ?? UNKNOWN_RISK, args_digest: reportedDigest(args) },
      capability: activeMode,
      control: "Prompt",
      handler: card?.permissions?.handler ?? "Interactive",
      deadline: Date.now() + PROMPT_MS,
    });
    return draft("PermissionPrompt", payload);
  }
}

/** A chunk is text, a message whose content is text or blocks, or a completion model's `{ text }`. */
function textIn(chunk: unknown): string {
  if (typeof chunk === "string") return chunk;
  if (Array.isArray(chunk))
    return chunk.map((block) => textIn(block?.type?.startsWith?.("text") ? block.text : "")).join("");
  return isRecord(chunk) ? textIn(chunk.content ?? chunk.text) : "";
}
