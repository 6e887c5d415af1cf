// `policy.schema.json` and the kernel know the same keys.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { loadPolicy } from "dimgate";
import { fromRoot } from "./support.mjs";

const schema = JSON.parse(readFileSync(fromRoot("policy.schema.json"), "utf8"));
const { tool, scenario, ...definitions } = schema.definitions;
const inTool = (inner) => ({ tools: { t: inner } });
const inScenario = (inner) => ({ scenarios: [inner] });

/** Each closed map of the schema, the file that says which keys the kernel takes, and a policy around such a map. */
const MAPS = [
  [schema, "policy/compile", (map) => map],
  [definitions.agent, "policy/agents", (agent) => ({ agents: [agent] })],
  [tool, "policy/tools", inTool],
  [tool.properties.approval, "policy/tools", (approval) => inTool({ approval })],
  [tool.properties.breaker, "policy/tools", (breaker) => inTool({ breaker })],
  [definitions.rule, "policy/tools", (rule) => inTool({ rules: [rule] })],
  [definitions.limit, "policy/limits", (limit) => ({ limits: [limit] })],
  [definitions.screen, "policy/screens", (screen) => ({ screens: [screen] })],
  [scenario, "scenario/read", inScenario],
  [definitions.step, "scenario/read", (call) => inScenario({ call })],
  ...["llm_defaults", "database", "simulation"].map((key) => [
    schema.properties[key],
    "scenario/read",
    (map) => ({ [key]: map }),
  ]),
];

test("the schema has exactly the keys that the kernel takes", async () => {
  for (const [{ properties }, file, around] of MAPS) {
    const words = readFileSync(fromRoot(`kernel/src/${file}.rs`), "utf8").match(/(?<=")[$a-z_]+(?=")/g);
    const taken = [];
    for (const key of new Set([...words, ...Object.keys(properties)])) {
      const policy = { agent: { agent_id: "a" }, ...around({ [key]: "x" }) };
      const problems = await loadPolicy(policy).then(
        () => [],
        (error) => error.problems,
      );
      if (!problems.some(({ message }) => message === `unknown key \`${key}\``)) taken.push(key);
    }
    assert.deepEqual(taken.sort(), Object.keys(properties).sort());
  }
});
