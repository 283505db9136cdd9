//! "At most N in any window", as for resends.

use crate::Millis;
use crate::view::Allowance;

#[derive(Clone, Copy, Debug)]
pub struct Quota {
    pub limit: usize,
    pub window: Millis,
}

impl Quota {
    /// Forgets the uses that have left the window, and tells what is left.
    pub fn allowance(self, uses: &mut Vec<Millis>, now: Millis) -> Allowance {
        uses.retain(|at| now < at + self.window);
        uses.sort_unstable();
        Allowance {
            limit: self.limit,
            remaining: self.limit.saturating_sub(uses.len()),
            // After the limit is lowered, more than one use may have to leave first.
            next_free_at: uses.get(uses.len().saturating_sub(self.limit)).map(|at| at + self.window),
        }
    }

    /// Adds a use and tells what is left, or tells how long to wait.
    pub fn spend(self, uses: &mut Vec<Millis>, now: Millis) -> Result<Allowance, Millis> {
        let before = self.allowance(uses, now);
        if before.remaining == 0 {
            return Err(before.next_free_at.map_or(self.window, |at| at - now));
        }
        uses.push(now);
        Ok(self.allowance(uses, now))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn grants_exactly_what_fits(gaps in prop::collection::vec(0..30i64, 0..80)) {
            let quota = Quota { limit: 5, window: 100 };
            let (mut now, mut uses, mut granted) = (0, Vec::new(), Vec::new());
            for gap in gaps {
                now += gap;
                let recent = granted.iter().filter(|at| now - **at < 100).count();
                match quota.spend(&mut uses, now) {
                    Ok(left) => {
                        prop_assert_eq!(left.remaining + recent, 4);
                        granted.push(now);
                    }
                    Err(wait) => {
                        prop_assert_eq!(recent, 5);
                        prop_assert!(quota.spend(&mut uses.clone(), now + wait - 1).is_err());
                        prop_assert!(quota.spend(&mut uses.clone(), now + wait).is_ok());
                    }
                }
            }
        }
    }
}
