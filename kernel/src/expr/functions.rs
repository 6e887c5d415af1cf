//! The functions that rules can call. `f(a, b)` and `a.f(b)` are the same call.

use std::ops::RangeInclusive;

use chrono::{Datelike, NaiveDateTime, Timelike};

use super::operators::Arithmetic;
use super::{Cause, Eval, Fault, parsed, strings};
use crate::value::Value::{self, Bool, Duration, List, Map, Number, String, Timestamp};
use crate::value::{MAX_EXACT, time};

/// `None` means that the function does not apply to values of these types.
pub(super) type Applied<'a> = Result<Option<Value<'a>>, Fault<'a>>;
type Apply = for<'a> fn(&mut Eval<'_, 'a>, &'a [Value<'a>]) -> Applied<'a>;

#[derive(Debug)]
pub(super) struct Function {
    pub(super) name: &'static str,
    pub(super) usage: &'static str,
    pub(super) arity: RangeInclusive<usize>,
    pub(super) apply: Apply,
}

const fn function(name: &'static str, usage: &'static str, arity: RangeInclusive<usize>, apply: Apply) -> Function {
    Function { name, usage, arity, apply }
}

pub(super) static NEGATE: Function = function("-", "-number", 1..=1, |_, args| {
    Ok(match *args {
        [Number(number)] => Some(Number(0.0 - number)),
        [Duration(nanos, seconds)] => time::duration(-time::nanos(seconds, nanos)),
        _ => None,
    })
});

/// The caller's roles as a list, also if there is one.
pub(super) static ROLES: Function =
    function("role", "role", 1..=1, |_, args| Ok(args.first().map(|role| List(role.one_or_many()))));

#[rustfmt::skip]
static FUNCTIONS: [Function; 41] = [
    function("size", "size(text_or_list)", 1..=1, size),
    function("sum", "list.sum()", 1..=1, sum),
    function("abs", "abs(number)", 1..=1, |_, args| Ok(first(args).as_number().map(|n| Number(n.abs())))),

    function("dyn", "dyn(value)", 1..=1, |_, args| Ok(Some(first(args)))),
    function("int", "int(value)", 1..=1, int),
    function("uint", "uint(value)", 1..=1, uint),
    function("double", "double(value)", 1..=1, double),
    function("bool", "bool(text)", 1..=1, bool),
    function("string", "string(value)", 1..=1, string),
    function("timestamp", "timestamp('2027-01-02T10:00:00Z')", 1..=1, timestamp),
    function("duration", "duration('1h30m')", 1..=1, duration),

    function("contains", "text.contains(part)", 2..=2, |e, args| strings::test(e, args, |a, b| a.contains(b))),
    function("startsWith", "text.startsWith(part)", 2..=2, |e, args| strings::test(e, args, |a, b| a.starts_with(b))),
    function("endsWith", "text.endsWith(part)", 2..=2, |e, args| strings::test(e, args, |a, b| a.ends_with(b))),
    function("lowerAscii", "text.lowerAscii()", 1..=1, |e, args| strings::convert(e, args, str::to_ascii_lowercase)),
    function("upperAscii", "text.upperAscii()", 1..=1, |e, args| strings::convert(e, args, str::to_ascii_uppercase)),
    function("trim", "text.trim()", 1..=1, |e, args| strings::convert(e, args, |text| text.trim().into())),
    function("reverse", "text.reverse()", 1..=1, |e, args| strings::convert(e, args, |text| text.chars().rev().collect())),
    function("charAt", "text.charAt(index)", 2..=2, strings::char_at),
    function("substring", "text.substring(start, end)", 2..=3, strings::substring),
    function("indexOf", "text.indexOf(part)", 2..=3, strings::index_of),
    function("lastIndexOf", "text.lastIndexOf(part)", 2..=3, strings::last_index_of),
    function("replace", "text.replace(old, new)", 3..=4, strings::replace),
    function("split", "text.split(separator)", 2..=3, strings::split),
    function("join", "list.join(separator)", 1..=2, strings::join),

    function("path", "path(text)", 1..=1, parsed::path),
    function("within", "path(text).within(folder)", 2..=2, parsed::within),
    function("url", "url(text).host", 1..=1, parsed::url),
    function("shell", "shell(text).argv", 1..=1, parsed::shell),
    function("links", "links(text)", 1..=1, parsed::links),
    function("containsSecret", "text.containsSecret(secrets)", 2..=2, parsed::contains_secret),

    function("getFullYear", "time.getFullYear('+02:00')", 1..=2, |e, args| part(e, args, 0, |t| t.year().unsigned_abs())),
    function("getMonth", "time.getMonth('+02:00')", 1..=2, |e, args| part(e, args, 0, |t| t.month0())),
    function("getDate", "time.getDate('+02:00')", 1..=2, |e, args| part(e, args, 0, |t| t.day())),
    function("getDayOfMonth", "time.getDayOfMonth('+02:00')", 1..=2, |e, args| part(e, args, 0, |t| t.day0())),
    function("getDayOfYear", "time.getDayOfYear('+02:00')", 1..=2, |e, args| part(e, args, 0, |t| t.ordinal0())),
    function("getDayOfWeek", "time.getDayOfWeek('+02:00')", 1..=2, |e, args| part(e, args, 0, |t| t.weekday().num_days_from_sunday())),
    function("getHours", "time.getHours('+02:00')", 1..=2, |e, args| part(e, args, 3_600_000, |t| t.hour())),
    function("getMinutes", "time.getMinutes('+02:00')", 1..=2, |e, args| part(e, args, 60_000, |t| t.minute())),
    function("getSeconds", "time.getSeconds('+02:00')", 1..=2, |e, args| part(e, args, 1000, |t| t.second())),
    function("getMilliseconds", "time.getMilliseconds('+02:00')", 1..=2, |e, args| part(e, args, 1, |t| t.nanosecond() / 1_000_000)),
];

pub(super) fn find(name: &str) -> Option<&'static Function> {
    FUNCTIONS.iter().find(|function| function.name == name)
}

pub(super) fn names<'a>() -> impl Iterator<Item = &'a str> + Clone {
    FUNCTIONS.iter().map(|function| function.name)
}

fn first<'a>(args: &[Value<'a>]) -> Value<'a> {
    args.first().copied().unwrap_or_default()
}

/// A conversion's result, or a fault that names the value which has none.
fn converted<'a>(eval: &mut Eval<'_, 'a>, from: Value<'a>, wanted: &'static str, to: Option<Value<'a>>) -> Applied<'a> {
    eval.budget.spend(from.as_str().map_or(0, |text| text.len() / 4))?;
    to.map(Some).ok_or_else(|| eval.fault(Cause::Unfit(wanted, from)))
}

fn size<'a>(eval: &mut Eval<'_, 'a>, args: &'a [Value<'a>]) -> Applied<'a> {
    let size = match first(args) {
        String(text) => eval.budget.scan(text.len()).map(|()| text.chars().count())?,
        List(items) => items.len(),
        Map(map) => map.len(),
        _ => return Ok(None),
    };
    Ok(Some(Number(size as f64)))
}

fn sum<'a>(eval: &mut Eval<'_, 'a>, args: &'a [Value<'a>]) -> Applied<'a> {
    let List(items) = first(args) else { return Ok(None) };
    eval.budget.spend(items.len())?;
    items.iter().try_fold(Number(0.0), |total, item| Arithmetic::Add.apply(eval, total, *item)).map(Some)
}

fn exact<'a>(number: Option<f64>) -> Option<Value<'a>> {
    number.filter(|number| number.abs() <= MAX_EXACT).map(|number| Number(number + 0.0))
}

fn int<'a>(eval: &mut Eval<'_, 'a>, args: &'a [Value<'a>]) -> Applied<'a> {
    let number = match first(args) {
        Number(number) => Some(number.trunc()),
        String(text) => text.parse::<i64>().ok().map(|number| number as f64),
        Timestamp(_, seconds) => Some(seconds as f64),
        _ => return Ok(None),
    };
    converted(eval, first(args), "an integer", exact(number))
}

fn uint<'a>(eval: &mut Eval<'_, 'a>, args: &'a [Value<'a>]) -> Applied<'a> {
    match (first(args), int(eval, args)?) {
        (Number(..0.0), _) | (_, Some(Number(..0.0))) => converted(eval, first(args), "an integer, 0 or more", None),
        (_, other) => Ok(other),
    }
}

fn double<'a>(eval: &mut Eval<'_, 'a>, args: &'a [Value<'a>]) -> Applied<'a> {
    match first(args) {
        Number(number) => Ok(Some(Number(number))),
        String(text) => converted(eval, first(args), "a number", exact(text.parse().ok())),
        _ => Ok(None),
    }
}

fn bool<'a>(eval: &mut Eval<'_, 'a>, args: &'a [Value<'a>]) -> Applied<'a> {
    match first(args) {
        Bool(true) | String("1" | "t" | "true" | "True" | "TRUE") => Ok(Some(Bool(true))),
        Bool(false) | String("0" | "f" | "false" | "False" | "FALSE") => Ok(Some(Bool(false))),
        other => converted(eval, other, "true or false", None),
    }
}

fn string<'a>(eval: &mut Eval<'_, 'a>, args: &'a [Value<'a>]) -> Applied<'a> {
    Ok(match first(args) {
        String(text) => Some(String(text)),
        value @ (Bool(_) | Number(_) | Timestamp(..) | Duration(..)) => Some(String(eval.spell(value))),
        _ => None,
    })
}

fn timestamp<'a>(eval: &mut Eval<'_, 'a>, args: &'a [Value<'a>]) -> Applied<'a> {
    let nanos = match first(args) {
        value @ Timestamp(..) => return Ok(Some(value)),
        String(text) => time::parse_timestamp(text),
        Number(seconds) => (seconds.fract() == 0.0).then(|| time::nanos(seconds as i64, 0)),
        _ => return Ok(None),
    };
    converted(
        eval,
        first(args),
        "a time with its offset, such as 2027-01-02T10:00:00Z",
        nanos.and_then(time::timestamp),
    )
}

fn duration<'a>(eval: &mut Eval<'_, 'a>, args: &'a [Value<'a>]) -> Applied<'a> {
    match first(args) {
        value @ Duration(..) => Ok(Some(value)),
        String(text) => converted(eval, first(args), "a duration", time::parse_duration(text).and_then(time::duration)),
        _ => Ok(None),
    }
}

/// A part of a timestamp, or a duration counted in units of `unit_millis` where that is not zero. As CEL has it,
/// a duration's milliseconds are only those past its last whole second.
fn part<'a>(
    eval: &mut Eval<'_, 'a>,
    args: &'a [Value<'a>],
    unit_millis: i128,
    of: fn(NaiveDateTime) -> u32,
) -> Applied<'a> {
    let number = |civil| Number(of(civil).into());
    match *args {
        [Timestamp(nanos, seconds)] => Ok(time::civil(seconds, nanos).map(number)),
        [Timestamp(nanos, seconds), String(zone)] => {
            let civil = time::parse_offset(zone).and_then(|offset| time::civil(seconds + offset, nanos));
            converted(eval, String(zone), "an offset such as +02:00", civil.map(number))
        }
        [Duration(nanos, seconds)] => Ok(time::nanos(seconds, nanos)
            .checked_div(unit_millis * time::MILLISECOND)
            .map(|count| Number(if unit_millis == 1 { count % 1000 } else { count } as f64))),
        _ => Ok(None),
    }
}
