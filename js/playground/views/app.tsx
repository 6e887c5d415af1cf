import { Editor } from "../editor/editor.js";
import { audit, comparison, evaluated, evaluation, identity } from "../state/results.js";
import { currentId, notice, policy, TABS, tab, update } from "../state/workspace.js";
import { count } from "../text.js";
import { Compare } from "./compare.js";
import { CopyDialog } from "./copy.js";
import { Flows } from "./flows.js";
import { Header, ThemeChoice } from "./header.js";
import { Journal } from "./journal.js";
import { Banner, Text } from "./parts.js";

const PANELS = {
  Flows: { View: Flows, job: evaluation },
  Compare: { View: Compare, job: comparison },
  Journal: { View: Journal, job: audit },
};

function Status() {
  const { value: { report, problems } = {}, error } = evaluated.value ?? {};
  if (problems) return <span class="bad">{count(problems.length, "mistake")}</span>;
  if (error)
    return (
      <span class="bad">
        <Text>{error}</Text>
      </span>
    );
  if (!report) return <span>Compiling…</span>;
  const own = report.flows.filter(({ passed }) => passed !== undefined);
  const passed = own.filter((flow) => flow.passed).length;
  return (
    <>
      <span class={passed < own.length ? "bad" : "good"}>
        No mistakes{own.length > 0 && `; ${passed} of ${count(own.length, "scenario")} as expected`}
      </span>
      <small title={report.digest}>
        policy <code>{report.digest.slice(0, 12)}</code>
      </small>
    </>
  );
}

function PolicyPane() {
  return (
    <section id="policy" class="pane">
      <Editor
        key={currentId.value}
        label="Policy"
        text={policy.value}
        onChange={(text) => update({ policy: text })}
        problems={evaluated.value?.value?.problems}
        checked={evaluated.value?.input.policy}
      />
      <p class="status" role="status">
        <Status />
      </p>
    </section>
  );
}

function moveByArrow({ key }: KeyboardEvent): void {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  const next = step && TABS.at((TABS.indexOf(tab.value) + step) % TABS.length);
  if (!next) return;
  update({ tab: next });
  document.getElementById(next)?.focus();
}

function ResultsPane() {
  const { View, job } = PANELS[tab.value];
  return (
    <section class="pane">
      <div role="tablist" onKeyDown={moveByArrow}>
        {TABS.map((name) => (
          <button
            type="button"
            role="tab"
            id={name}
            aria-selected={name === tab.value}
            tabIndex={name === tab.value ? 0 : -1}
            onClick={() => update({ tab: name })}
          >
            {name}
          </button>
        ))}
      </div>
      <div role="tabpanel" aria-labelledby={tab.value} aria-busy={job.busy}>
        <View key={currentId.value} />
      </div>
    </section>
  );
}

function Notice() {
  const dismiss = () => {
    notice.value = undefined;
  };
  return notice.value ? (
    <Banner tone="bad">
      <p>
        <Text>{notice.value}</Text>
      </p>
      <button type="button" onClick={dismiss}>
        Dismiss
      </button>
    </Banner>
  ) : null;
}

function Footer() {
  const { value, error } = identity.answer.value ?? {};
  return (
    <footer>
      <span>Nothing leaves this browser.</span>
      <span>
        dimgate.wasm sha256{" "}
        <code id="module">{value ?? (error ? "is not available here; it needs HTTPS" : "…")}</code>
      </span>
      <a href="licences.txt">Licences</a>
      <ThemeChoice />
    </footer>
  );
}

export function App() {
  return (
    <>
      <Header />
      <Notice />
      <main>
        <PolicyPane />
        <ResultsPane />
      </main>
      <Footer />
      <CopyDialog />
    </>
  );
}
