//! Starter policies. All that comes from a definition goes through `yaml`, so it stays data.

mod definitions;
mod sample;
mod yaml;

use anyhow::{Context, Result};
use dimgate::{Policy, Problem, Proposal, Verdict};
use serde_json::{Value, json};
use textwrap::indent;

use self::definitions::Definition;
pub(crate) use self::definitions::definitions;
use crate::output::{note, printable};

pub(crate) const SCHEMA: &str = include_str!("../../../../policy.schema.json");
pub(crate) const SCHEMA_FILE: &str = "dimgate.schema.json";
/// A report lists 100 mistakes, and leaving one keyword out can bring the next to light.
const ROUNDS: usize = 20;

const EFFECTS: &str = "\
# A `read` may run again, a `write` runs at most once, and a `destructive` tool waits for a person. A tool whose
# definition does not say starts as destructive. Check each and its scenarios, and then add what it needs:
#
#     roles: [support]                        # the caller's, which your application gives
#     unattended_if: args.amount <= 100       # when a destructive call needs no person
#     approval: { roles: [support_lead] }     # who may answer when it does
#     let:
#       order: orders[args.order_id]          # a fact, from the Context Store below
#     rules:                                  # CEL: require, reject_if or escalate_if
#       - require: args.amount <= order.total
#         feedback: That is more than was paid. # what the model is told
";

const LIMITS: &str = "\
# limits:
#   - { name: daily refunds, tools: [refund], sum: args.amount, max: 2000, window: 24h }

# context_store: # what is really true; the model never sees it
#   orders:
#     o-1: { total: 150 }
";

fn heading() -> String {
    format!("# yaml-language-server: $schema={SCHEMA_FILE}\n# Nothing is allowed until this file grants it.\n\n")
}

pub(crate) fn example(agent: &str) -> String {
    heading() + &include_str!("example.yaml").replacen("AGENT", &yaml::text(agent), 1)
}

pub(crate) fn from_tools(agent: &str, definitions: Vec<Definition>) -> Result<String> {
    let names: Value = definitions.iter().map(|tool| tool.name.as_str()).collect();
    let (mut tools, mut scenarios) = (Vec::new(), String::new());
    for Definition { name, description, mut schema, effect } in definitions {
        let (policy, left_out) = fit(schema.as_mut()).with_context(|| format!("the schema of `{name}`"))?;
        left_out.iter().for_each(|why| note(format_args!("dimgate: warning: left to the tool `{name}`: {why}")));
        let mut text = format!("effect: {}\n", effect.unwrap_or("destructive # or read, or write"));
        text.extend(description.map(|description| yaml::member("description", &description.into())));
        text.extend(left_out.iter().map(|why| format!("# Left to the tool: {}\n", printable(why))));
        text.extend(schema.iter().map(|schema| yaml::member("args", schema)));
        tools.push(format!("  {}:\n{}", yaml::text(&name), indent(&text, "    ")));
        scenarios += &scenarios_of(&name, effect.unwrap_or("destructive"), schema.as_ref(), &policy);
    }
    let (heading, agent, tools) = (heading(), yaml::text(agent), tools.join("\n"));
    let (names, scenarios) = (indent(&yaml::member("allowed_policy_types", &names), "    "), indent(&scenarios, "  "));
    Ok(format!(
        "{heading}agent:\n  agent_id: {agent}\n  contract: # no other tool is permitted\n{names}\n\
         {EFFECTS}tools:\n{tools}\n{LIMITS}\nscenarios: # `dimgate check` runs these\n{scenarios}"
    ))
}

/// Leaves out of a schema what the kernel would not enforce. Gives a policy with the rest as its tool `t`, and
/// why each part is gone.
fn fit(mut schema: Option<&mut Value>) -> Result<(Policy, Vec<String>)> {
    let (mut left_out, mut rounds) = (Vec::new(), 1..ROUNDS);
    schema.as_mut().and_then(|schema| schema.as_object_mut()?.remove("$schema"));
    loop {
        let tool = json!({ "args": schema.as_deref().unwrap_or(&json!(true)) });
        let policy = json!({ "agent": { "agent_id": "a", "contract": { "allowed_policy_types": ["t"] } }, "tools": { "t": tool } });
        let error = match Policy::parse(&policy.to_string()) {
            Ok(policy) => return Ok((policy, left_out)),
            Err(error) => error,
        };
        let Some(schema) = schema.as_mut().filter(|_| rounds.next().is_some()) else { return Err(error.into()) };
        remove(schema, "tools.t.args", error.problems(), &mut left_out);
    }
}

fn remove(value: &mut Value, path: &str, problems: &[Problem], left_out: &mut Vec<String>) {
    let holds_names = path.ends_with(".properties");
    match value {
        Value::Object(members) => members.retain(|key, member| {
            let path = format!("{path}.{key}");
            let problem = problems.iter().find(|problem| problem.path.as_ref() == Some(&path));
            left_out.extend(problem.map(|problem| problem.message.clone()));
            let before = left_out.len();
            remove(member, &path, problems, left_out);
            // Under these, a part that admits more makes the whole admit less.
            let is_inverting = ["not", "oneOf", "if"].contains(&key.as_str()) && !holds_names;
            problem.is_none() && !(is_inverting && left_out.len() > before)
        }),
        Value::Array(items) => {
            items.iter_mut().zip(0..).for_each(|(item, at)| remove(item, &format!("{path}[{at}]"), problems, left_out));
        }
        _ => {}
    }
}

/// An ordinary call, and one without its arguments if it needs any.
fn scenarios_of(tool: &str, effect: &str, schema: Option<&Value>, policy: &Policy) -> String {
    let fits = |args: &Value| policy.check(&Proposal::new("a", "t", args)).verdict == Verdict::Accept;
    let scenario = |what: &str, args: &Value, expected: &str| {
        let (label, tool, args) = (yaml::text(&format!("{tool} {what}")), yaml::text(tool), yaml::inline(args));
        format!("- label: {label}\n  call: {{ tool: {tool}, args: {args} }}\n  expected: {expected}\n")
    };
    let args = schema.map_or(json!({}), sample::sample);
    let mut text = match effect {
        "destructive" => scenario("waits for a person", &args, "ESCALATE"),
        _ => scenario("is accepted", &args, "ACCEPT"),
    };
    if !fits(&args) {
        text = "# Fill in arguments that fit the schema:\n".to_owned() + &indent(&text, "# ");
    }
    if !fits(&json!({})) {
        text += &scenario("needs its arguments", &json!({}), "REJECT\n  code: INVALID_ARGS");
    }
    text
}
