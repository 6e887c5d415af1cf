// Checks on what an application passes in, so that a mistake is named where it is made.

import { DimgateError } from "../errors.js";

export const SESSION_ID = /^ses_[A-Za-z0-9]{16,}$/;

export function badOption(message: string): DimgateError {
  return new DimgateError("BAD_REQUEST", message);
}

export function text(name: string, value: unknown): string {
  if (typeof value === "string" && value !== "") return value;
  throw badOption(`\`${name}\` is required, and must be a string`);
}

export function oneOf<Value extends string>(name: string, value: unknown, known: readonly Value[]): Value {
  if (known.includes(value as Value)) return value as Value;
  throw badOption(`\`${name}\` must be one of ${known.join(", ")}, and is ${JSON.stringify(value)}`);
}

/** A timer takes no more than 31 bits. */
export function milliseconds(name: string, value: unknown): number {
  if (typeof value === "number" && value >= 1 && value < 2 ** 31) return Math.floor(value);
  throw badOption(`\`${name}\` must be a positive number of milliseconds`);
}

export function sessionIdOf(value: unknown): string {
  if (SESSION_ID.test(text("sessionId", value))) return value as string;
  throw badOption("`sessionId` must be `ses_` and 16 or more letters or digits");
}
