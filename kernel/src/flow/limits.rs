//! Limits: exact sums over sliding windows, kept as running totals.
//!
//! A total's record has the sum and the newest uses. Older uses lie in pages, which are read once, when
//! they expire. So a call costs the same however many uses the window holds.

use rust_decimal::{Decimal, RoundingStrategy};
use serde::{Deserialize, Serialize};

use super::refused::Refused;
use super::witness::Witness;
use crate::decide::Judge;
use crate::policy::{Formula, Limit, Per};
use crate::protocol::{Code, FailureCode, Layer, Millis, Usage, Verdict};
use crate::records::{Space, Work, Worked, failed};
use crate::value::text::{Plain, Quoted, Wait};
use crate::value::{Value, decimal};

const PAGE_USES: usize = 16;
/// Pages asked for at once when the next one is not at hand.
const PAGES_AHEAD: u64 = 32;
/// With amounts below 2^53, sums with this many places fit a `Decimal` exactly. Finer amounts round up.
const PLACES: u32 = 12;

type Uses = Vec<(Millis, Decimal)>;

#[derive(Default, Deserialize, Serialize)]
struct Total {
    sum: Decimal,
    /// The latest time seen. The window never runs backwards.
    clock: Millis,
    /// Uses up to this time have left the sum.
    expired: Option<Millis>,
    /// The time of the oldest use in the sum, so that no page is read before it is due.
    oldest: Option<Millis>,
    /// Pages `first..next` are stored, and `newest` will become page `next`.
    first: u64,
    next: u64,
    newest: Uses,
}

/// What one call has reserved of one total.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Share {
    pub(super) key: String,
    page: u64,
    time: Millis,
    pub(super) amount: Decimal,
}

/// A total is kept under its limit's name, so a new policy that keeps the name keeps the total.
/// `per` has an empty text for the flow, which stands for `root`.
pub(super) fn key(space: &Space, root: &str, limit: &Limit, per: &[String]) -> String {
    let per: Vec<_> = per.iter().map(|part| if part.is_empty() { root } else { part }).collect();
    // A digest, since the values may be personal and no prune erases a total.
    space.key("limit", &[limit.name, &crate::digest::short(&per)])
}

fn page_key(key: &str, page: u64) -> String {
    format!("{key}~{page}")
}

/// The limit, what it is counted per, and the amount that the call takes, if that fits.
pub(super) fn check<'a>(
    judge: &mut Judge<'_, 'a>,
    witness: &Witness<'_, 'a>,
    limit: &'a Limit<'a>,
) -> Result<(&'a Limit<'a>, Vec<String>, Decimal), Refused<'a>> {
    let measured = measure(judge, witness, limit);
    let outcome = if measured.as_ref().is_ok_and(Measured::fits) { Verdict::Accept } else { Verdict::Reject };
    judge.step(Layer::Limits, outcome, || (limit.name.into(), Some(limit.place.to_string())));
    let measured = measured?;
    let Measured { used, amount, max, .. } = measured;
    if let Some(step) = judge.last_step() {
        let [used, needs, max] = [used, amount, max].map(|number| number.to_string());
        step.reads.push(("used".into(), format!("{used} of {max}")));
        step.budget = Some(Usage { per: measured.per.clone(), used, needs, max });
    }
    if measured.fits() {
        return Ok((limit, measured.per, amount));
    }
    let reason = format!("the limit {} allows {max}; {used} is used, and the call needs {amount}", Quoted(limit.name));
    let usual = || format!("The call does not fit in the limit \"{}\".{}", limit.name, measured.remedy(witness, limit));
    Err(Refused::stated(
        Code::LimitExceeded,
        reason,
        limit.feedback.as_ref().map_or_else(usual, |text| text.render(&mut judge.eval)),
    ))
}

/// A call against one total.
struct Measured {
    per: Vec<String>,
    used: Decimal,
    amount: Decimal,
    max: Decimal,
}

impl Measured {
    fn fits(&self) -> bool {
        self.used.checked_add(self.amount).is_some_and(|sum| sum <= self.max)
    }

    /// What would fit, and when this call would. A bound or an amount that comes from facts stays hidden.
    fn remedy(&self, witness: &Witness, limit: &Limit) -> String {
        let Self { per, used, amount, max } = self;
        if !limit.sum.iter().chain([&limit.max]).all(|formula| formula.expr.is_open()) {
            return String::new();
        }
        // The total of an account or an order tells of what others have done to it.
        let is_foreign = |part: &Per| matches!(part, Per::Value(own) if !["agent", "tenant"].contains(&own.source));
        if limit.per.iter().any(is_foreign) {
            return format!(" The limit allows {max} in all.");
        }
        let left = (max - used).max(Decimal::ZERO).normalize();
        let wait = (amount <= max).then(|| witness.wait_for(limit, per, amount - (max - used))).flatten();
        let again = wait.map(|wait| format!(" It will fit in {}.", Wait(wait))).unwrap_or_default();
        format!(" The limit allows {max}, of which {left} is left.{again}")
    }
}

fn measure<'a>(
    judge: &mut Judge<'_, 'a>,
    witness: &Witness<'_, 'a>,
    limit: &'a Limit<'a>,
) -> Result<Measured, Refused<'a>> {
    let unfit = |what: String| {
        let feedback = "The call cannot be counted against a limit. Check that its amounts are numbers, 0 or more.";
        Refused::stated(
            Code::RuleError,
            format!("the limit {} cannot be applied: {what}", Quoted(limit.name)),
            feedback,
        )
    };
    let mut per = Vec::new();
    for part in &limit.per {
        per.push(match part {
            Per::Flow => String::new(),
            Per::User => judge.proposal.extras.user_id().ok_or_else(|| unfit("the flow's user has no `id`".into()))?,
            Per::Value(formula) => match judge.value_of(formula)? {
                Value::String("") | Value::Null | Value::List(_) | Value::Map(_) => {
                    Err(unfit(format!("{} names nothing", Quoted(formula.source))))?
                }
                value => Plain(value).to_string(),
            },
        });
    }
    let mut number = |formula: &'a Formula<'a>, rounding| {
        let value = judge.value_of(formula)?;
        let exact = value.as_number().filter(|number| *number >= 0.0).and_then(decimal);
        let wrong = || {
            unfit(format!("{} is {}, and must be a number, 0 or more", Quoted(formula.source), Quoted(Plain(value))))
        };
        exact.map(|number| number.round_dp_with_strategy(PLACES, rounding)).ok_or_else(wrong)
    };
    let amount = limit.sum.as_ref().map_or(Ok(Decimal::ONE), |sum| number(sum, RoundingStrategy::AwayFromZero))?;
    let max = number(&limit.max, RoundingStrategy::ToZero)?;
    let used = witness.used(limit, &per).ok_or_else(|| unfit("its total is not at hand".into()))?.normalize();
    Ok(Measured { per, used, amount, max })
}

/// How long it takes until `excess` has left the window. Past the first pages, it is how long until all has.
pub(super) fn wait_for(work: &Work, key: &str, window: Millis, mut excess: Decimal) -> Worked<Millis> {
    let total: Total = work.records.get(key)?.unwrap_or_default();
    let leaves_in = |time: Millis| time.saturating_add(window).saturating_sub(work.now);
    for page in (total.first..=total.next).take(PAGES_AHEAD as usize) {
        let uses = if page == total.next { total.newest.clone() } else { total.page(work, key, page, 0)? };
        for (time, amount) in uses.into_iter().filter(|(time, _)| !total.has_expired(*time)) {
            excess -= amount;
            if excess <= Decimal::ZERO {
                return Ok(leaves_in(time));
            }
        }
    }
    Ok(leaves_in(total.clock))
}

/// The sum of the uses within the window, after dropping those that have left it.
pub(super) fn used(work: &Work, key: &str, window: Option<Millis>) -> Worked<Decimal> {
    let mut total: Total = work.records.get(key)?.unwrap_or_default();
    let clock = total.clock.max(work.now);
    let Some(cutoff) = window
        .map(|window| clock.saturating_sub(window))
        .filter(|cutoff| total.oldest.is_some_and(|oldest| oldest <= *cutoff))
    else {
        return Ok(total.sum);
    };
    let first = total.first;
    total.oldest = None;
    while total.oldest.is_none() && total.first < total.next {
        let page = total.page(work, key, total.first, total.first - first)?;
        total.drop_until(&page, cutoff);
        if total.oldest.is_none() {
            work.records.delete(&page_key(key, total.first));
            total.first += 1;
        }
    }
    if total.oldest.is_none() {
        let newest = std::mem::take(&mut total.newest);
        total.drop_until(&newest, cutoff);
        total.newest = newest.into_iter().filter(|(time, _)| *time > cutoff).collect();
    }
    (total.expired, total.clock) = (Some(cutoff), clock);
    work.records.put(key, &total);
    Ok(total.sum)
}

impl Total {
    fn has_expired(&self, time: Millis) -> bool {
        self.expired.is_some_and(|expired| time <= expired)
    }

    fn drop_until(&mut self, uses: &Uses, cutoff: Millis) {
        let due = uses.iter().filter(|(time, _)| *time <= cutoff && !self.has_expired(*time));
        self.sum -= due.map(|(_, amount)| amount).sum::<Decimal>();
        self.oldest = uses.iter().map(|(time, _)| *time).find(|time| *time > cutoff);
    }

    /// A page that seems missing is only not cached. The failure is then never seen: the commit finds
    /// the page, and those asked for with it, and the batch is decided again. Asking for as many
    /// again as have been `read` keeps the tries few.
    fn page(&self, work: &Work, key: &str, page: u64, read: u64) -> Worked<Uses> {
        work.records.get(&page_key(key, page))?.map_or_else(
            || {
                (page..self.next.min(page + PAGES_AHEAD + read))
                    .for_each(|ahead| _ = work.records.text(&page_key(key, ahead)));
                failed(FailureCode::StoreUnavailable, format!("the record `{}` is missing", page_key(key, page)))
            },
            Ok,
        )
    }
}

pub(super) fn reserve(work: &Work, key: String, window: Option<Millis>, amount: Decimal) -> Worked<Share> {
    let mut total: Total = work.records.get(&key)?.unwrap_or_default();
    let time = total.clock.max(work.now);
    match total.newest.last_mut() {
        // Without a window one use is enough, and still expires if a later policy adds a window.
        Some(last) if last.0 == time || window.is_none() => *last = (time, last.1 + amount),
        _ => {
            if total.newest.len() == PAGE_USES {
                work.records.put(&page_key(&key, total.next), &std::mem::take(&mut total.newest));
                total.next += 1;
            }
            total.newest.push((time, amount));
        }
    }
    (total.sum, total.clock, total.oldest) = (total.sum + amount, time, total.oldest.or(Some(time)));
    work.records.put(&key, &total);
    Ok(Share { key, page: total.next, time, amount })
}

/// Gives a share back, unless it has left the window already.
pub(super) fn release(work: &Work, Share { key, page, time, amount }: &Share) -> Worked<()> {
    let Some(mut total) = work.records.get::<Total>(key)?.filter(|total| !total.has_expired(*time)) else {
        return Ok(());
    };
    let mut uses = if *page == total.next { total.newest.clone() } else { total.page(work, key, *page, 0)? };
    let Some(own) = uses.iter_mut().find(|(used_at, _)| used_at >= time) else { return Ok(()) };
    own.1 -= amount;
    total.sum -= amount;
    if *page == total.next {
        total.newest = uses
    } else {
        work.records.put(&page_key(key, *page), &uses)
    }
    work.records.put(key, &total);
    Ok(())
}
