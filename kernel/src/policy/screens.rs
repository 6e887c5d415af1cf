//! Reads screens.

use std::collections::HashSet;

use super::{Screen, ScreenTest};
use crate::bounds::Budget;
use crate::digest;
use crate::protocol::{ScreenAction, Stage};
use crate::value::document::{Focus, Node};
use crate::value::pattern::Dialect;
use crate::value::text::Quoted;

/// The registry keeps a screen's version, times and authors under `about`.
#[rustfmt::skip]
const KEYS: [&str; 11] = [
    "id", "name", "description", "stage", "action", "pattern", "prompt", "enabled", "confidence_threshold", "priority", "about",
];
const ACTIONS: [(&str, ScreenAction); 4] = [
    ("pass", ScreenAction::Pass),
    ("warn", ScreenAction::Warn),
    ("redact", ScreenAction::Redact),
    ("block", ScreenAction::Block),
];

/// In the order of their priorities, lowest first.
pub(super) fn read<'a>(list: Option<Node<'_, 'a>>) -> Vec<Screen<'a>> {
    let (mut screens, mut ids) = (Vec::<Screen>::new(), HashSet::new());
    for (node, screen) in list.into_iter().flat_map(Node::items).filter_map(|node| Some((node, screen(node)?))) {
        if !ids.insert(&*node.document.arena.alloc_str(&screen.id)) {
            node.fail::<()>(format!("two screens are named {}", Quoted(screen.name)), "rename one");
        }
        screens.insert(screens.partition_point(|other| other.priority <= screen.priority), screen);
    }
    screens
}

fn screen<'a>(node: Node<'_, 'a>) -> Option<Screen<'a>> {
    let node = node.with_keys(&KEYS);
    node.get("description").map(Node::text);
    let within = |key, range: std::ops::RangeInclusive<f64>, words| {
        let given = node.get(key)?;
        given.value.as_number().filter(|number| range.contains(number)).or_else(|| given.expected(words, ""))
    };
    let threshold = within("confidence_threshold", 0.5..=1.0, "a number from 0.5 to 1").unwrap_or(0.8);
    let priority = within("priority", 1.0..=1000.0, "a number from 1 to 1000").unwrap_or(100.0);
    let stage = node.get("stage").and_then(|stage| stage.one_of(&[("input", Stage::Input), ("output", Stage::Output)]));
    let (name, action) =
        (node.need("name").and_then(Node::text), node.need("action").and_then(|own| own.one_of(&ACTIONS)));
    let test = match (node.get("pattern"), node.get("prompt")) {
        (Some(pattern), None) => {
            let unused = node.get("confidence_threshold");
            unused.iter().for_each(|key| key.complain(Focus::Key, "a pattern has no confidence", None));
            match node.document.patterns.compile(pattern.text()?, Dialect::Re2) {
                Ok(all) if all.is_match("", &mut Budget::default()).unwrap_or(true) => {
                    pattern.fail("the pattern matches the empty text", "use `+` in place of `*`")
                }
                Ok(compiled) => Some(ScreenTest::Pattern(compiled)),
                Err(why) => pattern.fail(why, ""),
            }
        }
        (None, Some(prompt)) => match prompt.text()?.trim() {
            "" => prompt.fail("the prompt is blank", "say what the text must not do"),
            words => Some(ScreenTest::Prompt(words)),
        },
        _ => node.fail("a screen has either a `pattern` or a `prompt`", ""),
    };
    Some(Screen {
        id: node.get("id").and_then(Node::text).map_or_else(|| digest::short(&[name.unwrap_or_default()]), Into::into),
        name: name?,
        stage: stage.unwrap_or(Stage::Input),
        action: action?,
        test: test?,
        enabled: node.get("enabled").and_then(Node::flag).unwrap_or(true),
        threshold,
        priority,
        stated: node.value,
    })
}
