//! Adds a round's deliveries and answers to the hours and days that they belong to.

use std::collections::BTreeMap;

use infi_domain::delivery::outcome::{Fault, Outcome};
use infi_domain::delivery::{State, latency};
use infi_domain::format::SAO_PAULO_OFFSET;
use infi_domain::id::time_of;
use infi_domain::{DAY, HOUR, Millis};
use rustc_hash::FxHashMap;

use crate::base::ids::MerchantKey;
use crate::formats::journal::ListedState;
use crate::store::Writes;
use crate::store::rollups::{Counts, RollupKey, STATUSES};

/// The start of the São Paulo hour or day that holds `at`.
pub fn start_of(span: Millis, at: Millis) -> Millis {
    at - (at + SAO_PAULO_OFFSET).rem_euclid(span)
}

/// Changes by hour and merchant.
#[derive(Default)]
pub struct Rollups(FxHashMap<(Millis, MerchantKey), Counts>);

impl Rollups {
    fn at(&mut self, merchant: MerchantKey, at: Millis) -> &mut Counts {
        self.0.entry((start_of(HOUR, at), merchant)).or_default()
    }

    /// A delivery counts where it was created, so that a bar agrees with the history that it links to.
    pub fn moved(&mut self, merchant: MerchantKey, delivery: i64, from: Option<ListedState>, to: Option<ListedState>) {
        for (listed_state, change) in [(from, -1), (to, 1)] {
            if let Some(state) = listed_state.and_then(|listed_state| State::from_code(listed_state.state)) {
                self.at(merchant, time_of(delivery))[state.status() as usize] += change;
            }
        }
    }

    /// A timeout counts as the slowest answer. A connection that failed at once is no answer at all.
    pub fn attempted(&mut self, merchant: MerchantKey, at: Millis, duration: Millis, outcome: Outcome, times: i64) {
        if outcome.fault().is_none_or(|fault| fault == Fault::Timeout) {
            self.at(merchant, at)[STATUSES + latency::bucket(duration)] += times;
        }
    }

    /// Takes out the hours before `end`, and adds the days that they make up.
    pub fn take_before(&mut self, end: Millis) -> BTreeMap<RollupKey, Counts> {
        let mut rows = BTreeMap::<_, Counts>::new();
        for ((hour, merchant_id), change) in self.0.extract_if(|(hour, _), _| *hour < end) {
            for span in [HOUR, DAY] {
                let sum = rows.entry(RollupKey { span, start: start_of(span, hour), merchant_id }).or_default();
                sum.iter_mut().zip(change).for_each(|(sum, change)| *sum += change);
            }
        }
        rows
    }

    pub fn latest_hour(&self) -> Option<Millis> {
        self.0.keys().map(|(hour, _)| *hour).max()
    }

    pub fn write(mut self, writes: &mut Writes) {
        self.take_before(Millis::MAX).into_iter().for_each(|(key, change)| writes.add_to_rollup(key, change));
    }
}
