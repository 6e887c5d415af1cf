// Whatever is passed to Cedar is parsed on every call. So each contract is a preparsed policy set, and the
// instance's two facts go in the context, which is quicker than even a slice of one entity.
import { setFlagsFromString } from "node:v8";
import { preparsePolicySet, statefulIsAuthorized } from "@cedar-policy/cedar-wasm/nodejs";
import { glue } from "../glue.mjs";

// Node 20 now and then aborts while deoptimising an inlined call to Cedar. Inlining gains it nothing.
setFlagsFromString("--no-turbo-inline-js-wasm-calls");

export function prepare({ workload }) {
  return glue(workload, compile, (principal, tool, { environment, idle_hours }, args) => {
    const { response } = statefulIsAuthorized({
      principal,
      action: { type: "Action", id: tool },
      resource: { type: "Instance", id: args.resource_id },
      context: { environment, idle_hours, count: args.count },
      preparsedPolicySetId: principal.id,
      entities: [],
    });
    return response.decision === "allow";
  });
}

function compile(contract, id) {
  const actions = contract.allowed_policy_types.map((tool) => `Action::"${tool}"`);
  const staticPolicies = `permit (principal, action in [${actions}], resource) when {
    ${JSON.stringify(contract.allowed_environments)}.contains(context.environment) &&
    context.idle_hours >= ${contract.min_idle_hours} && context.count <= ${contract.max_count}
  };`;
  const { errors } = preparsePolicySet(id, { staticPolicies });
  if (errors) throw new Error(errors[0].message);
  return { type: "Agent", id };
}
