// Makes input of any size.

export { policyOf } from "../../js/test/support.mjs";

export const MIB = 1 << 20;

export const listOf = (count, item) => Array.from({ length: count }, (_, at) => item(at));

/** Names such as `tool0` and `tool1`. */
export const namesOf = (count, stem) => listOf(count, (at) => stem + at);

export const mapOf = (count, stem, member) =>
  Object.fromEntries(listOf(count, (at) => [stem + at, member(at)]));

export const jsonLines = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join("");

/** Lists inside one another. */
export const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);

/** `holder` with a `pad` that makes its compact JSON so many bytes long. */
export function padded(bytes, holder = {}) {
  return { ...holder, pad: "x".repeat(bytes - JSON.stringify({ ...holder, pad: "" }).length) };
}

/** Arguments that nest so deep, counting their own map. */
export const nestedArgs = (depth) => ({ inner: JSON.parse(nested(depth - 1)) });
