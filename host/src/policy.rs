//! A compiled policy, and the stateless check.

use std::io::Read;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use crate::codec::{Args, Encoder};
use crate::protocol::wire::Tag;
use crate::protocol::{
    Caller, Code, Decision, Diff, Difference, FailureCode, GATE_FAILED, ListTools, Load, MakePrompt, Millis, Mode,
    PolicyInfo, Prompt, ReadScenarios, Review, Reviewed, Scenario, Trace,
};
use crate::runtime::Instance;
use crate::{Checked, Error, store};

/// Each instance holds one policy.
pub(crate) const HANDLE: u32 = 0;
/// Of a file, no more is read than shows that it is past the kernel's limit.
const FILE_BYTES: u64 = crate::protocol::wire::FILE_BYTES as u64 + 4;
/// A larger request is put into words at once, and not kept for later.
const KEPT_REQUEST_BYTES: usize = 1 << 14;

/// How a policy is loaded.
#[derive(Clone, Debug)]
pub struct PolicyOptions {
    /// More collections for the Context Store, as YAML or JSON.
    pub context: Option<String>,
    /// Collections that a gate will look up, besides those under `live_facts`.
    pub live_facts: Vec<String>,
    /// The cap on each instance's memory, in bytes: 2 GiB by default, and at most.
    pub memory_limit: usize,
}

impl Default for PolicyOptions {
    fn default() -> Self {
        Self { context: None, live_facts: Vec::new(), memory_limit: 2 << 30 }
    }
}

/// A tool call, and what the application knows of who makes it.
#[derive(Clone, Copy, Debug)]
pub struct Proposal<'a> {
    /// The agent's id in the policy.
    pub agent: &'a str,
    /// The tool's name.
    pub tool: &'a str,
    /// Its arguments.
    pub args: Args<'a>,
    /// The caller's roles.
    pub roles: &'a [&'a str],
    /// An id, or attributes for rules to read.
    pub user: Option<&'a Value>,
    /// The caller's tenant.
    pub tenant: Option<&'a str>,
    /// The contract version that the agent was built for.
    pub version: Option<&'a str>,
    /// The model's confidence, from 0 to 1.
    pub confidence: Option<f64>,
    /// In milliseconds since 1970; by default the system's time.
    pub now: Option<Millis>,
}

impl<'a> Proposal<'a> {
    /// A proposal with nothing said of its caller.
    pub fn new(agent: &'a str, tool: &'a str, args: impl Into<Args<'a>>) -> Self {
        Self {
            agent,
            tool,
            args: args.into(),
            roles: &[],
            user: None,
            tenant: None,
            version: None,
            confidence: None,
            now: None,
        }
    }

    #[inline]
    fn encode(&self, out: &mut Encoder) {
        out.name(self.agent);
        out.name(self.tool);
        let texts = [("tenant", self.tenant), ("version", self.version)]
            .into_iter()
            .filter_map(|(key, text)| Some((key, text?)));
        let confidence = self.confidence.map(Value::from);
        let values = [("user", self.user), ("confidence", confidence.as_ref())]
            .into_iter()
            .filter_map(|(key, value)| Some((key, value?)));
        match usize::from(!self.roles.is_empty()) + texts.clone().count() + values.clone().count() {
            0 => out.word(Tag::NULL, 0),
            count => out.word(Tag::MAP, count),
        }
        if !self.roles.is_empty() {
            out.name("role");
            out.word(Tag::LIST, self.roles.len());
            self.roles.iter().for_each(|role| out.name(role));
        }
        texts.flat_map(|(key, text)| [key, text]).for_each(|text| out.name(text));
        for (key, value) in values {
            out.name(key);
            out.args(value.into());
        }
        out.args(self.args);
    }
}

/// Agents, tools, rules and limits, compiled once. Clones are cheap and share their instances.
///
/// ```
/// use dimgate::{Code, Policy, Proposal, Verdict};
/// use serde_json::json;
///
/// let policy = Policy::parse(
///     "
/// agent: { agent_id: support, contract: { allowed_policy_types: [refund] } }
/// tools:
///   refund:
///     rules: [{ require: args.amount <= 500, feedback: That is too much. }]
/// ",
/// )?;
/// assert_eq!(policy.check(&Proposal::new("support", "refund", &json!({ "amount": 20 }))).verdict, Verdict::Accept);
/// assert_eq!(policy.check(&Proposal::new("support", "refund", &json!({ "amount": 900 }))).code, Code::RuleFailed);
/// # Ok::<(), dimgate::Error>(())
/// ```
#[derive(Clone)]
pub struct Policy(Arc<Shared>);

struct Shared {
    load: Load,
    memory_limit: usize,
    info: PolicyInfo,
    /// One place for each core. An instance is made when its place is first needed, or after a trap.
    pool: Box<[Mutex<Place>]>,
    turn: AtomicUsize,
}

#[derive(Default)]
struct Place {
    instance: Option<Instance>,
    request: Vec<u8>,
}

impl Policy {
    /// Compiles YAML or JSON. The error has every mistake, each with its line and column.
    pub fn parse(source: &str) -> Result<Self, Error> {
        Self::parse_with(source, PolicyOptions::default())
    }

    /// Compiles a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load_with(path, PolicyOptions::default())
    }

    /// Like [`load`](Self::load), with options.
    pub fn load_with(path: impl AsRef<Path>, options: PolicyOptions) -> Result<Self, Error> {
        let name_file = |error: Error| {
            if error.code() == FailureCode::InvalidPolicy { error.in_file(path.as_ref()) } else { error }
        };
        Self::parse_with(&read_text(path.as_ref())?, options).map_err(name_file)
    }

    /// Like [`parse`](Self::parse), with options.
    pub fn parse_with(
        source: &str,
        PolicyOptions { context, live_facts, memory_limit }: PolicyOptions,
    ) -> Result<Self, Error> {
        let load = Load { handle: HANDLE, source: source.into(), context, live_facts };
        let mut instance = Instance::new(memory_limit)?;
        let info = instance.setup(load.clone())?;
        let first = Place { instance: Some(instance), request: Vec::new() };
        let others = (1..std::thread::available_parallelism().map_or(1, usize::from)).map(|_| Place::default());
        let pool = std::iter::once(first).chain(others).map(Mutex::new).collect();
        Ok(Self(Arc::new(Shared { load, memory_limit, info, pool, turn: AtomicUsize::new(0) })))
    }

    /// Its digest, agents, tools, scenarios and settings.
    pub fn info(&self) -> &PolicyInfo {
        &self.0.info
    }

    /// Decides a call with no journal and no approval behind it. A tool with limits, history rules or
    /// fetched facts gets [`Code::NeedsGate`].
    pub fn check(&self, proposal: &Proposal) -> Checked {
        let now = proposal.now.unwrap_or_else(|| if self.0.info.reads_time { store::system_time() } else { 0 });
        let checked = self.with_instance(|instance, request| {
            request.clear();
            proposal.encode(&mut Encoder(request));
            if request.len() > KEPT_REQUEST_BYTES {
                return instance.explain(HANDLE, &std::mem::take(request), now).map(Checked::from);
            }
            instance.check(HANDLE, request, now).map(|code| Checked::new(code, self, request, now))
        });
        checked.unwrap_or_else(|error| rejected(error).into())
    }

    pub(crate) fn explain(&self, request: &[u8], now: Millis) -> Decision {
        self.with_instance(|instance, _| instance.explain(HANDLE, request, now)).unwrap_or_else(rejected)
    }

    /// Like [`check`](Self::check), with a trace of what each layer and rule read.
    pub fn trace(&self, proposal: &Proposal) -> Decision {
        let Proposal { agent, tool, args, roles, user, tenant, version, confidence, now } = *proposal;
        let (roles, user) = (roles.iter().map(|role| (*role).into()).collect(), user.map(Value::to_string));
        let caller = Caller {
            agent: agent.into(),
            roles,
            user,
            tenant: tenant.map(Into::into),
            version: version.map(Into::into),
        };
        let now = now.unwrap_or_else(store::system_time);
        let trace = Trace { handle: HANDLE, caller, tool: tool.into(), args: args.to_text(), confidence, now };
        self.with_instance(|instance, _| instance.setup(trace)).unwrap_or_else(rejected)
    }

    /// Reads a file of scenarios for this policy.
    pub fn load_scenarios(&self, path: impl AsRef<Path>) -> Result<Vec<Scenario>, Error> {
        let source = read_text(path.as_ref())?;
        self.with_instance(|instance, _| instance.setup(ReadScenarios { handle: HANDLE, source }))
            .map_err(|error| error.in_file(path.as_ref()))
    }

    /// Its rules and limits, under the paths that traces give them, and what is probably not meant.
    pub fn review(&self) -> Result<Reviewed, Error> {
        self.with_instance(|instance, _| instance.setup(Review { handle: HANDLE, source: self.0.load.source.clone() }))
    }

    /// The tools that a caller may call, so that a model is offered no others. Rules can still refuse a call.
    pub fn tools_for(&self, caller: &Caller) -> Result<Vec<String>, Error> {
        self.with_instance(|instance, _| instance.setup(ListTools { handle: HANDLE, caller: caller.clone() }))
    }

    /// What an agent's model is told of its contract.
    pub fn prompt(&self, caller: &Caller, mode: Mode, trust_input_labels: bool) -> Result<Prompt, Error> {
        let request = MakePrompt { handle: HANDLE, caller: caller.clone(), mode, trust_input_labels };
        self.with_instance(|instance, _| instance.setup(request))
    }

    /// What would change if this policy gave way to `new`.
    pub fn diff(&self, new: &Self) -> Result<Vec<Difference>, Error> {
        let Load { source, context, .. } = new.0.load.clone();
        self.with_instance(|instance, _| instance.setup(Diff { handle: HANDLE, source, context }))
    }

    pub(crate) fn load_under(&self, handle: u32) -> Load {
        Load { handle, ..self.0.load.clone() }
    }

    /// An instance for a gate to keep. Taking an idle one spares compiling the policy again.
    pub(crate) fn take_instance(&self) -> Result<Instance, Error> {
        self.place().instance.take().map_or_else(|| self.new_instance(), Ok)
    }

    #[cold]
    fn new_instance(&self) -> Result<Instance, Error> {
        let mut instance = Instance::new(self.0.memory_limit)?;
        instance.setup(self.load_under(HANDLE)).map(|_| instance)
    }

    #[inline]
    fn place(&self) -> MutexGuard<'_, Place> {
        let Shared { pool, turn, .. } = &*self.0;
        pool.iter().find_map(|place| place.try_lock().ok()).unwrap_or_else(|| {
            #[expect(clippy::indexing_slicing, reason = "the pool is never empty")]
            pool[turn.fetch_add(1, Ordering::Relaxed) % pool.len()].lock().unwrap_or_else(PoisonError::into_inner)
        })
    }

    #[inline]
    fn with_instance<T>(&self, work: impl FnOnce(&mut Instance, &mut Vec<u8>) -> Result<T, Error>) -> Result<T, Error> {
        let Place { instance: slot, request } = &mut *self.place();
        let instance = match slot {
            Some(instance) => instance,
            None => slot.insert(self.new_instance()?),
        };
        work(instance, request).inspect_err(|error| _ = slot.take_if(|_| error.code() == FailureCode::KernelFault))
    }
}

#[cold]
fn rejected(error: Error) -> Decision {
    Decision::new(Code::KernelFault, error.to_string(), GATE_FAILED.into())
}

/// Reads a policy, a context or another such file, which must be UTF-8.
pub fn read_text(path: &Path) -> Result<String, Error> {
    let cannot = |why: String| Error::new(FailureCode::BadRequest, format!("cannot read {}: {why}", path.display()));
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(FILE_BYTES).read_to_end(&mut bytes))
        .map_err(|error| cannot(error.to_string()))?;
    if bytes.len() as u64 == FILE_BYTES {
        return Err(cannot("TOO_LARGE: it holds more than 64 MiB".into()));
    }
    String::from_utf8(bytes).map_err(|error| {
        let line =
            1 + error.as_bytes().iter().take(error.utf8_error().valid_up_to()).filter(|byte| **byte == b'\n').count();
        cannot(format!("line {line} is not UTF-8; save the file as UTF-8"))
    })
}

impl std::fmt::Debug for Policy {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_tuple("Policy").field(&self.0.info.digest).finish()
    }
}
