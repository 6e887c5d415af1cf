//! Holds a text to the policy's screens: patterns first, and then a model's judgement of what they leave.
//!
//! What each screen found is journalled in place of the text, and the verdict follows from that alone.

mod escapes;
mod judge;

use serde_json::json;

use self::escapes::Unescaped;
use crate::bounds::{self, Budget};
use crate::digest;
use crate::flow::marks::Marks;
use crate::flow::{enter, turns};
use crate::policy::{self, Policy, ScreenTest};
use crate::protocol::{Code, Decision, Screen, ScreenAction, ScreenResult, Screened, Stage};
use crate::records::journal::{Header, Kind};
use crate::records::{Work, Worked};
use crate::value::Value;
use crate::value::text::Quoted;

const TOO_LARGE: &str = "the text is larger than 8 MiB";
const MASK: &str = "[REDACTED]";

/// What a screen found, and the byte ranges that it would redact.
#[derive(Default)]
struct Finding {
    flagged: bool,
    confidence: Option<f64>,
    failed: bool,
    message: Option<String>,
    spans: Vec<(usize, usize)>,
    millis: u32,
}

impl Finding {
    fn failure(why: impl Into<String>) -> Self {
        Self { failed: true, message: Some(why.into()), ..Self::default() }
    }

    fn fires(&self, screen: &policy::Screen) -> bool {
        self.flagged && self.confidence.is_none_or(|confidence| confidence >= screen.threshold)
    }

    /// A screen that cannot be applied blocks, and so does a redaction that has nothing to take out.
    fn action(&self, screen: &policy::Screen) -> ScreenAction {
        match screen.action {
            _ if self.failed => ScreenAction::Block,
            _ if !self.fires(screen) => ScreenAction::Pass,
            ScreenAction::Redact if self.spans.is_empty() => ScreenAction::Block,
            action => action,
        }
    }
}

pub(crate) fn screen(work: &Work, Screen { flow, stage, text }: &Screen) -> Worked<Screened> {
    let space = work.space(flow.caller.tenant.as_deref());
    let mut chain = enter(work, &space, flow)?;
    let screens: Vec<_> = work.policy()?.screens_on(*stage).collect();
    let plain = Some(text).filter(|_| !screens.is_empty() && text.len() <= bounds::PROPOSAL_BYTES);
    let plain = plain.and_then(|text| Unescaped::of(text));
    let mut found: Vec<_> =
        screens.iter().filter_map(|screen| Some((*screen, search(screen, text, plain.as_ref())?))).collect();
    let mut redacted = redact(text, &found);
    if found.iter().all(|(screen, finding)| finding.action(screen) != ScreenAction::Block) {
        let left = redacted.as_deref().unwrap_or(text);
        let judged = judge::ask(work, &screens, left)?;
        redacted = redact(left, &judged).or(redacted);
        found.extend(judged);
    }
    let (mut decision, action) = conclude(&found);
    if text.len() > bounds::PROPOSAL_BYTES && !found.is_empty() {
        decision.reason = format!("{}: {TOO_LARGE}", decision.reason);
    }

    let findings = found.iter().map(|(screen, Finding { flagged, confidence, failed, spans, .. })| {
        json!({ "screen": screen.name, "test": screen.test_digest(), "flagged": flagged, "confidence": confidence, "failed": failed, "spans": spans.len() })
    });
    let digest = digest::keyed(work.secret_key.unwrap_or_default(), &[text, work.token]);
    let payload = json!({ "bytes": text.len(), "digest": digest, "action": action, "reason": decision.reason, "findings": findings.collect::<Vec<_>>() });
    if *stage == Stage::Input && action != ScreenAction::Block {
        turns::note_input(&mut chain.head);
        Marks { work, space: &space, root: chain.root() }.note_input(redacted.as_deref().unwrap_or(text))?;
    }
    let (verdict, code) = Some((decision.verdict, decision.code)).filter(|_| !found.is_empty()).unzip();
    let kind = if *stage == Stage::Input { Kind::Input } else { Kind::Output };
    chain.append(
        Header { kind, agent: Some(flow.caller.agent.as_str().into()), verdict, code, ..Header::default() },
        payload,
    );

    let result = |(screen, finding): (&policy::Screen, Finding)| {
        let (action, Finding { flagged, confidence, failed, message, millis, .. }) = (finding.action(screen), finding);
        ScreenResult { name: screen.name.into(), action, flagged, confidence, message, failed, millis }
    };
    let redacted = redacted.filter(|_| action != ScreenAction::Block);
    Ok(Screened { decision, action, redacted, results: found.into_iter().map(result).collect() })
}

/// `None` for a screen that a model judges.
fn search(screen: &policy::Screen, text: &str, plain: Option<&Unescaped>) -> Option<Finding> {
    let spans = match &screen.test {
        _ if text.len() > bounds::PROPOSAL_BYTES => return Some(Finding::failure(TOO_LARGE)),
        ScreenTest::Pattern(pattern) => {
            let find = |text| pattern.find_all(text, screen.action == ScreenAction::Redact, &mut Budget::default());
            plain.into_iter().fold(find(text), |spans, plain| {
                let in_original = |(start, end)| (plain.original_offset(start), plain.original_offset(end));
                Ok(spans?.into_iter().chain(find(&plain.text)?.into_iter().map(in_original)).collect())
            })
        }
        ScreenTest::Prompt(_) => return None,
    };
    Some(spans.map_or_else(
        |_| Finding::failure("the text has too many matches"),
        |mut spans| {
            let flagged = !spans.is_empty();
            spans.retain(|(start, end)| start < end);
            Finding { flagged, spans, ..Finding::default() }
        },
    ))
}

/// All spans are of the same text, so that no redaction can hide a match from another screen.
fn redact(text: &str, found: &[(&policy::Screen, Finding)]) -> Option<String> {
    let redacting = found.iter().filter(|(screen, finding)| finding.action(screen) == ScreenAction::Redact);
    let mut spans = redacting.flat_map(|(_, finding)| &finding.spans).peekable();
    spans.peek()?;
    let mut hidden = vec![false; text.len()];
    spans.filter_map(|(start, end)| hidden.get_mut(*start..*end).map(|span| span.fill(true))).count();
    let (mut kept, mut rest) = (String::new(), text);
    for run in hidden.chunk_by(|a, b| a == b) {
        let (part, after) = rest.split_at_checked(run.len()).unwrap_or_default();
        kept += if run.first() == Some(&true) { MASK } else { part };
        rest = after;
    }
    Some(kept)
}

fn conclude(found: &[(&policy::Screen, Finding)]) -> (Decision, ScreenAction) {
    let worst = found.iter().rev().max_by_key(|(screen, finding)| finding.action(screen));
    let Some((screen, finding)) = worst.filter(|(screen, finding)| finding.action(screen) != ScreenAction::Pass) else {
        return (Decision::new(Code::Ok, "no screen objects to the text".into(), String::new()), ScreenAction::Pass);
    };
    let (name, action) = (Quoted(screen.name), finding.action(screen));
    let what = match action {
        _ if finding.failed => "could not be applied",
        ScreenAction::Block if screen.action == ScreenAction::Redact => "could not redact the text",
        ScreenAction::Block => "blocks the text",
        ScreenAction::Redact => "redacts the text",
        _ => "warns of the text",
    };
    let (code, feedback) = if action == ScreenAction::Block {
        (Code::Screened, "A screen has withheld the text.")
    } else {
        (Code::Ok, "")
    };
    (Decision::new(code, format!("the screen {name} {what}"), feedback.into()), action)
}

/// Decides again from the findings in an entry's payload. Fails if the policy has a test that they lack.
pub(crate) fn redecide(policy: &Policy, stage: Stage, payload: Value) -> Result<Decision, String> {
    let recorded = payload.get("findings").and_then(Value::as_list).unwrap_or_default();
    let (mut found, mut lacking) = (Vec::new(), None);
    for screen in policy.screens_on(stage) {
        let Some(own) =
            recorded.iter().find(|own| own.get("test").and_then(Value::as_str) == Some(&screen.test_digest()))
        else {
            lacking = Some(screen.name);
            continue;
        };
        let (is, number) =
            (|key| matches!(own.get(key), Some(Value::Bool(true))), |key| own.get(key).and_then(Value::as_number));
        let spans = if number("spans") > Some(0.0) { vec![(0, 0)] } else { Vec::new() };
        found.push((
            screen,
            Finding {
                flagged: is("flagged"),
                failed: is("failed"),
                confidence: number("confidence"),
                spans,
                ..Finding::default()
            },
        ));
    }
    match (conclude(&found), lacking) {
        ((decision, ScreenAction::Block), _) | ((decision, _), None) => Ok(decision),
        (_, Some(name)) => Err(format!("the text is not kept, and was not held to the screen {}", Quoted(name))),
    }
}
