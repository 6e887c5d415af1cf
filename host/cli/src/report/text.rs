//! Text from the journal, as it may stand in the page.

use maud::{Markup, Render, html};

/// Of one value, this much is shown.
const SHOWN_BYTES: usize = 256 << 10;

/// Escaped, and with a label in place of each character that would hide or reorder text.
pub(super) struct Text<T>(pub(super) T);

fn is_hidden(letter: char) -> bool {
    (letter.is_control() && !matches!(letter, '\n' | '\t'))
        || matches!(letter, '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e01ef}')
}

impl<T: AsRef<str>> Render for Text<T> {
    fn render_to(&self, out: &mut String) {
        let whole = self.0.as_ref();
        let (shown, cut) = whole.split_at(whole.floor_char_boundary(SHOWN_BYTES));
        for piece in shown.split_inclusive(is_hidden) {
            piece.trim_end_matches(is_hidden).render_to(out);
            if let Some(letter) = piece.chars().next_back().filter(|last| is_hidden(*last)) {
                html! { span.control { (format!("U+{:04X}", u32::from(letter))) } }.render_to(out);
            }
        }
        if !cut.is_empty() {
            html! { span.control { (number(cut.len())) " more bytes are in the journal" } }.render_to(out);
        }
    }
}

/// `12,345`.
pub(super) fn number(count: usize) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", number(count / 1000), count % 1000) }
}

/// A verdict or a status, coloured by its name.
pub(super) fn badge(name: &str) -> Markup {
    html! { b.badge data-is=(name) { (Text(name)) } }
}
