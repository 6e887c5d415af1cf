// The limits on one call, one text and one line, in both hosts.

import { loadPolicy } from "../../dist/index.js";
import { bench } from "../../js/test/support.mjs";
import { edge, inWords } from "./edge.mjs";
import { jsonLines, listOf, MIB, mapOf, nestedArgs, padded, policyOf } from "./inputs.mjs";
import { dimgate, Sandbox } from "./sandbox.mjs";

const OPEN = policyOf({ t: {} });
const requiring = (rule, rest) => policyOf({ t: { rules: [{ require: rule }] } }, rest);

function decide(policy, input, options = "") {
  const box = new Sandbox();
  const { stdout } = box.run(dimgate(`decide ${box.file("policy", policy)}${options}`), input);
  return stdout.trim().split("\n").map(JSON.parse).map(inWords).join("\n");
}

const decideInStore = (policy, line) =>
  decide(policy, jsonLines([{ agent: "a", dfid: "f", ...line }]), " --store journal.db");

const WAYS = {
  check: async (policy, args) => inWords((await loadPolicy(policy)).check({ agent: "a", tool: "t", args })),
  gate: async (policy, args, t) => inWords(await (await bench(t, policy)).run("t", args)),
  decide: (policy, args) => decide(policy, jsonLines([{ agent: "a", tool: "t", args }])),
  "decide --store": (policy, args) => decideInStore(policy, { callId: "c", tool: "t", args }),
};

for (const [way, ask] of Object.entries(WAYS)) {
  const call = (name, limit, policy, args) =>
    edge(`${way}: ${name}`, limit, (n, t) => ask(policy, args(n), t));
  const steps = /^TOO_LARGE .*steps/;

  call("bytes of arguments", { most: 8 * MIB, past: /^TOO_LARGE .*8 MiB/ }, OPEN, padded);
  call("bytes of arguments in many values", { most: 8 * MIB, past: /^TOO_LARGE .*8 MiB/ }, OPEN, (bytes) =>
    padded(bytes, { digits: listOf(4_000_000, () => 0) }),
  );
  call("nesting of arguments", { most: 64, past: /^TOO_LARGE .*deeper than 64/ }, OPEN, nestedArgs);
  call("a number", { most: 2 ** 53 - 1, past: /^INVALID_ARGS .*2\^53/ }, OPEN, (n) => ({ n }));
  // Each pair of items takes one step.
  call(
    "steps",
    { most: 10_000_000, margin: 0.02, past: steps },
    requiring("args.items.all(a, args.items.all(b, true))"),
    (count) => ({ items: listOf(Math.sqrt(count), () => 0) }),
  );
  call(
    "bytes of a text under look-around",
    { most: 12_000, margin: 0.1, past: steps },
    policyOf({ t: { args: { properties: { text: { type: "string", pattern: "^(?!y)x" } } } } }),
    (bytes) => ({ text: "x".repeat(bytes) }),
  );
}

edge(
  "decide: bytes of a line",
  { most: 32 * MIB, within: /^OK.*\nOK/, past: /^TOO_LARGE .*32 MiB\nOK/ },
  (bytes) => {
    const line = JSON.stringify({ agent: "a", tool: "t" });
    return decide(OPEN, `${line.padStart(bytes)}\n${line}\n`);
  },
);

const SCREENED = policyOf({ t: {} }, { screens: [{ name: "cards", action: "redact", pattern: "\\d{16}" }] });
const screening = { most: 8 * MIB, past: /^SCREENED .*8 MiB/ };

edge("gate: bytes of a text to screen", screening, async (bytes, t) =>
  inWords(await (await bench(t, SCREENED)).flow.input("x".repeat(bytes))),
);
edge("decide --store: bytes of a text to screen", screening, (bytes) =>
  decideInStore(SCREENED, { input: "x".repeat(bytes) }),
);

for (const id of ["tenant", "dfid", "callId"]) {
  const limit = { most: 1024, past: /from 1 to 1024 bytes/ };
  const named = (bytes) => ({ dfid: "f", callId: "c", [id]: "é".repeat(500).padEnd(bytes - 500, "x") });

  edge(`gate: bytes of a ${id}`, limit, async (bytes, t) => {
    const { callId, ...flow } = named(bytes);
    return inWords(await (await bench(t, OPEN, { flow })).run("t", {}, { callId }));
  });
  edge(`decide --store: bytes of a ${id}`, limit, (bytes) =>
    decideInStore(OPEN, { tool: "t", ...named(bytes) }),
  );
}

edge(
  "gate: bytes of a result that is kept",
  { most: 8 * MIB, within: /^OK, ran 1, kept true/, past: /^OK, ran 1, kept false/ },
  async (bytes, t) => {
    const { run, ran } = await bench(t, OPEN);
    const call = () => run("t", {}, { callId: "c", does: () => padded(bytes) });
    await call();
    const { code, result } = await call();
    return `${code}, ran ${ran.length}, kept ${result?.pad !== undefined}`;
  },
);

const ORDERS = {
  live: (t, rule, orders) =>
    bench(t, requiring(rule, { live_facts: ["orders"] }), { facts: { orders: (id) => orders[id] } }),
  async stored(t, rule, orders) {
    const opened = await bench(t, requiring(rule, { stored_facts: ["orders"] }));
    await opened.gate.facts.put({ orders });
    return opened;
  },
};

for (const [kind, open] of Object.entries(ORDERS)) {
  const allPaid = async (t, orders) => {
    const { run } = await open(t, "args.ids.all(id, orders[id].paid)", orders);
    return inWords(await run("t", { ids: Object.keys(orders) }));
  };
  edge(
    `gate: ${kind} records in one decision`,
    { most: 1000, past: /^TOO_LARGE .*1000 records/ },
    (count, t) =>
      allPaid(
        t,
        mapOf(count, "o", () => ({ paid: true })),
      ),
  );
  edge(`gate: bytes of a ${kind} record`, { most: 8 * MIB, past: /record .*larger than 8 MiB/ }, (bytes, t) =>
    allPaid(t, { o: padded(bytes, { paid: true }) }),
  );
}

edge(
  "check: characters of a value that a reason quotes",
  { most: 120, within: /x{120}$/, past: /[^x]x{120}…$/ },
  (length) => WAYS.check(requiring("args.text == ''"), { text: "x".repeat(length) }),
);

edge(
  "check: characters of the allowed values that a model is told",
  { most: 1000, margin: 0.05, within: /last/, past: /^(?!.*last).*value1000/ },
  async (length) => {
    const allowed = [...listOf(length / '"value1000", '.length, (at) => `value${1000 + at}`), "last"];
    const policy = await loadPolicy(policyOf({ t: { args: { properties: { v: { enum: allowed } } } } }));
    return policy.check({ agent: "a", tool: "t", args: { v: "other" } }).feedback;
  },
);
