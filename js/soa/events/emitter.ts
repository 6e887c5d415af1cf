// Numbers each session's events, and keeps the latest.

import { newId } from "../digest.js";
import { oneOf } from "../options.js";
import { EVENT_TYPES, type SoaStreamEvent, type SoaStreamEventDraft } from "./types.js";

const KEPT_EVENTS = 1000;

export interface Emitter {
  emit(event: SoaStreamEventDraft & { session_id: string }): SoaStreamEvent;
  snapshot(session_id: string): readonly SoaStreamEvent[];
}

export class StreamEventEmitter implements Emitter {
  /** Each ring holds an event at its sequence, modulo the ring's size. */
  readonly #sessions = new Map<string, { count: number; ring: SoaStreamEvent[] }>();

  emit({ session_id, type, payload }: SoaStreamEventDraft & { session_id: string }): SoaStreamEvent {
    oneOf("type", type, EVENT_TYPES);
    const session = this.#sessions.get(session_id) ?? { count: 0, ring: [] };
    this.#sessions.set(session_id, session);
    const [sequence, timestamp] = [session.count++, new Date().toISOString()];
    const envelope = { event_id: newId("evt"), sequence, session_id, type, timestamp, emitted_at: timestamp };
    const event = Object.freeze({ ...envelope, payload: Object.freeze({ ...payload }) });
    session.ring[sequence % KEPT_EVENTS] = event;
    return event;
  }

  /** The session's latest 1,000 events, oldest first. */
  snapshot(session_id: string): SoaStreamEvent[] {
    const { count = 0, ring = [] } = this.#sessions.get(session_id) ?? {};
    return [...ring.slice(count % KEPT_EVENTS), ...ring.slice(0, count % KEPT_EVENTS)];
  }

  /** Frees a session that is over. */
  forget(session_id: string): void {
    this.#sessions.delete(session_id);
  }
}
