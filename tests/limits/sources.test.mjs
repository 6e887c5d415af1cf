// The limits of docs/sources.md. Past most of them a value has no source, and so its call escalates.

import { bench } from "../../js/test/support.mjs";
import { edge, inWords } from "./edge.mjs";
import { listOf, namesOf, policyOf } from "./inputs.mjs";

const POLICY = policyOf({
  find: { effect: "read", vouches: { name: "result" } },
  send: { sources: { to: ["input", "find.name"] } },
});
const past = /^UNTRUSTED_SOURCE/;

async function sendAfter(t, said, to) {
  const { flow, run } = await bench(t, POLICY);
  await flow.input(said.join(" "));
  return inWords(await run("send", { to }));
}

edge("words of one text", { most: 20_000, past }, (count, t) =>
  sendAfter(t, namesOf(count, "word"), `word${count - 1}`),
);

edge("values of one result", { most: 20_000, past }, async (count, t) => {
  const { run } = await bench(t, POLICY);
  await run("find", {}, { does: () => namesOf(count, "name") });
  return inWords(await run("send", { to: `name${count - 1}` }));
});

edge("uses of a word, from that in a run of words on", { most: 64, past }, (uses, t) =>
  sendAfter(t, ["Ann", ...listOf(uses, () => "Lee")], "Ann Lee"),
);

edge("words of a run", { most: 200, past }, (count, t) =>
  sendAfter(t, namesOf(count, "word"), namesOf(count, "word").join(" ")),
);

edge("values to check in a call", { most: 1000, margin: 0.01, past: /^TOO_LARGE/ }, (count, t) =>
  sendAfter(t, namesOf(count, "word"), namesOf(count, "word")),
);

edge(
  "results among which an approver is told the 33rd showed a value",
  { most: 64, within: /^UNTRUSTED_SOURCE .*browse/, past: /^UNTRUSTED_SOURCE (?!.*browse)/ },
  async (count, t) => {
    const { run } = await bench(t, policyOf({ ...POLICY.tools, browse: { effect: "read" } }));
    for (const page of namesOf(count, "page")) await run("browse", {}, { does: () => page });
    return inWords(await run("send", { to: "page32" }));
  },
);
