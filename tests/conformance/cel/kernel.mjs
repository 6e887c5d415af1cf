// The module, through the package's public API.

import { parsePolicy } from "../../../dist/index.js";

/** The decision on one call of `tool`. Its code is `REFUSED` if the policy does not load. */
export async function outcomeOf(tool, args) {
  const agent = { agent_id: "a", contract: { allowed_policy_types: ["tool"] } };
  try {
    const policy = await parsePolicy(JSON.stringify({ agent, tools: { tool } }));
    return policy.check({ agent: "a", tool: "tool", args });
  } catch (error) {
    if (!error.problems?.length) throw error;
    return { code: "REFUSED", reason: error.problems[0].message };
  }
}
