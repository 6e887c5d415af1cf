// One flow over time. A change to a scenario of the policy goes to a copy, which becomes a draft.

import { useRef, useState } from "preact/hooks";
import type { Draft, DraftStep } from "../draft.js";
import type { Report, Shown } from "../kernel/evaluate.js";
import { drafts, putDraft, update } from "../state/workspace.js";
import { offer } from "./copy.js";
import { Banner, Field, Paged, Text } from "./parts.js";
import { Step } from "./step.js";

function Setup({
  draft,
  report,
  edit,
}: {
  draft: Draft;
  report: Report;
  edit(change: Partial<Draft>): void;
}) {
  const bound = (key: Exclude<keyof Draft, "steps">) => ({
    value: draft[key],
    onInput: (value: string) => edit({ [key]: value }),
  });
  const caller = [draft.agent, draft.roles && `as ${draft.roles}`, draft.user && `for ${draft.user}`];
  return (
    <details class="setup">
      <summary>
        Caller, clock and facts{" "}
        <small>
          <Text>{caller.filter(Boolean).join(" ")}</Text>
        </small>
      </summary>
      <div class="fields">
        <Field label="Name" {...bound("label")} />
        <Field label="Agent" options={report.outline.agents} {...bound("agent")} />
        <Field label="Roles" options={report.roles} hint="none" {...bound("roles")} />
        <Field label="Starts at" hint="2027-01-02T10:00:00Z" {...bound("now")} />
        <Field label="Tenant" hint="none" {...bound("tenant")} />
        <Field label="User" isLong hint="an id, or attributes" {...bound("user")} />
        <Field label="What the user has said" isLong {...bound("input")} />
        <Field label="Live and stored facts" isLong hint="collection: { key: record }" {...bound("facts")} />
      </div>
    </details>
  );
}

function Composer({ report: { samples, shown }, onAdd }: { report: Report; onAdd(step: DraftStep): void }) {
  const choice = useRef<HTMLSelectElement>(null);
  const granted = new Set(shown.granted);
  const group = (label: string, isGranted: boolean) => {
    const tools = samples.filter(({ tool }) => granted.has(tool) === isGranted);
    return (
      tools.length > 0 && (
        <optgroup label={label}>
          {tools.map(({ tool }) => (
            <option key={tool} value={tool}>
              {tool}
            </option>
          ))}
        </optgroup>
      )
    );
  };
  const add = () => {
    const sample = samples.find(({ tool }) => tool === choice.current?.value);
    if (sample) onAdd(sample);
  };
  return (
    <div class="actions">
      <select aria-label="Tool to call" ref={choice}>
        {group("Granted to this caller", true)}
        {group("Not granted", false)}
      </select>
      <button type="button" class="primary" disabled={samples.length === 0} onClick={add}>
        Add call
      </button>
    </div>
  );
}

function Premise({ stated, input }: { stated: Shown["stated"]; input: string }) {
  const said = [
    ["Notes", stated?.notes],
    ["The user says", input],
    [
      "The agent sees",
      stated?.task && JSON.stringify(stated.task.idleResources, null, 1).replace(/\n */g, " "),
    ],
    ["Expected", stated && `${stated.expected} ${stated.code ?? ""}`],
  ];
  return (
    <dl>
      {said.map(
        ([name, text]) =>
          text && (
            <>
              <dt>{name}</dt>
              <dd>
                <Text>{text}</Text>
              </dd>
            </>
          ),
      )}
    </dl>
  );
}

export function Timeline({ report }: { report: Report }) {
  const { shown } = report;
  const [editing, setEditing] = useState<number>();
  const own = drafts.value.find(({ id }) => id === shown.draft.id);
  const draft = own ?? shown.draft;
  const edit = (change: Partial<Draft>) => {
    const label = !own && shown.stated ? `${draft.label} (copy)` : draft.label;
    putDraft({ ...draft, label, ...change });
  };
  const add = (step: DraftStep) => {
    edit({ steps: [...draft.steps, step] });
    setEditing(draft.steps.length);
  };
  const remove = (index: number) => {
    edit({ steps: draft.steps.toSpliced(index, 1) });
    setEditing(undefined);
  };
  const discard = () =>
    confirm("Delete this flow?") &&
    update({ drafts: drafts.value.filter((one) => one !== own), selected: 0 });
  const copy = () =>
    offer("Scenario", shown.yaml, "Paste it under the policy's scenarios to keep it as a test.");
  return (
    <article class="timeline" aria-label="Timeline">
      <header class="timeline-top">
        <h2>
          <Text>{draft.label}</Text>
        </h2>
        <button type="button" disabled={shown.calls.length === 0 || !!shown.error} onClick={copy}>
          Copy as YAML
        </button>
        {own && (
          <button type="button" onClick={discard}>
            Delete flow
          </button>
        )}
      </header>
      <Setup draft={draft} report={report} edit={edit} />
      <Premise stated={shown.stated} input={draft.input} />
      <ol>
        <Paged items={draft.steps}>
          {(step, index) => (
            <Step
              step={step}
              call={shown.calls[index]}
              expected={shown.stated?.verdicts[index]}
              wasTainted={shown.calls[index - 1]?.tainted ?? false}
              isLast={index === draft.steps.length - 1}
              isEditing={index === editing}
              tools={report.samples}
              onToggle={() => setEditing(index === editing ? undefined : index)}
              onChange={(change) => edit({ steps: draft.steps.with(index, { ...step, ...change }) })}
              onRemove={() => remove(index)}
            />
          )}
        </Paged>
      </ol>
      {shown.error && (
        <Banner tone="bad">
          <Text>{shown.error}</Text>
        </Banner>
      )}
      <Composer report={report} onAdd={add} />
    </article>
  );
}
