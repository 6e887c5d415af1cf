// The grant and the environment are plain JavaScript. The two rules are one CEL expression over typed
// scalars, which is quicker than letting it read fields of maps.
import { Environment } from "@marcbachmann/cel-js";
import { glue } from "../glue.mjs";

export function prepare({ workload }) {
  const rules = new Environment()
    .registerVariable("idle_hours", "double")
    .registerVariable("min_idle_hours", "double")
    .registerVariable("count", "double")
    .registerVariable("max_count", "double")
    .parse("idle_hours >= min_idle_hours && count <= max_count");

  return glue(
    workload,
    (contract) => ({ contract, tools: new Set(contract.allowed_policy_types) }),
    ({ contract, tools }, tool, { environment, idle_hours }, { count }) =>
      tools.has(tool) &&
      contract.allowed_environments.includes(environment) &&
      rules({ idle_hours, min_idle_hours: contract.min_idle_hours, count, max_count: contract.max_count }),
  );
}
