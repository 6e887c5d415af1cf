//! A random policy, in the model's terms and as the file that the kernel loads.

use dimgate_kernel::protocol::Millis;
use fastrand::Rng;
use serde_json::{Map, Value, json};

/// Amounts count in units of 10^-13, one place finer than a limit keeps.
pub(crate) const ONE: i64 = 10_000_000_000_000;
pub(crate) const SECOND: Millis = 1000;
/// Every tool rejects a greater amount.
pub(crate) const MOST: i64 = 4 * ONE;
/// A guarded tool escalates a greater amount, and also this payee.
pub(crate) const MOST_UNATTENDED: i64 = ONE;
pub(crate) const STRANGER: u8 = 2;
pub(crate) const TOOLS: usize = 3;

pub(crate) struct Terms {
    pub(crate) tools: Vec<Tool>,
    pub(crate) limits: Vec<Limit>,
}

pub(crate) struct Tool {
    pub(crate) reads: bool,
    pub(crate) guarded: bool,
    /// Its business key is the payee.
    pub(crate) keyed: bool,
    pub(crate) idempotent: bool,
    pub(crate) ttl: Option<Millis>,
    pub(crate) expires: Millis,
    pub(crate) needs_lead: bool,
    pub(crate) second_person: bool,
}

pub(crate) struct Limit {
    pub(crate) tools: Vec<usize>,
    pub(crate) sums: bool,
    pub(crate) max: i64,
    pub(crate) per: Vec<Per>,
    pub(crate) window: Option<Millis>,
}

#[derive(Clone, Copy)]
pub(crate) enum Per {
    Flow,
    Agent,
    Payee,
}

pub(crate) fn decimal(amount: i64) -> Value {
    json!(format!("{amount}e-13").parse::<f64>().unwrap())
}

fn duration(millis: Millis) -> Value {
    json!(format!("{}s", millis / SECOND))
}

impl Terms {
    /// Roomy limits have windows that come to hold many uses, which the kernel keeps in pages.
    pub(crate) fn random(rng: &mut Rng, roomy: bool) -> Self {
        let tools = (0..TOOLS).map(|_| Tool::random(rng)).collect();
        Self { tools, limits: (0..rng.usize(..4)).map(|_| Limit::random(rng, roomy)).collect() }
    }

    pub(crate) fn source(&self) -> String {
        let tools: Map<_, _> =
            self.tools.iter().enumerate().map(|(at, tool)| (format!("t{at}"), tool.stated())).collect();
        let limits: Vec<_> = self.limits.iter().enumerate().map(|(at, limit)| limit.stated(at)).collect();
        let contract = json!({ "allowed_policy_types": tools.keys().collect::<Vec<_>>() });
        let agents = ["a0", "a1"].map(|id| json!({ "agent_id": id, "contract": contract }));
        json!({ "agents": agents, "tools": tools, "limits": limits }).to_string()
    }
}

impl Tool {
    fn random(rng: &mut Rng) -> Self {
        let reads = rng.u8(..6) == 0;
        Self {
            reads,
            guarded: rng.bool(),
            keyed: !reads && rng.u8(..3) == 0,
            idempotent: !reads && rng.u8(..3) == 0,
            ttl: rng.bool().then(|| rng.i64(1..20) * SECOND),
            expires: rng.i64(1..30) * SECOND,
            needs_lead: rng.bool(),
            second_person: rng.bool(),
        }
    }

    fn stated(&self) -> Value {
        let mut rules = vec![json!({ "reject_if": format!("args.amount > {}", decimal(MOST)) })];
        let mut tool = json!({ "effect": if self.reads { "read" } else { "write" } });
        if self.guarded {
            rules.push(
                json!({ "escalate_if": format!("args.amount > {}", decimal(MOST_UNATTENDED)), "reason": "large" }),
            );
            rules.push(json!({ "escalate_if": format!("args.payee == {STRANGER}"), "reason": "stranger" }));
            tool["approval"] = json!({ "expires": duration(self.expires), "second_person": self.second_person });
            if self.needs_lead {
                tool["approval"]["roles"] = json!(["lead"]);
            }
        }
        let optional = [
            ("rules", Some(rules.into())),
            ("key", self.keyed.then(|| json!("args.payee"))),
            ("idempotent", self.idempotent.then_some(true.into())),
            ("ttl", self.ttl.map(duration)),
        ];
        optional.into_iter().filter_map(|(key, value)| Some((key, value?))).for_each(|(key, value)| tool[key] = value);
        tool
    }
}

impl Limit {
    fn random(rng: &mut Rng, roomy: bool) -> Self {
        let sums = rng.bool();
        let (size, seconds) =
            if roomy { (rng.i64(20..60), rng.i64(100..300)) } else { (rng.i64(1..8), rng.i64(1..60)) };
        Self {
            tools: (0..TOOLS).filter(|tool| *tool == 0 || rng.bool()).collect(),
            sums,
            max: if sums { size * 3 * ONE / 10 } else { size * ONE },
            per: [Per::Flow, Per::Agent, Per::Payee].into_iter().filter(|_| rng.u8(..3) == 0).collect(),
            window: (rng.u8(..4) > 0).then_some(seconds * SECOND),
        }
    }

    fn stated(&self, number: usize) -> Value {
        let tools: Vec<_> = self.tools.iter().map(|tool| format!("t{tool}")).collect();
        let per: Vec<_> = self.per.iter().map(|per| ["flow", "agent", "args.payee"][*per as usize]).collect();
        let mut limit = json!({ "name": format!("l{number}"), "tools": tools, "max": decimal(self.max) });
        let optional = [
            ("sum", self.sums.then(|| json!("args.amount"))),
            ("per", (!per.is_empty()).then(|| json!(per))),
            ("window", self.window.map(duration)),
        ];
        optional.into_iter().filter_map(|(key, value)| Some((key, value?))).for_each(|(key, value)| limit[key] = value);
        limit
    }
}
