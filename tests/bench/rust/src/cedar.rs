//! Cedar, with one policy and every entity loaded beforehand. Contracts are attributes, because
//! sets written into a policy are built again for each request.

use anyhow::Result;
use cedar_policy::{
    Authorizer, Context, Decision, Entities, EntityId, EntityTypeName, EntityUid, PolicySet, RestrictedExpression,
};
use serde_json::json;

use crate::schema::Schema;
use crate::workload::{Request, Workload};

const POLICY: &str = "
permit (principal, action, resource) when {
    principal.actions.contains(action) &&
    resource has environment &&
    principal.environments.contains(resource.environment) &&
    resource.idle_hours >= principal.min_idle_hours &&
    context.count <= principal.max_count
};";

pub fn prepare(workload: &Workload) -> Result<impl FnMut(&Request) -> Result<bool>> {
    let schema = Schema::new(&workload.schema)?;
    let policies: PolicySet = POLICY.parse()?;
    let entities = entities(workload)?;
    let authorizer = Authorizer::new();
    let agent_type = "Agent".parse()?;
    let action_type = "Action".parse()?;
    let instance_type = "Instance".parse()?;

    Ok(move |request: &Request| {
        let Some(args) = schema.validate(&request.args) else {
            return Ok(false);
        };
        let count = RestrictedExpression::new_long(args.count);
        let request = cedar_policy::Request::new(
            uid(&agent_type, &request.agent),
            uid(&action_type, &request.tool),
            uid(&instance_type, args.resource_id),
            Context::from_pairs([("count".to_owned(), count)])?,
            None,
        )?;
        let response = authorizer.is_authorized(&request, &policies, &entities);
        Ok(response.decision() == Decision::Allow)
    })
}

fn entities(workload: &Workload) -> Result<Entities> {
    let entity = |kind, id, attrs| json!({ "uid": { "type": kind, "id": id }, "attrs": attrs, "parents": [] });
    let action = |tool| json!({ "__entity": { "type": "Action", "id": tool } });
    let agents = workload.agents.iter().map(|(id, contract)| {
        let actions: Vec<_> = contract.allowed_policy_types.iter().map(action).collect();
        let attrs = json!({
            "actions": actions,
            "environments": contract.allowed_environments,
            "min_idle_hours": contract.min_idle_hours,
            "max_count": contract.max_count,
        });
        entity("Agent", id, attrs)
    });
    let instances = workload.instances.iter().map(|(id, instance)| entity("Instance", id, json!(instance)));
    Ok(Entities::from_json_value(agents.chain(instances).collect(), None)?)
}

fn uid(kind: &EntityTypeName, id: &str) -> EntityUid {
    EntityUid::from_type_name_and_id(kind.clone(), EntityId::new(id))
}
