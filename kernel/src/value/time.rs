//! Timestamps and durations. Arithmetic is on nanoseconds, within the ranges that CEL allows.

use std::fmt::{self, Display, Formatter};

use chrono::{DateTime, NaiveDateTime, SecondsFormat};

use super::Value;

const SECOND: i128 = 1_000_000_000;
pub(crate) const MILLISECOND: i128 = 1_000_000;
/// The years 1 to 9999.
const TIMESTAMP_SECONDS: std::ops::RangeInclusive<i64> = -62_135_596_800..=253_402_300_799;

pub(crate) fn nanos(seconds: i64, nanos: u32) -> i128 {
    i128::from(seconds) * SECOND + i128::from(nanos)
}

fn split(nanos: i128) -> Option<(i64, u32)> {
    Some((nanos.div_euclid(SECOND).try_into().ok()?, nanos.rem_euclid(SECOND) as u32))
}

pub(crate) fn timestamp<'a>(nanos: i128) -> Option<Value<'a>> {
    split(nanos).filter(|(seconds, _)| TIMESTAMP_SECONDS.contains(seconds)).map(|(s, n)| Value::Timestamp(n, s))
}

/// At most 292 years either way.
pub(crate) fn duration<'a>(nanos: i128) -> Option<Value<'a>> {
    split(nanos).filter(|_| i64::try_from(nanos).is_ok()).map(|(s, n)| Value::Duration(n, s))
}

#[inline]
pub(crate) fn from_millis<'a>(millis: i64) -> Value<'a> {
    Value::Timestamp(millis.rem_euclid(1000) as u32 * 1_000_000, millis.div_euclid(1000))
}

/// RFC 3339 with all three places, so that times sort as text.
pub(crate) fn sortable(millis: i64) -> String {
    DateTime::from_timestamp_millis(millis).unwrap_or_default().to_rfc3339_opts(SecondsFormat::Millis, true)
}

/// RFC 3339, in nanoseconds, or what PostgreSQL and people write for it: no seconds, or an offset of hours
/// alone. A time without an offset names no instant, so it is refused, as is a leap second.
pub(crate) fn parse_timestamp(text: &str) -> Option<i128> {
    let completed = || {
        let (minute, rest) = text.split_at_checked("2027-01-02T10:00".len())?;
        let (clock, offset) = rest.split_at(rest.find(['+', '-', 'Z', 'z'])?);
        let (hours, minutes) = offset.split_at_checked(3).unwrap_or((offset, ""));
        let minutes = match minutes.strip_prefix(':').unwrap_or(minutes) {
            _ if hours.len() == 1 => ["", ""],
            "" => [":", "00"],
            given => [":", given],
        };
        DateTime::parse_from_rfc3339(
            &[minute, if clock.is_empty() { ":00" } else { clock }, hours, &minutes.concat()].concat(),
        )
        .ok()
    };
    let time = DateTime::parse_from_rfc3339(text).ok().or_else(completed)?;
    let subsecond = time.timestamp_subsec_nanos();
    (i128::from(subsecond) < SECOND).then(|| nanos(time.timestamp(), subsecond))
}

/// CEL's form, `1h30m` or `-1.5s`, with `d` for 24 hours besides; in nanoseconds.
pub(crate) fn parse_duration(text: &str) -> Option<i128> {
    let (sign, mut rest) =
        text.strip_prefix('-').map_or((1, text.strip_prefix('+').unwrap_or(text)), |rest| (-1, rest));
    if rest == "0" {
        return Some(0);
    }
    let numeric = |letter: char| letter.is_ascii_digit() || letter == '.';
    let mut total: i128 = 0;
    loop {
        let (amount, tail) = rest.split_at_checked(rest.find(|letter| !numeric(letter))?)?;
        let (unit, tail) = tail.split_at_checked(tail.find(numeric).unwrap_or(tail.len()))?;
        let unit = match unit {
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1000,
            "ms" => MILLISECOND,
            "s" => SECOND,
            "m" => 60 * SECOND,
            "h" => 3600 * SECOND,
            "d" => 86_400 * SECOND,
            _ => return None,
        };
        let (whole, fraction) = amount.split_once('.').unwrap_or((amount, ""));
        let digits: i128 = [whole, fraction].concat().parse().ok()?;
        total = total.checked_add(digits.checked_mul(unit)? / 10_i128.checked_pow(fraction.len() as u32)?)?;
        if tail.is_empty() {
            return Some(sign * total);
        }
        rest = tail;
    }
}

/// Seconds east of UTC, from `UTC` or an offset such as `+02:00`. Named zones would need a database that
/// takes an eighth of the module and goes out of date in it.
pub(crate) fn parse_offset(zone: &str) -> Option<i64> {
    let Some((hours, minutes)) = zone.split_once(':') else { return (zone == "UTC").then_some(0) };
    let below = |text: &str, end: u8| text.parse().ok().filter(|number: &u8| *number < end).map(i64::from);
    let size = below(hours.strip_prefix('-').unwrap_or(hours), 24)? * 3600 + below(minutes, 60)? * 60;
    Some(if hours.starts_with('-') { -size } else { size })
}

/// The wall clock so many seconds and nanoseconds after 1970 began on it.
pub(crate) fn civil(seconds: i64, nanos: u32) -> Option<NaiveDateTime> {
    DateTime::from_timestamp(seconds, nanos).map(|time| time.naive_utc())
}

pub(super) fn write_timestamp(out: &mut Formatter, seconds: i64, nanos: u32) -> fmt::Result {
    match civil(seconds, nanos) {
        Some(civil) => {
            let text = civil.and_utc().to_rfc3339_opts(SecondsFormat::Nanos, true);
            write!(out, "{}Z", text.trim_end_matches(['Z', '0']).trim_end_matches('.'))
        }
        None => seconds.fmt(out),
    }
}

pub(super) fn write_duration(out: &mut Formatter, seconds: i64, subsecond: u32) -> fmt::Result {
    let total = nanos(seconds, subsecond);
    let digits = format!("{}.{:09}", total.abs() / SECOND, total.abs() % SECOND);
    write!(out, "{}{}s", if total < 0 { "-" } else { "" }, digits.trim_end_matches('0').trim_end_matches('.'))
}
