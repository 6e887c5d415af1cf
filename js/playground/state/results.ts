// What the kernel makes of the current workspace.

import { computed, effect, signal } from "@preact/signals";
import type { evaluate, Report } from "../kernel/evaluate.js";
import { journal } from "./files.js";
import { Job } from "./job.js";
import { baseline, currentId, drafts, policy, selected, tab } from "./workspace.js";

export const evaluation = new Job<"evaluate", Parameters<typeof evaluate>[0] & { id: string }>("evaluate");
export const comparison = new Job("compare");
export const audit = new Job("audit");
export const identity = new Job("identify");

const lastGood = signal<{ id: string; report: Report }>();

/** It outlasts a mistake in the policy, so that the page stays still while one types. */
export const report = computed(() =>
  lastGood.value?.id === currentId.value ? lastGood.value.report : undefined,
);
export const evaluated = computed(() => {
  const answer = evaluation.answer.value;
  return answer?.input.id === currentId.value ? answer : undefined;
});

export function runJobs(): void {
  effect(() => {
    evaluation.run({
      id: currentId.value,
      policy: policy.value,
      drafts: drafts.value,
      selected: selected.value,
    });
  });
  evaluation.answer.subscribe((answer) => {
    if (answer?.value?.report) lastGood.value = { id: answer.input.id, report: answer.value.report };
    // After the first verdict, which it would only delay.
    if (answer && !identity.answer.peek() && !identity.busy.peek()) identity.run(null);
  });
  identity.answer.subscribe(() => identity.dismiss());
  effect(() => {
    if (tab.value === "Compare")
      comparison.run({ baseline: baseline.value, policy: policy.value, drafts: drafts.value });
  });
  effect(() => {
    if (tab.value === "Journal" && journal.value) audit.run({ file: journal.value, policy: policy.value });
  });
}
