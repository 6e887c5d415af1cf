// Writes the encoding of `kernel/src/protocol/wire.rs` straight into the module's memory. The crossing is
// most of what a check costs, so this allocates nothing and handles only plain values; `json.ts` says what
// is wrong with any other.

import { NESTING, TAG, TAG_BITS } from "./protocol.js";

/** In place of a position: the value does not fit in the room given. */
export const NO_ROOM = -1;
/** In place of a position: the value is not plain JSON data. */
export const NOT_PLAIN = -2;

export type Names = ReadonlyMap<string, number>;

// Constants of this module fold into the code; imported ones and members do not.
const { NULL, BOOL, INTEGER, NUMBER, STRING, NAME, LIST, MAP } = TAG;
const SHIFT = TAG_BITS;
const DEEPEST = NESTING;
/** Above this length the call of `encodeInto` costs less than a loop. */
const SHORT_TEXT = 64;

const utf8 = new TextEncoder();
const float = new Float64Array(1);
const floatWords = new Int32Array(float.buffer);

// Each function writes at word `at`, stays below word `end`, and gives the next position.

export function writeName(words: Int32Array, at: number, end: number, names: Names, name: string): number {
  const position = names.get(name);
  if (position === undefined) return writeText(words, at, end, STRING, name);
  if (at >= end) return NO_ROOM;
  words[at] = (position << SHIFT) | NAME;
  return at + 1;
}

export function writeText(words: Int32Array, at: number, end: number, tag: number, text: string): number {
  const length = text.length;
  if (at + 2 + (length >> 2) > end) return NO_ROOM;
  if (length <= SHORT_TEXT) {
    let [next, index, seen] = [at + 1, 0, 0];
    for (; index + 3 < length; index += 4) {
      const a = text.charCodeAt(index);
      const b = text.charCodeAt(index + 1);
      const c = text.charCodeAt(index + 2);
      const d = text.charCodeAt(index + 3);
      seen |= a | b | c | d;
      words[next++] = a | (b << 8) | (c << 16) | (d << 24);
    }
    if (index < length) {
      let word = 0;
      for (let shift = 0; index < length; shift += 8) {
        const code = text.charCodeAt(index++);
        seen |= code;
        word |= code << shift;
      }
      words[next++] = word;
    }
    if (seen < 0x80) {
      words[at] = (length << SHIFT) | tag;
      return next;
    }
  }
  return writeUnicode(words, at, end, tag, text);
}

function writeUnicode(words: Int32Array, at: number, end: number, tag: number, text: string): number {
  if (!text.isWellFormed()) return NOT_PLAIN;
  const { read, written } = utf8.encodeInto(
    text,
    new Uint8Array(words.buffer, 4 * at + 4, 4 * (end - at - 1)),
  );
  if (read < text.length) return NO_ROOM;
  words[at] = (written << SHIFT) | tag;
  return at + 1 + ((written + 3) >> 2);
}

export function writeValue(
  words: Int32Array,
  at: number,
  end: number,
  names: Names,
  value: unknown,
  depth: number,
): number {
  if (typeof value === "string") return writeText(words, at, end, STRING, value);
  if (at + 3 > end) return NO_ROOM;
  if (typeof value === "number") {
    if ((value << SHIFT) >>> SHIFT === value) {
      words[at] = (value << SHIFT) | INTEGER;
      return at + 1;
    }
    float[0] = value;
    words[at] = NUMBER;
    words.set(floatWords, at + 1);
    return Number.isFinite(value) ? at + 3 : NOT_PLAIN;
  }
  if (value === null || typeof value === "boolean") {
    words[at] = value === null ? NULL : (Number(value) << SHIFT) | BOOL;
    return at + 1;
  }
  return typeof value === "object" && depth < DEEPEST
    ? writeNested(words, at, end, names, value, depth + 1)
    : NOT_PLAIN;
}

function writeNested(
  words: Int32Array,
  at: number,
  end: number,
  names: Names,
  value: object,
  depth: number,
): number {
  let [next, count] = [at + 1, 0];
  if (Array.isArray(value)) {
    for (; count < value.length && next >= 0; count++)
      next = writeValue(words, next, end, names, value[count], depth);
    words[at] = (count << SHIFT) | LIST;
    return next;
  }
  if (value.constructor !== Object) return NOT_PLAIN;
  for (const key in value) {
    next = writeName(words, next, end, names, key);
    if (next >= 0) next = writeValue(words, next, end, names, (value as Record<string, unknown>)[key], depth);
    if (next < 0) return next;
    count++;
  }
  words[at] = (count << SHIFT) | MAP;
  return next;
}
