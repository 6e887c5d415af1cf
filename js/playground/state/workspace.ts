// What the user works on. Each example, opened file and followed link has a workspace of its own.

import { batch, computed, signal } from "@preact/signals";
import { array, type infer as Infer, literal, number, object, string, union } from "zod/mini";
import { Draft, newId } from "../draft.js";

/** The policies under `scenarios/`, from the build. */
declare const EXAMPLES: [Example, ...Example[]];
type Example = { name: string; policy: string };

export const TABS = ["Flows", "Compare", "Journal"] as const;

export const Workspace = object({
  name: string(),
  policy: string(),
  /** What the policy is compared with. */
  baseline: string(),
  drafts: array(Draft),
  selected: union([number(), string()]),
  tab: literal(TABS),
});
export type Workspace = Infer<typeof Workspace>;

export function workspaceOf({ name, policy }: Example): Workspace {
  return { name, policy, baseline: policy, drafts: [], selected: 0, tab: "Flows" };
}

export const examples = new Map(EXAMPLES.map((example) => [example.name, workspaceOf(example)]));
const first = workspaceOf(EXAMPLES[0]);

/** By id. An example's id is its name. */
export const workspaces = signal<ReadonlyMap<string, Workspace>>(examples);
export const currentId = signal(first.name);
export const workspace = computed(() => workspaces.value.get(currentId.value) ?? first);

// Each of these changes only when its own part does.
export const policy = computed(() => workspace.value.policy);
export const baseline = computed(() => workspace.value.baseline);
export const drafts = computed(() => workspace.value.drafts);
export const selected = computed(() => workspace.value.selected);
export const tab = computed(() => workspace.value.tab);

/** Something that went wrong outside the policy. */
export const notice = signal<string>();

export function put(id: string, changed: Workspace | undefined): void {
  const all = new Map(workspaces.value);
  if (changed) all.set(id, changed);
  else all.delete(id);
  batch(() => {
    workspaces.value = all;
    if (!all.has(currentId.value)) currentId.value = first.name;
  });
}

export function update(change: Partial<Workspace>): void {
  put(currentId.value, { ...workspace.value, ...change });
}

/** Opens it beside the others, so that it takes the place of nobody's work. */
export function open(added: Workspace): void {
  const content = ({ policy, baseline, drafts }: Workspace) => JSON.stringify([policy, baseline, drafts]);
  const [all, wanted] = [[...workspaces.value], content(added)];
  const [id, same] = all.find(([, one]) => one.name === added.name && content(one) === wanted) ?? [newId()];
  let name = added.name;
  for (let copy = 2; !same && all.some(([, one]) => one.name === name); copy++)
    name = `${added.name} (${copy})`;
  batch(() => {
    put(id, { ...added, name });
    currentId.value = id;
  });
}

/** Stores a draft, new or changed, and shows it. */
export function putDraft(draft: Draft): void {
  const at = drafts.value.findIndex(({ id }) => id === draft.id);
  update({ drafts: at < 0 ? [...drafts.value, draft] : drafts.value.with(at, draft), selected: draft.id });
}
