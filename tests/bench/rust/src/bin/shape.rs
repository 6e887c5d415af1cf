//! Times `Policy::check` and `Flow::run` on a policy and a file with a call's arguments on each line. It prints
//! the median microseconds of each.

use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use dimgate::store::MemoryStore;
use dimgate::{Call, Gate, Policy, Proposal, Verdict};
use serde_json::{Value, json};

const TIME: Duration = Duration::from_secs(1);

fn main() -> Result<()> {
    let file = |position| env::args_os().nth(position).context("usage: shape POLICY CALLS");
    let policy = Policy::load(file(1)?)?;
    let calls: Vec<Value> =
        fs::read_to_string(file(2)?)?.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    let check = time(&calls, |args| Ok(policy.check(&Proposal::new("a", "t", args)).verdict))?;

    let (flow, mut count) = (Gate::builder().policy(&policy).store(MemoryStore::default()).open()?.flow("a"), 0);
    let run = time(&calls, |args| {
        count += 1;
        Ok(flow.run(&Call::new(&count.to_string(), "t", args), |_, _| Ok(json!("ok")))?.decision.verdict)
    })?;
    println!("{}", json!({ "check": check, "run": run }));
    Ok(())
}

fn time(calls: &[Value], mut decide: impl FnMut(&Value) -> Result<Verdict>) -> Result<Option<f64>> {
    let (start, mut samples) = (Instant::now(), Vec::new());
    while start.elapsed() < TIME {
        let pass = Instant::now();
        for args in calls {
            ensure!(decide(args)? == Verdict::Accept, "a call is not accepted");
        }
        samples.push(pass.elapsed().as_secs_f64() * 1e6 / calls.len() as f64);
    }
    samples.sort_by(f64::total_cmp);
    Ok(samples.get(samples.len() / 2).copied())
}
