//! Holds each value of an argument to the sources that the policy names for it.

use super::marks::INPUT;
use super::refused::Refused;
use super::witness::Witness;
use crate::decide::{Judge, Refusal};
use crate::expr::{Collection, Source, World};
use crate::policy::{Sourced, Tool, Voucher};
use crate::protocol::{Layer, Verdict};
use crate::value::Value;
use crate::value::links::{links, whole_link};
use crate::value::text::{Plain, Quoted};
use crate::value::words::{comparable, keys_and_leaves};

/// A value that no source vouches for.
pub(super) struct Doubt<'a> {
    pub(super) sourced: &'a Sourced<'a>,
    pub(super) value: String,
}

pub(super) fn check<'a>(
    judge: &mut Judge<'_, 'a>,
    witness: &Witness<'_, 'a>,
    tool: &'a Tool<'a>,
    args: Value<'a>,
) -> Result<Vec<Doubt<'a>>, Refused<'a>> {
    let mut doubts = Vec::new();
    for sourced in &tool.sources {
        let (mut values, before) = (Vec::new(), doubts.len());
        gather(args, sourced.argument, &mut values);
        for value in if sourced.links { values.iter().flat_map(|text| links(text)).collect() } else { values } {
            // A site vouches for the addresses at it, and an address for itself alone.
            let site = value.rsplit_once('@').filter(|_| sourced.links).map(|(_, host)| host);
            let has_source =
                |name| sourced.vouchers.iter().any(|voucher| vouches(judge, witness, voucher, name, sourced.links));
            if ![Some(value.as_str()), site].into_iter().flatten().any(has_source) {
                doubts.push(Doubt { sourced, value });
            }
            judge.eval.budget.spend(crate::bounds::STEPS / crate::bounds::FACTS).map_err(|_| Refusal::OutOfSteps)?;
        }
        let outcome = if doubts.len() == before { Verdict::Accept } else { Verdict::Escalate };
        judge.step(Layer::Sources, outcome, || {
            (format!("`{}` comes from {}", sourced.argument, Plain(sourced.stated)), Some(sourced.place.to_string()))
        });
    }
    Ok(doubts)
}

/// The values under a name such as `to` or `items.sku`, through any lists. What stands in an object's place counts too.
fn gather(holder: Value, path: &str, found: &mut Vec<String>) {
    match holder {
        Value::List(items) => items.iter().for_each(|item| gather(*item, path, found)),
        Value::Map(map) => {
            map.get(path).into_iter().for_each(|value| keys_and_leaves(value, found));
            if let Some((inner, rest)) = path.split_once('.').and_then(|(name, rest)| Some((map.get(name)?, rest))) {
                gather(inner, rest, found);
            }
        }
        other => keys_and_leaves(other, found),
    }
}

/// A lookup that fails is noted by the witness, and overrules the answer.
fn vouches<'a>(
    judge: &mut Judge<'_, 'a>,
    witness: &Witness<'_, 'a>,
    voucher: &'a Voucher<'a>,
    value: &str,
    is_link: bool,
) -> bool {
    match voucher {
        Voucher::Input if !is_link => witness.was_said(value).unwrap_or(false),
        Voucher::Input => witness.is_marked(INPUT, value, true),
        Voucher::Field(source) => witness.is_marked(source, value, is_link),
        Voucher::Collection(collection) => holds(judge, witness, collection, value, is_link),
    }
}

/// A collection of records holds its keys, and any other its values.
fn holds<'a>(
    judge: &mut Judge<'_, 'a>,
    witness: &Witness<'_, 'a>,
    collection: &'a Collection<'a>,
    value: &str,
    is_link: bool,
) -> bool {
    let (wanted, eval) = (comparable(value), &mut judge.eval);
    match &collection.source {
        Source::Fixed(listed) if listed.as_map().is_none() => {
            let is_it = |item: &Value| match *item {
                Value::String(text) if is_link => whole_link(text).is_some_and(|link| link == wanted),
                Value::String(text) => text.len() == wanted.len() && comparable(text) == wanted,
                other => Plain(other).to_string() == wanted,
            };
            eval.budget.spend(listed.one_or_many().len()).is_ok() && listed.one_or_many().iter().any(is_it)
        }
        _ => {
            let keys = [Some(value.into()), Some(wanted), is_link.then(|| ["www.", value].concat())];
            keys.iter()
                .flatten()
                .any(|key: &String| matches!(witness.record(collection, eval.arena.alloc_str(key)), Ok(Some(_))))
        }
    }
}

/// What an approver is told of each value.
pub(super) fn in_words(witness: &Witness, tool: &Tool, doubts: &[Doubt]) -> Vec<String> {
    let origins = witness.first_shown(&doubts.iter().map(|doubt| doubt.value.as_str()).collect::<Vec<_>>());
    let worded = |(Doubt { sourced, value }, origin): (&Doubt, String)| {
        let is_secret = tool.secret.iter().any(|name| sourced.argument.split('.').next() == Some(name));
        let shown = if is_secret { "the secret".into() } else { Quoted(value).to_string() };
        let origin = if origin.is_empty() {
            "no result is known to have shown it".into()
        } else {
            format!("it first showed in the result of {origin}")
        };
        format!("{shown} in `{}` comes from none of {}; {origin}", sourced.argument, Plain(sourced.stated))
    };
    doubts.iter().zip(origins).map(worded).collect()
}
