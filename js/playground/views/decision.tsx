// Why a call got its verdict.

import type { Decision, SimulatedCall, TraceStep, Verdict } from "dimgate";
import { useState } from "preact/hooks";
import { reveal } from "../editor/editor.js";
import { count } from "../text.js";
import { Paged, Text } from "./parts.js";

const LAYERS: TraceStep["layer"][] = [
  "identity",
  "schema",
  "facts",
  "rules",
  "sources",
  "limits",
  "approval",
];
const STRICTEST_FIRST: Verdict[] = ["REJECT", "ESCALATE", "ACCEPT"];
const SIGNS = { ACCEPT: "✓", ESCALATE: "?", REJECT: "✕" };
const WORDS = { ACCEPT: "passed", ESCALATE: "asks a person", REJECT: "refused" };

function Sign({ outcome }: { outcome?: Verdict }) {
  return (
    <i role="img" aria-label={outcome ? WORDS[outcome] : "not used"}>
      {outcome ? SIGNS[outcome] : "–"}
    </i>
  );
}

function Layers({ trace }: { trace: TraceStep[] }) {
  return (
    <ol class="layers" aria-label="Layers">
      {LAYERS.map((layer) => {
        const outcome = STRICTEST_FIRST.find((one) =>
          trace.some((step) => step.layer === layer && step.outcome === one),
        );
        return (
          <li data-is={outcome ?? "unused"}>
            <Sign outcome={outcome} /> {layer}
          </li>
        );
      })}
    </ol>
  );
}

/** A text that leads to its place in the policy. */
export function Stated({ path, children }: { path: string | null; children: string }) {
  if (!path) return <Text>{children}</Text>;
  return (
    <button type="button" class="link" title={`Show ${path}`} onClick={() => reveal(path)}>
      <Text>{children}</Text>
    </button>
  );
}

function Check({ step: { layer, check, path, outcome, reads } }: { step: TraceStep }) {
  return (
    <div class="check" data-is={outcome}>
      <Sign outcome={outcome} />
      <small>{layer}</small>
      <div>
        <Stated path={path}>{check}</Stated>
        <ul class="reads">
          <Paged items={reads}>
            {([name, value]) => (
              <code>
                <Text>{name}</Text> ={" "}
                <b>
                  <Text>{value}</Text>
                </b>
              </code>
            )}
          </Paged>
        </ul>
      </div>
    </div>
  );
}

function Checks({ trace, name, isOpen }: { trace: TraceStep[]; name: string; isOpen: boolean }) {
  const [isShown = isOpen, setShown] = useState<boolean>();
  // In a long trace, the checks that decided must not be pages away.
  const steps =
    trace.length > 50
      ? STRICTEST_FIRST.flatMap((one) => trace.filter((step) => step.outcome === one))
      : trace;
  return (
    <details
      open={isShown}
      onToggle={({ currentTarget }) => currentTarget.open !== isShown && setShown(currentTarget.open)}
    >
      <summary>
        {count(trace.length, "check")} {name}
      </summary>
      {isShown && (
        <ol class="checks">
          <Paged items={steps}>{(step) => <Check step={step} />}</Paged>
        </ol>
      )}
    </details>
  );
}

export function Explanation({
  call: { decision, asked, rationale },
  isOpen,
}: {
  call: SimulatedCall;
  isOpen: boolean;
}) {
  const { verdict, code, reason, feedback, trace = [] } = decision;
  return (
    <>
      <Layers trace={trace} />
      <dl>
        {rationale && (
          <>
            <dt>The agent says</dt>
            <dd>
              <Text>{rationale}</Text>
            </dd>
          </>
        )}
        <dt>Reason</dt>
        <dd>
          <code class="code">{code}</code> <Text>{reason}</Text>
        </dd>
        <dt>The model is told</dt>
        <dd>
          {feedback ? (
            <q>
              <Text>{feedback}</Text>
            </q>
          ) : (
            <small>{verdict === "ACCEPT" ? "the tool's result" : "nothing"}</small>
          )}
        </dd>
      </dl>
      {asked?.trace && <Checks trace={asked.trace} name="before the answer" isOpen={false} />}
      <Checks trace={trace} name={asked ? "after the answer" : ""} isOpen={isOpen} />
    </>
  );
}

function Budget({ step: { check, outcome, budget }, isSpent }: { step: TraceStep; isSpent: boolean }) {
  if (!budget) return null;
  const { per, used, needs, max } = budget;
  const scale = Math.max(Number(max), Number(used) + Number(needs)) || 1;
  const share = (amount: string) => `${(100 * Number(amount)) / scale}%`;
  return (
    <div class="budget" data-is={outcome}>
      <span>
        <Text>{check}</Text>{" "}
        <small>
          <Text>{per.map((part) => part || "this flow").join(", ")}</Text>
        </small>
      </span>
      <span>
        {used} used + {needs} {isSpent ? "taken" : "asked"}, of {max}
      </span>
      <div class="meter" aria-hidden="true">
        <i class="used" style={{ width: share(used) }} />
        <i class={isSpent ? "taken" : "asked"} style={{ width: share(needs) }} />
        <i class="max" style={{ left: share(max) }} />
      </div>
    </div>
  );
}

export function Budgets({ decision: { verdict, trace = [] } }: { decision: Decision }) {
  return (
    <ul class="budgets" aria-label="Budgets">
      <Paged items={trace.filter((step) => step.budget)}>
        {(step) => <Budget step={step} isSpent={verdict === "ACCEPT"} />}
      </Paged>
    </ul>
  );
}
