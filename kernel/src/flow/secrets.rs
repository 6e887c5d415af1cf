//! Keeps secret arguments out of all that is stored or shown.

use bumpalo::Bump;

use crate::digest;
use crate::protocol::{Decision, FailureCode};
use crate::records::{Work, Worked, failed};
use crate::value::text::Plain;
use crate::value::{Map, Value, json};

pub(super) const MASK: &str = "[secret]";
/// Stands for the mask while secrets are sought, so that none is found inside the mask of another.
const MARK: &str = "\u{fdd0}";
/// A shorter secret is masked where it stands alone, and not inside other text, which it would garble.
const SHORTEST_SOUGHT: usize = 3;
/// A shorter one is not sought inside a longer word or number, where it would turn up by chance.
const SHORTEST_INSIDE_WORDS: usize = 8;
/// Strings and numbers of one call's secrets that are looked for elsewhere.
const MOST_SOUGHT: usize = 256;

/// The secret arguments of one call.
#[derive(Default)]
pub(crate) struct Secrets<'a> {
    key: &'a str,
    /// Those that the call has.
    names: Vec<&'a str>,
    /// Their strings and numbers, longest first.
    texts: Vec<String>,
    overflowed: bool,
}

impl<'a> Secrets<'a> {
    /// `forms` are the call's arguments, as proposed and as parsed.
    pub(crate) fn of(
        work: &Work<'a>,
        declared: &[&'a str],
        forms: impl IntoIterator<Item = Value<'a>>,
    ) -> Worked<Self> {
        Self::of_forms(work, declared, &mut forms.into_iter())
    }

    /// Not generic, so that the module holds its sorts once.
    fn of_forms(work: &Work<'a>, declared: &[&'a str], forms: &mut dyn Iterator<Item = Value<'a>>) -> Worked<Self> {
        let mut secrets = Self::default();
        for (args, name) in forms.flat_map(|args| declared.iter().map(move |name| (args, *name))) {
            if let Some(value) = args.get(name) {
                secrets.names.push(name);
                secrets.gather(value);
            }
        }
        secrets.names.sort_unstable();
        secrets.names.dedup();
        secrets.texts.sort_unstable_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        secrets.texts.dedup();
        match work.secret_key {
            Some(key) => Ok(Self { key, ..secrets }),
            None if secrets.are_present() => {
                failed(FailureCode::BadRequest, "the gate has no key for secret arguments")
            }
            None => Ok(secrets),
        }
    }

    fn gather(&mut self, value: Value) {
        match value {
            _ if self.texts.len() >= MOST_SOUGHT => self.overflowed = true,
            Value::List(items) => items.iter().for_each(|item| self.gather(*item)),
            Value::Map(map) => map.iter().for_each(|(_, member)| self.gather(member)),
            Value::String("") | Value::Null | Value::Bool(_) => {}
            _ => {
                // A tool that answers in JSON text shows the secret with its escapes.
                let escaped = json::write(value);
                self.texts.extend([
                    Plain(value).to_string(),
                    escaped.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(&escaped).into(),
                ]);
            }
        }
    }

    pub(crate) fn are_present(&self) -> bool {
        !self.names.is_empty()
    }

    /// If not, there were too many, and text that may echo them cannot be kept.
    pub(crate) fn are_all_sought(&self) -> bool {
        !self.overflowed
    }

    /// The gate's key, if the call has secrets.
    pub(super) fn key(&self) -> Option<&'a str> {
        self.are_present().then_some(self.key)
    }

    /// An argument other than the secret ones in which a secret shows.
    pub(super) fn echoing_argument<'v>(&self, arena: &'v Bump, args: Value<'v>) -> Option<&'v str> {
        let mut others =
            args.as_map().filter(|_| self.are_present())?.iter().filter(|(name, _)| !self.names.contains(name));
        let echoes = |value| json::write(value) != json::write(self.scrub_echoes(arena, value));
        others.find(|(_, value)| echoes(*value)).map(|(name, _)| name)
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.names.iter().map(|name| (*name).into()).collect()
    }

    /// Names a call. With secrets in it, nobody who has only the store can test a guess at them.
    pub(crate) fn digest(&self, tool: &str, args: &str) -> String {
        let parts = [tool, args];
        if self.are_present() { digest::keyed(self.key, &parts) } else { digest::short(&parts) }
    }

    pub(crate) fn scrub_text(&self, text: &str) -> String {
        let sought = self.texts.iter().filter(|secret| secret.len() >= SHORTEST_SOUGHT || *secret == text);
        let marked = sought.fold(text.to_owned(), |text, secret| mark(&text, secret));
        if self.texts.is_empty() { marked } else { marked.replace(MARK, MASK) }
    }

    pub(super) fn scrub_decision(&self, decision: &mut Decision) {
        if self.are_present() {
            (decision.reason, decision.feedback) =
                (self.scrub_text(&decision.reason), self.scrub_text(&decision.feedback));
        }
    }

    /// Masks the secret arguments, and their values wherever else they show.
    pub(super) fn scrub<'v>(&self, arena: &'v Bump, args: Value<'v>) -> Value<'v> {
        let Some(map) = args.as_map().filter(|_| self.are_present()) else { return args };
        let masked = |(name, value)| {
            (name, if self.names.contains(&name) { Value::String(MASK) } else { self.scrub_echoes(arena, value) })
        };
        Value::Map(Map::merged(arena, map.iter().map(masked)))
    }

    pub(super) fn scrub_echoes<'v>(&self, arena: &'v Bump, value: Value<'v>) -> Value<'v> {
        let text = |text: &str| &*arena.alloc_str(&self.scrub_text(text));
        match value {
            Value::String(own) => Value::String(text(own)),
            Value::Number(_) if self.texts.contains(&Plain(value).to_string()) => Value::String(MASK),
            Value::List(items) => {
                Value::List(arena.alloc_slice_fill_iter(items.iter().map(|item| self.scrub_echoes(arena, *item))))
            }
            Value::Map(map) => Value::Map(Map::merged(
                arena,
                map.iter().map(|(key, member)| (text(key), self.scrub_echoes(arena, member))),
            )),
            _ => value,
        }
    }

    /// Undoes [`scrub`](Self::scrub) on `stored` arguments, from those that were `sent` again. A member
    /// that still looks as the sent one would is the sent one.
    pub(super) fn restore<'v>(&self, arena: &'v Bump, stored: Value<'v>, sent: Value<'v>) -> Value<'v> {
        let (Some(members), true) = (stored.as_map(), self.are_present()) else { return stored };
        let scrubbed = self.scrub(arena, sent);
        let is_unchanged =
            |name, value| scrubbed.get(name).is_some_and(|masked| json::write(masked) == json::write(value));
        let restored = members
            .iter()
            .map(|(name, value)| (name, sent.get(name).filter(|_| is_unchanged(name, value)).unwrap_or(value)));
        Value::Map(Map::merged(arena, restored))
    }
}

fn mark(text: &str, secret: &str) -> String {
    let (mut marked, mut parts) = (String::new(), text.split(secret));
    let mut before = parts.next().unwrap_or_default();
    marked.push_str(before);
    for after in parts {
        // `\n` before a secret is an escape in JSON text, and no part of a word.
        let is_escape = before.as_bytes().iter().nth_back(1) == Some(&b'\\');
        let joins = |letter: char| letter.is_ascii_alphanumeric();
        let is_inside_word = (before.ends_with(joins) && !is_escape) || after.starts_with(joins);
        marked.extend([if is_inside_word && secret.len() < SHORTEST_INSIDE_WORDS { secret } else { MARK }, after]);
        before = after;
    }
    marked
}
