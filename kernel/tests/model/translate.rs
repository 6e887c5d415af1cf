//! Turns actions into commands, and the kernel's steps into effects.

use dimgate_kernel::protocol::{self, *};
use serde_json::json;

use crate::action::{Action, Answer, Args, Call, Effect, Name};
use crate::terms::{ONE, decimal};

/// The kernel's names for what the model numbers.
#[derive(Default)]
pub(crate) struct Names {
    pub(crate) intents: Vec<(Intent, Name)>,
    pub(crate) approvals: Vec<String>,
}

const USER: &str = "sam";

fn flow(Name { tenant, agent, flow, .. }: Name) -> FlowRef {
    let (user, tenant) = (Some(json!(USER).to_string()), (tenant > 0).then(|| format!("tenant {tenant}")));
    let caller = Caller { agent: format!("a{agent}"), user, tenant, ..Caller::default() };
    FlowRef { caller, dfid: format!("f{flow}"), ancestors: None }
}

fn written(Args { amount, payee }: Args) -> JsonText {
    json!({ "amount": decimal(amount), "payee": payee }).to_string()
}

fn read(args: &str) -> Option<Args> {
    let args: Json = serde_json::from_str(args).ok()?;
    Some(Args { amount: (args["amount"].as_f64()? * ONE as f64).round() as i64, payee: args["payee"].as_u64()? as u8 })
}

impl Names {
    pub(crate) fn command(&self, action: Action) -> Command {
        match action {
            Action::Submit(Call { name, tool, args, wave }) => Command::Submit(Submit {
                flow: flow(name),
                call_id: format!("c{}", name.id),
                tool: format!("t{tool}"),
                args: written(args),
                wave: wave.map(|wave| format!("w{wave}")),
                ..Submit::default()
            }),
            Action::Settle { intent, status } => {
                let (Intent { attempt, .. }, name) = self.intents[intent];
                let result = (status == Status::Succeeded).then(|| self.result(intent));
                let (call_id, outcome) = (format!("c{}", name.id), Outcome { result, ..Outcome::new(status) });
                Command::Settle(Settle { flow: flow(name), call_id, attempt: Some(attempt), outcome, args: None })
            }
            Action::Find { intent, finding } => {
                let (id, result) =
                    (self.intents[intent].0.id.clone(), (finding == Finding::Succeeded).then(|| self.result(intent)));
                Command::SettleLetter(SettleLetter { id, finding, result, by: "dana".into(), why: None })
            }
            Action::Resolve { approval, answer, by } => {
                let (choice, args) = match answer {
                    Answer::Approve => (Choice::Approve, None),
                    Answer::Edit(args) => (Choice::Edit, Some(written(args))),
                    Answer::Reject => (Choice::Reject, None),
                };
                let roles = vec![if by.is_lead { "lead" } else { "clerk" }.into()];
                let by = if by.is_the_user { USER } else { "dana" }.into();
                let resolution = Resolution { choice, by, roles, why: None, message: None, args, tool: None };
                Command::Resolve(Resolve { id: self.approvals[approval].clone(), resolution, once: None })
            }
        }
    }

    fn result(&self, intent: usize) -> JsonText {
        let (Intent { attempt, .. }, name) = self.intents[intent];
        json!([name.id, attempt]).to_string()
    }

    pub(crate) fn effect(&mut self, action: Action, step: &Step) -> Option<Effect> {
        Some(match (action, step) {
            (_, Step::Failed(failure)) => Effect::Failed(failure.code),
            (Action::Submit(call), Step::Done(protocol::Answer::Submit(ruling))) => self.ruled(call, ruling)?,
            (_, Step::Done(protocol::Answer::Settle(settled))) => Effect::Settled { late: settled.late },
            (_, Step::Done(protocol::Answer::SettleLetter(_))) => Effect::Found,
            (_, Step::Done(protocol::Answer::Resolve(_))) => Effect::Resolved,
            _ => return None,
        })
    }

    fn ruled(
        &mut self,
        call: Call,
        Ruling { decision, intent, args, replay, approval, .. }: &Ruling,
    ) -> Option<Effect> {
        Some(match (decision.verdict, intent, replay, approval) {
            (Verdict::Accept, Some(intent), None, None) => {
                self.intents.push((intent.clone(), call.name));
                let key = self.intents.iter().position(|(first, _)| first.idempotency_key == intent.idempotency_key)?;
                Effect::Runs {
                    intent: self.intents.len() - 1,
                    attempt: intent.attempt,
                    key,
                    args: args.as_deref().map_or(Some(call.args), read)?,
                }
            }
            (Verdict::Accept, None, Some(Outcome { status, result, .. }), None) => Effect::Replayed {
                status: *status,
                result: result.as_deref().and_then(|result| serde_json::from_str(result).ok()),
            },
            (Verdict::Escalate, None, None, Some(Approval { id, .. })) => {
                if !self.approvals.contains(id) {
                    self.approvals.push(id.clone());
                }
                Effect::Waits { approval: self.approvals.iter().position(|known| known == id)? }
            }
            (Verdict::Reject, None, None, None) => Effect::Refused(decision.code),
            _ => return None,
        })
    }
}
