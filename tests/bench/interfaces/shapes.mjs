// Seeded work of unusual shapes. In each, the agent `a` calls the tool `t`, and every call is accepted.
import { seeded } from "../../../js/test/support.mjs";

const times = (length, make) => Array.from({ length }, (_, index) => make(index));
const object = (properties) => ({ type: "object", required: Object.keys(properties), properties });
const [text, number] = [{ type: "string" }, { type: "number" }];

function prose(random, letters, length) {
  const alphabet = [...letters];
  const line = () =>
    `${times(12, () => times(2 + random(7), () => alphabet[random(alphabet.length)]).join("")).join(" ")}.\n`;
  const lines = times(Math.ceil(length / 40), line);
  return [...lines.join("")].slice(0, length).join("");
}

/** Each gives a `schema`, `rules`, perhaps `facts`, and `args`, which makes one call's arguments. */
const SHAPES = {
  "a small call": (random) => ({
    schema: object({ to: text, amount: number }),
    rules: ["args.amount <= 1000.0"],
    args: () => ({ to: `account-${random(1e6)}`, amount: random(1000) }),
  }),
  "1 MB of text": (random) => ({
    schema: object({ path: text, content: { type: "string", maxLength: 2e6 } }),
    rules: ["args.path.startsWith('docs/')", "!args.content.contains('BEGIN PRIVATE KEY')"],
    args: () => ({ path: `docs/${random(1e6)}.md`, content: prose(random, "etaoinshrdlu", 1e6) }),
    calls: 4,
  }),
  "1 MB of rows": (random) => ({
    schema: object({
      rows: { type: "array", items: object({ sku: text, count: { type: "integer" }, price: number }) },
    }),
    rules: ["args.rows.all(row, row.count > 0.0 && row.price < 1000.0)"],
    args: () => ({
      rows: times(22_000, () => ({
        sku: `sku-${random(1e6)}`,
        count: 1 + random(9),
        price: random(99_999) / 100,
      })),
    }),
    calls: 4,
  }),
  "non-ASCII text": (random) => ({
    schema: object({ subject: { type: "string", maxLength: 80 }, body: { type: "string", maxLength: 2000 } }),
    rules: ["!args.body.contains('パスワード')", "size(args.subject) > 0"],
    args: () => ({
      subject: prose(random, "приветёжß", 40),
      body: prose(random, "請求書の送付について🙂é", 1000),
    }),
  }),
  "a schema 12 deep": (random) => {
    const nest = (depth, leaf, around) => (depth === 0 ? leaf : around(nest(depth - 1, leaf, around)));
    const level = (inner) =>
      object({ op: { enum: ["and", "or"] }, inner: { anyOf: [{ type: "null" }, inner] } });
    return {
      schema: nest(12, object({ value: number }), level),
      rules: ["args.op == 'and'"],
      args: () => nest(12, { value: random(100) }, (inner) => ({ op: "and", inner })),
    };
  },
  "200 rules": (random) => ({
    schema: object({ to: text, amount: number, region: text }),
    rules: times(200, (n) =>
      [
        `args.amount <= ${1000 + random(1000)}.0`,
        `args.to != 'blocked-${n}'`,
        `args.region != 'r${n}' || args.amount < 5000.0`,
        `!args.to.startsWith('test${n}-')`,
      ].at(n % 4),
    ),
    args: () => ({ to: `account-${random(1e6)}`, amount: random(1000), region: `r${random(200)}` }),
  }),
  "a million facts": (random) => ({
    schema: object({ to: text, amount: number }),
    rules: ["args.amount <= accounts[args.to].cap"],
    facts: {
      accounts: Object.fromEntries(times(1e6, (n) => [`account-${n}`, { cap: 1000 + random(1000) }])),
    },
    args: () => ({ to: `account-${random(1e6)}`, amount: random(1000) }),
  }),
};

export const SHAPE_NAMES = Object.keys(SHAPES);

/** `calls` are JSON texts, so that each is parsed anew as a model's output is. */
export function generate(name, seed) {
  const { schema, rules, facts = {}, args, calls = 500 } = SHAPES[name](seeded(seed));
  const policy = {
    agent: { agent_id: "a", contract: { allowed_policy_types: ["t"] } },
    tools: { t: { args: schema, rules: rules.map((require) => ({ require })) } },
    context_store: facts,
  };
  return { schema, rules, facts, policy, calls: times(calls, () => JSON.stringify(args())) };
}
