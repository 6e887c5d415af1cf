//! Functions on strings. Positions count characters, as in CEL.

use super::functions::Applied;
use super::{Cause, Eval, Fault};
use crate::value::Value::{self, Bool, List, Number, String};

impl<'a> Eval<'_, 'a> {
    /// Pays for the text before it is built, so that no rule can outgrow the memory.
    pub(super) fn join<'p>(
        &mut self,
        parts: impl Iterator<Item = &'p str> + Clone,
        separator: &str,
    ) -> Result<Value<'a>, Fault<'a>> {
        let mut length = 0;
        for part in parts.clone() {
            self.budget.spend(1)?;
            self.budget.scan(part.len() + separator.len())?;
            length += part.len() + separator.len();
        }
        let mut text = bumpalo::collections::String::with_capacity_in(length, self.arena);
        for (position, part) in parts.enumerate() {
            text.push_str(if position == 0 { "" } else { separator });
            text.push_str(part);
        }
        Ok(String(text.into_bump_str()))
    }

    /// Splits `text` before the character at `position`.
    fn cut(&mut self, text: &'a str, position: f64) -> Result<(&'a str, &'a str), Fault<'a>> {
        self.budget.scan(text.len() * 4)?;
        let mut starts = text.char_indices().map(|(start, _)| start).chain([text.len()]);
        let start = (position >= 0.0 && position.fract() == 0.0).then(|| starts.nth(position as usize)).flatten();
        let outside = || self.fault(Cause::Unfit("a position in the string", Number(position)));
        start.map(|start| text.split_at(start)).ok_or_else(outside)
    }
}

pub(super) fn test<'a>(eval: &mut Eval<'_, 'a>, args: &[Value<'a>], holds: fn(&str, &str) -> bool) -> Applied<'a> {
    let [String(text), String(part)] = *args else { return Ok(None) };
    eval.budget.scan(text.len())?;
    Ok(Some(Bool(holds(text, part))))
}

pub(super) fn convert<'a>(
    eval: &mut Eval<'_, 'a>,
    args: &[Value<'a>],
    by: fn(&str) -> std::string::String,
) -> Applied<'a> {
    let [String(text)] = *args else { return Ok(None) };
    eval.budget.scan(text.len())?;
    Ok(Some(String(eval.arena.alloc_str(&by(text)))))
}

pub(super) fn char_at<'a>(eval: &mut Eval<'_, 'a>, args: &'a [Value<'a>]) -> Applied<'a> {
    let [String(text), Number(position)] = *args else { return Ok(None) };
    let (_, rest) = eval.cut(text, position)?;
    Ok(rest.get(..rest.ceil_char_boundary(1)).map(String))
}

pub(super) fn substring<'a>(eval: &mut Eval<'_, 'a>, args: &'a [Value<'a>]) -> Applied<'a> {
    let (text, start) = match *args {
        [String(text), Number(start)] => (text, start),
        [String(text), Number(start), Number(end)] => (eval.cut(text, end)?.0, start),
        _ => return Ok(None),
    };
    Ok(Some(String(eval.cut(text, start)?.1)))
}

/// The arguments of a search or a split: two strings, and perhaps a whole number.
fn two_strings<'a>(args: &[Value<'a>]) -> Option<(&'a str, &'a str, Option<f64>)> {
    match *args {
        [String(text), String(part)] => Some((text, part, None)),
        [String(text), String(part), Number(number)] if number.fract() == 0.0 => Some((text, part, Some(number))),
        _ => None,
    }
}

fn position<'a>(text: &str, offset: Option<usize>) -> Applied<'a> {
    Ok(Some(Number(offset.and_then(|offset| text.get(..offset)).map_or(-1.0, |before| before.chars().count() as f64))))
}

pub(super) fn index_of<'a>(eval: &mut Eval<'_, 'a>, args: &'a [Value<'a>]) -> Applied<'a> {
    let Some((text, part, from)) = two_strings(args) else { return Ok(None) };
    let (before, rest) = eval.cut(text, from.unwrap_or(0.0))?;
    position(text, rest.find(part).map(|offset| before.len() + offset))
}

pub(super) fn last_index_of<'a>(eval: &mut Eval<'_, 'a>, args: &'a [Value<'a>]) -> Applied<'a> {
    let Some((text, part, from)) = two_strings(args) else { return Ok(None) };
    let (before, _) = eval.cut(text, from.unwrap_or(text.chars().count() as f64))?;
    position(text, text.get(..text.floor_char_boundary(before.len() + part.len())).and_then(|head| head.rfind(part)))
}

/// A negative limit, like none, means all.
fn at_most(limit: Option<f64>) -> usize {
    limit.filter(|limit| *limit >= 0.0).map_or(usize::MAX, |limit| limit as usize)
}

pub(super) fn replace<'a>(eval: &mut Eval<'_, 'a>, args: &'a [Value<'a>]) -> Applied<'a> {
    let [String(text), ref rest @ ..] = *args else { return Ok(None) };
    let Some((old, new, limit)) = two_strings(rest) else { return Ok(None) };
    eval.budget.scan(text.len())?;
    eval.join(text.splitn(at_most(limit).saturating_add(1), old), new).map(Some)
}

pub(super) fn split<'a>(eval: &mut Eval<'_, 'a>, args: &'a [Value<'a>]) -> Applied<'a> {
    let Some((text, separator, limit)) = two_strings(args) else { return Ok(None) };
    eval.budget.scan(text.len())?;
    // Rust finds the empty separator at both ends as well; CEL only between characters.
    let ends = usize::from(separator.is_empty() && limit != Some(0.0));
    let parts =
        text.splitn(at_most(limit).saturating_add(ends), separator).filter(|part| ends == 0 || !part.is_empty());
    eval.budget.spend(parts.clone().count())?;
    Ok(Some(List(bumpalo::collections::Vec::from_iter_in(parts.map(String), eval.arena).into_bump_slice())))
}

pub(super) fn join<'a>(eval: &mut Eval<'_, 'a>, args: &'a [Value<'a>]) -> Applied<'a> {
    let (items, separator) = match *args {
        [List(items)] => (items, ""),
        [List(items), String(separator)] => (items, separator),
        _ => return Ok(None),
    };
    eval.budget.spend(items.len())?;
    match items.iter().find(|item| item.as_str().is_none()) {
        Some(other) => Err(eval.fault(Cause::Unfit("a string", *other))),
        None => eval.join(items.iter().filter_map(|item| item.as_str()), separator).map(Some),
    }
}
