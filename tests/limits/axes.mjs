// Each way in which input can grow: a usual size, and a function that sets up a job of any size in a sandbox.
// A job has the `words` of a program, and may have its `input` and a `status` other than 0.

import { jsonLines, listOf, mapOf, namesOf, policyOf } from "./inputs.mjs";
import { dimgate, node } from "./sandbox.mjs";

const AMOUNT = { type: "object", required: ["n"], properties: { n: { type: "number" } } };
const ORDINARY = { args: AMOUNT, rules: [{ require: "args.n < 100" }] };
const CALL = { tool: "t", args: { n: 1 } };
const SCENARIO = { label: "one", call: CALL, expected: "ACCEPT" };

const oneTool = (tool, rest) => policyOf({ t: tool }, { scenarios: [SCENARIO], ...rest });
const manyTools = (n, tool = () => ORDINARY, rest = {}) => policyOf(mapOf(n, "tool", tool), rest);
const lineOf = (at, more) => ({ agent: "a", dfid: "f", callId: `c${at}`, ...CALL, ...more });
const inOwnFlow = (at) => lineOf(at, { dfid: `f${at}` });

/** As YAML, which is read more slowly than JSON. */
const policyFile = (box, policy) => box.file("p.yaml", `---\n${JSON.stringify(policy, null, 1)}`);

const checking =
  (policy, status = 0) =>
  (n, box) => ({ words: dimgate(`check ${policyFile(box, policy(n))}`), status });

const deciding =
  (policy, lines, options = "") =>
  (n, box) => ({
    words: dimgate(`decide ${policyFile(box, policy(n))}${options}`),
    input: jsonLines(lines(n)),
  });

const comparing = (policy) => (n, box) => ({
  words: dimgate(`diff ${box.file("old.json", policy(n, 100))} ${box.file("new.json", policy(n, 200))}`),
  status: 1,
});

/** Runs `job` on a store that has decided a call in each of `n` flows. */
const afterFlows = (tool, job) => (n, box) => {
  box.run(dimgate(`decide ${policyFile(box, oneTool(tool))} --store s.db`), jsonLines(listOf(n, inOwnFlow)));
  return { words: typeof job === "string" ? dimgate(`${job} --store s.db`) : job(box) };
};

const starting = (tools) => (n, box) => ({ words: dimgate(`init --tools ${box.file("t.json", tools(n))}`) });

export const AXES = {
  tools: [2000, checking(manyTools)],
  agents: [
    2000,
    checking((n) => ({
      agents: listOf(n, (at) => ({
        agent_id: `a${at}`,
        contract: { allowed_policy_types: ["t"], most: at },
      })),
      tools: { t: { rules: [{ require: "args.n < contract.most" }] } },
    })),
  ],
  "agents, each with its own tool": [
    500,
    checking((n) => ({
      agents: listOf(n, (at) => ({
        agent_id: `a${at}`,
        contract: { allowed_policy_types: [`tool${at}`], tool_roles: { [`tool${at}`]: ["staff"] }, most: at },
      })),
      tools: mapOf(n, "tool", () => ({ rules: [{ require: "args.n < contract.most" }] })),
    })),
  ],
  "contract values": [
    2000,
    checking((n) =>
      oneTool(
        { rules: listOf(n, (at) => ({ require: `args.n < contract.most${at}` })) },
        { contract: mapOf(n, "most", () => 100) },
      ),
    ),
  ],
  rules: [2000, checking((n) => oneTool({ rules: listOf(n, (at) => ({ require: `args.n < ${at + 2}` })) }))],
  "let names": [
    1000,
    checking((n) =>
      oneTool({
        let: mapOf(n, "v", (at) => (at + 1 < n ? `v${at + 1} + 1` : "args.n")),
        rules: [{ require: "v0 > 0" }],
      }),
    ),
  ],
  "limits on one tool": [
    1000,
    checking((n) =>
      oneTool({}, { limits: listOf(n, (at) => ({ name: `l${at}`, max: 5, window: `${at + 1}h` })) }),
    ),
  ],
  "limits, one for each tool": [
    1000,
    checking((n) =>
      manyTools(n, () => ({}), {
        limits: listOf(n, (at) => ({ name: `l${at}`, tools: [`tool${at}`], max: 5 })),
      }),
    ),
  ],
  screens: [
    500,
    deciding(
      (n) =>
        oneTool({}, { screens: listOf(n, (at) => ({ name: `s${at}`, action: "warn", pattern: `w${at}` })) }),
      () => [{ agent: "a", dfid: "f", input: "Please refund my order." }],
      " --store memory",
    ),
  ],
  "schema properties": [
    2000,
    deciding(
      (n) =>
        oneTool({
          args: {
            properties: mapOf(n, "p", () => ({ type: "string" })),
            required: namesOf(n, "p"),
            additionalProperties: false,
          },
          rules: listOf(n, (at) => ({ require: `args.p${at} != ''` })),
        }),
      (n) => [{ agent: "a", tool: "t", args: mapOf(n, "p", () => "x") }],
    ),
  ],
  "enum values": [
    5000,
    checking((n) =>
      oneTool(
        {
          args: { properties: { n: { enum: listOf(n, (at) => at) } } },
          rules: [{ require: "args.n in allowed" }],
        },
        { context_store: { allowed: listOf(n, (at) => n - at) } },
      ),
    ),
  ],
  "fixed facts": [
    10_000,
    checking((n) =>
      oneTool(
        { rules: [{ require: "orders['o0'].total > 0" }] },
        { context_store: { orders: mapOf(n, "o", (at) => ({ total: at + 1 })) } },
      ),
    ),
  ],
  collections: [
    1000,
    checking((n) =>
      manyTools(n, (at) => ({ rules: [{ require: `args.id in read${at}` }] }), {
        context_store: { ...mapOf(n, "read", () => ({ a: 1 })), ...mapOf(n, "spare", () => ({ a: 1 })) },
      }),
    ),
  ],
  "stored facts": [
    5000,
    (n, box) => {
      afterFlows({}, "")(0, box);
      const file = box.file("f.json", { orders: mapOf(n, "o", (at) => ({ total: at })) });
      return { words: dimgate(`facts put ${file} --store s.db`) };
    },
  ],
  scenarios: [
    300,
    checking((n) => oneTool(ORDINARY, { scenarios: listOf(n, (at) => ({ ...SCENARIO, label: `s${at}` })) })),
  ],
  steps: [
    300,
    checking((n) =>
      oneTool(ORDINARY, {
        limits: [{ name: "daily", max: 1e6, window: "24h" }],
        scenarios: [{ label: "long", steps: listOf(n, () => CALL), expected: "ACCEPT" }],
      }),
    ),
  ],
  mistakes: [2000, checking((n) => manyTools(n, (at) => ({ compensate: `tol${at}`, efect: "read" })), 2)],
  notices: [2000, checking((n) => manyTools(n, () => ({ ...ORDINARY, roles: [] })))],
  "items of a list argument": [
    20_000,
    deciding(
      () =>
        oneTool({
          args: { properties: { items: { type: "array", uniqueItems: true, items: AMOUNT } } },
          rules: [
            { require: "args.items.all(item, item.n >= 0) && args.items.map(item, item.n).sum() >= 0" },
          ],
        }),
      (n) => [{ agent: "a", tool: "t", args: { items: listOf(n, (at) => ({ n: at })) } }],
    ),
  ],
  "lines of decide": [
    2000,
    deciding(
      () => oneTool(ORDINARY),
      (n) => listOf(n, () => ({ agent: "a", ...CALL })),
    ),
  ],
  "calls in one flow": [
    300,
    deciding(
      () => oneTool(ORDINARY, { limits: [{ name: "daily", max: 1e6, per: "flow", window: "24h" }] }),
      (n) => listOf(n, lineOf),
      " --store memory",
    ),
  ],
  "diff of tools": [
    1000,
    comparing((n, most) => manyTools(n, () => ({ rules: [{ require: `args.n < ${most}` }] }))),
  ],
  "diff of rules": [
    1000,
    comparing((n, most) => oneTool({ rules: listOf(n, (at) => ({ require: `args.n${at} < ${most}` })) })),
  ],
  "diff of listed values": [
    5000,
    comparing((n, most) =>
      oneTool(
        { rules: [{ require: "args.to in contract.payees" }, { require: `args.n < ${most}` }] },
        { contract: { payees: namesOf(n - most, "payee") } },
      ),
    ),
  ],
  "init --tools, tools": [
    200,
    starting((n) => listOf(n, (at) => ({ name: `tool${at}`, inputSchema: AMOUNT }))),
  ],
  "init --tools, properties": [
    1000,
    starting((n) => [{ name: "t", inputSchema: { properties: mapOf(n, "p", () => ({ type: "string" })) } }]),
  ],
  "corpus cases": [
    200,
    (n, box) => {
      const cases = listOf(n, (at) => ({ call: CALL, expect: "pass", tag: `tag${at}` }));
      const policy = policyFile(box, oneTool(ORDINARY));
      return { words: dimgate(`redteam --corpus ${box.file("c.json", cases)} --policy ${policy}`) };
    },
  ],
  "approvals, listed": [300, afterFlows({ effect: "destructive" }, "approvals list")],
  "flows, verified": [300, afterFlows(ORDINARY, "audit verify")],
  "flows, replayed": [300, afterFlows(ORDINARY, "audit replay")],
  "flows, reported": [300, afterFlows(ORDINARY, "report --output-path r.html")],
  "export lines": [
    500,
    afterFlows(ORDINARY, (box) => {
      const file = box.file("e.jsonl", box.run(dimgate("audit export --store s.db")).stdout);
      return node("check-export.mjs", file, "p.yaml");
    }),
  ],
};
