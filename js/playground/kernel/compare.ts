// What changes from the baseline to the editor's policy: by the kernel's reasoning, and flow by flow.

import { type Decision, type Difference, type Problem, runScenarios } from "dimgate";
import type { Draft } from "../draft.js";
import { compiler } from "./compile.js";
import { type Played, play, rewrite, write } from "./scenario.js";

/** A call's decision, or why the flow did not get that far. */
export type Outcome = Pick<Decision, "reason"> & Partial<Pick<Decision, "verdict" | "code">>;

export interface Flip {
  label: string;
  step: number;
  tool?: string;
  before: Outcome;
  after: Outcome;
}

export interface Comparison {
  differences: Difference[];
  flows: number;
  flips: Flip[];
}

const [compileBaseline, compileEdited] = [compiler(), compiler()];

/** What the policy said before any person answered comes first, since an approval hides a change in it. */
function outcomes({ calls, error = "The call was not made." }: Played, index: number): Outcome[] {
  const call = calls[index];
  const decisions = call && [call.asked ?? call.decision, call.decision];
  return decisions?.map(({ verdict, code, reason }) => ({ verdict, code, reason })) ?? [{ reason: error }];
}

function flipsOf(label: string, old: Played, edited: Played): Flip[] {
  return Array.from({ length: Math.max(old.calls.length, edited.calls.length) }).flatMap((_, index) => {
    const [befores, afters] = [outcomes(old, index), outcomes(edited, index)];
    const at = befores.findIndex(({ code }, moment) => code !== afters[moment]?.code);
    const [before, after, tool] = [befores[at], afters[at], (edited.calls[index] ?? old.calls[index])?.tool];
    return before && after ? { label, step: index + 1, tool, before, after } : [];
  });
}

export async function compare(input: {
  baseline: string;
  policy: string;
  drafts: Draft[];
}): Promise<{ comparison?: Comparison; problems?: Problem[] }> {
  const { policy: old, problems } = await compileBaseline(input.baseline);
  const { policy: edited } = await compileEdited(input.policy);
  if (!old || !edited) return { problems };
  const own = (await runScenarios(edited)).map(rewrite);
  const labels = new Set(own.map(({ label }) => label));
  const dropped = (await runScenarios(old)).filter(({ scenario }) => !labels.has(scenario.label));
  const flows = [...own, ...dropped.map(rewrite), ...input.drafts.map((draft) => write(draft).written)];
  const [before, after] = [await play(old, flows), await play(edited, flows)];
  const none = { calls: [] };
  const flips = flows.flatMap(({ label }, at) => flipsOf(label, before[at] ?? none, after[at] ?? none));
  return { comparison: { differences: old.diff(edited), flows: flows.length, flips } };
}
