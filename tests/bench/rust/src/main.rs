//! Times each contender on the work in a file, and prints its nanoseconds per decision in every round.

mod cedar;
mod rego;
mod schema;
mod workload;

use std::collections::BTreeMap;
use std::hint::black_box;
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use dimgate::{Policy, Proposal, Verdict};

use crate::workload::{Request, Work};

const WARM_UP_ROUNDS: usize = 3;
const ROUNDS: usize = 15;
const ROUND_TIME: Duration = Duration::from_millis(50);

/// Says whether a request is accepted.
type Decide<'a> = &'a mut dyn FnMut(&Request) -> Result<bool>;

fn main() -> Result<()> {
    let path = env::args_os().nth(1).context("usage: dimgate-bench FILE")?;
    let work: Work = serde_json::from_slice(&fs::read(path)?)?;

    let policy = Policy::parse(work.policy.get())?;
    let mut ours = |Request { agent, tool, args }: &Request| {
        Ok(policy.check(&Proposal::new(agent, tool, args)).verdict == Verdict::Accept)
    };
    let expected: Vec<bool> = work.requests.iter().map(ours).collect::<Result<_>>()?;
    let mut contenders: [(&str, Decide); 3] = [
        ("dimgate", &mut ours),
        ("cedar-policy", &mut cedar::prepare(&work.workload)?),
        ("regorus", &mut rego::prepare(&work.workload)?),
    ];

    // Contenders take turns, so that a busy moment on the machine falls on all of them.
    let mut samples = BTreeMap::<_, Vec<_>>::new();
    for round in 0..WARM_UP_ROUNDS + ROUNDS {
        for (name, decide) in &mut contenders {
            let nanoseconds = time(*decide, &work.requests, &expected).context(*name)?;
            if round >= WARM_UP_ROUNDS {
                samples.entry(*name).or_default().push(nanoseconds);
            }
        }
    }
    println!("{}", serde_json::to_string(&samples)?);
    Ok(())
}

/// Nanoseconds per decision, over whole passes through the requests.
fn time(decide: Decide, requests: &[Request], expected: &[bool]) -> Result<f64> {
    let start = Instant::now();
    let mut decisions = 0;
    while start.elapsed() < ROUND_TIME {
        for (request, &accepted) in requests.iter().zip(expected) {
            ensure!(decide(black_box(request))? == accepted, "the verdict differs from dimgate's on {request:?}");
        }
        decisions += requests.len();
    }
    Ok(start.elapsed().as_nanos() as f64 / decisions as f64)
}
