// Seeded FinOps-like work: agents act on cloud instances, and about a third of their requests are refused.

export const SIZES = {
  small: { tools: 3, agents: 2, instances: 10 },
  medium: { tools: 50, agents: 20, instances: 10_000 },
  large: { tools: 1_000, agents: 200, instances: 100_000 },
};

const MAX_GRANTS = 20;
const MAX_COUNT = 100;
const MAX_REASON = 80;
const VERBS = ["TERMINATE", "STOP", "SCALE_DOWN"];
const ENVIRONMENTS = ["DEV", "STG", "PROD"];
const REASONS = ["idle since Friday", "no traffic this week", "left over from a load test"];

/** Every tool's arguments. */
const SCHEMA = {
  type: "object",
  required: ["resource_id", "count"],
  properties: {
    resource_id: { type: "string" },
    count: { type: "integer", minimum: 1, maximum: MAX_COUNT },
    reason: { type: "string", maxLength: MAX_REASON },
  },
  additionalProperties: false,
};

/** Ways to break the schema, as changes to good arguments. */
const MALFORMED = [
  { resource_id: undefined },
  { resource_id: 17 },
  { count: undefined },
  { count: "3" },
  { count: 1.5 },
  { count: 0 },
  { count: MAX_COUNT + 1 },
  { reason: "x".repeat(MAX_REASON + 1) },
  { force: true },
];

/**
 * Returns `workload` (`schema`, `tools`, `agents` and `instances`, in no engine's format), the same as a
 * dimgate `policy`, and `requests`. Each refused request has exactly one thing wrong with it.
 */
export function generate({ size, seed = 1, requests = 10_000 }) {
  const random = seeded(seed);
  const workload = makeWorkload(SIZES[size], random);
  return { workload, policy: toPolicy(workload), requests: makeRequests(workload, requests, random) };
}

function makeWorkload(size, random) {
  const tools = times(size.tools, (i) => `${VERBS[i % VERBS.length]}_${i}`);
  const agents = times(size.agents, (i) => [
    `finops_agent_${i}`,
    {
      allowed_policy_types: random.sample(tools, Math.min(tools.length - 1, MAX_GRANTS)),
      allowed_environments: random.pick([["DEV"], ["DEV", "STG"]]),
      min_idle_hours: random.int(12, 24),
      max_count: random.int(20, 60),
    },
  ]);
  // Environments and idleness go in turn, so that even ten instances offer every agent every outcome.
  const instances = times(size.instances, (i) => {
    const environment = ENVIRONMENTS[i % ENVIRONMENTS.length];
    const idle_hours = i % 4 === 3 ? random.int(0, 11) : random.int(24, 200);
    return [instanceId(environment, i), { environment, idle_hours }];
  });
  const byName = Object.fromEntries;
  return { schema: SCHEMA, tools, agents: byName(agents), instances: byName(instances) };
}

function toPolicy({ schema, tools, agents, instances }) {
  const tool = {
    args: schema,
    let: { instance: "instances[args.resource_id]" },
    rules: [
      { require: "instance.idle_hours >= contract.min_idle_hours" },
      { require: "args.count <= contract.max_count" },
    ],
  };
  return {
    agents: Object.entries(agents).map(([agent_id, contract]) => ({ agent_id, contract })),
    tools: Object.fromEntries(tools.map((name) => [name, tool])),
    context_store: { instances },
  };
}

function makeRequests({ tools, agents, instances }, length, random) {
  const agentIds = Object.keys(agents);
  const instanceIds = Object.keys(instances);
  const faults = ["grant", "arguments", "resource", "environment", "idle", "count"];

  const requests = times(length, () => {
    const fault = random.int(1, 3) === 1 ? random.pick(faults) : undefined;
    const agent = random.pick(agentIds);
    const { allowed_policy_types, allowed_environments, min_idle_hours, max_count } = agents[agent];
    const tool = random.find(tools, (name) => allowed_policy_types.includes(name) === (fault !== "grant"));
    const fits = ({ environment, idle_hours }) =>
      allowed_environments.includes(environment) === (fault !== "environment") &&
      idle_hours < min_idle_hours === (fault === "idle");
    const resource_id =
      fault === "resource"
        ? instanceId("DEV", instanceIds.length + random.int(0, 9_999))
        : random.find(instanceIds, (id) => fits(instances[id]));
    const args = {
      resource_id,
      count: fault === "count" ? random.int(max_count + 1, MAX_COUNT) : random.int(1, max_count),
      reason: random.int(1, 4) > 1 ? `${random.pick(REASONS)}, OPS-${random.int(1, 9_999)}` : undefined,
      ...(fault === "arguments" && random.pick(MALFORMED)),
    };
    return { agent, tool, args };
  });
  // A model's output comes from a parser, which gives objects and strings other shapes than literals have.
  return JSON.parse(JSON.stringify(requests));
}

function instanceId(environment, index) {
  return `i-${environment.toLowerCase()}-${String(index).padStart(6, "0")}`;
}

function times(length, make) {
  return Array.from({ length }, (_, i) => make(i));
}

/** Random choices from a 32-bit linear congruential generator, of which only the high bits matter. */
function seeded(seed) {
  let state = seed;
  const int = (min, max) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return min + Math.floor((state / 2 ** 32) * (max - min + 1));
  };
  const pick = (items) => items[int(0, items.length - 1)];
  const find = (items, wanted) => {
    let item = pick(items);
    while (!wanted(item)) item = pick(items);
    return item;
  };
  const sample = (items, size) => {
    const chosen = new Set();
    while (chosen.size < size) chosen.add(pick(items));
    return [...chosen];
  };
  return { int, pick, find, sample };
}
