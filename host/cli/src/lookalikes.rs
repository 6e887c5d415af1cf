//! Warns of text that looks like other text. Rules compare code points, so such a name on a list of forbidden
//! ones would forbid nothing.

use std::path::Path;

use unicode_normalization::is_nfc;

use crate::output::note;

/// Reads a file whose text rules compare: a policy, a context or facts.
pub(crate) fn read_noting(path: &Path) -> Result<String, dimgate::Error> {
    let text = dimgate::read_text(path)?;
    if let Some((number, what)) = (1..).zip(text.lines()).find_map(|(number, line)| Some((number, lookalike(line)?))) {
        note(format_args!(
            "dimgate: warning: {}:{number}: {what}, so this text does not match the same text as typed; \
             retype it, or write a \\u escape if it is meant",
            path.display()
        ));
    }
    Ok(text)
}

fn lookalike(line: &str) -> Option<&'static str> {
    match line {
        _ if line.is_ascii() => None,
        _ if line.contains(['\u{a0}', '\u{200b}']) => Some("a no-break or zero-width space stands here"),
        _ => (!is_nfc(line)).then_some("a letter is not in composed form (NFC)"),
    }
}
