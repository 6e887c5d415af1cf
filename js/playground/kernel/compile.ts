import { DimgateError, type Policy, type Problem, parsePolicy } from "dimgate";
import { messageOf } from "../text.js";

export type Compiled = { policy: Policy; problems?: undefined } | { policy?: undefined; problems: Problem[] };

/** A compiler that remembers its last text, since most changes are to something else. */
export function compiler(): (text: string) => Promise<Compiled> {
  let last: { text: string; compiled: Compiled } | undefined;
  return async (text) => {
    if (last?.text !== text) last = { text, compiled: await compile(text) };
    return last.compiled;
  };
}

async function compile(text: string): Promise<Compiled> {
  try {
    return { policy: await parsePolicy(text) };
  } catch (error) {
    if (error instanceof DimgateError && error.problems.length > 0) return { problems: error.problems };
    throw error;
  }
}

export function explain(error: unknown): string {
  if (!(error instanceof DimgateError) || error.problems.length === 0) return messageOf(error);
  const lines = error.problems.map(({ path, message, help }) =>
    [path?.replace(/^(scenarios)?\[\d+\]\.?/, ""), message, help].filter(Boolean).join(": "),
  );
  return lines.join("\n");
}
