//! The life of a delivery: the only place where its state changes.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::delivery::outcome::{Fault, Outcome, Verdict};
use crate::problem::Problem;
use crate::{Millis, SECOND};

/// The pause after an attempt that failed through our own fault.
const INTERRUPTION_WAIT: Millis = SECOND;

/// Status and failure reason in one. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Pending = 0,
    Success = 1,
    Refused = 2,
    Exhausted = 3,
    UrlRemoved = 4,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Pending,
    Success,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum FailureReason {
    Refused,
    Exhausted,
    UrlRemoved,
}

impl State {
    pub const ALL: [Self; 5] = [Self::Pending, Self::Success, Self::Refused, Self::Exhausted, Self::UrlRemoved];

    pub fn from_code(code: i64) -> Option<Self> {
        Self::ALL.into_iter().find(|state| *state as i64 == code)
    }

    pub fn status(self) -> Status {
        match self {
            Self::Pending => Status::Pending,
            Self::Success => Status::Success,
            _ => Status::Failed,
        }
    }

    pub fn failure_reason(self) -> Option<FailureReason> {
        match self {
            Self::Refused => Some(FailureReason::Refused),
            Self::Exhausted => Some(FailureReason::Exhausted),
            Self::UrlRemoved => Some(FailureReason::UrlRemoved),
            _ => None,
        }
    }
}

impl FromStr for Status {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        match text.trim().to_ascii_lowercase().as_str() {
            "pending" => Ok(Self::Pending),
            "success" => Ok(Self::Success),
            "failed" => Ok(Self::Failed),
            _ => Err(Problem::invalid("invalid_status", "O status deve ser pending, success ou failed.")),
        }
    }
}

impl FromStr for FailureReason {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        match text.trim().to_ascii_lowercase().as_str() {
            "refused" => Ok(Self::Refused),
            "exhausted" => Ok(Self::Exhausted),
            "url_removed" => Ok(Self::UrlRemoved),
            _ => Err(Problem::invalid("invalid_reason", "O motivo deve ser refused, exhausted ou url_removed.")),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    /// Sent by the schedule, under this lease token.
    Automatic(i64),
    Manual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finished {
    pub trigger: Trigger,
    pub outcome: Outcome,
    pub started_at: Millis,
    pub ended_at: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub state: State,
    /// Every recorded attempt, manual ones included.
    pub attempts: i64,
    /// The automatic attempts that count towards the schedule.
    pub counted: i64,
    pub last_outcome: Option<Outcome>,
    pub last_attempt_at: Option<Millis>,
    /// Set while pending. Under a lease, it is when the lease runs out.
    pub due_at: Option<Millis>,
    /// The token of the automatic attempt under way, or 0.
    pub lease: i64,
}

impl Progress {
    pub fn queued(due_at: Millis, lease: i64) -> Self {
        Self {
            state: State::Pending,
            attempts: 0,
            counted: 0,
            last_outcome: None,
            last_attempt_at: None,
            due_at: Some(due_at),
            lease,
        }
    }

    /// `schedule` holds the waits between automatic attempts, so there is one attempt more than waits.
    pub fn after(mut self, attempt: Finished, schedule: &[Millis]) -> Self {
        self.attempts += 1;
        let verdict = attempt.outcome.verdict();
        let holds_lease = self.state == State::Pending && attempt.trigger == Trigger::Automatic(self.lease);
        if !(holds_lease || verdict == Verdict::Accepted || attempt.trigger == Trigger::Manual) {
            return self;
        }
        self.last_outcome = Some(attempt.outcome);
        self.last_attempt_at = self.last_attempt_at.max(Some(attempt.started_at));
        if holds_lease && attempt.outcome == Outcome::Failed(Fault::Interrupted) {
            return self.due(attempt.ended_at + INTERRUPTION_WAIT);
        }
        self.counted += i64::from(holds_lease);
        match verdict {
            Verdict::Accepted => self.ended(State::Success),
            _ if !holds_lease => self,
            Verdict::Refused => self.ended(State::Refused),
            Verdict::Transient => match schedule.get(self.counted as usize - 1) {
                Some(wait) => self.due(attempt.ended_at + wait),
                None => self.ended(State::Exhausted),
            },
        }
    }

    pub fn without_url(self) -> Self {
        if self.state == State::Pending { self.ended(State::UrlRemoved) } else { self }
    }

    /// Hands back a lease under which nothing was sent. It keeps its place by age.
    pub fn released(self, lease: i64, created_at: Millis) -> Self {
        if self.state == State::Pending && self.lease == lease { self.due(created_at) } else { self }
    }

    fn due(self, at: Millis) -> Self {
        Self { due_at: Some(at), lease: 0, ..self }
    }

    fn ended(self, state: State) -> Self {
        Self { state, due_at: None, lease: 0, ..self }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SCHEDULE: [Millis; 5] = [60, 300, 1800, 7200, 21600];

    fn outcomes() -> impl Strategy<Value = Outcome> {
        prop_oneof![
            1 => (200..600u16).prop_map(Outcome::Answered),
            4 => prop::sample::select(&Fault::ALL[..]).prop_map(Outcome::Failed),
        ]
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_history_keeps_the_promises(steps in prop::collection::vec((outcomes(), 0..4), 0..40)) {
            let mut progress = Progress::queued(0, 0);
            for (at, (outcome, kind)) in (1..).zip(steps) {
                let before = Progress { lease: at, ..progress };
                let trigger = match kind {
                    0 => Trigger::Manual,
                    1 => Trigger::Automatic(-1),
                    _ => Trigger::Automatic(at),
                };
                progress = before.after(Finished { trigger, outcome, started_at: at, ended_at: at }, &SCHEDULE);

                prop_assert_eq!(progress.attempts, at);
                prop_assert!(progress.counted <= 6);
                prop_assert_eq!(progress.state == State::Success, outcome.is_success() || before.state == State::Success);
                prop_assert_eq!(progress.due_at.is_some(), progress.state == State::Pending);
                if kind < 2 && !outcome.is_success() {
                    let schedule = |of: Progress| (of.state, of.due_at, of.counted, of.lease);
                    prop_assert_eq!(schedule(progress), schedule(before));
                }
                if outcome == Outcome::Failed(Fault::Interrupted) {
                    prop_assert_eq!(progress.counted, before.counted);
                }
            }
        }
    }
}
