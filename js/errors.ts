import type { Difference, Failure, FailureCode, Problem } from "./protocol.js";

/** Something could not be done. A proposal that is refused is not an error: it gets a decision. */
export class DimgateError extends Error {
  override readonly name = "DimgateError";
  readonly code: FailureCode;
  /** The mistakes in a policy, each with its line, column and a suggestion. */
  readonly problems: Problem[];

  constructor(code: FailureCode, message: string, options: { problems?: Problem[]; cause?: unknown } = {}) {
    super(message, options);
    this.code = code;
    this.problems = options.problems ?? [];
  }
}

/** A change to the registry would allow more than before, and was not made. */
export class WideningError extends Error {
  override readonly name = "WideningError";
  readonly code = "WIDENING";

  constructor(readonly changes: Difference[]) {
    super(`the change widens what is allowed; pass \`allowWidening\` if that is meant\n${inWords(changes)}`);
  }
}

export function inWords(changes: Difference[]): string {
  return changes
    .map(({ direction, path, message }) => `  ${direction.padEnd(8)} ${path}: ${message}`)
    .join("\n");
}

/** Throw this from a tool when it is certain that nothing happened. The call may then run again. */
export class NotRunError extends Error {
  override readonly name = "NotRunError";
  readonly code = "DIMGATE_NOT_RUN";
}

/** Throw this from a tool that ran and failed. The same call again gets the same failure. */
export class ToolFailedError extends Error {
  override readonly name = "ToolFailedError";
  readonly code = "DIMGATE_TOOL_FAILED";
}

/** `file` names where the problems are. An object has no file, so its problems go by their paths. */
export function errorOf({ code, message, problems }: Failure, file?: string): DimgateError {
  if (problems.length === 0) return new DimgateError(code, message);
  const placed = file ? problems : problems.map((problem) => ({ ...problem, line: null, column: null }));
  const lines = placed.map(({ message, help, path, line, column }) => {
    const place = line === null ? (path ?? file) : `${file}:${line}:${column}`;
    return `\n${place ? `${place}: ` : ""}${message}${help ? `\n  help: ${help}` : ""}`;
  });
  const subject = file ?? (code === "INVALID_CONTEXT" ? "the context" : "the policy");
  return new DimgateError(code, `${subject} has ${message}${lines.join("")}`, { problems: placed });
}

/** A misspelt option would otherwise look like a setting and be none. */
export function knownOptions(options: object, known: readonly string[]): void {
  for (const name in options) {
    if (!known.includes(name))
      throw new DimgateError(
        "BAD_REQUEST",
        `unknown option \`${name}\`; expected one of ${known.join(", ")}`,
      );
  }
}

/** The text of whatever was thrown, even if that throws in turn. */
export function messageOf(thrown: unknown): string {
  try {
    return String(thrown instanceof Error ? thrown.message : thrown).toWellFormed();
  } catch {
    return "an error that has no text";
  }
}

/** Imports an optional package, and says how to install it if it is missing. */
export async function importing<T>(name: string, load: () => Promise<T>): Promise<T> {
  try {
    return await load();
  } catch (cause) {
    if ((cause as { code?: string }).code !== "ERR_MODULE_NOT_FOUND") throw cause;
    throw new DimgateError(
      "BAD_REQUEST",
      `this needs a package that is missing; run \`npm install ${name}\``,
      { cause },
    );
  }
}
