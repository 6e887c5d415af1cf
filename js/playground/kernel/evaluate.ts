// Runs the editor's policy on its scenarios and on the drafts.

import { type Policy, type Problem, runScenarios, type Scenario, type Verdict } from "dimgate";
import { type Draft, type DraftStep, newId } from "../draft.js";
import { timestamp } from "../text.js";
import { compiler, explain } from "./compile.js";
import { samples } from "./samples.js";
import { draftOf, type Played, play, type Run, rolesOf, write, yamlOf } from "./scenario.js";

/** A scenario's place in the policy, or a draft's id. */
export type FlowKey = number | string;

export interface Summary {
  key: FlowKey;
  label: string;
  verdict?: Verdict;
  code?: string;
  /** Set for the policy's own scenarios. */
  passed?: boolean;
}

/** The selected flow. Only its traces cross to the page. */
export interface Shown extends Played {
  key: FlowKey;
  /** For a scenario of the policy: the copy that a change to it starts from. */
  draft: Draft;
  /** What a scenario of the policy says besides. */
  stated?: Pick<Scenario, "notes" | "task" | "expected" | "code"> & { verdicts: (Verdict | null)[] };
  granted: string[];
  yaml: string;
}

export interface Report {
  digest: string;
  outline: Policy["outline"];
  roles: string[];
  samples: DraftStep[];
  /** What a new flow starts from. */
  blank: Draft;
  flows: Summary[];
  shown: Shown;
  /** Why the policy's own scenarios could not be run. */
  error?: string;
}

const compile = compiler();
const runsOf = new WeakMap<Policy, { runs: Run[]; error?: string }>();

async function ownRuns(policy: Policy) {
  const own =
    runsOf.get(policy) ??
    (await runScenarios(policy).then(
      (runs) => ({ runs, error: undefined }),
      (error) => ({ runs: [], error: explain(error) }),
    ));
  runsOf.set(policy, own);
  return own;
}

function blankOf(policy: Policy, first: Run | undefined, roles: string[]): Draft {
  const caller = { agent: policy.agents[0] ?? "", roles: roles[0] ?? "", user: "", tenant: "", facts: "" };
  const start = first ? draftOf(first) : { ...caller, now: timestamp(Date.now() - (Date.now() % 60_000)) };
  return { ...start, id: newId(), label: "my flow", input: "", steps: [] };
}

function summary(key: FlowKey, label: string, { calls }: Played, passed?: boolean): Summary {
  const last = calls.at(-1)?.decision;
  return { key, label, verdict: last?.verdict, code: last?.code, passed };
}

function statedBy({ notes, task, expected, code, steps }: Scenario): Shown["stated"] {
  return { notes, task, expected, code, verdicts: steps.map((step) => step.expected) };
}

export async function evaluate(input: {
  policy: string;
  drafts: Draft[];
  selected: FlowKey;
}): Promise<{ report?: Report; problems?: Problem[] }> {
  const { policy, problems } = await compile(input.policy);
  if (!policy) return { problems };
  const { runs, error } = await ownRuns(policy);
  const writings = input.drafts.map(write);
  const played = await play(
    policy,
    writings.map(({ written }) => written),
  );
  const drafts = input.drafts.map((draft, index) => {
    const { calls = [], error = writings[index]?.error } = played[index] ?? {};
    return { key: draft.id, draft, calls, error };
  });

  const { outline, digest } = policy;
  const named = [...outline.tools, ...runs.map((run) => run.scenario.caller)];
  const roles = [...new Set(named.flatMap((one) => one.roles ?? []))];
  const blank = blankOf(policy, runs[0], roles);

  const scenario = (key: FlowKey) => {
    const run = typeof key === "number" ? runs[key] : undefined;
    return run && { key, draft: draftOf(run), calls: run.calls, stated: statedBy(run.scenario) };
  };
  const chosen = drafts.find(({ key }) => key === input.selected) ?? scenario(input.selected);
  const shown = chosen ?? scenario(0) ?? drafts[0] ?? { key: blank.id, draft: blank, calls: [] };
  const granted = policy.toolsFor({ agent: shown.draft.agent, role: rolesOf(shown.draft) });
  return {
    report: {
      digest,
      outline,
      roles,
      blank,
      error,
      samples: samples(policy, runs),
      flows: [
        ...runs.map((run, index) => summary(index, run.scenario.label, run, run.passed)),
        ...drafts.map((one) => summary(one.key, one.draft.label, one)),
      ],
      shown: { ...shown, granted, yaml: yamlOf(write(shown.draft).written, shown.calls) },
    },
  };
}
