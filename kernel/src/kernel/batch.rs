//! Runs the commands that need a store.

use std::collections::HashMap;

use foldhash::fast::FixedState;

use super::{Kernel, no_policy, policy};
use crate::flow::{agents, approvals, facts, letters, marks, settle, submit, undo};
use crate::policy::Compiled;
use crate::protocol::{Answer, Batch, Command, FailureCode, Job, Reply, Step};
use crate::records::{Cache, Halt, StoredPolicies, Transaction, Work, Worked, encode, failed, keep_policy};
use crate::schema::ToolSchema;
use crate::{audit, registry, roa, scenario, screen, shield};

/// The schemas of tools that a gate keeps compiled.
const KEPT_SCHEMAS: usize = 1024;

type Schemas = HashMap<String, ToolSchema, FixedState>;

/// What the kernel remembers of a gate between batches. All of it can be made again.
#[derive(Default)]
pub(super) struct Gate {
    cache: Cache,
    stored_policies: StoredPolicies,
    schemas: Schemas,
}

impl Kernel {
    /// Decides a batch. The answer is a [`Reply`] as a line of JSON, and then the lines that it describes.
    pub fn run(&mut self, Batch { handle, now, token, secret_key, jobs, fresh }: Batch) -> String {
        let Gate { cache, stored_policies, schemas } = self.gates.entry(handle).or_default();
        cache.begin(fresh);
        let records = Transaction::new(cache);
        let step = |Job { command, cursor, facts, rows, replies }: &Job| {
            let work = Work {
                records: &records,
                policy: policy(&self.policies, handle),
                stored_policies,
                now,
                token: &token,
                secret_key: secret_key.as_deref(),
                cursor: cursor.as_deref(),
                facts: facts.as_deref().unwrap_or_default(),
                rows: rows.as_deref().unwrap_or_default(),
                replies: replies.as_deref().unwrap_or_default(),
                simulation: None,
            };
            match records.job(|| answer(&work, command, &self.policies, schemas)) {
                Ok(answer) => Step::Done(answer),
                Err(Halt::NeedFacts(facts)) => Step::NeedFacts(facts),
                Err(Halt::NeedRows(read)) => Step::NeedRows(read),
                Err(Halt::NeedReplies(requests)) => Step::NeedReplies(requests),
                Err(Halt::Failed(failure)) => Step::Failed(failure),
            }
        };
        let steps = jobs.iter().map(step).collect();
        let (commit, lines, writes) = records.finish();
        cache.end(&token, writes);
        encode(&Reply { commit, steps }) + &lines
    }
}

fn answer(work: &Work, command: &Command, policies: &[Option<Compiled>], schemas: &mut Schemas) -> Worked<Answer> {
    // A gate without a policy of its own decides by the registry's.
    let caller = command.caller().filter(|_| work.policy.is_none());
    let registered = caller.map(|caller| registry::current(work, caller.tenant.as_deref())).transpose()?;
    let work = &Work { policy: work.policy.or(registered.as_ref().map(|(compiled, _)| compiled.policy())), ..*work };
    if let (Some((_, 0)), Command::Submit(_)) = (&registered, command) {
        keep_policy(work)?;
    }
    Ok(match command {
        Command::Open(_) => Answer::Open(agents::open(work)?),
        Command::Handshake(handshake) => Answer::Handshake(agents::handshake(work, handshake)?),
        Command::OfferTools(offer) => Answer::OfferTools(agents::offer(work, offer)?),
        Command::Screen(text) => Answer::Screen(screen::screen(work, text)?),
        Command::Hear(message) => Answer::Hear(marks::hear(work, message)?),
        Command::Submit(call) => {
            let schema = call.schema.as_deref().map(|text| compiled(schemas, text)).transpose()?;
            Answer::Submit(submit::submit(work, call, schema.map(ToolSchema::get))?)
        }
        Command::Settle(outcome) => Answer::Settle(settle::settle(work, outcome)?),
        Command::ListUndo(list) => Answer::ListUndo(undo::list(work, list)?),
        Command::ListApprovals(list) => Answer::ListApprovals(approvals::list(work, list)?),
        Command::GetApproval(get) => Answer::GetApproval(approvals::get(work, get)?),
        Command::Resolve(resolve) => Answer::Resolve(approvals::resolve(work, resolve)?),
        Command::ListDeadLetters(list) => Answer::ListDeadLetters(letters::list(work, list)?),
        Command::SettleLetter(finding) => Answer::SettleLetter(letters::settle(work, finding)?),
        Command::SetAgent(set) => Answer::SetAgent(agents::set(work, set)?),
        Command::PutFacts(put) => Answer::PutFacts(facts::put(work, put)?),
        Command::ListFacts(list) => Answer::ListFacts(facts::list(work, list)?),
        Command::Export(export) => Answer::Export(audit::export(work, export)?),
        Command::Import(import) => Answer::Import(audit::import(work, import)?),
        Command::Verify(verify) => Answer::Verify(audit::verify(work, verify)?),
        Command::Seal(_) => Answer::Seal(audit::seal(work)?),
        Command::Replay(replay) => {
            let other = replay.policy.map(|handle| policy(policies, handle).ok_or_else(no_policy)).transpose()?;
            Answer::Replay(audit::replay(work, other)?)
        }
        Command::Prune(prune) => Answer::Prune(audit::prune(work, prune)?),
        Command::Select(select) => Answer::Select(audit::select(work, select)?),
        Command::Inspect(inspect) => Answer::Inspect(audit::inspect(work, inspect)?),
        Command::GetTerms(get) => Answer::GetTerms(audit::terms(work, get)),
        Command::Simulate(simulate) => Answer::Simulate(scenario::simulate(work, simulate)?),
        Command::MarkRun(mark) => Answer::MarkRun(scenario::runs::mark(work, mark)?),
        Command::Consult(consult) => Answer::Consult(roa::consult(work, consult)?),
        Command::Interpret(heard) => Answer::Interpret(roa::interpret(work, heard)?),
        Command::PushPolicy(push) => Answer::PushPolicy(registry::push(work, push, None)?),
        Command::ShowPolicy(show) => Answer::ShowPolicy(registry::show(work, show)?),
        Command::Shield(request) => Answer::Shield(shield::route(work, request, registered.is_some())?),
    })
}

fn compiled<'s>(schemas: &'s mut Schemas, text: &str) -> Worked<&'s ToolSchema> {
    if !schemas.contains_key(text) {
        if schemas.len() >= KEPT_SCHEMAS {
            schemas.clear();
        }
        schemas.insert(text.into(), ToolSchema::compile(text)?);
    }
    schemas.get(text).map_or_else(|| failed(FailureCode::KernelFault, "a tool's schema was lost"), Ok)
}
