//! Random agents, tools and operators. They draw on few names and values, so that calls often meet.

use dimgate_kernel::protocol::{Finding, Status};
use fastrand::Rng;

use crate::action::{Action, Answer, Args, Call, Name, Person};
use crate::model::Model;
use crate::terms::{MOST, ONE, TOOLS};

#[derive(Default)]
pub(crate) struct Actors {
    calls: Vec<Call>,
}

/// One of so many, and mostly a recent one.
fn recent(rng: &mut Rng, count: usize) -> Option<usize> {
    let reach = if rng.u8(..4) == 0 { count } else { count.min(3) };
    (count > 0).then(|| count - 1 - rng.usize(..reach))
}

fn args(rng: &mut Rng) -> Args {
    let amounts = [0, 1, ONE / 10, ONE / 5, 3 * ONE / 10, 3 * ONE / 10 + 1, ONE, 3 * ONE / 2, 2 * ONE, MOST + 1];
    Args { amount: amounts[rng.usize(..amounts.len())], payee: rng.u8(..6) }
}

impl Actors {
    pub(crate) fn act(&mut self, rng: &mut Rng, model: &Model) -> Action {
        let (intent, approval) = (recent(rng, model.intents.len()), recent(rng, model.approvals.len()));
        match (rng.u8(..20), intent, approval) {
            (0..4, Some(intent), _) => {
                let statuses = [Status::Succeeded, Status::Failed, Status::NotRun, Status::Unknown];
                Action::Settle { intent, status: statuses[rng.usize(..4)] }
            }
            (4..6, Some(intent), _) => {
                let findings = [Finding::Succeeded, Finding::Failed, Finding::NotRun, Finding::Retry];
                Action::Find { intent, finding: findings[rng.usize(..4)] }
            }
            (6..9, _, Some(approval)) => {
                let answers = [Answer::Approve, Answer::Approve, Answer::Edit(args(rng)), Answer::Reject];
                let by = Person { is_lead: rng.u8(..6) > 0, is_the_user: rng.u8(..6) == 0 };
                Action::Resolve { approval, answer: answers[rng.usize(..4)], by }
            }
            (9..11, _, Some(approval)) => Action::Submit(model.approvals[approval].call),
            (11, Some(intent), _) => Action::Submit(model.intents[intent].call),
            _ => Action::Submit(self.call(rng)),
        }
    }

    fn call(&mut self, rng: &mut Rng) -> Call {
        let (id, wave) = (self.calls.len() as u16, rng.bool().then(|| rng.u8(..2)));
        let name = Name { tenant: rng.u8(..8) / 7, agent: rng.u8(..2), flow: rng.u8(..3), id };
        let new = Call { name, tool: rng.usize(..TOOLS), args: args(rng), wave };
        let old = recent(rng, self.calls.len()).map_or(new, |at| self.calls[at]);
        let call = match rng.u8(..12) {
            0 => old,
            1..4 => Call { name: Name { id, ..old.name }, wave, ..old },
            4 => Call { name: Name { id: old.name.id, ..name }, ..old },
            5 => Call { name: old.name, tool: if rng.bool() { old.tool } else { new.tool }, ..new },
            _ => new,
        };
        self.calls.push(call);
        call
    }
}
