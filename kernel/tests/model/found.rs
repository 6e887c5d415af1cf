//! Short histories for the faults that the model and the fuzzer have found.

use dimgate_kernel::Kernel;
use dimgate_kernel::protocol::{self, Code, Command, FailureCode, Import, Load, Millis, Setup, Status, Step};
use serde_json::{Value, json};

use crate::action::{Action, Answer, Args, Call, Effect, Name, Person};
use crate::store::{Store, job};
use crate::terms::ONE;
use crate::translate::Names;

/// All calls of the tool may come to 3.
fn kernel_with(tool: &Value) -> Kernel {
    let source = json!({
        "agent": { "agent_id": "a0", "contract": { "allowed_policy_types": ["t0"] } },
        "tools": { "t0": tool },
        "limits": [{ "name": "all", "sum": "args.amount", "max": 3 }],
    });
    let mut kernel = Kernel::default();
    kernel.setup(Setup::Load(Load { source: source.to_string(), ..Load::default() })).unwrap();
    kernel
}

#[derive(Default)]
struct Script {
    store: Store,
    names: Names,
    now: Millis,
}

impl Script {
    /// Gives the effect of the last action.
    fn play(&mut self, kernel: &mut Kernel, actions: &[Action]) -> Effect {
        let effects = actions.iter().map(|action| {
            let step = self.store.run(kernel, &mut job(self.names.command(*action)), self.now);
            self.names.effect(*action, &step).unwrap()
        });
        effects.collect::<Vec<_>>().pop().unwrap()
    }
}

/// Every call of the tool waits for a person.
fn play(mut tool: Value, actions: &[Action]) -> Effect {
    tool["effect"] = "destructive".into();
    Script::default().play(&mut kernel_with(&tool), actions)
}

fn pay(flow: u8, id: u16, amount: i64, payee: u8) -> Action {
    let (name, args) = (Name { flow, id, ..Name::default() }, Args { amount: amount * ONE, payee });
    Action::Submit(Call { name, tool: 0, args, wave: None })
}

fn edit(approval: usize, amount: i64, payee: u8) -> Action {
    let answer = Answer::Edit(Args { amount: amount * ONE, payee });
    Action::Resolve { approval, answer, by: Person { is_lead: true, is_the_user: false } }
}

#[test]
fn a_retry_that_is_edited_to_more_is_held_to_the_limits() {
    let (twin, by_key) = (json!({ "idempotent": true }), json!({ "idempotent": true, "key": "args.payee" }));
    for (tool, flow) in [(twin, 0), (by_key, 1)] {
        let (first, retry) = (pay(0, 0, 1, 0), pay(flow, 1, 1, 0));
        let lost = Action::Settle { intent: 0, status: Status::Unknown };
        let edited_to =
            |amount| play(tool.clone(), &[first, edit(0, 1, 0), first, lost, retry, edit(1, amount, 0), retry]);
        assert_eq!(edited_to(100), Effect::Refused(Code::LimitExceeded));
        assert_eq!(
            edited_to(2),
            Effect::Runs { intent: 1, attempt: 1, key: 0, args: Args { amount: 2 * ONE, payee: 0 } }
        );
    }
}

#[test]
fn a_business_key_that_did_not_run_is_free_though_its_call_runs_under_another() {
    let (first, second) = (pay(0, 0, 1, 0), pay(0, 1, 1, 0));
    let ends = |intent, status| Action::Settle { intent, status };
    let history = [
        first,
        edit(0, 1, 0),
        first,
        ends(0, Status::NotRun),
        first,
        edit(1, 1, 5),
        first,
        ends(1, Status::Succeeded),
        second,
    ];
    assert_eq!(play(json!({ "key": "args.payee" }), &history), Effect::Waits { approval: 2 });
}

#[test]
fn retries_that_were_never_committed_form_no_ring_with_those_that_were() {
    let tool = json!({ "idempotent": true });
    let (mut kernel, mut other, mut script) = (kernel_with(&tool), kernel_with(&tool), Script::default());
    let (one, two) = (pay(0, 1, 1, 0), pay(0, 2, 1, 0));
    // As this kernel remembers it, the second call has taken over the first. In the store, it is the other way.
    script.play(&mut kernel, &[one, two]);
    script.store.clear();
    script.play(&mut other, &[two, one]);
    assert_eq!(script.play(&mut kernel, &[two]), Effect::Refused(Code::OutcomeUnknown));
}

#[test]
fn nothing_is_decided_at_a_time_that_the_journal_cannot_state() {
    let (first, last) = (-62_135_596_800_000, 253_402_300_799_999);
    let (mut kernel, call) = (kernel_with(&json!({ "effect": "destructive" })), pay(0, 0, 1, 0));
    let mut script = Script { now: first, ..Script::default() };
    assert_eq!(script.play(&mut kernel, &[call, edit(0, 1, 0)]), Effect::Resolved);
    for now in [Millis::MIN, first - 1, last + 1, Millis::MAX] {
        script.now = now;
        assert_eq!(script.play(&mut kernel, &[call]), Effect::Failed(FailureCode::BadRequest));
    }
    script.now = last;
    assert_eq!(script.play(&mut kernel, &[call]), Effect::Refused(Code::TtlExpired));
}

#[test]
fn a_line_whose_number_no_entry_can_follow_is_not_imported() {
    let faults = [1, u64::MAX].map(|seq| {
        let header = r#""dfid":"f","time":"","kind":"prune","prev":"","digest":"""#;
        let lines = vec![format!(r#"{{"seq":{seq},{header},"hash":"{:064}"}}"#, 0)];
        match Store::default().run(
            &mut Kernel::default(),
            &mut job(Command::Import(Import { first_line: 1, lines })),
            0,
        ) {
            Step::Done(protocol::Answer::Import(imported)) => imported.faults.len(),
            other => panic!("{other:?}"),
        }
    });
    assert_eq!(faults, [0, 1]);
}
