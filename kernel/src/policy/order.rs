//! Puts things that need one another in order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

#[derive(Clone, Default)]
struct Item {
    /// How many of its needs are not placed yet.
    lacking: usize,
    needed_by: Vec<usize>,
    is_placed: bool,
}

/// Gives each position of `needs` after the positions listed there, and otherwise lowest first. One that has to
/// come earlier, because of a circle, is paired with `false`.
pub(super) fn in_order(needs: Vec<Vec<usize>>) -> impl Iterator<Item = (usize, bool)> {
    let (mut items, mut ready) = (vec![Item::default(); needs.len()], BinaryHeap::new());
    for (position, own) in needs.iter().enumerate() {
        own.iter().for_each(|need| items.get_mut(*need).into_iter().for_each(|need| need.needed_by.push(position)));
        items.get_mut(position).into_iter().for_each(|item| item.lacking = own.len());
        if own.is_empty() {
            ready.push(Reverse(position));
        }
    }
    let mut positions = 0..items.len();
    std::iter::from_fn(move || {
        let first_left = || positions.find(|position| items.get(*position).is_some_and(|item| !item.is_placed));
        let position = ready.pop().map(|Reverse(position)| position).or_else(first_left)?;
        let item = items.get_mut(position)?;
        item.is_placed = true;
        let is_ready = item.lacking == 0;
        for later in std::mem::take(&mut item.needed_by) {
            let item = items.get_mut(later)?;
            item.lacking -= 1;
            if item.lacking == 0 && !item.is_placed {
                ready.push(Reverse(later));
            }
        }
        Some((position, is_ready))
    })
}
