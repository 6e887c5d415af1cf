//! Times and durations as people write them.

use anyhow::{Context, Result};
use dimgate::protocol::Millis;
use jiff::{Span, SpanRelativeTo, Timestamp};

pub(crate) fn parse(text: &str) -> Result<Millis> {
    let time = text.parse::<Timestamp>().ok();
    time.map(Timestamp::as_millisecond).context("expected a time with its offset, such as `2027-01-02T10:00:00Z`")
}

pub(crate) fn parse_duration(text: &str) -> Result<Millis> {
    let duration = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let millis = duration.ok().and_then(|duration| Millis::try_from(duration.as_millis()).ok());
    millis.filter(|millis| *millis >= 0).context("expected a duration, such as `90d` or `12h`")
}

pub(crate) fn format(millis: Millis) -> String {
    Timestamp::from_millisecond(millis).map_or_else(|_| format!("{millis} ms"), |time| format!("{time:.0}"))
}
