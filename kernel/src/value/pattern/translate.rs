//! Spells a pattern of RE2 or JavaScript so that Rust's engines read it the same way.

use super::Dialect;

const JAVASCRIPT_SPACES: &str = r"\t-\r\x20\xA0\u1680\u2000-\u200A\u2028\u2029\u202F\u205F\u3000\uFEFF]";
const RE2_SPACES: &str = r"\t\n\f\r\x20]";

/// What came last inside a class, which decides whether `-` makes a range.
#[derive(Clone, Copy, PartialEq)]
enum Last {
    Opening,
    Letter,
    Dash,
    RangeOrSet,
}

/// `\d`, `\w` and `\b` are ASCII: Rust's `\d` would let `^\d+$` pass digits of any script. Classes do not nest
/// and have no operators. `boundaries` stand for `\b` and `\B`.
pub(super) fn translate(source: &str, dialect: Dialect, boundaries: [&str; 2]) -> String {
    let javascript = dialect == Dialect::JavaScript;
    let sets_dot_all = |group: &str| group.chars().take_while(char::is_ascii_alphabetic).any(|flag| flag == 's');
    let narrow_dot = javascript && !source.split("(?").skip(1).any(sets_dot_all);
    let (mut out, mut rest, mut class) = (String::new(), source, None);
    while let Some((token, after)) = split_token(rest, class.is_some()) {
        let makes_range = class == Some(Last::Letter) && token == "-" && !after.starts_with(']') && !is_set(after);
        let closes = token == "]" && (javascript || class != Some(Last::Opening));
        let spelt = match (token, class) {
            (r"\d", _) => "[0-9]",
            (r"\D", _) => "[^0-9]",
            (r"\w", _) => "[0-9A-Za-z_]",
            (r"\W", _) => "[^0-9A-Za-z_]",
            (r"\s" | r"\S", _) => {
                out.push_str(if token == r"\s" { "[" } else { "[^" });
                if javascript { JAVASCRIPT_SPACES } else { RE2_SPACES }
            }
            (r"\b", None) => boundaries[0],
            (r"\B", None) => boundaries[1],
            (r"\b", _) => r"\x08",
            (r"\0", _) if !after.starts_with(|next: char| next.is_ascii_digit()) => r"\x00",
            (r"\<", _) => "<",
            (r"\>", _) => ">",
            (".", None) if narrow_dot => r"[^\n\r\u2028\u2029]",
            ("{", None) if !starts_with_count(after) => r"\{",
            // `[]` matches nothing and `[^]` anything, and Rust has no empty class.
            ("]", Some(Last::Opening)) if closes => r"a&&b]",
            ("[" | "]" | "&" | "~" | "-", Some(_)) if !makes_range && !closes => {
                out.push('\\');
                token
            }
            // Python reads `{,3}` as a count. RE2 reads it as text, which nobody means, so there it stays an error.
            ("{", None) if javascript && after.starts_with(',') => "{0",
            _ => token,
        };
        out.push_str(spelt);
        class = match class {
            None => token.starts_with('[').then_some(Last::Opening),
            _ if closes => None,
            _ if makes_range => Some(Last::Dash),
            Some(last) if last == Last::Dash || is_set(token) => Some(Last::RangeOrSet),
            _ => Some(Last::Letter),
        };
        rest = after;
    }
    out
}

/// Splits off a letter, an escape, a class's opening or a POSIX class.
fn split_token(text: &str, in_class: bool) -> Option<(&str, &str)> {
    let length = match text.as_bytes() {
        [] => return None,
        [b'\\', b'p' | b'P' | b'u' | b'x', b'{', ..] => text.find('}').map_or(2, |end| end + 1),
        [b'\\', b'u' | b'x', digits @ ..] => {
            2 + digits
                .iter()
                .take(if text.starts_with(r"\u") { 4 } else { 2 })
                .take_while(|b| b.is_ascii_hexdigit())
                .count()
        }
        [b'\\', b'p' | b'P', ..] => 3,
        [b'\\', ..] => 2,
        [b'[', b'^', ..] if !in_class => 2,
        [b'[', b':', name @ ..] if in_class => {
            let letters = name.iter().take_while(|byte| byte.is_ascii_lowercase() || **byte == b'^').count();
            if name.get(letters..letters + 2) == Some(b":]") { letters + 4 } else { 1 }
        }
        _ => 1,
    };
    text.split_at_checked(text.ceil_char_boundary(length))
}

fn is_set(text: &str) -> bool {
    matches!(text.as_bytes(), [b'\\', b'd' | b'D' | b'w' | b'W' | b's' | b'S' | b'p' | b'P', ..] | [b'[', b':', ..])
}

/// A brace that opens no count is a plain character.
fn starts_with_count(text: &str) -> bool {
    let rest = text.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == ',');
    rest.starts_with('}') && rest.len() < text.len()
}
