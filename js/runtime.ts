// The one instance of the module in this process. It is disposable: after a trap it is made anew, and
// every policy is loaded again under its old handle.

import * as glue from "#glue";
import { readModule } from "#platform";
import { DimgateError, errorOf, messageOf } from "./errors.js";
import type { Batch, Failure, Load, PolicyInfo, Reply, Setup, SetupAnswer } from "./protocol.js";
import { sha256 } from "./sha256.js";

interface Exports {
  memory: WebAssembly.Memory;
  dimgate_alloc(length: number): number;
  dimgate_free(address: number, length: number): void;
  dimgate_check(handle: number, address: number, length: number, now: number): number;
  dimgate_explain(handle: number, address: number, length: number, now: number): number;
  dimgate_run(address: number, length: number): number;
}

/** The keys of a union of one-key objects, and the value under one of them. */
export type KeyOf<Union> = Union extends unknown ? keyof Union : never;
export type Under<Union, Key extends PropertyKey> = Union extends Record<Key, infer Value> ? Value : never;

/** Names the files that a command's problems can be in. */
export interface Files {
  policy?: string;
  context?: string;
}

/** Input up to this size needs no allocation in the module. */
const SCRATCH_BYTES = 1 << 17;
const [encoder, decoder] = [new TextEncoder(), new TextDecoder("utf-8", { ignoreBOM: true })];

export class Runtime {
  exports: Exports;
  /** Counts the instances, so that an address in an earlier one is never used. */
  generation = 0;
  #scratch = 0;
  #scratchView = new Uint8Array();
  #view = new DataView<ArrayBufferLike>(new ArrayBuffer(0));
  #memory = new Uint8Array();
  readonly #loads: (Load | "reserved" | undefined)[] = [];

  constructor(exports: Exports) {
    this.exports = exports;
  }

  /** A handle with no policy under it, for a gate that has none. */
  reserve(): number {
    const free = this.#loads.indexOf(undefined);
    const handle = free < 0 ? this.#loads.length : free;
    this.#loads[handle] = "reserved";
    return handle;
  }

  load(policy: Omit<Load, "handle">, files: Files): [handle: number, info: PolicyInfo] {
    const load = { ...policy, handle: this.reserve() };
    try {
      const info = this.setup("load", load, files);
      this.#loads[load.handle] = load;
      return [load.handle, info];
    } catch (error) {
      this.#loads[load.handle] = undefined;
      throw error;
    }
  }

  unload(handle: number): void {
    this.#loads[handle] = undefined;
    this.setup("unload", { handle });
  }

  setup<Key extends KeyOf<Setup>>(
    key: Key,
    command: Under<Setup, Key>,
    files: Files = {},
  ): Under<SetupAnswer, Key> {
    try {
      return glue.setup(JSON.stringify({ [key]: command }))[key];
    } catch (thrown) {
      const failure = thrown as Failure;
      if (!Array.isArray(failure.problems)) throw this.recover(thrown);
      throw errorOf(failure, failure.code === "INVALID_CONTEXT" ? files.context : files.policy);
    }
  }

  /** The reply to a batch, and all the lines of the answer, of which the reply is the first. */
  run(batch: Batch): [Reply, string[]] {
    const text = JSON.stringify(batch);
    let lines: string[];
    try {
      lines = decoder.decode(this.output(this.#send(text))).split("\n");
    } catch (thrown) {
      throw this.recover(thrown);
    }
    const reply: Reply | Failure = JSON.parse(lines[0] ?? "");
    if ("code" in reply) throw errorOf(reply);
    return [reply, lines];
  }

  #send(text: string): number {
    if (text.length * 3 > SCRATCH_BYTES) return this.lend(encoder.encode(text), this.exports.dimgate_run);
    // Growing the memory detaches every view of it.
    if (this.#scratchView.length === 0) {
      this.#scratch ||= this.exports.dimgate_alloc(SCRATCH_BYTES);
      this.#scratchView = new Uint8Array(this.exports.memory.buffer, this.#scratch, SCRATCH_BYTES);
    }
    return this.exports.dimgate_run(this.#scratch, encoder.encodeInto(text, this.#scratchView).written);
  }

  /** Calls an export on a copy of `bytes` in the module's memory. */
  lend(bytes: Uint8Array, call: (address: number, length: number) => number): number {
    const address = this.exports.dimgate_alloc(bytes.length);
    new Uint8Array(this.exports.memory.buffer).set(bytes, address);
    const answer = call(address, bytes.length);
    this.exports.dimgate_free(address, bytes.length);
    return answer;
  }

  /** The bytes that an export has answered with. They last until the next call. */
  output(address: number): Uint8Array {
    if (this.#memory.length === 0) {
      this.#memory = new Uint8Array(this.exports.memory.buffer);
      this.#view = new DataView(this.#memory.buffer);
    }
    return this.#memory.subarray(address + 4, address + 4 + this.#view.getUint32(address, true));
  }

  /** Replaces the instance after a trap, and gives the error to report for the call that trapped. */
  recover(cause: unknown): DimgateError {
    glue.__wbg_reset_state();
    this.exports = glue.currentExports() as Exports;
    this.generation++;
    [this.#scratch, this.#scratchView, this.#memory] = [0, new Uint8Array(), new Uint8Array()];
    for (const load of this.#loads) if (typeof load === "object") glue.setup(JSON.stringify({ load }));
    return new DimgateError(
      "KERNEL_FAULT",
      `the kernel failed, perhaps at its cap on memory: ${messageOf(cause)}`,
      { cause },
    );
  }
}

let started: Promise<Runtime> | undefined;

export function startRuntime(): Promise<Runtime> {
  started ??= start().catch((error: unknown) => {
    started = undefined;
    throw error;
  });
  return started;
}

/** The glue's own loader looks for `Response`, which makes Node load its HTTP client. */
async function start(): Promise<Runtime> {
  glue.initSync({ module: await WebAssembly.compile(await readModule()) });
  return new Runtime(glue.currentExports() as Exports);
}

/** The SHA-256 of `dimgate.wasm`, in hexadecimal. Every host has the same. */
export async function moduleSha256(): Promise<string> {
  return sha256(await readModule());
}
