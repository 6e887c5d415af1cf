//! All that is printed goes through here, so that no text from a model or a user can drive the terminal.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};

use serde::Serialize;

/// Writes one formatted line to an [`Output`].
macro_rules! say {
    ($out:expr, $($format:tt)*) => { $out.line(&format!($($format)*)) };
}
pub(crate) use say;

/// Standard output.
pub(crate) struct Output {
    stdout: BufWriter<StdoutLock<'static>>,
    is_terminal: bool,
    pub(crate) wants_json: bool,
}

impl Output {
    pub(crate) fn new(wants_json: bool) -> Self {
        let stdout = io::stdout().lock();
        Self { is_terminal: stdout.is_terminal(), stdout: BufWriter::with_capacity(1 << 16, stdout), wants_json }
    }

    pub(crate) fn line(&mut self, text: &str) -> io::Result<()> {
        writeln!(self.stdout, "{}", printable(text))
    }

    /// One indented line for each field that has a value.
    pub(crate) fn fields(
        &mut self,
        fields: impl IntoIterator<Item = (&'static str, Option<impl Display>)>,
    ) -> io::Result<()> {
        fields.into_iter().try_for_each(|(name, value)| value.map_or(Ok(()), |value| say!(self, "  {name:8}{value}")))
    }

    /// For text that a hash covers: a file or a pipe gets its very bytes.
    pub(crate) fn verbatim(&mut self, text: &str) -> io::Result<()> {
        if self.is_terminal { self.line(text) } else { writeln!(self.stdout, "{text}") }
    }

    pub(crate) fn json(&mut self, value: &impl Serialize) -> io::Result<()> {
        self.line(&serde_json::to_string(value)?)
    }

    /// Prints `value` under `--json`, and otherwise what `in_words` says.
    pub(crate) fn either(
        &mut self,
        value: &impl Serialize,
        in_words: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        if self.wants_json { self.json(value) } else { in_words(self) }
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        self.stdout.flush()
    }
}

/// Writes one line to standard error.
pub(crate) fn note(text: impl Display) {
    // There is nowhere left to report that standard error is closed.
    _ = writeln!(io::stderr(), "{}", printable(&without_password(&text.to_string())));
}

/// `1 entry`, `2 entries`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    match (count, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{count} {stem}ies"),
        (_, None) => format!("{count} {noun}s"),
    }
}

/// A unit variant of the protocol, as JSON spells it.
pub(crate) fn name_of(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().into()
}

/// Escapes what moves the cursor or reorders text. The escapes are JSON's, so compact JSON keeps its meaning.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |letter: char| {
        letter.is_control()
            || matches!(letter, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let escaped = |letter| if is_unsafe(letter) { format!("\\u{:04x}", u32::from(letter)) } else { letter.into() };
    text.chars().map(escaped).collect::<String>().into()
}

/// A malformed URL has no telling where its password ends, so this hides too much rather than too little.
pub(crate) fn without_password(text: &str) -> String {
    let text = text.split_once("password=").map_or(text.into(), |(before, _)| format!("{before}password=***"));
    let without_login = text.split_once(":/").and_then(|(before, rest)| {
        let (login, after) = rest.rsplit_once('@')?;
        login.contains(':').then(|| format!("{before}://***@{after}"))
    });
    without_login.unwrap_or(text)
}
