// As much of JSON Schema as it takes to suggest keys and values. The kernel does the checking.

export interface JsonSchema {
  $ref?: string;
  allOf?: unknown[];
  anyOf?: unknown[];
  oneOf?: unknown[];
  type?: string | string[];
  description?: string;
  properties?: Record<string, JsonSchema>;
  additionalProperties?: unknown;
  required?: string[];
  items?: unknown;
  enum?: unknown[];
  const?: unknown;
  default?: unknown;
  examples?: unknown[];
  format?: string;
  minimum?: number;
  exclusiveMinimum?: number;
  maximum?: number;
}

/** The step of a path that goes into a list. */
export const ITEM = "-";

/** A schema with all that it refers to or offers as an alternative. */
export function variants(root: JsonSchema, start: unknown): JsonSchema[] {
  const found = new Set<JsonSchema>();
  const add = (part: unknown) => typeof part === "object" && part !== null && found.add(part);
  add(start);
  for (const { $ref, allOf = [], anyOf = [], oneOf = [] } of found) {
    const steps = $ref?.split("/").slice(1);
    const target = steps?.reduce<unknown>((holder, key) => Object(holder)[key], root);
    [target, ...allOf, ...anyOf, ...oneOf].forEach(add);
  }
  return [...found];
}

export function schemasAt(root: JsonSchema, path: string[]): JsonSchema[] {
  const into = ({ items, properties, additionalProperties }: JsonSchema, step: string) =>
    step === ITEM ? items : (properties?.[step] ?? additionalProperties);
  return path.reduce(
    (schemas, step) => schemas.flatMap((schema) => variants(root, into(schema, step))),
    variants(root, root),
  );
}
