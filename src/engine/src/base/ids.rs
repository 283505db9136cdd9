//! The ids of rows, and the time-ordered keys that new ones get.

use std::fmt;

use infi_domain::Millis;
use infi_domain::id::KeySequence;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::clock::Clock;

pub struct Ids {
    clock: Clock,
    sequence: Mutex<KeySequence>,
}

impl Ids {
    pub fn new(clock: Clock) -> Self {
        Self { clock, sequence: Mutex::default() }
    }

    pub fn next(&self) -> i64 {
        self.next_at(self.clock.now())
    }

    pub fn next_at(&self, at: Millis) -> i64 {
        self.sequence.lock().next(at, rand::random)
    }
}

/// Declares ids that are stored, in columns and in packed values, as their bare number.
macro_rules! stored_ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, sqlx::Type)]
        #[serde(transparent)]
        #[sqlx(transparent, no_pg_array)]
        pub struct $name(pub i64);

        impl From<$name> for i64 {
            fn from(id: $name) -> Self {
                id.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(out)
            }
        }
    )*};
}

stored_ids! {
    /// A merchant's row. The platform knows it by its merchantId.
    MerchantKey,
    /// One URL of one merchant. It outlives the webhook that had it.
    TargetId,
    /// Deliveries, or transactions, that all filters treat alike.
    GroupId,
}

impl MerchantKey {
    /// For a row that concerns no merchant.
    pub const NONE: Self = Self(0);
}
