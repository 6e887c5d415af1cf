//! A file that somebody wrote, read with an eye for mistakes.
//!
//! Values carry no positions. A mistake records the path to its value, and only a file that has
//! mistakes is parsed a second time to turn paths into lines and columns.

use std::cell::RefCell;
use std::fmt::{self, Display};

use bumpalo::Bump;

use super::locate::Layout;
use super::pattern::Patterns;
use super::text::{Plain, Quoted, suggest};
use super::{Flaw, MAX_EXACT, Map, Value, time};
use crate::bounds;
use crate::protocol::Problem;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Step<'a> {
    Key(&'a str),
    Item(usize),
}

/// The way from the top of a document to a value.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Place<'a>(Option<&'a (Place<'a>, Step<'a>)>);

impl<'a> Place<'a> {
    pub(crate) fn then(self, arena: &'a Bump, step: Step<'a>) -> Self {
        Self(Some(arena.alloc((self, step))))
    }

    pub(super) fn steps(self) -> Vec<Step<'a>> {
        let mut steps: Vec<_> = std::iter::successors(self.0, |link| link.0.0).map(|link| link.1).collect();
        steps.reverse();
        steps
    }
}

impl Display for Place<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.steps().into_iter().enumerate().try_for_each(|(position, step)| match step {
            Step::Key(key) if position == 0 => out.write_str(key),
            Step::Key(key) => write!(out, ".{key}"),
            Step::Item(index) => write!(out, "[{index}]"),
        })
    }
}

/// The part of a member that a mistake points at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Focus<'a> {
    Key,
    Value,
    /// A byte offset into this string value.
    Inside(&'a str, usize),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Mistake<'a> {
    pub(crate) place: Place<'a>,
    pub(crate) focus: Focus<'a>,
    pub(crate) message: String,
    pub(crate) help: Option<String>,
}

/// Gives each mistake its line and column in `text`, and sorts them with the `problems` found earlier.
pub(crate) fn report(text: &str, mistakes: Vec<Mistake>, mut problems: Vec<Problem>) -> Vec<Problem> {
    if !mistakes.is_empty() {
        let arena = Bump::new();
        let layout = Layout::of(&arena, text);
        problems.extend(mistakes.into_iter().take(bounds::PROBLEMS + 1).map(
            |Mistake { place, focus, message, help }| {
                let (line, column) = layout.find(place, focus).unzip();
                Problem { message, help, path: Some(place.to_string()).filter(|path| !path.is_empty()), line, column }
            },
        ));
    }
    // There are few, and the standard sort is large.
    let mut sorted = Vec::<Problem>::new();
    for problem in problems {
        sorted.insert(
            sorted.partition_point(|other| (other.line, other.column) <= (problem.line, problem.column)),
            problem,
        );
    }
    sorted.dedup();
    sorted
}

/// Gathers the mistakes in one document.
pub(crate) struct Document<'a> {
    pub(crate) arena: &'a Bump,
    pub(crate) patterns: Patterns,
    /// `None` if nobody is told of them.
    mistakes: Option<RefCell<Vec<Mistake<'a>>>>,
}

impl<'a> Document<'a> {
    pub(crate) fn new(arena: &'a Bump) -> Self {
        Self { mistakes: Some(RefCell::default()), ..Self::lenient(arena) }
    }

    /// One that is read to its end, however many mistakes it has.
    pub(crate) fn lenient(arena: &'a Bump) -> Self {
        Self { arena, patterns: Patterns::default(), mistakes: None }
    }

    /// Whether it has more mistakes than are reported. Reading then stops, since suggestions are slow.
    pub(crate) fn is_full(&self) -> bool {
        self.mistakes.as_ref().is_some_and(|mistakes| mistakes.borrow().len() > bounds::PROBLEMS)
    }

    pub(crate) fn root(&self, value: Value<'a>) -> Node<'_, 'a> {
        Node { document: self, place: Place::default(), value }
    }

    pub(crate) fn note(&self, mistake: Mistake<'a>) {
        // A limit is read once for each of its tools.
        if let Some(mistakes) = self.mistakes.as_ref().filter(|all| !self.is_full() && !all.borrow().contains(&mistake))
        {
            mistakes.borrow_mut().push(mistake);
        }
    }

    pub(crate) fn into_mistakes(self) -> Vec<Mistake<'a>> {
        self.mistakes.unwrap_or_default().into_inner()
    }
}

/// A value in a document. A reading method that finds a mistake notes it and gives nothing, so that
/// reading goes on and all mistakes are reported together.
#[derive(Clone, Copy)]
pub(crate) struct Node<'d, 'a> {
    pub(crate) document: &'d Document<'a>,
    pub(crate) place: Place<'a>,
    pub(crate) value: Value<'a>,
}

impl<'d, 'a> Node<'d, 'a> {
    pub(crate) fn fail_at<T>(self, focus: Focus<'a>, message: impl Into<String>, help: Option<String>) -> Option<T> {
        self.document.note(Mistake { place: self.place, focus, message: message.into(), help });
        None
    }

    pub(crate) fn fail<T>(self, message: impl Into<String>, help: &str) -> Option<T> {
        self.fail_at(Focus::Value, message, (!help.is_empty()).then(|| help.into()))
    }

    /// Notes a mistake where there is no value to give up.
    pub(crate) fn complain(self, focus: Focus<'a>, message: impl Into<String>, help: impl Into<Option<String>>) {
        self.fail_at::<()>(focus, message, help.into());
    }

    pub(crate) fn expected<T>(self, what: &str, help: &str) -> Option<T> {
        let found = match self.value {
            Value::Null => "nothing".into(),
            Value::List(_) | Value::Map(_) => self.value.kind().into(),
            Value::String(text) if text.parse::<f64>().is_ok() || text.parse::<bool>().is_ok() => {
                format!("the text {}", Quoted(text))
            }
            scalar => Quoted(Plain(scalar)).to_string(),
        };
        let name = match self.place.0 {
            Some((_, Step::Key(key))) => format!(" for {}", Quoted(key)),
            _ => String::new(),
        };
        self.fail(format!("expected {what}{name}, found {found}"), help)
    }

    fn child(self, step: Step<'a>, value: Value<'a>) -> Self {
        Self { place: self.place.then(self.document.arena, step), value, ..self }
    }

    pub(crate) fn get(self, key: &str) -> Option<Self> {
        self.value
            .as_map()?
            .find(key)
            .filter(|_| !self.document.is_full())
            .map(|&(key, value)| self.child(Step::Key(key), value))
    }

    pub(crate) fn need(self, key: &str) -> Option<Self> {
        let missing = || self.fail_at(Focus::Key, format!("`{key}` is missing"), Some(format!("add `{key}:` here")));
        self.value.as_map().and_then(|_| self.get(key).or_else(missing))
    }

    /// A key with nothing under it is an empty map.
    pub(crate) fn map(self) -> Map<'a> {
        let empty = matches!(self.value, Value::Null).then(Map::default);
        empty.or(self.value.as_map()).or_else(|| self.expected("a map", "write `key: value` pairs")).unwrap_or_default()
    }

    pub(crate) fn members(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.map()
            .iter()
            .take_while(move |_| !self.document.is_full())
            .map(move |(key, value)| (key, self.child(Step::Key(key), value)))
    }

    /// Holds this to be a map with no keys but the `known` ones.
    pub(crate) fn with_keys(self, known: &[&str]) -> Self {
        let map = self.map();
        for (key, value) in map.iter().filter(|(key, _)| !known.contains(key) && !self.document.is_full()) {
            let help = suggest(key, known.iter().copied());
            self.child(Step::Key(key), value).complain(Focus::Key, format!("unknown key {}", Quoted(key)), help);
        }
        Self { value: Value::Map(map), ..self }
    }

    pub(crate) fn items(self) -> impl Iterator<Item = Self> {
        let items = self.value.as_list().or_else(|| self.expected("a list", "write `[a, b]`, or `[]` for none"));
        let items = items.unwrap_or_default().iter().enumerate().take_while(move |_| !self.document.is_full());
        items.map(move |(index, item)| self.child(Step::Item(index), *item))
    }

    pub(crate) fn text(self) -> Option<&'a str> {
        self.value.as_str().or_else(|| self.expected("text", "put it in quotes"))
    }

    pub(crate) fn texts(self) -> Vec<&'a str> {
        self.items().filter_map(Self::text).collect()
    }

    pub(crate) fn flag(self) -> Option<bool> {
        if let Value::Bool(flag) = self.value { Some(flag) } else { self.expected("`true` or `false`", "") }
    }

    pub(crate) fn number(self) -> Option<f64> {
        self.value.as_number().or_else(|| self.expected("a number", "write plain digits, without quotes or separators"))
    }

    pub(crate) fn count(self) -> Option<usize> {
        let whole = self.value.as_number().filter(|number| *number >= 0.0 && number.fract() == 0.0);
        whole.map(|number| number as usize).or_else(|| self.expected("a whole number, 0 or more", ""))
    }

    /// In milliseconds.
    pub(crate) fn duration(self) -> Option<i64> {
        let nanos = self.value.as_str().and_then(time::parse_duration).filter(|nanos| time::duration(*nanos).is_some());
        let millis = nanos.map(|nanos| (nanos / time::MILLISECOND) as i64).filter(|millis| *millis > 0);
        millis.or_else(|| self.expected("a duration", "write one such as `30s`, `15m`, `24h` or `7d`"))
    }

    pub(crate) fn one_of<T: Copy>(self, choices: &[(&str, T)]) -> Option<T> {
        let text = self.text()?;
        choices.iter().find(|(name, _)| *name == text).map(|(_, choice)| *choice).or_else(|| {
            let help = suggest(text, choices.iter().map(|(name, _)| *name));
            self.fail_at(Focus::Value, format!("unknown value {}", Quoted(text)), help)
        })
    }

    /// The value as data for rules, whose numbers must be exact.
    pub(crate) fn data(self) -> Value<'a> {
        fn is_exact(value: Value) -> bool {
            match value {
                Value::Number(number) => number.abs() <= MAX_EXACT,
                Value::List(items) => items.iter().copied().all(is_exact),
                Value::Map(map) => map.iter().all(|(_, member)| is_exact(member)),
                _ => true,
            }
        }
        match self.value {
            value if is_exact(value) => {}
            Value::List(_) => self.items().for_each(|item| _ = item.data()),
            Value::Map(_) => self.members().for_each(|(_, member)| _ = member.data()),
            _ => self.complain(Focus::Value, Flaw::inexact().message(), None),
        }
        self.value
    }
}
