//! The loop around the kernel: ask, fetch, commit. Jobs that wait together share one commit.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::facts::LiveFacts;
use crate::policy::HANDLE;
use crate::protocol::{Answer, BATCH_JOBS, Batch, Command, FailureCode, Job, Millis, Page, Read, Request, Step};
use crate::runtime::{Instance, answer_to};
use crate::store::{Change, Store, random_id};
use crate::{Error, Model, Policy, PolicyOptions, model};

pub(crate) type Clock = Box<dyn Fn() -> Option<Millis> + Send + Sync>;

pub(crate) struct Driver {
    pub(crate) store: Box<dyn Store>,
    pub(crate) policy: Option<Policy>,
    pub(crate) facts: LiveFacts,
    pub(crate) model: Option<Box<dyn Model>>,
    pub(crate) clock: Option<Clock>,
    pub(crate) secret_key: Option<String>,
    pub(crate) turns: Turns,
}

/// How threads share the one kernel: whoever finds it idle runs the jobs of all who wait.
pub(crate) struct Turns {
    gate_id: String,
    /// The batches finished so far.
    finished: AtomicU64,
    queue: Mutex<Queue>,
    batch_done: Condvar,
    instance: Mutex<Option<Instance>>,
}

#[derive(Default)]
struct Queue {
    tickets: u64,
    waiting: VecDeque<(u64, Job)>,
    done: HashMap<u64, (Job, Result<Step, Error>)>,
    busy: bool,
}

impl Default for Turns {
    fn default() -> Self {
        let gate_id = random_id().split_off(16);
        Self {
            gate_id,
            finished: AtomicU64::new(0),
            queue: Mutex::default(),
            batch_done: Condvar::new(),
            instance: Mutex::default(),
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Driver {
    pub(crate) fn now(&self) -> Millis {
        self.clock.as_ref().and_then(|clock| clock()).unwrap_or_else(|| self.store.now())
    }

    /// The same for calls that are proposed before any batch can have released one of them.
    pub(crate) fn wave(&self) -> String {
        format!("{}.{}", self.turns.gate_id, self.turns.finished.load(Ordering::SeqCst))
    }

    pub(crate) fn ask<R: Request<Command, Answer>>(&self, request: R) -> Result<R::Answer, Error> {
        answer_to::<R, _, _>(self.answer(request.into_command(), None)?)
    }

    /// The items of a command that answers in pages, fetched as they are read.
    pub(crate) fn pages<R, T>(&self, request: R) -> impl Iterator<Item = Result<T, Error>>
    where
        R: Request<Command, Answer, Answer = Page<T>>,
    {
        let (command, mut next) = (request.into_command(), Some(None));
        let pages = std::iter::from_fn(move || {
            let page = self.answer(command.clone(), next.take()?).and_then(answer_to::<R, _, _>);
            next = page.as_ref().ok().and_then(|page| page.next.clone()).map(Some);
            Some(page.map_or_else(|error| vec![Err(error)], |page| page.items.into_iter().map(Ok).collect()))
        });
        pages.flatten()
    }

    fn answer(&self, command: Command, cursor: Option<String>) -> Result<Answer, Error> {
        let mut job = Job { command, cursor, facts: None, rows: None, replies: None };
        loop {
            let step;
            (job, step) = self.step(job);
            match step? {
                Step::Done(answer) => return Ok(answer),
                Step::Failed(failure) => return Err(failure.into()),
                Step::NeedFacts(wanted) => {
                    job.facts.get_or_insert_default().extend(self.facts.fetch(wanted, job.command.caller()));
                }
                Step::NeedReplies(requests) => {
                    let replies = model::replies(self.model.as_deref(), &requests)?;
                    job.replies.get_or_insert_default().extend(requests.into_iter().zip(replies));
                }
                Step::NeedRows(read) => {
                    let rows = match &read {
                        Read::Get { table, keys } => self.store.get(*table, keys)?,
                        Read::Scan { table, after, before, limit } => self.store.scan(*table, after, before, *limit)?,
                    };
                    job.rows.get_or_insert_default().push((read, rows));
                }
            }
        }
    }

    fn step(&self, job: Job) -> (Job, Result<Step, Error>) {
        let mut queue = lock(&self.turns.queue);
        queue.tickets += 1;
        let ticket = queue.tickets;
        queue.waiting.push_back((ticket, job));
        loop {
            if let Some(done) = queue.done.remove(&ticket) {
                return done;
            }
            if queue.busy {
                queue = self.turns.batch_done.wait(queue).unwrap_or_else(PoisonError::into_inner);
                continue;
            }
            let count = queue.waiting.len().min(BATCH_JOBS);
            let (tickets, jobs): (Vec<_>, Vec<_>) = queue.waiting.drain(..count).unzip();
            queue.busy = true;
            drop(queue);
            let done = self.run(jobs);
            queue = lock(&self.turns.queue);
            queue.done.extend(tickets.into_iter().zip(done));
            queue.busy = false;
            self.turns.batch_done.notify_all();
        }
    }

    /// If the kernel fails on several jobs, each is tried alone, so that only its cause is rejected.
    fn run(&self, jobs: Vec<Job>) -> Vec<(Job, Result<Step, Error>)> {
        let mut batch = Batch {
            handle: HANDLE,
            now: 0,
            token: self.wave(),
            secret_key: self.secret_key.clone(),
            jobs,
            fresh: None,
        };
        // Other threads wait for this batch, so a panic in the application's store or clock must end it.
        let steps = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.commit(&mut batch)));
        self.turns.finished.fetch_add(1, Ordering::SeqCst);
        match steps
            .unwrap_or_else(|_| Err(Error::new(FailureCode::StoreUnavailable, "the store or the clock panicked")))
        {
            Ok(steps) => batch.jobs.into_iter().zip(steps.into_iter().map(Ok)).collect(),
            Err(error) if error.code() == FailureCode::KernelFault && batch.jobs.len() > 1 => {
                batch.jobs.into_iter().flat_map(|job| self.run(vec![job])).collect()
            }
            Err(error) => batch.jobs.into_iter().map(|job| (job, Err(error.clone()))).collect(),
        }
    }

    fn commit(&self, batch: &mut Batch) -> Result<Vec<Step>, Error> {
        let mut steps = Vec::new();
        let mut decide = |fresh| {
            (batch.now, batch.fresh) = (self.now(), fresh);
            let (reply, lines) = self.with_instance(|instance| instance.run(batch))?;
            steps = reply.steps;
            Ok(Change::new(&batch.token, reply.commit, lines))
        };
        self.store.commit(decide(None)?, &mut |fresh| decide(Some(fresh)))?;
        Ok(steps)
    }

    pub(crate) fn with_instance<T>(&self, work: impl FnOnce(&mut Instance) -> Result<T, Error>) -> Result<T, Error> {
        let slot = &mut *lock(&self.turns.instance);
        let instance = match (slot.as_mut(), &self.policy) {
            (Some(instance), _) => instance,
            (None, Some(policy)) => slot.insert(policy.take_instance()?),
            (None, None) => slot.insert(Instance::new(PolicyOptions::default().memory_limit)?),
        };
        work(instance).inspect_err(|error| _ = slot.take_if(|_| error.code() == FailureCode::KernelFault))
    }
}
