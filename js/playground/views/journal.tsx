import type { Replayed, Verified } from "dimgate";
import { journal, openJournal } from "../state/files.js";
import { audit } from "../state/results.js";
import { count } from "../text.js";
import { Banner, FileButton, Paged, Text } from "./parts.js";

function Chains({ ok, entries, flows, pruned, faultCount, faults }: Verified & { ok: boolean }) {
  return (
    <>
      <h2>Chains</h2>
      <Banner tone={ok ? "good" : "bad"}>
        <p>
          <b>
            {ok
              ? "Every chain is whole."
              : `The export is damaged or was altered: ${count(faultCount, "fault")}.`}
          </b>{" "}
          {count(entries, "entry", "entries")} in {count(flows, "flow")}
          {pruned > 0 && `, ${pruned} of them pruned`}.
        </p>
      </Banner>
      <ul class="findings" aria-label="Faults">
        <Paged items={faults}>
          {([entry, fault]) => (
            <>
              <code>
                <Text>{entry}</Text>
              </code>
              <p>
                <Text>{fault}</Text>
              </p>
            </>
          )}
        </Paged>
      </ul>
      <p class="note">
        An export does not say where each flow ends, so entries cut from the very end of a flow, or a whole
        flow left out or written anew, cannot be seen here. <code>dimgate audit verify</code> checks that
        against the store and its seal.
      </p>
    </>
  );
}

function Authorship({ policies, digest }: { policies: string[]; digest: string }) {
  const others = policies.filter((one) => one !== digest);
  if (policies.length === 0) return <Banner>No entry names a policy.</Banner>;
  if (others.length === 0)
    return <Banner tone="good">The editor's policy is the one that wrote these entries.</Banner>;
  return (
    <Banner tone="held">
      <p>
        The editor's policy wrote {others.length < policies.length ? "only some" : "none"} of these entries,
        so this shows what it would have decided. An export does not hold its policy; this one names{" "}
        <code>
          <Text>{others.map((one) => one.slice(0, 12)).join(", ")}</Text>
        </code>
        .
      </p>
    </Banner>
  );
}

function Redecisions({ name, items }: { name: string; items: Replayed["changed"] }) {
  if (items.length === 0) return null;
  return (
    <>
      <h2>{name}</h2>
      <ul class="findings" aria-label={name}>
        <Paged items={items}>
          {({ entry, tool, was, now, reason }) => (
            <>
              <code>
                <b>
                  <Text>{tool ?? ""}</Text>
                </b>{" "}
                {was}
                {now && ` → ${now}`}
              </code>
              <p>
                <Text>{reason}</Text>
              </p>
              <small>
                <Text>{entry}</Text>
              </small>
            </>
          )}
        </Paged>
      </ul>
    </>
  );
}

function Replay({ agreed, changed, notReplayable }: Replayed) {
  return (
    <>
      <p class="figures">
        <span>
          <b>{agreed.toLocaleString("en")}</b> the same
        </span>{" "}
        <span>
          <b>{changed.length.toLocaleString("en")}</b> changed
        </span>{" "}
        <span>
          <b>{notReplayable.length.toLocaleString("en")}</b> not replayable
        </span>
      </p>
      <Redecisions name="Changed" items={changed} />
      <Redecisions name="Not replayable" items={notReplayable} />
    </>
  );
}

export function Journal() {
  const [file, answer] = [journal.value, audit.answer.value];
  const { value, error } = (answer?.input.file === file && answer) || {};
  return (
    <>
      <div class="drop">
        <p>
          Drop the file from <code>dimgate audit export &gt; journal.jsonl</code> on this page. The kernel
          verifies its chains, and decides each call again under the editor's policy. The file is neither
          sent, kept nor shared.
        </p>
        <FileButton label="Choose an export" onFile={openJournal} />
        {file && (
          <b>
            <Text>{file.name}</Text>
          </b>
        )}
      </div>
      {file && !value && !error && <p class="note">Checking…</p>}
      {error && (
        <Banner tone="bad">
          <Text>{error}</Text>
        </Banner>
      )}
      {value && <Chains {...value.verified} />}
      {value && <h2>Replay</h2>}
      {value?.digest && <Authorship policies={value.policies} digest={value.digest} />}
      {value?.replayed && <Replay {...value.replayed} />}
      {value && !value.digest && (
        <Banner tone="held">The entries are decided again once the policy compiles.</Banner>
      )}
    </>
  );
}
