// JavaScript has values that JSON lacks. `JSON.stringify` would change them without a word, and the kernel
// would then judge something other than what a tool gets.

import { DimgateError, messageOf } from "./errors.js";
import { type Flaw, NESTING, REQUEST_BYTES } from "./protocol.js";

/** The JSON text of a call's arguments, or why they have none that keeps them whole. */
export function argumentsText(args: unknown): string | Flaw {
  try {
    return new Inspection().flawIn(args) ?? JSON.stringify(args);
  } catch (thrown) {
    return { code: "INVALID_ARGS", message: `args cannot be read: ${messageOf(thrown)}` };
  }
}

class Inspection {
  readonly #path: (string | number)[] = [];
  /** A lower bound on the text. It also ends the walk of an object that is shared many times over. */
  #bytes = 0;

  flawIn(value: unknown): Flaw | undefined {
    this.#bytes += typeof value === "string" ? value.length + 2 : 2;
    if (this.#bytes > REQUEST_BYTES / 4) return { code: "TOO_LARGE", message: "they are larger than 8 MiB" };
    if (typeof value === "string" || typeof value === "boolean" || value === null) return undefined;
    if (typeof value === "number") return Number.isFinite(value) ? undefined : this.#invalid(String(value));
    if (typeof value !== "object")
      return this.#invalid(value === undefined ? "undefined" : `a ${typeof value}`);
    if (this.#path.length >= NESTING) {
      return { code: "TOO_LARGE", message: `lists and maps nest deeper than ${NESTING}` };
    }
    const isList = Array.isArray(value);
    // An object of another realm, such as a test runner's, has another `Object.prototype`.
    const prototype: unknown = Object.getPrototypeOf(value);
    if (!isList && prototype !== null && (Object.getPrototypeOf(prototype) !== null || hasKeys(prototype))) {
      return this.#invalid(`an instance of ${value.constructor?.name ?? "a class"}`);
    }
    if (typeof (value as { toJSON?: unknown }).toJSON === "function")
      return this.#invalid("an object with toJSON");
    for (const key of isList ? value.keys() : Object.keys(value)) {
      const property = Object.getOwnPropertyDescriptor(value, key);
      this.#bytes += isList ? 0 : (key as string).length;
      this.#path.push(key);
      const flaw = property?.get ? this.#invalid("a getter") : this.flawIn(property?.value);
      if (flaw) return flaw;
      this.#path.pop();
    }
    return undefined;
  }

  #invalid(what: string): Flaw {
    const steps = this.#path.map((step) =>
      typeof step === "number" ? `[${step}]` : `.${step.slice(0, 60)}`,
    );
    return {
      code: "INVALID_ARGS",
      message: `args${steps.join("")} is ${what}, which JSON lacks`.toWellFormed(),
    };
  }
}

function hasKeys(prototype: unknown): boolean {
  return prototype !== Object.prototype && Object.keys(prototype as object).length > 0;
}

/**
 * The JSON text of the application's own data, such as a database row. A date becomes its ISO text and an
 * undefined member is left out. What would silently become null or `{}` is an error.
 */
export function dataText(data: unknown, what: string): string {
  try {
    return typeof data === "string" ? JSON.stringify(data) : (JSON.stringify(data, keepWhole) ?? "null");
  } catch (cause) {
    throw new DimgateError("BAD_REQUEST", `${what} cannot be written as JSON: ${messageOf(cause)}`, {
      cause,
    });
  }
}

function keepWhole(this: Record<string, unknown>, key: string, value: unknown): unknown {
  if (typeof value === "bigint" && Number.isSafeInteger(Number(value))) return Number(value);
  const isLost =
    typeof value === "object"
      ? value === null
        ? this[key] !== null
        : !Array.isArray(value) && Object.prototype.toString.call(value) !== "[object Object]"
      : typeof value === "number"
        ? !Number.isFinite(value)
        : ["bigint", "function", "symbol"].includes(typeof value);
  if (isLost) throw new TypeError(`${key ? `\`${key}\`` : "it"} is ${String(this[key]).slice(0, 40)}`);
  return value;
}

export function isSameJson(one: unknown, other: unknown): boolean {
  try {
    return JSON.stringify(one) === JSON.stringify(other);
  } catch {
    return false;
  }
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
