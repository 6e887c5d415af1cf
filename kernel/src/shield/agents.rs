//! `/v1/agents/registry`. An entry is an agent's `allowed_policy_types` and `tool_roles`.

use serde_json::json;

use super::{Request, Routed, list, member, no_route, object, set, stop, too_wide};
use crate::flow::agents;
use crate::policy::{Agent, Effect, Policy, Tool};
use crate::protocol::{Difference, Direction, Json, SetAgent};
use crate::registry;
use crate::value::text::Quoted;
use crate::value::{Map, Value};

#[rustfmt::skip]
const FIELDS: [&str; 11] = [
    "agent_id", "name", "description", "tools", "role_permissions", "tool_roles", "destructive", "agent_permissions", "status",
    "allow_widening", "dry_run",
];

/// Each tool of an agent, with the roles that may call it. `None` is any caller.
type Grants<'a> = Vec<(&'a str, Option<Vec<&'a str>>)>;

fn texts(list: Value<'_>) -> Option<Vec<&str>> {
    list.as_list()?.iter().map(|item| item.as_str()).collect()
}

fn has_id(agent: &Json, id: &str) -> bool {
    agent.get("agent_id").and_then(Json::as_str) == Some(id)
}

impl<'r> Request<'r> {
    pub(super) fn agents(&self, method: &str, rest: &[&str]) -> Routed {
        let known =
            |id| self.policy.agent(id).map_or_else(|| stop(404, format!("there is no agent {}", Quoted(id))), Ok);
        rest.first().map_or(Ok(()), |id| self.act_for(id))?;
        match (method, rest) {
            ("GET", []) => {
                let mut all = json!({});
                let seen = self.policy.agents.iter().filter(|agent| self.sees(agent.id));
                seen.clone().for_each(|agent| set(&mut all, agent.id, self.entry(self.policy, agent)));
                Ok(json!({ "success": true, "agents": all, "total": seen.count(), "tenant_id": self.tenant() }))
            }
            ("GET", [id]) => Ok(json!({ "success": true, "agent": self.entry(self.policy, known(id)?) })),
            ("POST", []) => {
                let is_id = |id: &&str| {
                    (1..=128).contains(&id.len())
                        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
                };
                self.text("agent_id")?.map_or(Ok(()), |id| self.act_for(id))?;
                match self.text("agent_id")?.filter(is_id) {
                    None => stop(422, "`agent_id` must have from 1 to 128 letters, digits, `_` or `-`"),
                    Some(id) if self.policy.agent(id).is_some() => {
                        stop(409, format!("the agent `{id}` is registered already"))
                    }
                    Some(id) => self.write(id, None),
                }
            }
            ("PUT", [id]) => self.write(id, Some(known(id)?)),
            ("DELETE", [id]) => {
                let (entry, mut document) = (self.entry(self.policy, known(id)?), self.document());
                list(&mut document, "agents", |agents| agents.retain(|agent| !has_id(agent, id)));
                let message = if self.push(&document, None)?.applied { "deleted" } else { "not applied" };
                Ok(json!({ "success": true, "message": message, "deleted_agent": entry }))
            }
            _ => no_route(),
        }
    }

    fn entry(&self, policy: &Policy, agent: &Agent) -> Json {
        let (mut by_role, mut by_tool, mut destructive) = (json!({}), json!({}), json!({}));
        for tool in policy.tools_of(agent) {
            let roles = agent.roles_for(tool);
            roles.into_iter().flatten().for_each(|role| list(&mut by_role, role, |tools| tools.push(tool.name.into())));
            set(&mut by_tool, tool.name, json!(roles));
            set(&mut destructive, tool.name, (tool.effect == Effect::Destructive).into());
        }
        json!({
            "agent_id": agent.id,
            "name": agent.stated.get("name").and_then(Value::as_str).unwrap_or(agent.id),
            "description": agent.stated.get("description").and_then(Value::as_str).unwrap_or_default(),
            "tools": policy.tools_of(agent).map(|tool| tool.name).collect::<Vec<_>>(),
            "role_permissions": by_role,
            "tool_roles": by_tool,
            "destructive": destructive,
            "status": if self.is_suspended(agent.id) { "disabled" } else { "active" },
        })
    }

    fn is_suspended(&self, id: &str) -> bool {
        agents::suspension(self.work, &self.work.space(self.tenant()), id).is_some()
    }

    fn write(&self, id: &str, old: Option<&Agent<'r>>) -> Routed {
        self.only(&FIELDS)?;
        self.read("agent_permissions", "empty, since it is not enforced", |all| {
            all.as_map().filter(|all| all.len() == 0)
        })?;
        let (grants, mut document) = (self.grants(old)?, self.document());
        let described = [("name", self.text("name")?), ("description", self.text("description")?)];
        // Roles that an agent has from the tool itself are not copied, so that they still follow the tool's.
        let is_inherited = |name: &str, roles: &Option<Vec<&str>>| {
            let own = old.and_then(|agent| agent.stated.get("contract")?.get("tool_roles")?.get(name));
            let held = old.and_then(|agent| self.policy.tools_of(agent).find(|tool| tool.name == name));
            own.is_none() && held.is_some_and(|tool| tool.roles == *roles)
        };
        list(&mut document, "agents", |agents| {
            agents.extend(old.is_none().then(|| json!({ "agent_id": id })));
            for agent in agents.iter_mut().filter(|agent| has_id(agent, id)) {
                described
                    .iter()
                    .filter(|(_, text)| text.is_some())
                    .for_each(|(key, text)| set(agent, key, json!(text)));
                member(agent, "contract", |contract| {
                    set(contract, "allowed_policy_types", grants.iter().map(|(tool, _)| *tool).collect());
                    set(contract, "tool_roles", json!({}));
                    grants
                        .iter()
                        .filter(|(tool, roles)| !is_inherited(tool, roles))
                        .for_each(|(tool, roles)| member(contract, "tool_roles", |all| set(all, tool, json!(roles))));
                });
            }
        });
        let is_flags = |all: &Map| all.iter().all(|(_, flag)| matches!(flag, Value::Bool(_)));
        let destructive =
            self.read("destructive", "a map from tools to true or false", |all| all.as_map().filter(is_flags))?;
        self.spare_other_agents(destructive.unwrap_or_default())?;
        let is_stated =
            |(name, flag): &(&str, Value)| matches!(flag, Value::Bool(true)) || self.policy.tool(name).is_some();
        let flagged = destructive.into_iter().flat_map(|all| all.iter()).filter(is_stated).map(|(name, _)| name);
        for name in grants.iter().map(|(name, _)| *name).chain(flagged) {
            member(&mut document, "tools", |tools| {
                member(tools, name, |tool| set_effect(tool, destructive.and_then(|all| all.get(name))))
            });
        }

        let status = self.text("status")?;
        let resumption = (status == Some("active") && self.is_suspended(id)).then(|| Difference {
            direction: Direction::Wider,
            path: format!("agents.{id}.status"),
            message: "no longer suspended".into(),
        });
        if resumption.is_some() && self.flag("allow_widening")? == Some(false) && self.flag("dry_run")? != Some(true) {
            return too_wide(resumption.as_slice());
        }
        let mut pushed = self.push(&document, old.is_none().then_some(id))?;
        pushed.changes.extend(resumption);
        if let Some(status) = status.filter(|_| pushed.applied) {
            let (tenant, by) = (self.tenant().map(Into::into), self.shield.by.clone());
            agents::set(
                self.work,
                &SetAgent { agent: id.into(), tenant, suspended: status != "active", by, why: None },
            )?;
        }
        let (now, _) = registry::current(self.work, self.tenant())?;
        let entry = now.policy().agent(id).map(|agent| self.entry(now.policy(), agent));
        let message = if !pushed.applied {
            "not applied"
        } else if old.is_some() {
            "updated"
        } else {
            "registered"
        };
        Ok(
            json!({ "success": true, "message": message, "agent": entry, "changes": pushed.changes, "applied": pushed.applied }),
        )
    }

    /// `destructive` belongs to a tool, so one agent's key could else lift it for the others.
    fn spare_other_agents(&self, destructive: Map) -> Routed<()> {
        let others = self.policy.agents.iter().filter(|agent| !self.sees(agent.id));
        let changes = |tool: &Tool| matches!(destructive.get(tool.name), Some(Value::Bool(flag)) if flag != (tool.effect == Effect::Destructive));
        match others.flat_map(|agent| self.policy.tools_of(agent)).any(changes) {
            true => stop(403, "`destructive` would change for other agents, and the key is bound to one"),
            false => Ok(()),
        }
    }

    /// `tools` and `role_permissions` replace what there was. `tool_roles` changes only the tools that it names,
    /// so that two programs can each register their own.
    fn grants(&self, old: Option<&Agent<'r>>) -> Routed<Grants<'r>> {
        let lists = |all: Value<'r>| {
            all.as_map()?.iter().map(|(key, list)| Some((key, texts(list)?))).collect::<Option<Vec<_>>>()
        };
        let listed = self.read("tools", "a list of names", texts)?;
        let by_role = self.read("role_permissions", "a map from roles to lists of tools", lists)?;
        let by_tool = self.read("tool_roles", "a map from tools to lists of roles", lists)?.unwrap_or_default();

        let held: Grants = old
            .iter()
            .flat_map(|agent| {
                self.policy.tools_of(agent).map(|tool| (tool.name, agent.roles_for(tool).map(<[_]>::to_vec)))
            })
            .collect();
        let named = || {
            held.iter()
                .map(|(tool, _)| *tool)
                .chain(by_role.iter().flatten().flat_map(|(_, tools)| tools.iter().copied()))
                .collect()
        };
        let names = listed.unwrap_or_else(named).into_iter().chain(by_tool.iter().map(|(tool, _)| *tool));
        let roles_of = |name: &str| match (by_tool.iter().find(|(tool, _)| *tool == name), &by_role) {
            (Some((_, roles)), _) => Some(roles.clone()),
            (_, Some(by_role)) => {
                Some(by_role.iter().filter(|(_, tools)| tools.contains(&name)).map(|(role, _)| *role).collect())
            }
            // A new tool that no role is named for is for nobody.
            _ => held.iter().find(|(tool, _)| *tool == name).map_or(Some(Vec::new()), |(_, roles)| roles.clone()),
        };
        Ok(Map::merged(self.arena, names.map(|name| (name, Value::Null)))
            .keys()
            .map(|name| (name, roles_of(name)))
            .collect())
    }
}

/// Declares the tool, too.
fn set_effect(tool: &mut Json, destructive: Option<Value>) {
    let is_destructive = object(tool, |stated| stated.get("effect").and_then(Json::as_str) == Some("destructive"));
    match destructive {
        Some(Value::Bool(true)) => set(tool, "effect", "destructive".into()),
        Some(_) if is_destructive => ["effect", "unattended_if"].into_iter().for_each(|key| set(tool, key, Json::Null)),
        _ => {}
    }
}
