//! Holds the kernel to a model of limits, approvals and at-most-once, over random histories.
//!
//! `MODEL_CASES` is the least number of answers to compare, and `MODEL_SEED` the seed of the first history.

#![cfg(test)]

mod action;
mod actors;
mod approvals;
mod found;
mod history;
mod limits;
mod model;
mod store;
mod terms;
mod translate;
mod twins;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a whole number"))
}

#[test]
fn the_kernel_agrees_with_the_model() {
    let (cases, first) = (setting("MODEL_CASES", 4000), setting("MODEL_SEED", 0));
    let (mut tally, mut seed) = (history::Tally::default(), first);
    while tally.cases < cases {
        history::run(seed, &mut tally);
        seed += 1;
    }
    println!("{} cases in {} histories", tally.cases, seed - first);
    tally.seen.iter().for_each(|(what, count)| println!("{count:>9} {what}"));
}
