import { createRequire } from "node:module";
import { glue } from "../glue.mjs";

// The CommonJS build is faster than the ES module.
const { newEnforcer, newModelFromString } = createRequire(import.meta.url)("casbin");

// Attributes and no policy lines: Casbin runs its matcher once for each line.
const MODEL = `
[request_definition]
r = sub, act, obj, count

[policy_definition]
p = sub

[policy_effect]
e = some(where (p.eft == allow))

[matchers]
m = r.sub.tools.has(r.act) && r.sub.envs.has(r.obj.environment) && \
r.obj.idle_hours >= r.sub.idle && r.count <= r.sub.count
`;

export async function prepare({ workload }) {
  const enforcer = await newEnforcer(newModelFromString(MODEL));
  return glue(workload, compile, (subject, tool, instance, args) =>
    enforcer.enforceSync(subject, tool, instance, args.count),
  );
}

function compile(contract) {
  return {
    tools: new Set(contract.allowed_policy_types),
    envs: new Set(contract.allowed_environments),
    idle: contract.min_idle_hours,
    count: contract.max_count,
  };
}
