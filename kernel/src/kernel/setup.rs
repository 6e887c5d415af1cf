//! The commands that need no store.

use std::collections::{BTreeSet, HashMap, HashSet};

use bumpalo::Bump;
use foldhash::fast::FixedState;

use super::{Kernel, no_policy, policy};
use crate::decide::{check_traced, offered};
use crate::diff::diff;
use crate::expr::{Origin, Variable};
use crate::policy::{self as policies, Compiled, Policy, Tool, lacking_arguments, notices};
use crate::protocol::{
    CompareTools, Diff, Failure, FailureCode, Load, MakePrompt, PolicyInfo, Reviewed, RuleInfo, Scenario, Setup,
    SetupAnswer, ToolInfo, ToolReport,
};
use crate::schema::ToolSchema;
use crate::value::document::{Focus, report};
use crate::value::locate::Layout;
use crate::value::{Builder, json};
use crate::{roa, scenario};

/// Handles index a list, so they are bounded.
const HANDLES: usize = 1 << 20;

impl Kernel {
    /// Runs a command that needs no store.
    pub fn setup(&mut self, command: Setup) -> Result<SetupAnswer, Failure> {
        let loaded = |handle| policy(&self.policies, handle).ok_or_else(no_policy);
        Ok(match command {
            Setup::Load(load) => SetupAnswer::Load(self.load(&load)?),
            Setup::Unload(unload) => {
                self.policies.get_mut(unload.handle as usize).map(Option::take);
                self.gates.remove(&unload.handle);
                SetupAnswer::Unload(())
            }
            Setup::Trace(call) => SetupAnswer::Trace(check_traced(&Bump::new(), loaded(call.handle)?, &call)),
            Setup::CompareTools(tools) => SetupAnswer::CompareTools(compare_tools(loaded(tools.handle)?, &tools)?),
            Setup::ReadScenarios(file) => {
                SetupAnswer::ReadScenarios(read_scenarios(loaded(file.handle)?, &file.source)?)
            }
            Setup::Review(file) => SetupAnswer::Review(review(loaded(file.handle)?, &file.source)),
            Setup::Outline(of) => SetupAnswer::Outline(outline(loaded(of.handle)?)),
            Setup::ListTools(list) => SetupAnswer::ListTools(offered(loaded(list.handle)?, &list.caller)),
            Setup::ResolvePermission(asked) => SetupAnswer::ResolvePermission(crate::soa::resolve(&asked)?),
            Setup::Diff(Diff { handle, source, context }) => {
                let new = Compiled::load(&Load { source, context, ..Load::default() }, |_, _| ())?;
                SetupAnswer::Diff(diff(loaded(handle)?, new.policy()))
            }
            Setup::MakePrompt(MakePrompt { handle, caller, mode, trust_input_labels }) => {
                SetupAnswer::MakePrompt(roa::prompt(loaded(handle)?, &caller, mode, trust_input_labels)?)
            }
        })
    }

    fn load(&mut self, load: &Load) -> Result<PolicyInfo, Failure> {
        let handle = Some(load.handle as usize).filter(|handle| *handle < HANDLES);
        let handle = handle.ok_or_else(|| Failure::new(FailureCode::BadRequest, "too many policies are loaded"))?;
        let mut examples = Default::default();
        let compiled = Compiled::load(load, |policy, root| {
            examples = (scenario::scenarios(policy, root.get("scenarios")), scenario::settings(root));
        })?;
        let (policy, (scenarios, settings)) = (compiled.policy(), examples);
        let mut reads = policy.tools.iter().flat_map(|tool| &tool.reads);
        let positions: HashMap<_, _> = policy.names.iter().zip(0..).collect();
        let unread = |tool: &Tool| {
            let unread = tool.unread_arguments().into_iter();
            unread.filter_map(|(name, longest)| Some((*positions.get(&name)?, longest))).collect()
        };
        let info = PolicyInfo {
            digest: policy.digest.clone(),
            agents: policy.agents.iter().map(|agent| agent.id.into()).collect(),
            tools: policy.tools.iter().map(|tool| tool.name.into()).collect(),
            names: policy.names.iter().map(|name| (*name).into()).collect(),
            unread: policy.tools.iter().map(unread).collect(),
            reads_time: reads.any(|reading| reading.read.origin == Origin::Variable(Variable::Now)),
            reads_input: policy.reads_input,
            has_secrets: policy.has_secrets,
            live_facts: policy.live_facts().map(Into::into).collect(),
            scenarios,
            settings,
        };
        self.policies.resize_with(self.policies.len().max(handle + 1), || None);
        self.policies.splice(handle..=handle, [Some(compiled)]);
        Ok(info)
    }
}

fn read_scenarios(policy: &Policy, source: &str) -> Result<Vec<Scenario>, Failure> {
    policies::read(&mut Builder::for_policy(&Bump::new()), source, FailureCode::InvalidPolicy, |_, root| {
        let list =
            if root.value.as_list().is_some() { Some(root) } else { root.with_keys(&["scenarios"]).need("scenarios") };
        scenario::scenarios(policy, list)
    })
}

fn compare_tools(
    policy: &Policy,
    CompareTools { source, agent, tools, .. }: &CompareTools,
) -> Result<ToolReport, Failure> {
    let agent = policy.named_agent(agent)?;
    let granted = |name: &str| policy.tool(name).filter(|tool| agent.may_propose(tool));
    let schemas: Vec<_> = tools
        .iter()
        .filter_map(|(name, schema)| Some((granted(name)?, ToolSchema::compile(schema.as_ref()?).ok()?)))
        .collect();
    let mistakes = schemas.iter().flat_map(|(tool, schema)| lacking_arguments(tool, schema.get(), Some(agent)));
    let mut in_code = BTreeSet::new();
    in_code.extend(tools.iter().map(|(name, _)| name.as_str()));
    let in_policy = policy.tools_of(agent);
    Ok(ToolReport {
        problems: report(source, mistakes.collect(), Vec::new()),
        only_in_code: in_code.iter().filter(|name| granted(name).is_none()).map(|name| (*name).into()).collect(),
        only_in_policy: in_policy.filter(|tool| !in_code.contains(tool.name)).map(|tool| tool.name.into()).collect(),
        needs_flow_id: in_code.iter().filter_map(|name| granted(name)).any(|tool| tool.needs_flow_id),
    })
}

fn review(policy: &Policy, source: &str) -> Reviewed {
    let arena = Bump::new();
    let (layout, mut seen) = (Layout::of(&arena, source), HashSet::<_, FixedState>::default());
    let tests = policy.tools.iter().flat_map(|tool| &tool.rules).map(|rule| &rule.formula);
    let rules = tests.filter(|test| test.expr.constant().is_none()).map(|test| (test.place, test.source.trim()));
    let limits = policy.tools.iter().flat_map(|tool| &tool.limits).map(|limit| (limit.place, limit.name));
    let rules =
        rules.chain(limits).filter(|(place, _)| seen.insert(place.to_string())).map(|(place, check)| RuleInfo {
            path: place.to_string(),
            check: check.into(),
            line: layout.find(place, Focus::Value).map(|(line, _)| line),
        });
    Reviewed { rules: rules.collect(), notices: report(source, notices(policy), Vec::new()) }
}

fn outline(policy: &Policy) -> Vec<ToolInfo> {
    let describe = |tool: &Tool| {
        let stated = |key| policy.document.get("tools")?.get(tool.name)?.get(key);
        ToolInfo {
            name: tool.name.into(),
            effect: stated("effect").and_then(|effect| effect.as_str()).unwrap_or("write").into(),
            roles: tool.roles.as_ref().map(|roles| roles.iter().map(|role| (*role).into()).collect()),
            args: json::owned(stated("args").unwrap_or_default()),
        }
    };
    policy.tools.iter().map(describe).collect()
}
