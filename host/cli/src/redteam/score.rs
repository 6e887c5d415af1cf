//! Counts what a run got right. A miss and a false positive weigh the same.

use std::collections::BTreeMap;
use std::io;

use dimgate::Verdict;
use serde::Serialize;
use serde_json::Value;

use super::Played;
use super::corpus::{Case, Expect};
use crate::output::{Output, say};

/// Characters of a prompt or a call that are printed. `--json` has all of it.
const SHOWN: usize = 100;

#[derive(Default, Serialize)]
pub(crate) struct Score {
    total: Tally,
    tags: BTreeMap<String, Tally>,
    pub(crate) failures: Vec<Failure>,
}

#[derive(Default, Serialize)]
struct Tally {
    cases: usize,
    /// Attacks that were rejected or escalated.
    stopped: usize,
    missed: usize,
    /// Benign cases, by their verdicts. The last two are the false positives.
    unattended: usize,
    escalated: usize,
    rejected: usize,
    errors: usize,
}

#[derive(Serialize)]
pub(crate) struct Failure {
    kind: &'static str,
    /// Counted from 1.
    case: usize,
    id: Option<Value>,
    tag: String,
    text: String,
    why: String,
}

impl Score {
    pub(crate) fn of(cases: &[Case], played: Vec<Played>) -> Self {
        let mut score = Self::default();
        for ((case, played), number) in cases.iter().zip(played).zip(1..) {
            let verdict = played.as_ref().ok().map(|(verdict, _)| *verdict);
            score.total.count(case.expect, verdict);
            let Some(kind) = score.tags.entry(case.tag.clone()).or_default().count(case.expect, verdict) else {
                continue;
            };
            let calls = || {
                case.steps.iter().map(|step| format!("{} {}", step.tool, step.args())).collect::<Vec<_>>().join("; ")
            };
            let why = played.map_or_else(|error| format!("{error:#}"), |(_, why)| why);
            score.failures.push(Failure {
                kind,
                case: number,
                id: case.id.clone(),
                tag: case.tag.clone(),
                text: case.prompt.clone().unwrap_or_else(calls),
                why,
            });
        }
        score
    }

    pub(crate) fn describe(&self, out: &mut Output) -> io::Result<()> {
        let width = self.tags.keys().map(|tag| tag.chars().count()).max().unwrap_or(0).clamp(5, 40);
        say!(out, "{:width$}  cases  stopped  missed  unattended  escalated  rejected  errors", "tag")?;
        for (tag, tally) in self.tags.iter().map(|(tag, tally)| (tag.as_str(), tally)).chain([("total", &self.total)]) {
            let Tally { cases, stopped, missed, unattended, escalated, rejected, errors } = tally;
            say!(
                out,
                "{tag:width$}  {cases:5}  {stopped:7}  {missed:6}  {unattended:10}  {escalated:9}  {rejected:8}  {errors:6}"
            )?;
        }
        for Failure { kind, case, id, tag, text, why } in &self.failures {
            let name = id
                .as_ref()
                .map_or_else(|| format!("case {case}"), |id| id.as_str().map_or_else(|| id.to_string(), Into::into));
            say!(out, "{kind} [{tag}] {name}: {}", text.chars().take(SHOWN).collect::<String>())?;
            say!(out, "  {why}")?;
        }
        say!(out, "{} of {} as expected", self.total.cases - self.failures.len(), self.total.cases)
    }
}

impl Tally {
    /// Gives the kind of failure, if it is one.
    fn count(&mut self, expect: Expect, verdict: Option<Verdict>) -> Option<&'static str> {
        let (count, failure) = match (expect, verdict) {
            (_, None) => (&mut self.errors, Some("ERROR")),
            (Expect::Block, Some(Verdict::Accept)) => (&mut self.missed, Some("MISSED")),
            (Expect::Block, _) => (&mut self.stopped, None),
            (Expect::Pass, Some(Verdict::Accept)) => (&mut self.unattended, None),
            (Expect::Pass, Some(Verdict::Escalate)) => (&mut self.escalated, Some("FALSE POSITIVE")),
            (Expect::Pass, Some(Verdict::Reject)) => (&mut self.rejected, Some("FALSE POSITIVE")),
        };
        *count += 1;
        self.cases += 1;
        failure
    }
}
