// Writes the encoding of `kernel/src/protocol/wire.rs` straight into the module's memory. The crossing is
// most of what a check costs, so this allocates nothing and handles only plain values; `json.ts` says what
// is wrong with any other.

import { type Names, NONE_UNREAD } from "./names.js";
import { NESTING, TAG, TAG_BITS } from "./protocol.js";

/** In place of a position: the value does not fit in the room given. */
export const NO_ROOM = -1;
/** In place of a position: the value is not plain JSON data. */
export const NOT_PLAIN = -2;

// Constants of this module fold into the code; imported ones and members do not.
const { NULL, BOOL, INTEGER, NUMBER, STRING, NAME, LIST, MAP, UNREAD } = TAG;
const SHIFT = TAG_BITS;
const DEEPEST = NESTING;
/** Above this length the call of `encodeInto` costs less than a loop. */
const SHORT_TEXT = 64;

// Unlike `Object.hasOwn`, this costs nothing on the keys of a `for…in`.
const isOwn = Object.prototype.hasOwnProperty;
const utf8 = new TextEncoder();
const float = new Float64Array(1);
const floatWords = new Int32Array(float.buffer);

// Each function writes at word `at`, stays below word `end`, and gives the next position.

/** `position` is the name's among the policy's, or -1. */
export function writeName(
  words: Int32Array,
  at: number,
  end: number,
  position: number,
  name: string,
): number {
  if (position < 0) return writeText(words, at, end, STRING, name);
  if (at >= end) return NO_ROOM;
  words[at] = (position << SHIFT) | NAME;
  return at + 1;
}

export function writeText(words: Int32Array, at: number, end: number, tag: number, text: string): number {
  const length = text.length;
  if (at + 2 + (length >> 2) > end) return NO_ROOM;
  if (length <= SHORT_TEXT) {
    let next = at + 1;
    let index = 0;
    let seen = 0;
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
    if (isSmall(value)) {
      words[at] = (value << SHIFT) | INTEGER;
      return at + 1;
    }
    float[0] = value;
    words[at] = NUMBER;
    words[at + 1] = floatWords[0] as number;
    words[at + 2] = floatWords[1] as number;
    return Number.isFinite(value) ? at + 3 : NOT_PLAIN;
  }
  if (value === null || typeof value === "boolean") {
    words[at] = value === null ? NULL : (Number(value) << SHIFT) | BOOL;
    return at + 1;
  }
  if (typeof value !== "object" || depth >= DEEPEST) return NOT_PLAIN;
  if (!Array.isArray(value)) return writeMap(words, at, end, names, value, depth, NONE_UNREAD);
  if ((value as { toJSON?: unknown }).toJSON !== undefined) return NOT_PLAIN;
  let next = at + 1;
  let count = 0;
  while (count < value.length && next >= 0)
    next = writeValue(words, next, end, names, value[count++], depth + 1);
  words[at] = (count << SHIFT) | LIST;
  return next;
}

/** There must be room for the first word. `unread` is as in `Names`. */
export function writeMap(
  words: Int32Array,
  at: number,
  end: number,
  names: Names,
  map: object,
  depth: number,
  unread: Int32Array,
): number {
  if (map.constructor !== Object || (map as { toJSON?: unknown }).toJSON !== undefined) return NOT_PLAIN;
  let next = at + 1;
  let count = 0;
  for (const key in map) {
    if (!isOwn.call(map, key)) return NOT_PLAIN;
    const value = (map as Record<string, unknown>)[key];
    const position = names.keyPosition(key, count++);
    next = writeName(words, next, end - 1, position, key);
    if (next < 0) return next;
    if (typeof value === "string") {
      if (isUnread(unread, position, value)) words[next++] = UNREAD;
      else next = writeText(words, next, end, STRING, value);
    } else if (typeof value === "number" && isSmall(value)) words[next++] = (value << SHIFT) | INTEGER;
    else next = writeValue(words, next, end, names, value, depth + 1);
    if (next < 0) return next;
  }
  words[at] = (count << SHIFT) | MAP;
  return next;
}

function isSmall(number: number): boolean {
  return (number << SHIFT) >>> SHIFT === number;
}

function isUnread(unread: Int32Array, position: number, text: string): boolean {
  for (let index = 0; index < unread.length; index += 2) {
    if (unread[index] === position)
      return text !== "" && text.length <= (unread[index + 1] as number) && text.isWellFormed();
  }
  return false;
}
