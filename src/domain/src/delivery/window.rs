//! How many requests one webhook may have in flight. Like TCP's window, it doubles while answers come,
//! halves on signs of overload, and then grows by one a round.

use crate::delivery::outcome::{Outcome, Verdict};
use crate::{Millis, SECOND};

/// One slot for the backlog and one for new events.
pub const SMALLEST: usize = 2;
const INITIAL: f64 = 16.0;
/// Enough for 2,000 deliveries a second to a server that takes 250 ms.
pub const LARGEST: usize = 512;
/// After this many transient failures in a row, the server is taken to be down.
const DOWN_AFTER: u32 = 20;

#[derive(Clone, Copy, Debug)]
pub struct Window {
    size: f64,
    /// Where doubling gives way to slow growth.
    threshold: f64,
    /// Counts the cuts, so that requests which were in flight together cause only one.
    pub round: u32,
    fastest: Millis,
    failures: u32,
}

impl Default for Window {
    fn default() -> Self {
        Self { size: INITIAL, threshold: LARGEST as f64, round: 0, fastest: Millis::MAX, failures: 0 }
    }
}

impl Window {
    pub fn size(&self) -> usize {
        self.size as usize
    }

    pub fn is_down(&self) -> bool {
        self.failures >= DOWN_AFTER
    }

    /// Learns from a request that started in `round` and ended with `in_flight` under way.
    pub fn learn(&mut self, outcome: Outcome, took: Millis, round: u32, in_flight: usize) {
        if outcome.verdict() != Verdict::Transient {
            if self.is_down() {
                // The cuts made during an outage say nothing of what the server takes when it is up.
                self.threshold = LARGEST as f64;
            }
            self.failures = 0;
            self.fastest = self.fastest.min(took);
            // Answers far slower than the server's best mean that requests are queueing there.
            if took > (2 * self.fastest).max(SECOND) {
                self.size = (self.size - 0.5).max(self.size.min(INITIAL));
            } else if 2 * in_flight >= self.size() {
                let growth = if self.size < self.threshold { 1.0 } else { 1.0 / self.size };
                self.size = (self.size + growth).min(LARGEST as f64);
            }
            return;
        }
        self.failures = self.failures.saturating_add(1);
        let overloaded = matches!(outcome, Outcome::Failed(_) | Outcome::Answered(408 | 429 | 502..=504));
        if (overloaded || self.is_down()) && round == self.round {
            self.round = self.round.wrapping_add(1);
            self.size = (self.size / 2.0).max(SMALLEST as f64);
            self.threshold = self.size;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::delivery::outcome::Fault;

    /// Fills the window `rounds` times against a server that answers by how many requests it holds.
    fn after(mut window: Window, rounds: usize, server: impl Fn(usize) -> (Outcome, Millis)) -> Window {
        for _ in 0..rounds {
            let (size, round) = (window.size(), window.round);
            for held in 1..=size {
                let (outcome, took) = server(held);
                window.learn(outcome, took, round, size);
            }
        }
        window
    }

    #[test]
    fn follows_what_the_server_can_take() {
        let open = after(Window::default(), 5, |_| (Outcome::Answered(200), 250));
        assert_eq!(open.size(), LARGEST);

        let hanging = after(open, 8, |_| (Outcome::Failed(Fault::Timeout), 8000));
        assert!(hanging.size() == SMALLEST && hanging.is_down());

        let limited = after(hanging, 50, |held| (Outcome::Answered(if held > 40 { 429 } else { 200 }), 50));
        assert!((20..=41).contains(&limited.size()), "{limited:?}");

        let one_at_a_time = after(hanging, 50, |held| (Outcome::Answered(200), 100 * held as Millis));
        assert!(one_at_a_time.size() < 40, "{one_at_a_time:?}");
    }
}
