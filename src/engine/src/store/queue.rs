//! The queue: a partial index over pending deliveries, by target and due time.

use infi_domain::Millis;
use infi_domain::id::DeliveryId;
use sqlx::FromRow;

use super::deliveries::TargetState;
use super::{Store, Tx, sql};
use crate::base::error::Result;
use crate::base::ids::{MerchantKey, TargetId};

/// A lease is the due time pushed forward, plus a token that no earlier holder had.
pub(super) const TAKE_LEASE: &str = "due_at = $1, lease = version + 1, version = version + 1";

#[derive(Clone, Copy)]
pub struct Claim {
    pub merchant: MerchantKey,
    pub target: TargetId,
    /// Nothing is known to be due before this. Starting here skips index entries that await vacuum.
    pub due_from: Millis,
    pub most: usize,
}

#[derive(FromRow)]
pub struct Backlog {
    pub target_id: TargetId,
    pub merchant_id: MerchantKey,
    pub due_at: Millis,
    #[sqlx(rename = "paused", try_from = "Option<i64>")]
    pub state: TargetState,
}

#[derive(FromRow)]
pub struct NextDue {
    pub target: TargetId,
    /// `None` when nothing is pending.
    pub due_at: Option<Millis>,
}

pub struct MerchantTarget {
    pub merchant: MerchantKey,
    pub target: TargetId,
}

impl Store {
    /// Every target that has pending deliveries. It hops from one to the next, however long their backlogs.
    pub async fn backlogs(&self) -> Result<Vec<Backlog>> {
        sql("WITH RECURSIVE hops(id) AS (
                SELECT (SELECT id FROM deliveries WHERE due_at IS NOT NULL ORDER BY target_id, due_at LIMIT 1)
                UNION ALL
                SELECT (SELECT id FROM deliveries
                    WHERE due_at IS NOT NULL AND target_id > (SELECT target_id FROM deliveries WHERE id = hops.id)
                    ORDER BY target_id, due_at LIMIT 1)
                FROM hops WHERE hops.id IS NOT NULL)
            SELECT d.target_id, d.due_at,
                (SELECT merchant_id FROM targets WHERE id = d.target_id) AS merchant_id,
                (SELECT paused FROM webhooks WHERE target_id = d.target_id) AS paused
            FROM deliveries d WHERE d.id IN (SELECT id FROM hops)")
        .all(self)
        .await
    }

    /// How many deliveries are pending, and how long the most overdue has waited.
    pub async fn queue_state(&self, now: Millis) -> Result<(i64, Millis)> {
        let (depth, backlogs) = tokio::try_join!(self.queue_depth(), self.backlogs())?;
        let oldest =
            backlogs.iter().filter(|backlog| backlog.state == TargetState::Active).map(|backlog| backlog.due_at).min();
        Ok((depth, oldest.map_or(0, |due_at| (now - due_at).max(0))))
    }

    /// Leases due deliveries until `until`, oldest first within each target.
    pub async fn claim(&self, claims: &[Claim], now: Millis, until: Millis) -> Result<Vec<DeliveryId>> {
        match self {
            Self::Sqlite(sqlite) => sqlite.claim(claims.to_vec(), now, until).await,
            Self::Postgres(postgres) => Box::pin(postgres.claim(claims, now, until)).await,
        }
    }

    /// What comes next from where each claim started.
    pub async fn next_due(&self, claims: &[Claim]) -> Result<Vec<NextDue>> {
        let lanes = match self {
            Self::Sqlite(_) => "(SELECT value AS target, $2 ->> key AS due_from FROM json_each($1)) lane",
            Self::Postgres(_) => "unnest($1, $2) AS lane(target, due_from)",
        };
        let (targets, froms): (Vec<TargetId>, Vec<Millis>) =
            claims.iter().map(|claim| (claim.target, claim.due_from)).unzip();
        let next = "SELECT due_at FROM deliveries WHERE target_id = lane.target AND due_at >= lane.due_from
            ORDER BY due_at LIMIT 1";
        sql(format!("SELECT target, ({next}) AS due_at FROM {lanes}"))
            .bind(targets.as_slice())
            .bind(froms.as_slice())
            .all(self)
            .await
    }

    /// Makes due now what is leased until some time in `now..=until`.
    pub async fn break_leases(&self, targets: &[TargetId], now: Millis, until: Millis) -> Result<()> {
        let update = sql("UPDATE deliveries SET due_at = $2, lease = 0, version = version + 1
            WHERE target_id = ANY($1) AND due_at BETWEEN $2 AND $3 AND lease <> 0");
        self.write(update.bind(targets).bind(now).bind(until)).await.map(drop)
    }

    pub async fn pending_count(&self, target: TargetId) -> Result<i64> {
        sql("SELECT count(*) FROM deliveries WHERE target_id = $1 AND due_at IS NOT NULL")
            .bind(target)
            .scalar(self)
            .await
    }

    /// The URLs that have a pending delivery with a key in `keys`.
    pub async fn pending_among(&self, keys: std::ops::Range<i64>) -> Result<Vec<MerchantTarget>> {
        // Not a join, and no mention of `due_at`: if the queue was empty when PostgreSQL last measured it, it
        // would walk the whole queue once for each group.
        let select = sql("SELECT DISTINCT merchant_id, (SELECT target_id FROM deliveries WHERE state = 0
                AND id = (SELECT min(id) FROM grouped_deliveries WHERE group_id = g.id AND id >= $1 AND id < $2))
            FROM delivery_groups g WHERE state = 0 AND total > 0");
        let oldest: Vec<(MerchantKey, Option<TargetId>)> = select.bind(keys.start).bind(keys.end).all(self).await?;
        Ok(oldest
            .into_iter()
            .filter_map(|(merchant, target)| Some(MerchantTarget { merchant, target: target? }))
            .collect())
    }

    /// Pending deliveries to a URL, if no webhook has it.
    pub async fn orphans(&self, target: TargetId, most: i64) -> Result<Vec<DeliveryId>> {
        sql("SELECT id FROM deliveries WHERE target_id = $1 AND due_at IS NOT NULL
            AND NOT EXISTS (SELECT 1 FROM webhooks WHERE target_id = $1) ORDER BY due_at LIMIT $2")
        .bind(target)
        .bind(most)
        .column(self)
        .await
    }
}

impl Tx {
    pub async fn has_pending(&mut self, target: TargetId) -> Result<bool> {
        let first =
            sql("SELECT id FROM deliveries WHERE target_id = $1 AND due_at IS NOT NULL ORDER BY due_at LIMIT 1");
        first.bind(target).has_row(self).await
    }
}
