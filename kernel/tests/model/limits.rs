//! The model of limits: the shares in each window, added up afresh for each call.

use std::collections::BTreeMap;

use dimgate_kernel::protocol::Millis;

use crate::action::Call;
use crate::terms::{Limit, ONE, Per};

/// The limit, the tenant, and the values under `per`.
type Whose = (usize, u8, Vec<u8>);
pub(crate) type Needs = Vec<(Whose, i64)>;

#[derive(Default)]
pub(crate) struct Totals(BTreeMap<Whose, Total>);

#[derive(Default)]
struct Total {
    shares: Vec<Share>,
    /// When a share last came or went. A window never runs back past that.
    clock: Millis,
}

struct Share {
    amount: i64,
    at: Millis,
    holder: usize,
}

impl Totals {
    /// What the call needs of each limit, if it fits in all.
    pub(crate) fn fit(&mut self, limits: &[Limit], call: &Call, now: Millis) -> Option<Needs> {
        let covering = limits.iter().enumerate().filter(|(_, limit)| limit.tools.contains(&call.tool));
        let need = |(number, limit): (usize, &Limit)| {
            let value = |per: &Per| match per {
                Per::Flow => call.name.flow,
                Per::Agent => call.name.agent,
                Per::Payee => call.args.payee,
            };
            let whose = (number, call.name.tenant, limit.per.iter().map(value).collect());
            let used = self.0.entry(Whose::clone(&whose)).or_default().used(limit.window, now);
            let rounded_up = (call.args.amount + 9) / 10 * 10;
            let amount = if limit.sums { rounded_up } else { ONE };
            (used + amount <= limit.max).then_some((whose, amount))
        };
        covering.map(need).collect()
    }

    pub(crate) fn reserve(&mut self, needs: Needs, holder: usize, now: Millis) {
        for (whose, amount) in needs {
            let total = self.0.entry(whose).or_default();
            total.clock = total.clock.max(now);
            total.shares.push(Share { amount, at: total.clock, holder });
        }
    }

    pub(crate) fn give_back(&mut self, holder: usize) {
        let shares = self.0.values_mut().flat_map(|total| &mut total.shares);
        shares.filter(|share| share.holder == holder).for_each(|share| share.amount = 0);
    }
}

impl Total {
    fn used(&mut self, window: Option<Millis>, now: Millis) -> i64 {
        let (count, now) = (self.shares.len(), self.clock.max(now));
        self.shares.retain(|share| window.is_none_or(|window| now - share.at < window));
        if self.shares.len() < count {
            self.clock = now;
        }
        self.shares.iter().map(|share| share.amount).sum()
    }
}
