import { useState } from "preact/hooks";
import { newId } from "../draft.js";
import type { FlowKey, Summary } from "../kernel/evaluate.js";
import { evaluated, report } from "../state/results.js";
import { putDraft, update } from "../state/workspace.js";
import { Badge, Banner, Paged, Text } from "./parts.js";
import { Timeline } from "./timeline.js";

function FlowList({
  name,
  flows,
  shown,
  onChoose,
}: {
  name: string;
  flows: Summary[];
  shown: FlowKey;
  onChoose(key: FlowKey): void;
}) {
  if (flows.length === 0) return null;
  return (
    <>
      <h2>{name}</h2>
      <ul class="flows" aria-label={name}>
        <Paged items={flows}>
          {({ key, label, verdict, code, passed }) => (
            <button type="button" class="row" aria-current={key === shown} onClick={() => onChoose(key)}>
              <Badge verdict={verdict} />
              <span>
                <Text>{label}</Text>
              </span>
              {passed === false && <small class="bad">not as expected</small>}
              <code>{code}</code>
            </button>
          )}
        </Paged>
      </ul>
    </>
  );
}

export function Flows() {
  // A timeline starts afresh with each choice, and not when a change turns its scenario into a draft.
  const [choices, setChoices] = useState(0);
  const isStale = evaluated.value !== undefined && !evaluated.value.value?.report;
  if (!report.value)
    return <p class="note">{isStale ? "Verdicts appear once the policy compiles." : "Deciding…"}</p>;
  const { flows, shown, blank, error } = report.value;
  const choose = (selected: FlowKey) => {
    update({ selected });
    setChoices(choices + 1);
  };
  const compose = () => {
    const id = newId();
    putDraft({ ...blank, id });
    choose(id);
  };
  const list = (name: string, kind: string) => (
    <FlowList
      name={name}
      flows={flows.filter(({ key }) => typeof key === kind)}
      shown={shown.key}
      onChoose={choose}
    />
  );
  return (
    <>
      {isStale && <p class="stale">These verdicts are from the last policy that compiled.</p>}
      <fieldset disabled={isStale}>
        {error && (
          <Banner tone="bad">
            <Text>{error}</Text>
          </Banner>
        )}
        <button type="button" class="aside" onClick={compose}>
          New flow
        </button>
        {list("Scenarios", "number")}
        {list("Your flows", "string")}
        {flows.length === 0 && <p class="note">This policy has no scenarios. Add a call to try it.</p>}
        <Timeline key={choices} report={report.value} />
      </fieldset>
    </>
  );
}
