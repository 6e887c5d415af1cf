//! Shows what a mission adds to a prompt.

use std::io::Result;

use dimgate::protocol::Prompt;

use crate::output::{Output, say};

const LEFT: usize = 30;
const RIGHT: usize = 84;

pub(super) fn side_by_side(out: &mut Output, Prompt { naked, system, .. }: &Prompt) -> Result<()> {
    out.line("[MISSION INJECTION DEMO]")?;
    let (left, right) = (format!("NAKED PROMPT\n\n{naked}"), format!("MISSION-BOUND PROMPT\n\n{system}"));
    let left = textwrap::wrap(&left, LEFT);
    textwrap::wrap(&right, RIGHT).iter().enumerate().try_for_each(|(row, bound)| {
        say!(out, "{}", format!("  {:LEFT$} | {bound}", left.get(row).map_or("", |naked| naked)).trim_end())
    })
}
