// The stateless check. Requests are written one after another into a page of the module's memory, and the
// kernel answers each with a code alone. The words of a decision are made when somebody reads them, by
// sending its request again; a page that is full is copied out once, for the decisions that still need it.

import { NO_ROOM, NOT_PLAIN, writeMap, writeName, writeText, writeValue } from "./codec.js";
import { messageOf } from "./errors.js";
import { argumentsText, dataText } from "./json.js";
import { Names, NONE_UNREAD } from "./names.js";
import {
  CODES,
  type Code,
  type Decision,
  GATE_FAILED,
  type PolicyInfo,
  REQUEST_BYTES,
  TAG,
  VERDICTS,
  type Verdict,
} from "./protocol.js";
import type { Runtime } from "./runtime.js";

/** Who makes a call. The application supplies this, and never the model. */
export interface Caller {
  /** The caller's role, or roles. */
  role?: string | readonly string[];
  /** An id, or attributes for rules to read, among which `id` names the user. */
  user?: string | number | object;
  tenant?: string;
  /** The contract version that the agent was built for. */
  version?: string;
}

export interface Proposal extends Caller {
  agent: string;
  tool: string;
  args: unknown;
  /** The model's confidence, from 0 to 1. */
  confidence?: number;
  /** Milliseconds since 1970; by default the system's time. */
  now?: number;
}

const PAGE_WORDS = 4096;
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** A stretch of the module's memory, and later a copy of it. */
class Page {
  /** Set once the stretch is used for something else. */
  copy: Int32Array | undefined;

  constructor(
    readonly checker: Checker,
    readonly memory: WebAssembly.Memory,
    readonly start: number,
    readonly end: number,
  ) {}

  request(from: number, to: number): Uint8Array {
    const words =
      this.copy?.slice(from - this.start, to - this.start) ??
      new Int32Array(this.memory.buffer).slice(from, to);
    return new Uint8Array(words.buffer);
  }
}

class LazyDecision implements Decision {
  declare readonly verdict: Verdict;
  declare readonly code: Code;
  #source: Page | Decision;
  readonly #from: number;
  readonly #to: number;
  readonly #now: number;

  constructor(position: number, page: Page, from: number, to: number, now: number) {
    this.verdict = VERDICTS[position] ?? "REJECT";
    this.code = CODES[position] ?? "KERNEL_FAULT";
    this.#source = page;
    this.#from = from;
    this.#to = to;
    this.#now = now;
  }

  get reason(): string {
    return this.toJSON().reason;
  }

  get feedback(): string {
    return this.verdict === "ACCEPT" ? "" : this.toJSON().feedback;
  }

  toJSON(): Decision {
    if (this.#source instanceof Page) {
      const words = this.#source.checker.explain(this.#source.request(this.#from, this.#to), this.#now);
      this.#source = { ...words, verdict: this.verdict, code: this.code };
    }
    return this.#source;
  }

  [Symbol.for("nodejs.util.inspect.custom")](): Decision {
    return this.toJSON();
  }
}

export function rejection(code: Code, reason: string): Decision {
  return { verdict: "REJECT", code, reason, feedback: GATE_FAILED };
}

/** Frees a checker's policy and page once neither it nor any of its decisions can be reached. */
const unreachable = new FinalizationRegistry<() => void>((free) => free());

/** Checks proposals against one loaded policy. */
export class Checker {
  readonly #names: Names;
  readonly #readsTime: boolean;
  #page: Page | undefined;
  /** Where the next request starts. */
  #at = 0;
  #words = new Int32Array();
  readonly #owned = { generation: -1, address: 0 };

  constructor(
    readonly runtime: Runtime,
    readonly handle: number,
    info: PolicyInfo,
  ) {
    this.#names = new Names(info);
    this.#readsTime = info.readsTime;
    unreachable.register(this, freeing(runtime, handle, this.#owned));
  }

  check(proposal: Proposal): Decision {
    const now = this.#readsTime ? (proposal.now ?? Date.now()) : 0;
    const page = this.#page;
    const from = this.#at;
    const words = this.#words;
    if (page !== undefined && words.length !== 0 && this.#owned.generation === this.runtime.generation) {
      const to = this.#write(words, from, page.end, proposal, proposal.args);
      if (to === NO_ROOM && from > page.start) return this.#turnPage() ?? this.check(proposal);
      // A proxy can run any code while it is read, even another check.
      if (to > 0 && this.#at === from && this.#page === page && words.length !== 0 && Number.isFinite(now)) {
        this.#at = to;
        try {
          const position = this.runtime.exports.dimgate_check(this.handle, 4 * from, 4 * (to - from), now);
          return new LazyDecision(position, page, from, to, now);
        } catch (thrown) {
          return rejection("KERNEL_FAULT", this.runtime.recover(thrown).message);
        }
      }
    }
    return this.#checkSlowly(proposal, now);
  }

  /** For a request that is large or not plain, or finds no page ready. */
  #checkSlowly(proposal: Proposal, now: number): Decision {
    if (!Number.isFinite(now)) return rejection("INVALID_ARGS", "`now` must be milliseconds since 1970");
    let words = new Int32Array(256);
    let text: ReturnType<typeof argumentsText> | undefined;
    for (;;) {
      let to = this.#write(words, 0, words.length, proposal, text === undefined ? proposal.args : null);
      if (text !== undefined && to > 0) {
        const tag =
          typeof text === "string" ? TAG.JSON : text.code === "TOO_LARGE" ? TAG.TOO_LARGE : TAG.INVALID;
        to = writeText(words, to - 1, words.length, tag, typeof text === "string" ? text : text.message);
      }
      if (to > 0) return this.#turnPage() ?? this.explain(new Uint8Array(words.buffer, 0, 4 * to), now);
      if (to === NO_ROOM && words.byteLength < REQUEST_BYTES)
        words = new Int32Array(Math.min(8 * words.length, REQUEST_BYTES / 4));
      else if (text === undefined) text = argumentsText(proposal.args);
      else if (to === NO_ROOM) return rejection("TOO_LARGE", "the proposal is larger than 8 MiB");
      else
        return rejection(
          "INVALID_ARGS",
          "the agent, tool, role, tenant and version must be text, and the user JSON data",
        );
    }
  }

  #write(words: Int32Array, from: number, end: number, proposal: Proposal, args: unknown): number {
    const { agent, tool, role, user, tenant, version, confidence } = proposal;
    const names = this.#names;
    try {
      const agentName = typeof agent === "string" ? agent : "";
      const toolName = typeof tool === "string" ? tool : "";
      const toolPosition = names.position(toolName);
      let at = writeName(words, from, end, names.position(agentName), agentName);
      if (at >= 0) at = writeName(words, at, end, toolPosition, toolName);
      if (at < 0 || at + 1 >= end) return at < 0 ? at : NO_ROOM;
      if (
        role === undefined &&
        user === undefined &&
        tenant === undefined &&
        version === undefined &&
        confidence === undefined
      ) {
        words[at++] = TAG.NULL;
      } else {
        at = writeExtras(words, at, end, names, proposal);
      }
      if (at < 0 || at >= end) return at < 0 ? at : NO_ROOM;
      if (typeof args !== "object" || args === null || Array.isArray(args))
        return writeValue(words, at, end, names, args, 0);
      return writeMap(
        words,
        at,
        end,
        names,
        args,
        0,
        end - from <= PAGE_WORDS ? names.unread(toolPosition) : NONE_UNREAD,
      );
    } catch {
      return NOT_PLAIN;
    }
  }

  /** Makes the fast path ready again. Gives a rejection if the kernel cannot even do that. */
  #turnPage(): Decision | undefined {
    const [runtime, owned, page] = [this.runtime, this.#owned, this.#page];
    try {
      if (owned.generation !== runtime.generation) {
        [owned.address, owned.generation] = [
          runtime.exports.dimgate_alloc(4 * PAGE_WORDS),
          runtime.generation,
        ];
      }
    } catch (thrown) {
      return rejection("KERNEL_FAULT", runtime.recover(thrown).message);
    }
    if (page) page.copy = new Int32Array(page.memory.buffer).slice(page.start, this.#at);
    this.#at = owned.address / 4;
    this.#page = new Page(this, runtime.exports.memory, this.#at, this.#at + PAGE_WORDS);
    this.#words = new Int32Array(runtime.exports.memory.buffer);
    return undefined;
  }

  explain(request: Uint8Array, now: number): Decision {
    const { runtime, handle } = this;
    try {
      const answer = runtime.output(
        runtime.lend(request, (at, length) => runtime.exports.dimgate_explain(handle, at, length, now)),
      );
      const header = new DataView(answer.buffer, answer.byteOffset);
      const [position, middle] = [header.getUint32(0, true), 8 + header.getUint32(4, true)];
      const [reason, feedback] = [
        decoder.decode(answer.subarray(8, middle)),
        decoder.decode(answer.subarray(middle)),
      ];
      return {
        verdict: VERDICTS[position] ?? "REJECT",
        code: CODES[position] ?? "KERNEL_FAULT",
        reason,
        feedback,
      };
    } catch (thrown) {
      return rejection("KERNEL_FAULT", messageOf(runtime.recover(thrown)));
    }
  }
}

/** Apart from the class, so that the function holds no reference to a checker. */
function freeing(
  runtime: Runtime,
  handle: number,
  page: { generation: number; address: number },
): () => void {
  return () => {
    if (page.generation === runtime.generation) runtime.exports.dimgate_free(page.address, 4 * PAGE_WORDS);
    runtime.unload(handle);
  };
}

function writeExtras(
  words: Int32Array,
  start: number,
  end: number,
  names: Names,
  proposal: Proposal,
): number {
  const { role, tenant, version } = proposal;
  const hasRoles = Array.isArray(role) ? role.every((one) => typeof one === "string") : isTextOrNone(role);
  if (!hasRoles || !isTextOrNone(tenant) || !isTextOrNone(version)) return NOT_PLAIN;
  const extras: Record<string, unknown> = {};
  if (proposal.confidence !== undefined) extras.confidence = proposal.confidence;
  if (role !== undefined) extras.role = role;
  if (tenant !== undefined) extras.tenant = tenant;
  if (proposal.user !== undefined) extras.user = proposal.user;
  if (version !== undefined) extras.version = version;
  const at = writeValue(words, start, end, names, extras, 0);
  // A user is the application's own data, and may hold dates or be of a class.
  return at === NOT_PLAIN ? writeText(words, start, end, TAG.JSON, dataText(extras, "the caller")) : at;
}

function isTextOrNone(value: unknown): boolean {
  return typeof value === "string" || value === undefined || value === null;
}
