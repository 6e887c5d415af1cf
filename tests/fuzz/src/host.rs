//! The least host that keeps its duties: a kernel, a store and the loop between them.

use dimgate_kernel::Kernel;
use dimgate_kernel::protocol::*;
use serde_json::{Value, json};

use crate::store::{Store, job};

/// 2027-01-02T10:00:00Z.
pub const NOW: Millis = 1_798_884_000_000;
/// A job that crosses more often than this will never end.
const CROSSINGS: usize = 3000;

#[derive(Default)]
pub struct Host {
    pub kernel: Kernel,
    pub now: Millis,
    /// What every model and judge answers.
    pub model_says: String,
    pub store: Store,
}

/// The agent `a` may call each of the tools.
pub fn with_tools(tools: Value) -> Value {
    let names: Vec<_> = tools.as_object().unwrap().keys().collect();
    json!({ "agent": { "agent_id": "a", "contract": { "allowed_policy_types": names } }, "tools": tools })
}

pub fn flow() -> FlowRef {
    FlowRef { caller: Caller { agent: "a".into(), ..Caller::default() }, dfid: "f".into(), ancestors: None }
}

impl Host {
    pub fn new() -> Self {
        Self { now: NOW, ..Self::default() }
    }

    pub fn with_policy(source: impl ToString) -> Result<(Self, PolicyInfo), Failure> {
        let mut host = Self::new();
        let info = host.setup(Load { source: source.to_string(), ..Load::default() })?;
        Ok((host, info))
    }

    pub fn setup<R: Request<Setup, SetupAnswer>>(&mut self, request: R) -> Result<R::Answer, Failure> {
        self.kernel.setup(request.into_command()).map(|answer| R::answer(answer).unwrap())
    }

    pub fn ask<R: Request<Command, Answer>>(&mut self, request: R) -> Result<R::Answer, Failure> {
        self.run(job(request.into_command())).map(|answer| R::answer(answer).unwrap())
    }

    pub fn pages<T, R: Request<Command, Answer, Answer = Page<T>>>(&mut self, request: R) -> Result<Vec<T>, Failure> {
        let (mut job, mut items) = (job(request.into_command()), Vec::new());
        for _ in 0..CROSSINGS {
            let page = R::answer(self.run(job.clone())?).unwrap();
            items.extend(page.items);
            if page.next.is_none() {
                return Ok(items);
            }
            job.cursor = page.next;
        }
        panic!("the pages of {job:?} never end")
    }

    pub fn run(&mut self, mut job: Job) -> Result<Answer, Failure> {
        for _ in 0..CROSSINGS {
            match self.store.run(&mut self.kernel, &mut job, self.now) {
                Step::Done(answer) => return Ok(answer),
                Step::Failed(failure) => return Err(failure),
                Step::NeedRows(_) => unreachable!("the store gives rows"),
                Step::NeedFacts(names) => {
                    let absent = names.into_iter().map(|(collection, key)| Fetched {
                        collection,
                        key,
                        value: None,
                        error: None,
                    });
                    job.facts.get_or_insert_default().extend(absent);
                }
                Step::NeedReplies(requests) => {
                    let reply = ModelReply { text: self.model_says.clone(), ..ModelReply::default() };
                    job.replies
                        .get_or_insert_default()
                        .extend(requests.into_iter().map(|request| (request, reply.clone())));
                }
            }
        }
        panic!("{job:?} never ends")
    }

    /// What the kernel has journalled must verify, and be decided the same again.
    pub fn audit(&mut self) {
        let verified = self.pages(Verify::default()).unwrap();
        assert!(verified.iter().all(|found| found.fault_count == 0), "{verified:#?}");
        let replayed = self.pages(Replay::default()).unwrap();
        assert!(replayed.iter().all(|page| page.changed.is_empty()), "{replayed:#?}");
    }
}
