//! Answers what rules and limits ask: from the store, noting each answer, or in replay from the notes.

use std::cell::RefCell;
use std::collections::HashMap;

use bumpalo::Bump;
use foldhash::fast::FixedState;
use rust_decimal::Decimal;

use super::call::{Call, State};
use super::evidence::{Evidence, Fact, Fingerprint, Fingerprints, Past, Used};
use super::marks::Marks;
use super::refused::Refused;
use super::{breaker, facts, history, limits};
use crate::bounds;
use crate::digest;
use crate::expr::{Cause, Collection, Fault, Source, World};
use crate::policy::{Limit, Policy};
use crate::protocol::{Code, Failure, FailureCode, GATE_FAILED, LOOKUP_FAILED, Millis, Status};
use crate::records::journal::Head;
use crate::records::{Halt, Space, Work, Worked};
use crate::value::text::{Brief, Quoted};
use crate::value::{Map, Value, json};

/// Stands in for an answer that cannot be given. [`Witness::overruling`] then says why.
const UNANSWERED: Fault<'static> = &Cause::Other("a fact is not at hand");

/// Given a retry's business key and arguments, whether they differ from those of the attempt that it repeats.
type CompareRetry<'c> = dyn Fn(Option<&str>, Value) -> Worked<bool> + 'c;

pub(crate) struct Witness<'w, 'a> {
    work: &'w Work<'w>,
    arena: &'a Bump,
    policy: &'a Policy<'a>,
    space: &'w Space,
    dfid: &'a str,
    /// The flow's head and the digest of the call's arguments. Replay has neither.
    present: Option<(&'w Head, &'w str)>,
    /// The calls that were proposed together with this one.
    pub(super) wave: Option<String>,
    /// Replay has its answer in the evidence.
    pub(super) compare_retry: Option<&'w CompareRetry<'w>>,
    /// Set if the call has secrets, of which the key of a record may be made.
    secret_key: Option<&'w str>,
    notes: RefCell<Notes<'a>>,
}

#[derive(Default)]
struct Notes<'a> {
    evidence: Evidence,
    /// Every record read, by collection and key.
    seen: HashMap<(&'a str, &'a str), Result<Option<&'a Value<'a>>, Fault<'a>>, FixedState>,
    wanted: Vec<(String, String)>,
    halt: Option<Halt>,
    refusal: Option<Refused<'a>>,
}

impl<'w, 'a> Witness<'w, 'a> {
    /// For replay, from the evidence in an entry.
    pub(crate) fn of_record(
        work: &'w Work<'w>,
        arena: &'a Bump,
        policy: &'a Policy<'a>,
        (space, dfid): (&'w Space, &'a str),
        evidence: Evidence,
    ) -> Self {
        Self {
            work,
            arena,
            policy,
            space,
            dfid,
            present: None,
            wave: None,
            compare_retry: None,
            secret_key: None,
            notes: RefCell::new(Notes { evidence, ..Notes::default() }),
        }
    }

    pub(super) fn of_store(
        work: &'w Work<'w>,
        arena: &'a Bump,
        policy: &'a Policy<'a>,
        flow: (&'w Space, &'a str),
        present: (&'w Head, &'w str),
        secret_key: Option<&'w str>,
    ) -> Self {
        Self { present: Some(present), secret_key, ..Self::of_record(work, arena, policy, flow, Evidence::default()) }
    }

    /// What sets aside anything that was decided: a halt, or a refusal because a lookup failed. Without
    /// this, `||` could absorb the fault of an answer that was never given.
    pub(super) fn overruling(&self) -> Worked<Option<Refused<'a>>> {
        let notes = &mut *self.notes.borrow_mut();
        match notes.halt.take() {
            Some(halt) => Err(halt),
            None if notes.refusal.is_none() && !notes.wanted.is_empty() => {
                Err(Halt::NeedFacts(std::mem::take(&mut notes.wanted)))
            }
            None => Ok(notes.refusal.take()),
        }
    }

    pub(super) fn take_evidence(&self) -> Evidence {
        std::mem::take(&mut self.notes.borrow_mut().evidence)
    }

    /// The records read so far, each with its name in words.
    pub(super) fn fingerprints(&self) -> Vec<((&'a str, &'a str), Fingerprint)> {
        let name =
            |parts: &[&str]| self.secret_key.map_or_else(|| digest::short(parts), |key| digest::keyed(key, parts));
        let notes = self.notes.borrow();
        let found = notes
            .seen
            .iter()
            .filter_map(|(name, record)| Some((*name, record.ok()?.copied().map(json::write).unwrap_or_default())));
        found
            .map(|((collection, key), record)| {
                ((collection, key), (name(&[collection, key]), digest::short(&[&record])))
            })
            .collect()
    }

    /// The records read so far, by collection and key, and those found absent.
    pub(crate) fn records_read(&self) -> Vec<(String, String, Option<String>)> {
        let mut records = Vec::new();
        for (&(collection, key), record) in &self.notes.borrow().seen {
            if let Ok(record) = record {
                records.push((collection.into(), key.into(), record.copied().map(json::write)));
            }
        }
        records
    }

    /// A record that has been read both now and `earlier`, with different values.
    pub(super) fn changed_since(&self, earlier: &Fingerprints) -> Option<(&'a str, &'a str)> {
        let earlier =
            Map::merged(self.arena, earlier.iter().map(|(name, value)| (name.as_str(), Value::String(value))));
        let differs =
            |(name, value): &Fingerprint| earlier.get(name).is_some_and(|before| before.as_str() != Some(value));
        self.fingerprints().into_iter().filter(|(_, now)| differs(now)).map(|(name, _)| name).min()
    }

    /// Runs `ask` on the store. In replay, whatever is not in the evidence is not to be had.
    fn ask<T>(&self, what: &str, ask: impl FnOnce(&Head, &str) -> Worked<T>) -> Option<T> {
        let unrecorded =
            || Err(Failure::new(FailureCode::NotFound, format!("the entry does not record {what}")).into());
        self.or_halt(self.present.map_or_else(unrecorded, |(head, digest)| ask(head, digest)))
    }

    fn or_halt<T>(&self, worked: Worked<T>) -> Option<T> {
        worked.map_err(|halt| _ = self.notes.borrow_mut().halt.get_or_insert(halt)).ok()
    }

    fn refuse(&self, code: Code, reason: String) -> Fault<'a> {
        self.notes.borrow_mut().refusal.get_or_insert(Refused::stated(code, reason, GATE_FAILED));
        UNANSWERED
    }

    fn fetch(&self, collection: &'a Collection<'a>, key: &'a str) -> Result<Option<&'a Value<'a>>, Fault<'a>> {
        let count = |notes: &Notes| notes.evidence.facts.len() + notes.wanted.len();
        let recorded = |notes: &Notes| {
            notes.evidence.facts.iter().position(|fact| fact.collection == collection.name && fact.key == key)
        };
        let position = recorded(&self.notes.borrow());
        let position = match position {
            Some(position) => position,
            None if count(&self.notes.borrow()) >= bounds::FACTS => {
                return Err(
                    self.refuse(Code::TooLarge, format!("the decision looks up more than {} records", bounds::FACTS))
                );
            }
            None => {
                let fact = self.ask("a fact that is now read", |_, _| {
                    Ok(facts::look_up(self.work, self.space, self.arena, collection, key))
                });
                let notes = &mut *self.notes.borrow_mut();
                let Some(fact) = fact.flatten() else {
                    notes.wanted.push((collection.name.into(), key.into()));
                    return Err(UNANSWERED);
                };
                notes.evidence.facts.push(fact);
                notes.evidence.facts.len() - 1
            }
        };
        let read = |Fact { value, error, .. }: &Fact| match error {
            Some(error) => Err(error.clone()),
            None => value
                .as_ref()
                .map(|value| json::lenient(self.arena, value.get()).map(|record| &*self.arena.alloc(record)))
                .transpose()
                .map_err(|flaw| flaw.message().into()),
        };
        let record = self.notes.borrow().evidence.facts.get(position).map(read).ok_or(UNANSWERED)?;
        record.map_err(|error| {
            // A secret that is cut short could no longer be found and scrubbed.
            let error = if self.secret_key.is_some() { error } else { Brief(error).to_string() };
            self.refuse(Code::RuleError, format!("{LOOKUP_FAILED} {} failed: {error}", Quoted(collection.name)))
        })
    }

    pub(super) fn used(&self, limit: &Limit, per: &[String]) -> Option<Decimal> {
        let is_it = |total: &&Used| total.limit == limit.name && total.measure == limit.measure && total.per == per;
        let recorded = self.notes.borrow().evidence.totals.iter().find(is_it).map(|total| total.used);
        recorded.or_else(|| {
            let used = self.ask("the total of a limit", |head, _| {
                limits::used(self.work, &self.total_key(head, limit, per), limit.window)
            })?;
            let total = Used { limit: limit.name.into(), measure: limit.measure.clone(), per: per.into(), used };
            self.notes.borrow_mut().evidence.totals.push(total);
            Some(used)
        })
    }

    /// It changes no verdict, so it is not recorded, and replay does without.
    pub(super) fn wait_for(&self, limit: &Limit, per: &[String], excess: Decimal) -> Option<Millis> {
        limits::wait_for(self.work, &self.total_key(self.present?.0, limit, per), limit.window?, excess).ok()
    }

    fn total_key(&self, head: &Head, limit: &Limit, per: &[String]) -> String {
        limits::key(self.space, head.root.as_deref().unwrap_or(self.dfid), limit, per)
    }

    /// What has happened under a business key. The outer `None` is no answer.
    pub(super) fn past_of_key(&self, key: &str) -> Option<Option<Past>> {
        let recorded = self.notes.borrow().evidence.key.clone().filter(|(recorded, _)| recorded == key);
        recorded.map(|(_, past)| past).or_else(|| {
            let past = self.ask("the business key", |_, digest| {
                Ok(key_holder(self.work, self.space, key)?.and_then(|(_, holder)| {
                    match (&holder.state, holder.status()) {
                        (State::Waiting(_), _) | (_, Some(Status::NotRun)) => None,
                        _ if holder.digest != digest => Some(Past::Conflict),
                        _ => Some(super::standing::progress(self.work, &holder)),
                    }
                }))
            })?;
            self.notes.borrow_mut().evidence.key = Some((key.into(), past.clone()));
            Some(past)
        })
    }

    /// Whether a retry has other arguments than the attempt that it repeats, as it may after an edit.
    pub(super) fn retry_differs(&self, business_key: Option<&str>, args: Value) -> bool {
        let found = self.compare_retry.and_then(|differs| self.or_halt(differs(business_key, args)));
        let evidence = &mut self.notes.borrow_mut().evidence;
        evidence.retry_differs |= found == Some(true);
        evidence.retry_differs
    }

    /// Answers several questions about the flow's marks at once, or gives the answers that were recorded.
    fn answers(&self, questions: &[&[&str]], find: &dyn Fn(&Marks) -> Worked<Vec<String>>) -> Option<Vec<String>> {
        let names: Vec<_> = questions.iter().map(|question| digest::short(question)).collect();
        let recorded = |name| {
            self.notes.borrow().evidence.answers.iter().find(|(own, _)| own == name).map(|(_, answer)| answer.clone())
        };
        names.iter().map(recorded).collect::<Option<_>>().or_else(|| {
            let (work, space) = (self.work, self.space);
            let found = self.ask("what the flow had been told", |head, _| {
                find(&Marks { work, space, root: head.root.as_deref().unwrap_or(self.dfid) })
            })?;
            self.notes.borrow_mut().evidence.answers.extend(names.iter().cloned().zip(found.clone()));
            Some(found)
        })
    }

    fn affirms(&self, question: &[&str], find: &dyn Fn(&Marks) -> Worked<bool>) -> Result<bool, Fault<'a>> {
        let answers = self.answers(&[question], &|marks| Ok(vec![if find(marks)? { "yes" } else { "" }.into()]));
        answers.map(|answers| answers == ["yes"]).ok_or(UNANSWERED)
    }

    pub(super) fn is_marked(&self, source: &str, value: &str, is_link: bool) -> bool {
        let question = [if is_link { "link" } else { "value" }, source, value];
        self.affirms(&question, &|marks| marks.is_marked(source, value, is_link)).unwrap_or(false)
    }

    /// It changes no verdict, so replay does without an answer that was not recorded.
    pub(super) fn first_shown(&self, values: &[&str]) -> Vec<String> {
        let questions: Vec<_> = values.iter().map(|value| ["shown", value]).collect();
        let halt = self.notes.borrow_mut().halt.take();
        let answers = self
            .answers(&questions.iter().map(|question| question.as_slice()).collect::<Vec<_>>(), &|marks| {
                marks.first_shown(values)
            });
        self.notes.borrow_mut().halt = halt;
        answers.unwrap_or_else(|| vec![String::new(); values.len()])
    }

    pub(super) fn failures(&self, tool: &str) -> Option<(usize, Millis)> {
        let recorded = self.notes.borrow().evidence.failures;
        let failures =
            recorded.or_else(|| self.ask("the tool's failures", |_, _| breaker::failures(self.work, self.space, tool)));
        self.notes.borrow_mut().evidence.failures = failures;
        failures
    }
}

pub(super) const BUSINESS_KEYS: &str = "key";

/// The call that last claimed a business key, with its id.
pub(super) fn key_holder(work: &Work, space: &Space, key: &str) -> Worked<Option<(String, Call)>> {
    work.records.get::<String>(&space.key(BUSINESS_KEYS, &[key]))?.map_or(Ok(None), |id| Call::latest(work, id))
}

impl<'a> World<'a> for Witness<'_, 'a> {
    fn record(&self, collection: &'a Collection<'a>, key: &'a str) -> Result<Option<&'a Value<'a>>, Fault<'a>> {
        if let Some(record) = self.notes.borrow().seen.get(&(collection.name, key)) {
            return *record;
        }
        let record = if let Source::Fixed(records) = collection.source {
            Ok(records.member(key))
        } else {
            self.fetch(collection, key)
        };
        self.notes.borrow_mut().seen.insert((collection.name, key), record);
        record
    }

    fn call_count(&self, tool: &'a str) -> Result<usize, Fault<'a>> {
        let recorded = self.notes.borrow().evidence.calls.get(tool).copied();
        let count = recorded
            .or_else(|| self.ask("the flow's history", |head, _| Ok(head.calls.get(tool).copied().unwrap_or(0))));
        self.notes
            .borrow_mut()
            .evidence
            .calls
            .extend(count.filter(|_| recorded.is_none()).map(|count| (tool.into(), count)));
        count.ok_or(UNANSWERED)
    }

    fn calls_before(&self, tool: &'a str, end: usize) -> Result<&'a [Value<'a>], Fault<'a>> {
        let wanted = self.policy.tool(tool).and_then(|tool| tool.history.as_ref());
        let calls = history::before(
            self.work,
            self.arena,
            &history::Of { space: self.space, dfid: self.dfid, tool },
            wanted,
            end,
        );
        let calls = self.or_halt(calls).ok_or(UNANSWERED)?;
        // Now, a call that was not kept is a fault of the rule that reads it. In replay it may have been there.
        if self.present.is_none() && wanted.is_some() && calls.iter().any(|call| matches!(call, Value::Null)) {
            self.ask("the past calls that are now read", |_, _| Ok(()));
        }
        Ok(calls)
    }

    fn is_tainted(&self) -> Result<bool, Fault<'a>> {
        self.affirms(&["tainted"], &|marks| marks.is_tainted(self.wave.as_deref()))
    }

    fn was_said(&self, words: &str) -> Result<bool, Fault<'a>> {
        self.affirms(&["said", words], &|marks| marks.was_said(words))
    }

    fn dfid(&self) -> &'a str {
        self.dfid
    }
}
