// Feeds a session from a graph's stream: the mapped events, and those of the tool node.

import { badOption, text } from "../options.js";
import type { Emitter } from "./emitter.js";
import { EventMapper } from "./mapper.js";
import {
  type LangGraphEvent,
  NODE_EVENT,
  type Payload,
  REPORTED_RUN,
  type SoaStreamEvent,
  type SoaStreamEventDraft,
  type SoaStreamEventType,
} from "./types.js";

export interface EventBridgeOptions {
  emitter: Pick<Emitter, "emit">;
  sessionId: string;
  mapper?: EventMapper;
  /** Says what was loaded into the context, for a `MemoryLoad` after each `SessionStart`. */
  memory?: () => { loaded_count: number; tokens: number };
}

export class EventBridge {
  readonly #options: EventBridgeOptions;
  readonly #mapper: EventMapper;
  #lastId: string | undefined;

  constructor(options: EventBridgeOptions) {
    if (typeof options?.emitter?.emit !== "function") throw badOption("`emitter` must have an `emit` method");
    text("sessionId", options.sessionId);
    [this.#options, this.#mapper] = [options, options.mapper ?? new EventMapper()];
  }

  /** Gives the number of events that it has emitted. */
  dispatch(event: LangGraphEvent): number {
    const drafts = this.#draftsOf(event);
    for (const { type, payload } of drafts) {
      const last = type === "SessionEnd" && this.#lastId && { final_event_id: this.#lastId };
      this.emitSynthetic(type, last ? { ...payload, ...last } : payload);
    }
    return drafts.length;
  }

  emitSynthetic(type: SoaStreamEventType, payload: Payload): SoaStreamEvent {
    const event = this.#options.emitter.emit({ session_id: this.#options.sessionId, type, payload });
    this.#lastId = event?.event_id;
    return event;
  }

  /** Dispatches a whole stream. One that fails just throws, so this ends the session as `Failed` first. */
  async consume(stream: AsyncIterable<LangGraphEvent>): Promise<void> {
    const fail = (): number => this.dispatch({ event: "on_chain_error", metadata: { is_root: true } });
    // An earlier stream was left unfinished, and would hide this one's start and end.
    if (this.#mapper.isInRun) fail();
    try {
      for await (const event of stream) this.dispatch(event);
    } catch (error) {
      fail();
      throw error;
    }
  }

  #draftsOf(event: LangGraphEvent): SoaStreamEventDraft[] {
    if (event.event === "on_custom_event" && event.name === NODE_EVENT)
      return [event.data as SoaStreamEventDraft];
    if (event.run_id !== undefined && event.metadata?.[REPORTED_RUN] === event.run_id) return [];
    const [drafts, { memory }] = [this.#mapper.map(event), this.#options];
    if (memory && drafts[0]?.type === "SessionStart") drafts.push({ type: "MemoryLoad", payload: memory() });
    return drafts;
  }
}
