//! Reads scenarios and the settings of a run, in both of the layouts that DIR's users have.

use crate::policy::Policy;
use crate::protocol::{Caller, Choice, Code, Scenario, ScenarioStep, Settings, Task, Verdict};
use crate::value::document::{Focus, Node};
use crate::value::text::{Quoted, closest, suggest};
use crate::value::{Value, json, time};

const VERDICTS: [(&str, Verdict); 3] =
    [("ACCEPT", Verdict::Accept), ("REJECT", Verdict::Reject), ("ESCALATE", Verdict::Escalate)];
/// These stand in the scenario, or under its `context`.
const TASK_KEYS: [&str; 3] = ["idle_resources", "trust_input_labels", "show_mission_demo"];
const KEYS: [&str; 14] = [
    "label", "notes", "agent", "role", "user", "tenant", "now", "facts", "input", "context", "call", "steps",
    "expected", "code",
];

fn text(node: Option<Node>) -> Option<String> {
    node?.text().map(Into::into)
}

pub(crate) fn settings(root: Node) -> Settings {
    let section = |name, keys: &[&str]| root.get(name).map(|section| section.with_keys(keys));
    let llm = section("llm_defaults", &["provider", "model", "base_url", "temperature", "timeout"]);
    let database = section("database", &["provider", "db_path"]);
    database.and_then(|database| database.get("provider")?.one_of(&[("sqlite", ())]));
    let of_llm = |key| llm?.get(key);
    Settings {
        store: text(database.and_then(|database| database.get("db_path"))),
        run_id: text(section("simulation", &["run_id"]).and_then(|simulation| simulation.get("run_id"))),
        mock: of_llm("provider")
            .and_then(|provider| provider.one_of(&[("ollama", false), ("mock", true)]))
            .unwrap_or(false),
        model: text(of_llm("model")),
        base_url: text(of_llm("base_url")),
        temperature: of_llm("temperature").and_then(Node::number),
        timeout: of_llm("timeout").and_then(Node::number),
    }
}

pub(crate) fn scenarios(policy: &Policy, list: Option<Node>) -> Vec<Scenario> {
    list.into_iter().flat_map(Node::items).filter_map(|node| scenario(policy, node)).collect()
}

fn scenario(policy: &Policy, node: Node) -> Option<Scenario> {
    let node = node.with_keys(&[KEYS.as_slice(), &TASK_KEYS].concat());
    let (label, expected) =
        (text(node.need("label")), node.need("expected").and_then(|expected| expected.one_of(&VERDICTS)));
    let codes: Vec<_> = Code::ALL.iter().map(|code| (code.as_str(), *code)).collect();
    let calls = node.get("call").into_iter().chain(node.get("steps").into_iter().flat_map(Node::items));
    let calls: Vec<_> = calls.collect();
    if node.get("code").is_none() {
        check_name(
            node.get("agent"),
            "agent",
            &|name| policy.agent(name).is_some(),
            &mut policy.agents.iter().map(|agent| agent.id),
        );
        for call in &calls {
            check_name(
                call.get("tool"),
                "tool",
                &|name| policy.tool(name).is_some(),
                &mut policy.tools.iter().map(|tool| tool.name),
            );
        }
    }
    let (task, steps): (_, Vec<_>) = (task(node), calls.into_iter().map(step).collect());
    if [task.is_some(), node.get("call").is_some(), steps.len() > usize::from(node.get("call").is_some())]
        .iter()
        .filter(|has| **has)
        .count()
        != 1
    {
        node.complain(Focus::Value, "a scenario has one of `call`, `steps` and `idle_resources`", None);
    }
    Some(Scenario {
        input: text(node.get("input")),
        notes: text(node.get("notes")),
        now: node.get("now").and_then(|now| {
            let nanos =
                now.value.as_str().and_then(time::parse_timestamp).filter(|nanos| time::timestamp(*nanos).is_some());
            nanos
                .map(|nanos| (nanos / time::MILLISECOND) as i64)
                .or_else(|| now.expected("a time with its offset", "write one such as `2027-01-02T10:00:00Z`"))
        }),
        facts: node.get("facts").map(|facts| json::owned(fetched_facts(policy, facts))).unwrap_or_default(),
        code: node.get("code").and_then(|code| code.one_of(&codes)),
        caller: caller(policy, node)?,
        label: label?,
        expected: expected?,
        task,
        steps,
    })
}

/// A misspelt name is rejected, so a scenario that expects REJECT would pass for the wrong reason.
fn check_name(node: Option<Node>, what: &str, is_known: &dyn Fn(&str) -> bool, known: &mut dyn Iterator<Item = &str>) {
    if let Some((node, name)) = node.and_then(|node| Some((node, node.value.as_str().filter(|name| !is_known(name))?)))
    {
        let help = closest(name, known).map_or_else(
            || "if that is the point of the scenario, give its `code:`".into(),
            |meant| format!("did you mean `{meant}`? If not, give the scenario's `code:`"),
        );
        node.complain(Focus::Value, format!("unknown {what} {}", Quoted(name)), help);
    }
}

fn caller(policy: &Policy, node: Node) -> Option<Caller> {
    let roles = node
        .get("role")
        .map(|role| if role.value.as_list().is_some() { role.texts() } else { role.text().into_iter().collect() });
    let (user, tenant) = (node.get("user").map(|user| json::write(user.data())), text(node.get("tenant")));
    let agent = match (node.get("agent"), policy.agents.as_slice()) {
        (Some(agent), _) => agent.text()?,
        (None, [only]) => only.id,
        (None, []) => return None,
        (None, _) => return node.fail("the policy has several agents", "say which one proposes, with `agent:`"),
    };
    Some(Caller {
        agent: agent.into(),
        roles: roles.into_iter().flatten().map(Into::into).collect(),
        user,
        tenant,
        version: None,
    })
}

fn fetched_facts<'a>(policy: &Policy, facts: Node<'_, 'a>) -> Value<'a> {
    let fetched = policy
        .collections
        .iter()
        .filter(|own| !matches!(own.source, crate::expr::Source::Fixed(_)))
        .map(|own| own.name);
    for (name, records) in facts.members() {
        records.map();
        if fetched.clone().all(|own| own != name) {
            records.complain(
                Focus::Key,
                format!("{} is not under `live_facts` or `stored_facts`", Quoted(name)),
                suggest(name, fetched.clone()),
            );
        }
    }
    facts.data()
}

fn task(scenario: Node) -> Option<Task> {
    let context = scenario.get("context").map(|context| context.with_keys(&TASK_KEYS));
    let [resources, trusts, shows] =
        TASK_KEYS.map(|key| match (scenario.get(key), context.and_then(|context| context.get(key))) {
            (Some(_), Some(second)) => {
                second.fail_at(Focus::Key, format!("`{key}` stands both here and one level up"), None)
            }
            (outer, inner) => outer.or(inner),
        });
    let [trust_input_labels, show_mission_demo] =
        [trusts, shows].map(|flag| flag.and_then(Node::flag).unwrap_or(false));
    Some(Task { idle_resources: json::owned(resources?.data()), trust_input_labels, show_mission_demo })
}

fn step(node: Node) -> ScenarioStep {
    let node =
        node.with_keys(&["tool", "args", "result", "confidence", "after", "approval", "approval_after", "expected"]);
    ScenarioStep {
        tool: text(node.need("tool")).unwrap_or_default(),
        args: node.get("args").map_or_else(|| serde_json::json!({}), |args| json::owned(args.value)),
        result: node.get("result").map(|result| json::owned(result.data())).unwrap_or_default(),
        confidence: node.get("confidence").and_then(Node::number),
        after: node.get("after").and_then(Node::duration),
        approval: node
            .get("approval")
            .and_then(|answer| answer.one_of(&[("approve", Choice::Approve), ("reject", Choice::Reject)])),
        approval_after: node.get("approval_after").and_then(|after| node.need("approval").and(after.duration())),
        expected: node.get("expected").and_then(|expected| expected.one_of(&VERDICTS)),
    }
}
