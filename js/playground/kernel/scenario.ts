// Between three forms of a scenario: as the kernel gives it, as a file states it, and as a draft.

import { type Policy, runScenarios, type Scenario, type Simulated, type SimulatedCall } from "dimgate";
import { Document, parse, stringify, visit } from "yaml";
import { type Draft, type DraftStep, newId } from "../draft.js";
import { duration, messageOf, timestamp } from "../text.js";
import { explain } from "./compile.js";

export type Run = Simulated & { scenario: Scenario };
/** A scenario as a file states it, without what it expects. */
export type Written = { label: string; steps?: object[] } & Record<string, unknown>;

/** The calls that could be made, and why there are no more. */
export interface Played {
  calls: SimulatedCall[];
  error?: string;
}

export const fieldOf = (value: unknown) =>
  value === null || value === undefined ? "" : stringify(value, { lineWidth: 0 }).replace(/\n$/, "");

function readField(name: string, text: string): unknown {
  try {
    return parse(`${text}\n`, { prettyErrors: false, logLevel: "error" }) ?? undefined;
  } catch (error) {
    throw new Error(`The ${name} cannot be read as YAML or JSON: ${messageOf(error)}`);
  }
}

export function stepOf(step: Partial<Scenario["steps"][number]> & { tool: string }): DraftStep {
  return {
    tool: step.tool,
    args: fieldOf(step.args),
    result: fieldOf(step.result),
    confidence: fieldOf(step.confidence),
    after: duration(step.after ?? null),
    approval: step.approval === "approve" || step.approval === "reject" ? step.approval : "",
    approvalAfter: duration(step.approvalAfter ?? null),
  };
}

/** The calls of a run, with the mock agent's written out. */
export const stepsOf = ({ scenario, calls }: Run) => (scenario.task ? calls : scenario.steps);

export function draftOf(run: Run): Draft {
  const { label, caller, now, input, facts } = run.scenario;
  return {
    id: newId(),
    label,
    agent: caller.agent,
    roles: (caller.roles ?? []).join(", "),
    user: fieldOf(caller.user && JSON.parse(caller.user)),
    tenant: caller.tenant ?? "",
    now: timestamp(now ?? (run.calls[0]?.at ?? Date.now()) - (run.scenario.steps[0]?.after ?? 0)),
    input: input ?? "",
    facts: fieldOf(facts),
    steps: stepsOf(run).map(stepOf),
  };
}

export const rolesOf = (draft: Draft) => draft.roles.split(",").flatMap((role) => role.trim() || []);

/** A draft up to its first field that cannot be read. */
export function write(draft: Draft): { written: Written; error?: string } {
  const [written, roles]: [Written, string[]] = [{ label: draft.label || "untitled" }, rolesOf(draft)];
  try {
    Object.assign(written, {
      agent: draft.agent,
      role: roles.length > 1 ? roles : roles[0],
      user: readField("user", draft.user),
      tenant: draft.tenant || undefined,
      now: draft.now,
      input: draft.input || undefined,
      facts: readField("facts", draft.facts),
    });
    written.steps = [];
    for (const step of draft.steps) {
      written.steps.push({
        tool: step.tool,
        args: readField("arguments", step.args),
        result: readField("result", step.result),
        confidence: readField("confidence", step.confidence),
        after: step.after || undefined,
        approval: step.approval || undefined,
        approval_after: (step.approval && step.approvalAfter) || undefined,
      });
    }
    return { written };
  } catch (error) {
    return { written, error: messageOf(error) };
  }
}

/** A run's scenario, to run under another policy. The mock agent chooses afresh there. */
export function rewrite(run: Run): Written {
  const [{ written }, { task }] = [write(draftOf(run)), run.scenario];
  if (!task) return written;
  const shown = { idle_resources: task.idleResources, trust_input_labels: task.trustInputLabels };
  return { ...written, steps: undefined, ...shown };
}

/** Runs them together, since each run compiles the policy, and halves the list to find those that fail. */
export async function play(policy: Policy, list: Written[]): Promise<Played[]> {
  const isEmpty = (written: Written) => !written.steps?.length && !written.idle_resources;
  if (list.every(isEmpty)) return list.map(() => ({ calls: [] }));
  // With a `code`, a scenario may name tools and agents that the policy lacks.
  const scenarios = list.flatMap((one) => (isEmpty(one) ? [] : { ...one, expected: "ACCEPT", code: "OK" }));
  try {
    const runs = (await runScenarios(policy, { scenarios })).reverse();
    return list.map((one) => ({ calls: isEmpty(one) ? [] : (runs.pop()?.calls ?? []) }));
  } catch (error) {
    if (list.length === 1) return [{ calls: [], error: explain(error) }];
    const half = list.length >> 1;
    return [...(await play(policy, list.slice(0, half))), ...(await play(policy, list.slice(half)))];
  }
}

/** An item for a policy's `scenarios`, which expects what has just happened. */
export function yamlOf(written: Written, calls: SimulatedCall[]): string {
  const last = calls.at(-1)?.decision;
  const steps = written.steps?.map((step, index) =>
    index < calls.length - 1 ? { ...step, expected: calls[index]?.decision.verdict } : step,
  );
  const document = new Document([{ ...written, steps, expected: last?.verdict, code: last?.code }]);
  visit(document, {
    // The kernel wants quotes around more than YAML does.
    Scalar(_, node) {
      if (typeof node.value === "string" && !/^[a-z/]/i.test(node.value)) node.type = "QUOTE_DOUBLE";
    },
  });
  return document.toString({ lineWidth: 0 }).replace(/^(?=.)/gm, "  ");
}
