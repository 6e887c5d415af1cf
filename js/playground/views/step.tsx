import type { SimulatedCall, Verdict } from "dimgate";
import type { DraftStep } from "../draft.js";
import { timestamp } from "../text.js";
import { Budgets, Explanation } from "./decision.js";
import { Badge, Field, Text } from "./parts.js";

/** Where the clock's slider stops. Any other time can be typed. */
const STOPS = [
  "",
  "1m",
  "5m",
  "15m",
  "1h",
  "4h",
  "12h",
  "23h",
  "1d",
  "25h",
  "2d",
  "7d",
  "14d",
  "30d",
  "365d",
];

function Clock({ label, value, onInput }: { label: string; value: string; onInput(value: string): void }) {
  return (
    <span class="clock">
      {label}
      <input
        type="range"
        max={STOPS.length - 1}
        value={Math.max(STOPS.indexOf(value), 0)}
        aria-label={`${label}, by steps`}
        aria-valuetext={value || "no time"}
        onInput={(event) => onInput(STOPS[event.currentTarget.valueAsNumber] ?? "")}
      />
      <input
        aria-label={label}
        value={value}
        placeholder="0s"
        onInput={(event) => onInput(event.currentTarget.value)}
      />
    </span>
  );
}

interface Props {
  step: DraftStep;
  /** Missing if the flow did not get this far. */
  call?: SimulatedCall;
  expected?: Verdict | null;
  wasTainted: boolean;
  isLast: boolean;
  isEditing: boolean;
  tools: DraftStep[];
  onToggle(): void;
  onChange(change: Partial<DraftStep>): void;
  onRemove(): void;
}

function Approval({ step, call, onChange }: Pick<Props, "step" | "call" | "onChange">) {
  const answer = (approval: DraftStep["approval"], label: string) => (
    <button type="button" aria-pressed={step.approval === approval} onClick={() => onChange({ approval })}>
      {label}
    </button>
  );
  return (
    <div class="banner approval" data-is="ESCALATE">
      <p>
        <b>{call?.asked ? "A person was asked." : "A person is asked."}</b>{" "}
        <Text>{call?.asked?.reason ?? ""}</Text>
      </p>
      <div class="actions">
        {answer("approve", "Approve")}
        {answer("reject", "Reject")}
        {answer("", "Leave waiting")}
        {step.approval && (
          <Clock
            label="Answer after"
            value={step.approvalAfter}
            onInput={(approvalAfter) => onChange({ approvalAfter })}
          />
        )}
      </div>
    </div>
  );
}

export function Step({
  step,
  call,
  expected,
  wasTainted,
  isLast,
  isEditing,
  tools,
  onToggle,
  onChange,
  onRemove,
}: Props) {
  const bound = (key: keyof DraftStep) => ({
    value: step[key],
    onInput: (value: string) => onChange({ [key]: value }),
  });
  const verdict = call?.decision.verdict;
  const asks = call ? call.asked || verdict === "ESCALATE" : step.approval;
  return (
    <div class="step" data-is={verdict}>
      <div class="when">
        <time>
          {call &&
            timestamp(call.at)
              .replace("T", " ")
              .replace(/(\.\d+)?Z/, " UTC")}
        </time>
        <Clock label="Wait first" {...bound("after")} />
      </div>
      <div class="head">
        <Badge verdict={verdict} />
        <code class="call">
          <b>
            <Text>{step.tool}</Text>
          </b>{" "}
          <Text>{call ? JSON.stringify(call.args) : ""}</Text>
        </code>
        {expected && expected !== verdict && <small class="bad">expected {expected}</small>}
        {call?.tainted && (
          <b class="badge" data-is="held">
            tainted
          </b>
        )}
        <button type="button" aria-expanded={isEditing} onClick={onToggle}>
          Edit
        </button>
      </div>
      {isEditing && (
        <div class="fields">
          <Field label="Tool" options={tools.map(({ tool }) => tool)} {...bound("tool")} />
          <Field label="Confidence" hint="0 to 1" {...bound("confidence")} />
          <Field label="Arguments" isLong hint="YAML or JSON" {...bound("args")} />
          <Field label="Result, if it runs" isLong hint="YAML or JSON" {...bound("result")} />
          <button type="button" onClick={onRemove}>
            Remove call
          </button>
        </div>
      )}
      {asks && <Approval step={step} call={call} onChange={onChange} />}
      {call && <Budgets decision={call.decision} />}
      {call && <Explanation call={call} isOpen={isLast} />}
      {call?.tainted && !wasTainted && (
        <p class="held">Outsiders can write this result, so the flow is tainted from here on.</p>
      )}
    </div>
  );
}
