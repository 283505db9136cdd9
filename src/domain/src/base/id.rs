//! Ids are time-ordered integers: 42 bits of epoch milliseconds, 16 of sequence, and 5 that number an
//! event's deliveries. New rows therefore append, retention is a range of keys, and an event's deliveries
//! sit right after it. The primary key makes them unique; a node that collides draws again.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Millis;

const TIME_SHIFT: u32 = 21;
const BELOW_TIME: i64 = (1 << TIME_SHIFT) - 1;
const LAST_MILLI: Millis = i64::MAX >> TIME_SHIFT;
/// How many deliveries one event can ever have.
pub const DELIVERIES_PER_EVENT: i64 = 32;

// Multiplying by an odd number permutes the 32-bit words, so neighbouring ids are easy to tell apart.
const SCRAMBLE: u32 = 0x9e37_79b1;
const UNSCRAMBLE: u32 = 0x0e8b_2f51;

/// The lowest key of anything created at `at` or later.
pub fn first_key_at(at: Millis) -> i64 {
    at.clamp(0, LAST_MILLI) << TIME_SHIFT
}

pub fn time_of(key: i64) -> Millis {
    key >> TIME_SHIFT
}

#[derive(Debug, Default)]
pub struct KeySequence {
    at: Millis,
    last: i64,
}

impl KeySequence {
    /// Each millisecond starts at a random point of its lower half, which keeps nodes apart.
    pub fn next(&mut self, now: Millis, random: impl FnOnce() -> u16) -> i64 {
        if now == self.at {
            self.last += DELIVERIES_PER_EVENT;
        } else {
            self.at = now;
            self.last = first_key_at(now) + i64::from(random() >> 1) * DELIVERIES_PER_EVENT;
        }
        self.last
    }
}

#[derive(Debug, thiserror::Error)]
#[error("identificador malformado")]
pub struct MalformedId;

fn parse(prefix: &str, text: &str) -> Option<i64> {
    let (millis, word) = text.trim().strip_prefix(prefix)?.split_once('_')?;
    let millis = millis.parse().ok().filter(|millis| (0..=LAST_MILLI).contains(millis))?;
    let low = i64::from(u32::from_str_radix(word, 16).ok()?.wrapping_mul(UNSCRAMBLE));
    (low <= BELOW_TIME).then_some(first_key_at(millis) | low)
}

macro_rules! ids {
    ($($name:ident $prefix:literal),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[cfg_attr(feature = "server", derive(utoipa::ToSchema), schema(value_type = String))]
        #[cfg_attr(feature = "sql", derive(sqlx::Type), sqlx(transparent, no_pg_array))]
        pub struct $name(pub i64);

        impl From<$name> for i64 {
            fn from(id: $name) -> Self {
                id.0
            }
        }

        impl $name {
            pub fn created_at(self) -> Millis {
                time_of(self.0)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                let word = ((self.0 & BELOW_TIME) as u32).wrapping_mul(SCRAMBLE);
                write!(out, concat!($prefix, "{}_{:08x}"), self.created_at(), word)
            }
        }

        impl FromStr for $name {
            type Err = MalformedId;

            fn from_str(text: &str) -> Result<Self, MalformedId> {
                parse($prefix, text).map(Self).ok_or(MalformedId)
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                String::deserialize(input)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}

ids!(EventId "evt_", DeliveryId "dlv_", WebhookId "whk_", KeyId "key_", UserId "usr_", RecoveryId "rec_");

impl EventId {
    pub fn delivery(self, index: usize) -> DeliveryId {
        DeliveryId(self.0 + index as i64)
    }
}

impl DeliveryId {
    pub fn event(self) -> EventId {
        EventId(self.0 & -DELIVERIES_PER_EVENT)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn ids_survive_their_text(key in 0..i64::MAX) {
            prop_assert_eq!(EventId(key).to_string().parse::<EventId>().unwrap(), EventId(key));
            prop_assert!(EventId(key).to_string().parse::<DeliveryId>().is_err());
        }

        #[test]
        fn a_millisecond_holds_ordered_keys(now in 1..LAST_MILLI, random: u16) {
            let mut sequence = KeySequence::default();
            let first = EventId(sequence.next(now, || random));
            let second = EventId(sequence.next(now, || 0));
            prop_assert!(first < second);
            prop_assert_eq!(second.created_at(), now);
            prop_assert_eq!(first.delivery(31).event(), first);
        }
    }
}
