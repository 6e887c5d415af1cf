import Ajv from "ajv";

/**
 * Does for a peer what it cannot do itself, in the quickest way: validates the arguments and looks up the
 * agent and the instance. A request that fails here never reaches `decide`.
 *
 * `compile` turns a contract, once, into whatever `decide` wants of an agent.
 */
export function glue(workload, compile, decide) {
  const validate = new Ajv().compile(workload.schema);
  const agents = new Map(Object.entries(workload.agents).map(([id, terms]) => [id, compile(terms, id)]));
  const instances = new Map(Object.entries(workload.instances));

  return ({ agent: id, tool, args }) => {
    const agent = agents.get(id);
    if (agent === undefined || !validate(args)) return false;
    const instance = instances.get(args.resource_id);
    return instance !== undefined && decide(agent, tool, instance, args);
  };
}
