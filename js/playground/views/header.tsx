import { complain, download, openPolicy } from "../state/files.js";
import { linkTo } from "../state/link.js";
import { theme } from "../state/storage.js";
import {
  currentId,
  examples,
  open,
  put,
  update,
  workspace,
  workspaceOf,
  workspaces,
} from "../state/workspace.js";
import { offer } from "./copy.js";
import { FileButton } from "./parts.js";

const STARTER = `# Ctrl+Space suggests keys, values and tools.
agent:
  agent_id: my_agent
  contract:
    allowed_policy_types: [look_up]

tools:
  look_up: { effect: read }
`;

function share(): void {
  const help = "It holds the policy, its baseline and your flows. Whoever has the link can read them.";
  linkTo(workspace.value).then((link) => offer("Link", link, help), complain);
}

export function PolicyOptions() {
  const all = [...workspaces.value];
  const group = (label: string, members: typeof all) =>
    members.length > 0 && (
      <optgroup label={label}>
        {members.map(([id, { name }]) => (
          <option key={id} value={id}>
            {name}
          </option>
        ))}
      </optgroup>
    );
  return (
    <>
      {group(
        "Examples",
        all.filter(([id]) => examples.has(id)),
      )}
      {group(
        "Yours",
        all.filter(([id]) => !examples.has(id)),
      )}
    </>
  );
}

export function Header() {
  const [id, { name, policy }] = [currentId.value, workspace.value];
  const example = examples.get(id);
  const reset = () => confirm(`Drop your edits to ${name}?`) && update({ policy: example?.policy });
  const remove = () => confirm(`Delete ${name} and its flows?`) && put(id, undefined);
  return (
    <header class="top">
      <h1>
        dimgate <span>playground</span>
      </h1>
      <select
        aria-label="Policy to work on"
        value={id}
        onChange={(event) => {
          currentId.value = event.currentTarget.value;
        }}
      >
        <PolicyOptions />
      </select>
      <div class="actions">
        <button type="button" onClick={() => open(workspaceOf({ name: "untitled", policy: STARTER }))}>
          New
        </button>
        <FileButton label="Open" onFile={openPolicy} />
        <button type="button" onClick={download}>
          Download
        </button>
        {example ? (
          <button type="button" disabled={example.policy === policy} onClick={reset}>
            Reset
          </button>
        ) : (
          <button type="button" onClick={remove}>
            Delete
          </button>
        )}
        <button type="button" class="primary" onClick={share}>
          Share
        </button>
      </div>
    </header>
  );
}

export function ThemeChoice() {
  return (
    <select
      aria-label="Theme"
      value={theme.value}
      onChange={(event) => {
        theme.value = event.currentTarget.value;
      }}
    >
      <option value="">System theme</option>
      <option value="light">Light</option>
      <option value="dark">Dark</option>
    </select>
  );
}
