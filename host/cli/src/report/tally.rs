//! What the summary counts, gathered entry by entry.

use std::collections::BTreeMap;

use super::line::{Fields, Line};

/// The policies whose terms are shown. One more is noted, to say that there are more.
pub(super) const POLICIES: usize = 20;

#[derive(Default)]
pub(super) struct Tally {
    pub(super) flows: usize,
    pub(super) entries: usize,
    pub(super) erased: usize,
    /// Decisions, by verdict and code.
    pub(super) decided: BTreeMap<(String, String), usize>,
    /// The codes of all entries, those of failed model calls among them.
    pub(super) codes: Vec<String>,
    /// Digests, in the order met.
    pub(super) policies: Vec<String>,
    pub(super) run: Run,
}

/// What the last marks of a run say.
#[derive(Default)]
pub(super) struct Run {
    pub(super) started: Option<String>,
    pub(super) file: Option<String>,
    pub(super) model: Option<String>,
    pub(super) has_ended: bool,
    /// The scenarios that went as expected, and all of them.
    pub(super) score: Option<(usize, usize)>,
}

impl Tally {
    pub(super) fn add(&mut self, line: &Line) {
        self.entries += 1;
        self.erased += usize::from(line.payload.is_none() && !line.kind.is_empty());
        note(&mut self.codes, line.code, usize::MAX);
        note(&mut self.policies, line.policy, POLICIES + 1);
        let about = || line.fields().get::<Fields>("about");
        match (line.kind, line.verdict.zip(line.code)) {
            ("decision", Some((verdict, code))) => *self.decided.entry((verdict.into(), code.into())).or_default() += 1,
            ("SIMULATION_START", _) => {
                let (file, model) = (about().get("file"), about().get("model"));
                self.run = Run { started: Some(line.time.into()), file, model, ..Run::default() };
            }
            ("SIMULATION_END", _) => {
                self.run.has_ended = true;
                self.run.score = about().get::<Option<_>>("passed").zip(about().get("scenarios"));
            }
            _ => {}
        }
    }

    pub(super) fn decisions(&self) -> usize {
        self.decided.values().sum()
    }

    pub(super) fn with_verdict(&self, wanted: &str) -> usize {
        self.decided.iter().filter(|((verdict, _), _)| verdict == wanted).map(|(_, count)| count).sum()
    }
}

fn note(seen: &mut Vec<String>, name: Option<&str>, most: usize) {
    seen.extend(name.filter(|name| seen.len() < most && !seen.iter().any(|old| old == name)).map(Into::into));
}
