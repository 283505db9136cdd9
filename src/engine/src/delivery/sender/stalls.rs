//! Notices when this process was frozen or starved.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

const PULSE: Duration = Duration::from_millis(500);
/// A gap this long between pulses means that the process was frozen or starved.
const STALL: Duration = Duration::from_millis(1500);

pub struct StallDetector {
    /// The last pulse, and the end of the last stall.
    pulse: Mutex<(Instant, Option<Instant>)>,
}

impl Default for StallDetector {
    fn default() -> Self {
        Self { pulse: Mutex::new((Instant::now(), None)) }
    }
}

impl StallDetector {
    /// A request that fails across a stall of ours is not the merchant's failure.
    pub fn stalled_since(&self, start: Instant) -> bool {
        let (pulse, stall) = *self.pulse.lock();
        pulse.elapsed() > STALL || stall > Some(start)
    }

    pub(crate) async fn run(self: Arc<Self>) {
        loop {
            let now = Instant::now();
            {
                let (pulse, stall) = &mut *self.pulse.lock();
                *stall = if now - *pulse > STALL { Some(now) } else { *stall };
                *pulse = now;
            }
            sleep(PULSE).await;
        }
    }
}
