import { signal } from "@preact/signals";
import { messageOf, textOf } from "../text.js";
import { notice, open, tab, update, workspace, workspaceOf } from "./workspace.js";

/** The kernel's own bound. */
const POLICY_MIB = 64;

/** The export in hand. It is production data, so it is neither kept nor shared. */
export const journal = signal<File>();

export function complain(error: unknown): void {
  notice.value = messageOf(error);
}

export function openPolicy(file: File): void {
  textOf(file, POLICY_MIB).then((policy) => open(workspaceOf({ name: file.name, policy })), complain);
}

export function openBaseline(file: File): void {
  textOf(file, POLICY_MIB).then((baseline) => update({ baseline }), complain);
}

export function openJournal(file: File): void {
  journal.value = file;
  update({ tab: "Journal" });
}

export function download(): void {
  const { name, policy } = workspace.value;
  const href = URL.createObjectURL(new Blob([policy], { type: "application/yaml" }));
  const download = /\.(ya?ml|json)$/i.test(name) ? name : `${name}.yaml`;
  Object.assign(document.createElement("a"), { href, download }).click();
  URL.revokeObjectURL(href);
}

/** A file may be dropped anywhere. These listeners come before the editor's, which would paste it. */
export function acceptDrops(): void {
  addEventListener(
    "dragover",
    (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault(),
  );
  const drop = (event: DragEvent) => {
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    event.preventDefault();
    event.stopPropagation();
    const isPolicy = /\.ya?ml$/i.test(file.name) || (/\.json$/i.test(file.name) && tab.value !== "Journal");
    (isPolicy ? openPolicy : openJournal)(file);
  };
  addEventListener("drop", drop, { capture: true });
}
