import type { PolicyInfo } from "./protocol.js";

/** Keys at these first places of an object are expected to be what they were last time. */
const EXPECTED_KEYS = 8;
export const NONE_UNREAD = new Int32Array();

/** The strings that a policy knows by position. */
export class Names {
  readonly #all: string[];
  readonly #positions: Map<string, number>;
  /**
   * The names last found, by a hash of a few letters. A model's strings are new each time, and a `Map`
   * would first have to hash all of each.
   */
  readonly #recent: string[];
  readonly #recentPositions: Int32Array;
  readonly #mask: number;
  readonly #lastKeys: (string | undefined)[] = new Array(EXPECTED_KEYS).fill(undefined);
  readonly #lastKeyPositions = new Int32Array(EXPECTED_KEYS);
  /** By a name's position: of the tool so named, each unread argument's position and length by turns. */
  readonly #unread: Int32Array[];

  constructor({ names, tools, unread }: PolicyInfo) {
    this.#all = names;
    this.#positions = new Map(names.map((name, position) => [name, position]));
    this.#mask = 2 ** (35 - Math.clz32(Math.min(names.length, 8191))) - 1;
    this.#recent = new Array<string>(this.#mask + 1).fill("");
    this.#recentPositions = new Int32Array(this.#mask + 1);
    const byTool = new Map(tools.map((tool, index) => [tool, unread[index]?.flat() ?? []]));
    const shared = new Map<string, Int32Array>([["", NONE_UNREAD]]);
    this.#unread = names.map((name) => {
      const pairs = byTool.get(name) ?? [];
      const known = shared.get(pairs.join()) ?? Int32Array.from(pairs);
      shared.set(pairs.join(), known);
      return known;
    });
  }

  /** -1 for any other string. */
  position(name: string): number {
    const length = name.length;
    if (length < 3) return this.#positions.get(name) ?? -1;
    const tail =
      name.charCodeAt(length - 1) | (name.charCodeAt(length - 2) << 8) | (name.charCodeAt(length - 3) << 16);
    const slot = (Math.imul(tail | (length << 24), 0x9e3779b1) >>> 16) & this.#mask;
    return this.#recent[slot] === name ? (this.#recentPositions[slot] as number) : this.#remember(name, slot);
  }

  /** The position of the key at `place` in an object. */
  keyPosition(key: string, place: number): number {
    const slot = place & (EXPECTED_KEYS - 1);
    if (this.#lastKeys[slot] !== key) {
      this.#lastKeys[slot] = key;
      this.#lastKeyPositions[slot] = this.#positions.get(key) ?? -1;
    }
    return this.#lastKeyPositions[slot] as number;
  }

  unread(tool: number): Int32Array {
    return tool < 0 ? NONE_UNREAD : (this.#unread[tool] as Int32Array);
  }

  #remember(name: string, slot: number): number {
    const position = this.#positions.get(name) ?? -1;
    if (position >= 0) {
      this.#recent[slot] = this.#all[position] as string;
      this.#recentPositions[slot] = position;
    }
    return position;
  }
}
