//! Counts by hour and by day, for the charts.

use infi_domain::Millis;
use infi_domain::delivery::latency::EDGES;
use sqlx::FromRow;

use super::backend::bulk::{Action, Bulk, row};
use super::backend::query::Value;
use super::{Store, Writes, sql};
use crate::base::error::Result;
use crate::base::ids::MerchantKey;

/// Pending, success and failed.
pub const STATUSES: usize = 3;

/// Deliveries in each status, then answers in each latency bucket.
pub type Counts = [i64; STATUSES + EDGES.len()];

#[derive(FromRow, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct RollupKey {
    pub span: Millis,
    pub start: Millis,
    pub merchant_id: MerchantKey,
}

macro_rules! counters {
    ($first:ident $(, $name:ident)*) => {
        static ROLLUPS: Bulk = Bulk {
            table: "rollups",
            columns: &["span", "start", "merchant_id", stringify!($first), $(stringify!($name)),*],
            action: Action::Insert(concat!(
                "ON CONFLICT (span, start, merchant_id) DO UPDATE SET ",
                counters!(@add $first), $(", ", counters!(@add $name)),*
            )),
        };

        #[derive(FromRow)]
        pub(super) struct RollupRow {
            #[sqlx(flatten)]
            pub key: RollupKey,
            $first: i64,
            $($name: i64),*
        }

        impl RollupRow {
            pub fn counts(&self) -> Counts {
                [self.$first, $(self.$name),*]
            }
        }
    };
    (@add $name:ident) => { concat!(stringify!($name), " = rollups.", stringify!($name), " + excluded.", stringify!($name)) };
}

counters!(
    pending,
    success,
    failed,
    within_5,
    within_10,
    within_25,
    within_50,
    within_75,
    within_100,
    within_150,
    within_200,
    within_300,
    within_500,
    within_750,
    within_1000,
    within_2000,
    within_4000,
    within_6000,
    within_8000
);

impl Writes {
    pub fn add_to_rollup(&mut self, key: RollupKey, change: Counts) {
        let key: [Value; 3] = row![key.span, key.start, key.merchant_id];
        self.values_of(&ROLLUPS).extend(key.into_iter().chain(change.map(Value::from)));
    }
}

pub(super) fn select_rollups(condition: &str) -> super::Sql {
    sql(format!("SELECT {} FROM rollups WHERE {condition}", ROLLUPS.columns.join(", ")))
}

impl Store {
    pub async fn rollups(
        &self,
        merchant: MerchantKey,
        span: Millis,
        starts: &[Millis],
    ) -> Result<Vec<(Millis, Counts)>> {
        let select = select_rollups("span = $1 AND start = ANY($2) AND merchant_id = $3");
        let rows: Vec<RollupRow> = select.bind(span).bind(starts).bind(merchant).all(self).await?;
        Ok(rows.iter().map(|row| (row.key.start, row.counts())).collect())
    }
}
