// Keeps the workspaces in the browser, each under its own key, and in step across tabs.

import { effect, signal } from "@preact/signals";
import { currentId, examples, notice, put, Workspace, workspaces } from "./workspace.js";

const [WORKSPACE, CURRENT, THEME] = ["dimgate.workspace.", "dimgate.current", "dimgate.theme"];
const SAVE_DELAY = 300;

/** Empty to follow the system. */
export const theme = signal("");
const saved = new Map(examples);

function load(key: string | null, text: string | null): void {
  if (!key?.startsWith(WORKSPACE)) return;
  const id = key.slice(WORKSPACE.length);
  try {
    const stored = text === null ? examples.get(id) : Workspace.parse(JSON.parse(text));
    if (stored) saved.set(id, stored);
    else saved.delete(id);
    put(id, stored);
  } catch {
    notice.value = "Some work that this browser had kept cannot be read, and was left out.";
  }
}

/** Such a one is not kept, so that a later version of the example shows. */
function isUntouchedExample(id: string, { policy, baseline, drafts }: Workspace): boolean {
  return policy === examples.get(id)?.policy && baseline === policy && drafts.length === 0;
}

function save(): void {
  for (const id of new Set([...saved.keys(), ...workspaces.value.keys()])) {
    const now = workspaces.value.get(id);
    if (now === saved.get(id)) continue;
    try {
      if (now && !isUntouchedExample(id, now)) localStorage.setItem(WORKSPACE + id, JSON.stringify(now));
      else localStorage.removeItem(WORKSPACE + id);
      if (now) saved.set(id, now);
      else saved.delete(id);
    } catch {
      notice.value = `This browser cannot keep “${now?.name}”: its storage is full or off. Download it before you leave.`;
    }
  }
}

/** A preference is not worth an error where storage is off. */
function quietly(action: () => void): void {
  try {
    action();
  } catch {}
}

export function keepWorkspaces(): void {
  quietly(() => {
    for (const [key, text] of Object.entries(localStorage)) load(key, text);
    const id = sessionStorage.getItem(CURRENT) ?? localStorage.getItem(CURRENT);
    if (id && workspaces.value.has(id)) currentId.value = id;
    theme.value = localStorage.getItem(THEME) ?? "";
  });
  currentId.subscribe((id) =>
    quietly(() => {
      for (const storage of [sessionStorage, localStorage]) storage.setItem(CURRENT, id);
    }),
  );
  theme.subscribe((name) => {
    document.documentElement.dataset.theme = name;
    quietly(() => localStorage.setItem(THEME, name));
  });
  effect(() => {
    const timer = workspaces.value && setTimeout(save, SAVE_DELAY);
    return () => clearTimeout(timer);
  });
  addEventListener("storage", ({ key, newValue }) => load(key, newValue));
  document.addEventListener("visibilitychange", save);
  addEventListener("beforeunload", (event) => {
    save();
    if ([...workspaces.value].some(([id, one]) => one !== saved.get(id))) event.preventDefault();
  });
}
