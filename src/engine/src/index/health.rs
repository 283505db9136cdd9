//! Folds a round's attempts into each URL's health.

use infi_domain::Millis;
use infi_domain::delivery::outcome::Outcome;
use rustc_hash::FxHashMap;

use crate::base::ids::{MerchantKey, TargetId};
use crate::store::Writes;
use crate::store::health::HealthRow;

struct Attempt {
    delivery: i64,
    at: Millis,
    outcome: Outcome,
}

/// By target and merchant, in the order recorded.
#[derive(Default)]
pub struct Attempts(FxHashMap<(TargetId, MerchantKey), Vec<Attempt>>);

impl Attempts {
    pub fn note(&mut self, merchant: MerchantKey, target: TargetId, delivery: i64, at: Millis, outcome: Outcome) {
        self.0.entry((target, merchant)).or_default().push(Attempt { delivery, at, outcome });
    }

    pub fn targets(&self) -> Vec<TargetId> {
        self.0.keys().map(|(target, _)| *target).collect()
    }

    pub fn write(self, known: Vec<HealthRow>, incident_delay: Millis, writes: &mut Writes) {
        let mut known: FxHashMap<_, _> = known.into_iter().map(|row| (row.target_id, row)).collect();
        for ((target, merchant), attempts) in self.0 {
            let row = known.remove(&target).unwrap_or_default();
            let (mut health, mut last_failure) = (row.health(), row.last_outcome.zip(row.last_delivery));
            for attempt in attempts {
                if health.apply(attempt.outcome, attempt.at, incident_delay) {
                    last_failure = Some((attempt.outcome.code(), attempt.delivery));
                }
            }
            writes.save_health(target, merchant, health, last_failure);
        }
    }
}
