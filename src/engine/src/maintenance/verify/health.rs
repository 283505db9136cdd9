//! Rebuilds each URL's health from its last success and the failures since.
//!
//! Health follows the order in which attempts were recorded, and the ledger keeps only their times. So `verify`
//! doesn't judge it, and `reindex` replaces only a row that has missed a success or an incident.

use infi_domain::Millis;
use infi_domain::delivery::health::Health;
use infi_domain::delivery::outcome::Outcome;
use rustc_hash::FxHashMap;

use super::Pass;
use crate::base::error::Result;
use crate::base::ids::{MerchantKey, TargetId};
use crate::store::maintenance::snapshot::{AttemptResult, CHUNK};

struct Replay {
    merchant: MerchantKey,
    health: Health,
    last_success_ended_at: Option<Millis>,
    /// The outcome's code, and the delivery.
    last_failure: Option<(i64, i64)>,
}

/// By target, for each that has an attempt in the history.
#[derive(Default)]
pub struct LastSuccesses(FxHashMap<TargetId, Replay>);

impl LastSuccesses {
    pub fn note(&mut self, merchant: MerchantKey, attempt: &AttemptResult, outcome: Outcome) {
        let unknown = Replay { merchant, health: Health::default(), last_success_ended_at: None, last_failure: None };
        let replay = self.0.entry(attempt.target_id).or_insert(unknown);
        if outcome.is_success() {
            replay.health.last_success_at = replay.health.last_success_at.max(Some(attempt.started_at));
            replay.last_success_ended_at =
                replay.last_success_ended_at.max(Some(attempt.started_at + attempt.duration));
        }
    }
}

impl Pass<'_> {
    pub(super) async fn rebuild_health(&mut self, LastSuccesses(mut replays): LastSuccesses) -> Result<()> {
        self.report_progress("rebuilding health", 0, 0);
        let stored: FxHashMap<_, _> =
            self.snapshot.health().await?.into_iter().map(|row| (row.target_id, row)).collect();
        replays.retain(|target, _| !self.pending.targets.contains(target));
        for (target, replay) in &mut replays {
            // The last success may have expired.
            let known = stored.get(target).and_then(|row| row.health().last_success_at);
            replay.health.last_success_at = replay.health.last_success_at.max(known);
            replay.last_success_ended_at = replay.last_success_ended_at.max(known);
        }

        let incident_delay = self.verifier.incident_delay;
        self.snapshot.sort_failed_attempts().await?;
        let mut failures = self.snapshot.failed_attempts_after([-1; 3]).await?;
        while let Some(last) = failures.last().map(|last| [last.started_at, last.delivery_id, last.number]) {
            for attempt in failures {
                if let Some((replay, outcome)) =
                    replays.get_mut(&attempt.target_id).zip(Outcome::from_code(attempt.outcome))
                    && Some(attempt.started_at + attempt.duration) >= replay.last_success_ended_at
                    && replay.health.apply(outcome, attempt.started_at, incident_delay)
                {
                    replay.last_failure = Some((attempt.outcome, attempt.delivery_id));
                }
            }
            failures = self.snapshot.failed_attempts_after(last).await?;
        }

        let mut changed = Vec::new();
        for (target, mut replay) in replays {
            if let Some(before) = stored.get(&target).map(|row| row.health()) {
                // Only a success ends an incident. Its failures having expired doesn't.
                let has_missed_a_success = replay.health.last_success_at > before.last_success_at;
                let has_missed_an_incident = replay.health.is_failing && !before.is_failing;
                if !has_missed_a_success && !has_missed_an_incident {
                    continue;
                } else if before.is_failing || !replay.health.is_failing {
                    // It is not a new incident, so no one is told of it again.
                    replay.health.incident_at = before.incident_at;
                }
            }
            changed.push((target, replay));
        }
        self.report.health_rebuilt = changed.len() as u64;

        let store = &self.verifier.store;
        for changed in changed.chunks(CHUNK) {
            self.repair_between_rounds(async |_, writes| {
                let current = store.health_of(&changed.iter().map(|(target, _)| *target).collect::<Vec<_>>()).await?;
                let current: FxHashMap<_, _> = current.into_iter().map(|row| (row.target_id, row)).collect();
                // An attempt made since the snapshot knows better.
                for (target, replay) in changed.iter().filter(|(target, _)| current.get(target) == stored.get(target)) {
                    writes.save_health(*target, replay.merchant, replay.health, replay.last_failure);
                }
                Ok(())
            })
            .await?;
        }
        Ok(())
    }
}
