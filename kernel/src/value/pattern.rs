//! Regular expressions, for `matches` in rules and `pattern` in schemas.

use fancy_regex::{Regex, RegexBuilder};

use crate::bounds::{Budget, OutOfSteps};

/// Only look-around and back-references backtrack; zod and pydantic emit the first.
const BACKTRACKS: usize = 100_000;

#[derive(Debug)]
pub(crate) struct Pattern {
    regex: Regex,
    pub(crate) source: String,
}

impl Pattern {
    pub(crate) fn new(source: &str) -> Result<Self, String> {
        let built = RegexBuilder::new(&with_ascii_classes(source)).backtrack_limit(BACKTRACKS).build();
        let regex = built.map_err(|error| format!("the pattern does not compile: {error}").replace('\n', " "))?;
        Ok(Self { regex, source: source.into() })
    }

    pub(crate) fn is_match(&self, text: &str, budget: &mut Budget) -> Result<bool, OutOfSteps> {
        budget.spend(8 + text.len() / 4)?;
        self.regex.is_match(text).or_else(|_| budget.spend(usize::MAX).map(|()| false))
    }
}

/// In JavaScript and RE2 `\d` and `\w` are ASCII, and `[` inside a class is a plain character. Rust's
/// `\d` would let `^\d+$` pass digits of any script.
fn with_ascii_classes(source: &str) -> String {
    let (mut out, mut in_class) = (String::new(), false);
    let mut letters = source.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => match letters.next() {
                Some('d') => out.push_str("[0-9]"),
                Some('D') => out.push_str("[^0-9]"),
                Some('w') => out.push_str("[0-9A-Za-z_]"),
                Some('W') => out.push_str("[^0-9A-Za-z_]"),
                Some(plain @ ('<' | '>')) => out.push(plain),
                other => out.extend(std::iter::once('\\').chain(other)),
            },
            '[' if in_class => match letters.as_str().strip_prefix(':').and_then(|rest| rest.split_once(":]")) {
                Some((posix_class, rest)) => {
                    out.extend(["[:", posix_class, ":]"]);
                    letters = rest.chars();
                }
                None => out.push_str("\\["),
            },
            '&' | '~' if in_class => out.extend(['\\', letter]),
            _ => {
                in_class = letter == '[' || (in_class && letter != ']');
                out.push(letter);
            }
        }
    }
    out
}
