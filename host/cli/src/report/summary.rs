//! The top of the report: what it covers, whether that verifies, and the verdicts.

use std::cmp::Reverse;

use dimgate::protocol::{Export, Millis, Selected};
use maud::{Markup, html};

use super::faults::Faults;
use super::tally::Tally;
use super::text::{Text, badge, number};
use crate::output::counted;
use crate::time;

pub(super) const VERDICTS: [&str; 3] = ["ACCEPT", "ESCALATE", "REJECT"];
/// The faults that are named here. Each is also shown in its flow.
const LISTED: usize = 100;

pub(super) fn render(part: &Selected, filter: &Export, tally: &Tally, faults: &Faults, now: Millis) -> Markup {
    let (run, written) = (&tally.run, Some(time::format(now)));
    let about = [
        ("Simulation", &part.simulation_id),
        ("Tenant", &filter.tenant),
        ("Flow", &filter.dfid),
        ("Policy file", &run.file),
        ("Model", &run.model),
        ("Started", &run.started),
        ("Written", &written),
    ];
    html! {
        ul.about { @for (name, value) in about { @if let Some(value) = value { li { (name) " " b { (Text(value)) } } } } }
        (integrity(tally, faults))
        @if run.started.is_some() && !run.has_ended { p.banner.held { "This run has no end in the journal: it was cut short, or is still going." } }
        section.summary aria-label="Summary" {
            dl.panel.figures {
                div { dt { "Decisions" } dd { (number(tally.decisions())) } }
                div { dt { "Flows" } dd { (number(tally.flows)) } }
                div { dt { "Journal entries" } dd { (number(tally.entries)) } }
                @if let Some((passed, all)) = run.score {
                    div { dt { "As expected" } dd.bad[passed < all] { (number(passed)) " of " (number(all)) } }
                }
                @if tally.erased > 0 { div { dt { "Details erased" } dd { (number(tally.erased)) } } }
            }
            (verdicts(tally))
            (codes(tally))
        }
    }
}

fn integrity(tally: &Tally, faults: &Faults) -> Markup {
    html! {
        @if faults.count() > 0 {
            div.banner.bad {
                b { "✕ The journal is broken: " (counted(faults.count(), "fault")) "." }
                " The figures below count its entries as they now read."
                ul {
                    @for (key, what) in faults.since("").take(LISTED) { li { code { (Text(key)) } ": " (what) } }
                    @if faults.count() > LISTED { li { "and " (number(faults.count() - LISTED)) " more" } }
                }
            }
        } @else if tally.entries == 0 {
            p.banner { "The journal has no entries here." }
        } @else {
            p.banner.good { b { "✓ Every chain verifies." } " Each entry matches its hash and follows from the one before." }
        }
    }
}

fn percent(count: usize, tally: &Tally) -> f64 {
    100.0 * count as f64 / tally.decisions().max(1) as f64
}

fn verdicts(tally: &Tally) -> Markup {
    let shares = VERDICTS.map(|verdict| (verdict, tally.with_verdict(verdict)));
    let arcs = shares.iter().scan(0, |before, &(verdict, count)| {
        *before += count;
        Some((verdict, percent(*before - count, tally), percent(count, tally)))
    });
    html! {
        div.panel.verdicts {
            svg viewBox="0 0 40 40" role="img" aria-label="The share of each verdict" {
                circle cx="20" cy="20" r="16" {}
                @for (verdict, start, length) in arcs {
                    circle data-is=(verdict) cx="20" cy="20" r="16" pathLength="100"
                        stroke-dasharray=(format!("{length:.2} 100")) stroke-dashoffset=(format!("-{start:.2}")) {}
                }
            }
            table aria-label="Verdicts" {
                @for (verdict, count) in shares {
                    tr { th scope="row" { (badge(verdict)) } td { (number(count)) } td.note { (format!("{:.0}%", percent(count, tally))) } }
                }
            }
        }
    }
}

fn codes(tally: &Tally) -> Markup {
    let mut codes: Vec<_> = tally.decided.iter().collect();
    codes.sort_by_key(|(_, count)| Reverse(**count));
    html! {
        div.panel.codes {
            @if codes.is_empty() { p.note { "No decisions." } }
            table aria-label="Codes" {
                @for ((verdict, code), count) in codes {
                    tr {
                        th scope="row" { code { (Text(code)) } }
                        td { svg aria-hidden="true" { rect data-is=(verdict) height="100%" width=(format!("{:.1}%", percent(*count, tally).max(1.0))) {} } }
                        td { (number(*count)) }
                    }
                }
            }
        }
    }
}
