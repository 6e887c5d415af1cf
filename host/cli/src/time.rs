//! Times and durations as people write them.

use anyhow::{Context, Result};
use dimgate::protocol::Millis;
use jiff::Timestamp;

pub(crate) fn parse(text: &str) -> Result<Millis> {
    let time = text.parse::<Timestamp>().ok();
    time.map(Timestamp::as_millisecond).context("expected a time with its offset, such as `2027-01-02T10:00:00Z`")
}
