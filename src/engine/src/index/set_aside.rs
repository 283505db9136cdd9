//! Gets a round past changes that can't be applied, so that one merchant's trouble stops no one else.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Indexer;
use super::round::Round;
use crate::base::error::{Error, Result};
use crate::base::ids::MerchantKey;
use crate::formats::journal::{self, Change};
use crate::store::index::JournalRow;
use crate::store::set_aside::{SetAside, Subject};

/// Changes of different shares touch different rows, so each share can be tried alone.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Share {
    merchant: MerchantKey,
    subject: Subject,
}

impl Share {
    fn of(change: &Change<'_>) -> Self {
        let subject = if change.transaction_id().is_some() { Subject::Transaction } else { Subject::Deliveries };
        Self { merchant: change.merchant(), subject }
    }
}

fn readable_changes(rows: &[JournalRow]) -> impl Iterator<Item = Change<'_>> {
    rows.iter().flat_map(|row| journal::read(row.format, &row.changes)).flatten()
}

impl Indexer {
    /// Whether the round's own changes are at fault, and not an outage or another node's round.
    pub(super) async fn would_fail_again(&self, round: &Round, error: &Error) -> Result<bool> {
        Ok(match error {
            Error::BadRow(_) | Error::Corrupt(_) => true,
            Error::Stale => self.store.index_progress().await?.version == round.progress.version,
            _ => false,
        })
    }

    /// Commits the round with what can't be applied set aside, in the same commit.
    pub(super) async fn commit_what_applies(&self, round: Round) -> Result<()> {
        let (mut readable, mut aside) = (Vec::new(), Vec::new());
        for row in round.rows.iter() {
            match journal::read(row.format, &row.changes).find_map(Result::err) {
                None => readable.push(row.clone()),
                Some(error) => aside.extend(row.merchants().map(|merchant| SetAside {
                    changes: row.changes.clone(),
                    ..SetAside::new(merchant, Subject::Unknown, error.to_string(), row.format)
                })),
            }
        }
        let round = Round { rows: Arc::new(readable), ..round };

        let failing = self.failing_shares(&round).await?;
        for change in readable_changes(&round.rows) {
            let share = Share::of(&change);
            if let Some(cause) = failing.get(&share) {
                aside.push(SetAside {
                    transaction_id: change.transaction_id().map(str::to_owned),
                    changes: postcard::to_stdvec(&change)?,
                    ..SetAside::new(share.merchant, share.subject, cause.clone(), journal::FORMAT)
                });
            }
        }

        let (mut writes, progress) = self.plan(&round, move |change| !failing.contains_key(&Share::of(change))).await?;
        let mut counts = BTreeMap::<(MerchantKey, String), usize>::new();
        for (position, row) in aside.into_iter().enumerate() {
            *counts.entry((row.merchant_id, row.cause.clone())).or_default() += 1;
            writes.set_aside(SetAside { id: progress.key(position), ..row });
        }
        self.store.commit_index(writes, progress, &round.taken).await?;
        for ((merchant, cause), count) in counts {
            let merchant =
                self.directory.cached(merchant).await.map_or(merchant.to_string(), |it| it.public_id.clone());
            tracing::error!(merchant, count, cause, "changes were set aside: run `infi-webhooks reindex`");
        }
        Ok(())
    }

    /// Finds them by halves, in commits that are rolled back. Each comes with its error.
    async fn failing_shares(&self, round: &Round) -> Result<BTreeMap<Share, String>> {
        let all: BTreeSet<Share> = readable_changes(&round.rows).map(|change| Share::of(&change)).collect();
        let (mut suspects, mut failing) = (vec![Vec::from_iter(all)], BTreeMap::new());
        while let Some(shares) = suspects.pop() {
            let taken = shares.clone();
            let tried = async {
                let planned = self.plan(round, move |change| taken.binary_search(&Share::of(change)).is_ok());
                let (writes, progress) = planned.await?;
                self.store.rehearse_index(writes, progress).await
            };
            let Err(error) = tried.await else { continue };
            if shares.is_empty() || !self.would_fail_again(round, &error).await? {
                return Err(error);
            } else if let [share] = shares[..] {
                failing.insert(share, error.to_string());
            } else {
                suspects.extend(shares.chunks(shares.len().div_ceil(2)).map(<[Share]>::to_vec));
            }
        }
        Ok(failing)
    }
}
