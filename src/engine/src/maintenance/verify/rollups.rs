//! The charts' rollups against the ledger, a day at a time as the deliveries are read.

use std::mem::take;

use infi_domain::id::time_of;
use infi_domain::{DAY, HOUR, Millis, format};

use super::{Kind, Pass};
use crate::base::error::Result;
use crate::index::{Rollups, start_of};
use crate::store::rollups::{Counts, STATUSES};
use crate::store::{Destination, Writes};

/// As far back as a chart goes.
const CHARTED: Millis = 60 * DAY;

pub struct RollupCheck {
    pub right: Rollups,
    next_day: Millis,
    /// An answer's time stays in its hour after its delivery has expired. So once anything has expired, a rollup
    /// may rightly hold more answers than the history does.
    has_expired_history: bool,
}

impl Pass<'_> {
    pub(super) async fn start_rollup_check(&mut self) -> Result<RollupCheck> {
        let first_event = self.snapshot.first_id("events").await?;
        let first_transaction = self.snapshot.first_id("transactions").await?;
        let start =
            first_event.map_or(Millis::MAX, |event| time_of(event) - DAY).min(self.verifier.clock.now() - CHARTED);
        Ok(RollupCheck {
            right: take(&mut self.pending.rollups),
            next_day: start_of(DAY, start),
            has_expired_history: first_transaction.is_some_and(|first| first < first_event.unwrap_or(i64::MAX)),
        })
    }

    /// Checks the days that are complete once the events up to `read_up_to` are in. `None` is after the last event.
    pub(super) async fn check_rollups(&mut self, check: &mut RollupCheck, read_up_to: Option<Millis>) -> Result<()> {
        // The hour allows for an attempt made by a node whose clock is behind.
        let end = match read_up_to {
            Some(time) => start_of(DAY, time - HOUR),
            None => check.right.latest_hour().unwrap_or(0).max(self.verifier.clock.now()) + DAY,
        };
        while check.next_day < end {
            let day = check.next_day;
            check.next_day += DAY;
            let mut right = check.right.take_before(day + DAY);
            right.retain(|key, _| key.start >= day);
            let mut pairs = Vec::new();
            for (key, stored) in self.snapshot.rollups_of_day(day).await? {
                pairs.push((key, stored, right.remove(&key).unwrap_or_default()));
            }
            pairs.extend(right.into_iter().map(|(key, right)| (key, Counts::default(), right)));

            let mut repairs = Writes::of_a_command();
            for (key, stored, mut right) in pairs {
                if check.has_expired_history {
                    right.iter_mut().zip(stored).skip(STATUSES).for_each(|(right, stored)| *right = stored.max(*right));
                }
                if stored != right {
                    let period = if key.span == DAY { "day" } else { "hour" };
                    let (start, stored_text, right_text) =
                        (format::moment(key.start), described(stored), described(right));
                    let difference =
                        format_args!("the {period} from {start} has {stored_text}, and should have {right_text}");
                    self.found(Kind::Rollup, key.merchant_id, difference);
                    repairs.add_to_rollup(key, std::array::from_fn(|index| right[index].saturating_sub(stored[index])));
                }
            }
            self.repair(Destination::Index, repairs).await?;
        }
        Ok(())
    }
}

fn described(counts: Counts) -> String {
    let [pending, success, failed, ref times @ ..] = counts;
    let answers = times.iter().copied().fold(0, i64::saturating_add);
    format!("{pending} pending, {success} succeeded, {failed} failed and {answers} timed answers")
}
