import { Editor } from "../editor/editor.js";
import type { Comparison, Outcome } from "../kernel/compare.js";
import { openBaseline } from "../state/files.js";
import { comparison } from "../state/results.js";
import { baseline, update, workspaces } from "../state/workspace.js";
import { count } from "../text.js";
import { Stated } from "./decision.js";
import { PolicyOptions } from "./header.js";
import { Badge, Banner, FileButton, Paged, Text } from "./parts.js";

const TONES = { wider: "bad", narrower: "good", neutral: "unused" };

function Side({ name, outcome: { verdict, code, reason } }: { name: string; outcome: Outcome }) {
  return (
    <>
      <dt>{name}</dt>
      <dd>
        <Badge verdict={verdict} /> <code>{code}</code> <Text>{reason}</Text>
      </dd>
    </>
  );
}

function Findings({ differences, flows, flips }: Comparison) {
  const sorted = Object.keys(TONES).flatMap((one) =>
    differences.filter(({ direction }) => direction === one),
  );
  return (
    <>
      <h2>From the baseline to your policy</h2>
      {differences.length === 0 && (
        <p class="note">They allow the same. Edit either one to see what changes.</p>
      )}
      <ul class="findings" aria-label="Differences">
        <Paged items={sorted}>
          {({ direction, path, message }) => (
            <>
              <b class="badge" data-is={TONES[direction]}>
                {direction}
              </b>{" "}
              <Stated path={path}>{path}</Stated>
              <p>
                <Text>{message}</Text>
              </p>
            </>
          )}
        </Paged>
      </ul>
      <h2>Verdicts that differ</h2>
      <p class="note">
        {count(flips.length, "call")} in {count(flows, "flow")}, each run under both policies.
      </p>
      <ul class="findings" aria-label="Verdicts that differ">
        <Paged items={flips}>
          {({ label, step, tool, before, after }) => (
            <>
              <b>
                <Text>{label}</Text>
              </b>{" "}
              <small>
                call {step}, <Text>{tool ?? ""}</Text>
              </small>
              <dl>
                <Side name="Baseline" outcome={before} />
                <Side name="Your policy" outcome={after} />
              </dl>
            </>
          )}
        </Paged>
      </ul>
    </>
  );
}

function take({ currentTarget }: { currentTarget: HTMLSelectElement }): void {
  const chosen = workspaces.value.get(currentTarget.value);
  if (chosen) update({ baseline: chosen.policy });
  currentTarget.value = "";
}

export function Compare() {
  const { value, error, input } = comparison.answer.value ?? {};
  return (
    <>
      <div class="actions">
        <h2>Baseline</h2>
        <select aria-label="Take the baseline from" onChange={take}>
          <option value="">Take from…</option>
          <PolicyOptions />
        </select>
        <FileButton label="Open a baseline" onFile={openBaseline} />
      </div>
      <div class="pane baseline">
        <Editor
          label="Baseline"
          text={baseline.value}
          onChange={(text) => update({ baseline: text })}
          problems={value?.problems}
          checked={input?.baseline}
        />
      </div>
      {error && (
        <Banner tone="bad">
          <Text>{error}</Text>
        </Banner>
      )}
      {value?.comparison ? (
        <Findings {...value.comparison} />
      ) : (
        value && <Banner tone="held">Both policies must compile before they can be compared.</Banner>
      )}
    </>
  );
}
