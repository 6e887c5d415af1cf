//! One random history: several gates race on a store that fails, and the model follows their commits.

use std::collections::{BTreeMap, BTreeSet};

use dimgate_kernel::Kernel;
use dimgate_kernel::protocol::*;
use fastrand::Rng;

use crate::action::{Action, Effect};
use crate::actors::Actors;
use crate::model::Model;
use crate::store::{self, Conflict, Store, job};
use crate::terms::{SECOND, Terms};
use crate::translate::Names;

/// How often each answer and each fault came up.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) cases: u64,
    pub(crate) seen: BTreeMap<String, u64>,
}

impl Tally {
    fn count(&mut self, what: impl Into<String>) {
        *self.seen.entry(what.into()).or_default() += 1;
    }
}

struct Gate {
    id: u32,
    kernel: Kernel,
    /// The jobs of its next batch, or of the one in flight.
    jobs: Vec<(Action, Job)>,
    /// A batch that is decided and not yet committed, with the kernel's answer.
    in_flight: Option<(Batch, String)>,
}

struct History<'h> {
    rng: Rng,
    source: String,
    now: Millis,
    batches: u64,
    store: Store,
    actors: Actors,
    model: Model<'h>,
    names: Names,
    log: Vec<(Millis, Action, Effect)>,
    tally: &'h mut Tally,
}

pub(crate) fn run(seed: u64, tally: &mut Tally) {
    let mut rng = Rng::with_seed(seed);
    let is_long = rng.u8(..16) == 0;
    let terms = Terms::random(&mut rng, is_long);
    let (gates, length) = (rng.usize(1..=3), if is_long { 1000 } else { rng.usize(10..200) });
    let (store, actors, names, log) = Default::default();
    let (source, model) = (terms.source(), Model::new(&terms));
    let mut history =
        History { rng, source, now: 1_798_884_000_000, batches: 0, store, actors, model, names, log, tally };
    let mut gates: Vec<_> = (0..gates).map(|_| history.gate()).collect();
    while history.log.len() < length {
        let turn = history.rng.usize(..gates.len());
        if let Err(disagreement) = history.advance(&mut gates[turn]) {
            let log: String =
                history.log.iter().map(|(now, action, effect)| format!("{now} {action:?}: {effect:?}\n")).collect();
            panic!("{}\n{log}{disagreement}\nMODEL_SEED={seed} repeats this", history.source);
        }
    }
    history.compare_lists(seed);
}

impl History<'_> {
    fn gate(&mut self) -> Gate {
        let mut kernel = Kernel::default();
        kernel.setup(Setup::Load(Load { source: self.source.clone(), ..Load::default() })).unwrap();
        Gate { id: self.rng.u32(..), kernel, jobs: Vec::new(), in_flight: None }
    }

    /// Deciding and committing are separate moves, so that other gates come between them.
    fn advance(&mut self, gate: &mut Gate) -> Result<(), String> {
        let Some((batch, answer)) = gate.in_flight.take() else {
            self.begin(gate);
            return Ok(());
        };
        let (Reply { commit, steps }, values) = store::parse(&answer);
        match self.rng.u8(..100) {
            0..3 => self.tally.count("fault: failed commit"),
            3 => {
                self.tally.count("fault: kernel dropped");
                // After a trap the gate goes on, and after a crash it is another.
                let new = self.gate();
                *gate = Gate { id: if self.rng.bool() { gate.id } else { new.id }, jobs: gate.jobs.clone(), ..new };
            }
            fate => match self.store.commit(&commit, &values, &batch.token) {
                Err(fresh) => self.decide_again(gate, batch, fresh),
                // The commit stands, and its callers, who do not know that, send their commands again.
                Ok(()) if fate < 7 => {
                    self.tally.count("fault: lost acknowledgement");
                    self.follow(gate, steps, batch.now)?;
                }
                Ok(()) => gate.jobs = self.follow(gate, steps, batch.now)?,
            },
        }
        Ok(())
    }

    fn begin(&mut self, gate: &mut Gate) {
        let more = if self.rng.bool() { 1 } else { self.rng.usize(1..6) };
        for _ in 0..more {
            let action = self.actors.act(&mut self.rng, &self.model);
            gate.jobs.push((action, job(self.names.command(action))));
        }
        // Whole seconds often meet the very end of a window or of an approval.
        self.now += match self.rng.u8(..40) {
            0 => self.rng.i64(0..60) * SECOND,
            1 => -SECOND,
            2 => self.rng.i64(-1..=1),
            3..16 => SECOND,
            _ => 0,
        };
        self.batches += 1;
        let (token, jobs) =
            (format!("{}.{}", gate.id, self.batches), gate.jobs.iter().map(|(_, job)| job.clone()).collect());
        let batch = Batch { handle: 0, now: self.now, token, secret_key: None, jobs, fresh: None };
        gate.in_flight = Some((batch.clone(), gate.kernel.run(batch)));
    }

    fn decide_again(&mut self, gate: &mut Gate, batch: Batch, fresh: Conflict) {
        self.tally.count("fault: conflict");
        let answer = gate.kernel.run(Batch { fresh: Some(fresh), ..batch.clone() });
        gate.in_flight = Some((batch, answer));
    }

    /// What operators are shown at the end.
    fn compare_lists(&mut self, seed: u64) {
        let (mut kernel, mut listed) = (self.gate().kernel, BTreeSet::new());
        let lists = [Command::ListApprovals(Default::default()), Command::ListDeadLetters(Default::default())];
        for command in lists {
            match self.store.run(&mut kernel, &mut job(command), self.now) {
                Step::Done(Answer::ListApprovals(page)) => {
                    listed.extend(page.items.into_iter().map(|approval| approval.id))
                }
                Step::Done(Answer::ListDeadLetters(page)) => {
                    listed.extend(page.items.into_iter().map(|letter| letter.id))
                }
                other => panic!("{other:?}"),
            }
        }
        let approvals = self.model.open_approvals(self.now).map(|at| self.names.approvals[at].clone());
        let letters = self.model.dead_letters().map(|at| self.names.intents[at].0.id.clone());
        assert_eq!(listed, approvals.chain(letters).collect(), "MODEL_SEED={seed} repeats this");
    }

    /// Holds the steps of a commit to the model, and gives the jobs that are not done.
    fn follow(&mut self, gate: &Gate, steps: Vec<Step>, now: Millis) -> Result<Vec<(Action, Job)>, String> {
        let mut unfinished = Vec::new();
        for ((action, mut job), step) in gate.jobs.iter().cloned().zip(steps) {
            if let Step::NeedRows(read) = &step {
                job.rows.get_or_insert_default().push((read.clone(), self.store.read(read)));
                unfinished.push((action, job));
                continue;
            }
            let (expected, effect) = (self.model.apply(action, gate.id, now), self.names.effect(action, &step));
            if effect != Some(expected) {
                return Err(format!(
                    "{now} {action:?}\nthe model: {expected:?}\nthe kernel: {effect:?}, from {step:?}"
                ));
            }
            self.tally.cases += 1;
            self.tally.count(expected.kind());
            self.log.push((now, action, expected));
        }
        Ok(unfinished)
    }
}
