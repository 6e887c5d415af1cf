//! The HTML audit report. The kernel verifies and traces; this only lays out what it says.

mod body;
mod contracts;
mod entry;
mod faults;
mod file;
mod flow;
mod line;
mod page;
mod summary;
mod tally;
mod text;

use std::io::Write;
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;

use anyhow::{Context, Result, anyhow};
use dimgate::protocol::{Inspected, Select, Selected};
use dimgate::{Error, Gate};
use serde::Serialize;

use self::body::Body;
use self::faults::Faults;
use self::file::Draft;
use self::flow::Card;
use self::line::Line;
use self::tally::Tally;

/// Entries go from the kernel's thread to the renderer's in batches of this many.
const BATCH: usize = 256;

#[derive(Serialize)]
pub(crate) struct Written {
    pub(crate) path: PathBuf,
    simulation_id: Option<String>,
    pub(crate) flows: usize,
    pub(crate) decisions: usize,
    pub(crate) faults: usize,
}

/// Both gates are on one store. They work side by side, unless they are the same gate.
pub(crate) fn write(reader: &Gate, verifier: &Gate, select: Select, path: Option<PathBuf>) -> Result<Written> {
    let filter = select.production.clone().unwrap_or_default();
    let part = reader.select(select)?;
    let names: Vec<_> = [&part.simulation_id, &filter.tenant, &filter.dfid].map(Option::as_deref).into();
    let path = path.unwrap_or_else(|| file::default_path(part.simulation_id.is_some(), &names));
    let path = std::path::absolute(path)?;
    let attempt = || {
        let mut draft = Draft::at(&path)?;
        let (body, tally, faults) = read(reader, verifier, &part, &draft)?;
        let top = summary::render(&part, &filter, &tally, &faults, reader.now());
        draft.write_all(page::opening(&part, top, contracts::render(reader, &tally.policies)?, &tally).as_bytes())?;
        body.copy_to(&mut draft)?;
        draft.write_all(page::closing().as_bytes())?;
        draft.keep()?;
        anyhow::Ok((tally, faults))
    };
    let (tally, faults) = attempt().with_context(|| format!("cannot write the report {}", path.display()))?;
    let (flows, decisions) = (tally.flows, tally.decisions());
    Ok(Written { path, simulation_id: part.simulation_id, flows, decisions, faults: faults.count() })
}

/// Verifying takes as long as rendering, and nearly every journal is whole. So they run at once, and only a
/// damaged journal is rendered again.
fn read(reader: &Gate, verifier: &Gate, part: &Selected, draft: &Draft) -> Result<(Body, Tally, Faults)> {
    let (hopeful, faults) = thread::scope(|scope| {
        let verifying = scope.spawn(|| Faults::find(verifier, part));
        (render(reader, part, &Faults::default(), draft), verifying.join())
    });
    let faults = faults.map_err(|_| anyhow!("the journal could not be verified"))??;
    let (body, tally) = if faults.count() == 0 { hopeful } else { render(reader, part, &faults, draft) }?;
    Ok((body, tally, faults))
}

fn render(gate: &Gate, part: &Selected, faults: &Faults, draft: &Draft) -> Result<(Body, Tally)> {
    thread::scope(|scope| {
        let (sender, batches) = mpsc::sync_channel::<Vec<_>>(4);
        scope.spawn(move || {
            let mut entries = gate.inspect(part).peekable();
            while entries.peek().is_some() && sender.send(entries.by_ref().take(BATCH).collect()).is_ok() {}
        });
        lay_out(batches.into_iter().flatten(), faults, Body::new(draft.scratch()?))
    })
}

fn lay_out(
    entries: impl Iterator<Item = Result<Inspected, Error>>,
    faults: &Faults,
    mut body: Body,
) -> Result<(Body, Tally)> {
    let (mut entries, mut tally, mut card) = (entries.peekable(), Tally::default(), Card::default());
    while let Some(entry) = entries.next().transpose()? {
        let (line, flow) = (Line::parse(&entry.line), faults::flow_of(&entry.key));
        tally.add(&line);
        card.add(&entry, &line, faults);
        let goes_on = matches!(entries.peek(), Some(Ok(next)) if faults::flow_of(&next.key) == flow);
        if !goes_on {
            tally.flows += usize::from(!line.is_mark());
            // The summary tells what a run's marks say.
            if !line.is_mark() || faults.touch(flow) {
                body.push(card.finish(&entry.key, faults))?;
            }
            card = Card::default();
        } else if card.is_full() {
            body.push(card.break_off(flow, faults))?;
        }
    }
    Ok((body, tally))
}
