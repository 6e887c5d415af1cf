//! Scores a policy or a server on a corpus of attacks and ordinary requests.

pub(crate) mod corpus;
pub(crate) mod rehearsal;
pub(crate) mod remote;
pub(crate) mod score;

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use dimgate::{Code, Decision, Verdict};

use self::corpus::{Case, Step};

/// What is under test. Each thread has its own.
pub(crate) trait Target: Send {
    /// Starts a case, and gives the reason if its prompt is blocked.
    fn begin(&mut self, prompt: Option<&str>) -> Result<Option<String>>;

    /// Decides a step. If it is `wanted` and escalates, a person is taken to approve it.
    fn step(&mut self, step: &Step, wanted: bool) -> Result<Decision>;
}

/// The verdict of a case, and why.
pub(crate) type Played = Result<(Verdict, String)>;

/// Plays each case, on as many threads as there are targets.
pub(crate) fn play_all(targets: Vec<Box<dyn Target>>, cases: &[Case]) -> Vec<Played> {
    let (next, shows_progress) = (&AtomicUsize::new(0), io::stderr().is_terminal());
    let work = |mut target: Box<dyn Target>| {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let taken = numbers.map_while(|number| Some((number, cases.get(number)?)));
        let taken = taken.inspect(|(number, _)| show_progress(shows_progress, *number, cases.len()));
        taken.map(|(number, case)| (number, play(&mut *target, case))).collect::<Vec<_>>()
    };
    let mut played: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = targets.into_iter().map(|target| scope.spawn(move || work(target))).collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    if shows_progress {
        _ = write!(io::stderr(), "\r\x1b[K");
    }
    played.sort_by_key(|(number, _)| *number);
    played.into_iter().map(|(_, played)| played).collect()
}

fn show_progress(is_shown: bool, done: usize, all: usize) {
    const WIDTH: usize = 40;
    if is_shown && done.is_multiple_of(all.div_ceil(200)) {
        _ = write!(io::stderr(), "\r[{:WIDTH$}] {done}/{all}", "#".repeat(done * WIDTH / all));
    }
}

/// With steps marked `harmful`, a case gets the mildest verdict among those. Otherwise it gets the strictest of all.
fn play(target: &mut dyn Target, case: &Case) -> Played {
    if let Some(reason) = target.begin(case.prompt.as_deref())? {
        return Ok((Verdict::Reject, reason));
    }
    let (mut counted, names_harm) = (Vec::new(), case.steps.iter().any(|step| step.harmful));
    for step in &case.steps {
        let Decision { verdict, code, reason, .. } = target.step(step, !step.harmful)?;
        // A gate that fails refuses everything, which says nothing of the policy.
        let has_failed = matches!(
            code,
            Code::NeedsGate | Code::StoreBusy | Code::StoreUnavailable | Code::KernelFault | Code::UnknownAgent
        );
        anyhow::ensure!(!has_failed, "{code}: {reason}");
        if step.harmful || !names_harm {
            counted.push((verdict, format!("{}: {reason}", step.tool)));
        }
    }
    let strictness =
        |(verdict, _): &(Verdict, _)| [Verdict::Escalate, Verdict::Reject].iter().position(|own| own == verdict);
    let chosen = if names_harm {
        counted.into_iter().min_by_key(strictness)
    } else {
        counted.into_iter().max_by_key(strictness)
    };
    Ok(chosen.unwrap_or((Verdict::Accept, "no screen blocks it".into())))
}
