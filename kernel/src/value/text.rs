//! Values as messages show them, and suggestions for misspelt names.

use std::fmt::{self, Display, Formatter, Write};

use super::{Value, time};
use crate::bounds::{LISTED_CHARS, QUOTED_CHARS};
use crate::protocol::Millis;

/// A value in running text: a string bare, a list as `['DEV', 'STG']`.
pub(crate) struct Plain<'a>(pub(crate) Value<'a>);

/// A value as a rule would spell it.
pub(crate) struct Literal<'a>(pub(crate) Value<'a>);

/// Text from outside, cut short and on one line.
pub(crate) struct Brief<T>(pub(crate) T);

/// Like [`Brief`], with room for the values that a model may choose from.
pub(crate) struct Listed<T>(pub(crate) T);

/// A time to wait, rounded up to the unit that a person would use.
pub(crate) struct Wait(pub(crate) Millis);

/// Brief text in backticks.
pub(crate) struct Quoted<T>(pub(crate) T);

impl Display for Plain<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let comma = |position| if position == 0 { "" } else { ", " };
        match self.0 {
            Value::Null => out.write_str("null"),
            Value::Bool(flag) => flag.fmt(out),
            Value::Number(number) => out.write_str(ryu_js::Buffer::new().format(number)),
            Value::String(text) => out.write_str(text),
            Value::Timestamp(nanos, seconds) => time::write_timestamp(out, seconds, nanos),
            Value::Duration(nanos, seconds) => time::write_duration(out, seconds, nanos),
            Value::List(items) => {
                out.write_str("[")?;
                for (position, item) in items.iter().enumerate() {
                    out.write_str(comma(position))?;
                    Literal(*item).fmt(out)?;
                }
                out.write_str("]")
            }
            Value::Map(map) => {
                out.write_str("{")?;
                for (position, (key, value)) in map.iter().enumerate() {
                    write!(out, "{}'{key}': {}", comma(position), Literal(value))?;
                }
                out.write_str("}")
            }
        }
    }
}

impl Display for Literal<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self.0 {
            Value::String(text) => ["'", text, "'"].into_iter().try_for_each(|part| out.write_str(part)),
            other => Plain(other).fmt(out),
        }
    }
}

impl<T: Display> Display for Brief<T> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write_cut(out, &self.0, QUOTED_CHARS)
    }
}

impl<T: Display> Display for Listed<T> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write_cut(out, &self.0, LISTED_CHARS)
    }
}

fn write_cut(out: &mut Formatter, text: &dyn Display, room: usize) -> fmt::Result {
    let mut cut = Cut { out, room };
    match write!(cut, "{text}") {
        Err(_) if cut.room == 0 => out.write_str("…"),
        result => result,
    }
}

impl Display for Wait {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let millis = self.0.max(1).unsigned_abs();
        let units = [(86_400_000, "day"), (3_600_000, "hour"), (60_000, "minute")];
        let (unit, name) = units.into_iter().find(|(unit, _)| millis >= 2 * unit).unwrap_or((1000, "second"));
        write!(out, "{} {name}{}", millis.div_ceil(unit), if millis > unit { "s" } else { "" })
    }
}

impl<T: Display> Display for Quoted<T> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "`{}`", Brief(&self.0))
    }
}

/// Fails once it is full, which stops the formatting of a large value early.
struct Cut<'o, 'f> {
    out: &'o mut Formatter<'f>,
    room: usize,
}

impl Write for Cut<'_, '_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if text.len() <= self.room && text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            self.room -= text.len();
            return self.out.write_str(text);
        }
        text.chars().try_for_each(|letter| {
            self.room = self.room.checked_sub(1).ok_or(fmt::Error)?;
            if letter.is_control() { letter.escape_default().fmt(self.out) } else { self.out.write_char(letter) }
        })
    }
}

/// The known name that `name` most likely misspells.
pub(crate) fn closest<'k>(name: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    closest_of(name, &mut known.into_iter())
}

/// Not generic, so that the module holds it once.
#[inline(never)]
fn closest_of<'k>(name: &str, known: &mut dyn Iterator<Item = &'k str>) -> Option<&'k str> {
    let (mut slack, mut best) = ((name.len() / 3).clamp(1, 3), None);
    for known in known {
        // Measuring is slow, so only a name that could beat the best so far is measured.
        if is_within(slack, name.as_bytes(), known.as_bytes()) {
            let fold = |text: &str| text.to_lowercase().replace(['-', ' '], "_");
            let scored = (strsim::osa_distance(&fold(name), &fold(known)), known);
            (slack, best) = (slack.min(scored.0), Some(best.map_or(scored, |best| scored.min(best))));
        }
    }
    best.map(|(_, known)| known)
}

/// Whether so many slips of a finger turn one name into the other, whatever their case and separators.
pub(crate) fn is_within(slips: usize, mut a: &[u8], mut b: &[u8]) -> bool {
    let fold = |byte: &u8| if let b'-' | b' ' = byte { b'_' } else { byte.to_ascii_lowercase() };
    while let ([x, a_rest @ ..], [y, b_rest @ ..]) = (a, b) {
        if fold(x) != fold(y) {
            let Some(left) = slips.checked_sub(1).filter(|_| a.len().abs_diff(b.len()) <= slips) else { return false };
            let swapped =
                matches!((a_rest, b_rest), ([p, a @ ..], [q, b @ ..]) if p == y && q == x && is_within(left, a, b));
            return swapped
                || is_within(left, a_rest, b_rest)
                || is_within(left, a, b_rest)
                || is_within(left, a_rest, b);
        }
        (a, b) = (a_rest, b_rest);
    }
    a.len() + b.len() <= slips
}

/// Advice for an unknown name: the closest known one, or else what there is to choose from.
pub(crate) fn suggest<'k>(name: &str, known: impl IntoIterator<Item = &'k str> + Clone) -> Option<String> {
    suggest_of(name, &mut known.clone().into_iter(), &mut known.into_iter())
}

#[inline(never)]
fn suggest_of<'k>(
    name: &str,
    known: &mut dyn Iterator<Item = &'k str>,
    again: &mut dyn Iterator<Item = &'k str>,
) -> Option<String> {
    const LISTED: usize = 16;
    if let Some(closest) = closest_of(name, known) {
        return Some(format!("did you mean `{closest}`?"));
    }
    let mut names = Vec::new();
    for name in again.take(LISTED + 1).map(|name| format!("`{name}`")) {
        names.insert(names.partition_point(|other| *other < name), name);
    }
    (1..=LISTED).contains(&names.len()).then(|| format!("expected one of {}", names.join(", ")))
}
