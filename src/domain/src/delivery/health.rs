//! Whether a webhook is well, from its attempts in order.

use crate::Millis;
use crate::delivery::outcome::{Fault, Outcome, Verdict};

/// With the published schedule, one delivery's third attempt.
const FAILURES_THAT_PERSIST: i64 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Health {
    pub last_success_at: Option<Millis>,
    /// Failures since the last success, and when the first of them was.
    pub failures: i64,
    pub first_failure_at: Option<Millis>,
    /// When its latest incident began. It stays after recovery, so that a short one is still reported.
    pub incident_at: Option<Millis>,
    pub is_failing: bool,
}

impl Health {
    /// A refusal is an incident at once, as nothing will retry it. Other failures must last for `incident_delay`.
    /// Tells whether the attempt counted as a failure.
    pub fn apply(&mut self, outcome: Outcome, at: Millis, incident_delay: Millis) -> bool {
        if outcome.is_success() {
            let last_success_at = self.last_success_at.max(Some(at));
            *self = Self { last_success_at, incident_at: self.incident_at, ..Self::default() };
        }
        if outcome.is_success() || outcome == Outcome::Failed(Fault::Interrupted) {
            return false;
        }
        self.failures += 1;
        let since = *self.first_failure_at.get_or_insert(at);
        let persists = self.failures >= FAILURES_THAT_PERSIST && at - since >= incident_delay;
        if !self.is_failing && (persists || outcome.verdict() == Verdict::Refused) {
            (self.is_failing, self.incident_at) = (true, Some(at.max(self.incident_at.map_or(0, |before| before + 1))));
        }
        true
    }
}
