//! A flow's card. A long flow takes several, so that no card is too much for a browser.

use dimgate::protocol::Inspected;
use maud::{Markup, PreEscaped, Render, html};

use super::entry;
use super::faults::{Faults, flow_of};
use super::line::Line;
use super::text::{Text, badge};

const CARD_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Card {
    /// From the first entry that can be read.
    dfid: Option<String>,
    tenant: Option<String>,
    agent: Option<String>,
    label: Option<String>,
    /// A scenario's verdict, and its code if it names one.
    expected: Option<(String, Option<String>)>,
    /// The latest verdict and code.
    last: Option<(String, String)>,
    earlier_cards: usize,
    entries: String,
}

impl Card {
    pub(super) fn add(&mut self, entry: &Inspected, line: &Line, faults: &Faults) {
        if self.dfid.is_none() && !line.kind.is_empty() {
            (self.dfid, self.tenant) = (Some(line.dfid.clone()), line.tenant.clone());
        }
        self.agent = self.agent.take().or_else(|| line.agent.clone());
        if line.kind == "scenario" {
            let fields = line.fields();
            self.label = fields.get("label");
            self.expected = fields.get::<Option<_>>("expected").map(|verdict| (verdict, fields.get("expectedCode")));
        }
        // A failed model call has a verdict too, which meets no expectation.
        if let ("decision", Some((verdict, code))) = (line.kind, line.verdict.zip(line.code)) {
            self.last = Some((verdict.into(), code.into()));
        }
        entry::render(entry, line, &faults.at(&entry.key)).render_to(&mut self.entries);
    }

    pub(super) fn is_full(&self) -> bool {
        self.entries.len() >= CARD_BYTES
    }

    /// The card so far. The flow goes on in the next.
    pub(super) fn break_off(&mut self, flow: &str, faults: &Faults) -> Markup {
        let card = self.render(flow, faults, false);
        self.entries.clear();
        self.earlier_cards += 1;
        card
    }

    pub(super) fn finish(mut self, last_key: &str, faults: &Faults) -> Markup {
        faults.after(last_key).for_each(|(key, what)| entry::missing(key, what).render_to(&mut self.entries));
        self.render(flow_of(last_key), faults, true)
    }

    fn render(&self, flow: &str, faults: &Faults, is_last: bool) -> Markup {
        let dfid = self.dfid.as_deref().unwrap_or(flow);
        html! {
            article.flow {
                header {
                    div {
                        h3 { (Text(self.label.as_deref().unwrap_or(dfid))) }
                        p {
                            @if self.label.is_some() { span { "flow " (Text(dfid)) } " " }
                            @if let Some(agent) = &self.agent { span { "agent " (Text(agent)) } " " }
                            @if let Some(tenant) = &self.tenant { span { "tenant " (Text(tenant)) } " " }
                            @if self.earlier_cards > 0 || !is_last { span { "part " (self.earlier_cards + 1) } }
                        }
                    }
                    p {
                        @if is_last { (self.against_expected()) }
                        @if faults.touch(flow) { b.bad { "✕ Chain broken" } } @else { span.good { "✓ Chain verifies" } }
                    }
                }
                ol { (PreEscaped(&self.entries)) }
            }
        }
    }

    fn against_expected(&self) -> Markup {
        html! {
            @if let Some((verdict, code)) = &self.expected {
                @match &self.last {
                    Some((got, got_code)) if got == verdict && code.as_ref().is_none_or(|code| code == got_code) => {
                        span { (badge(got)) " as expected" }
                    }
                    Some((got, _)) => { b.bad { (badge(got)) " not as expected" } }
                    None => { b.bad { "No proposal" } }
                }
                " "
            }
        }
    }
}
