//! Makes an attempt, and has it recorded.

use std::sync::Arc;

use infi_domain::delivery::Trigger;
use infi_domain::delivery::outcome::{Fault, Outcome};

use super::lanes::Slot;
use super::recorder::{Amendment, Recorder};
use super::sender::{Parcel, Sender};
use crate::base::clock::Clock;
use crate::base::error::Result;
use crate::base::model::Delivery;
use crate::base::settings::Timing;
use crate::base::tasks::Tasks;

pub struct AttemptRunner {
    sender: Arc<Sender>,
    recorder: Arc<Recorder>,
    tasks: Tasks,
    clock: Clock,
    timing: Timing,
}

impl AttemptRunner {
    pub(crate) fn new(
        sender: Arc<Sender>,
        recorder: Arc<Recorder>,
        tasks: Tasks,
        clock: Clock,
        timing: Timing,
    ) -> Self {
        Self { sender, recorder, tasks, clock, timing }
    }

    /// Each attempt is a task of its own. If it panics, its lease runs out and the delivery comes due again.
    pub(crate) fn start(self: &Arc<Self>, parcel: Parcel, mut slot: Slot) {
        let runner = Arc::clone(self);
        self.tasks.spawn(async move {
            let progress = parcel.delivery.progress;
            if progress.due_at < Some(runner.clock.now() + runner.timing.timeout) {
                // The lease would run out mid-request, and another node would send it too.
                return runner.release(parcel.delivery);
            }
            let attempt = runner.sender.send(&parcel, Trigger::Automatic(progress.lease)).await;
            let outcome = attempt.finished.outcome;
            slot.result = (outcome != Outcome::Failed(Fault::Interrupted)).then_some((outcome, attempt.duration));
            runner.recorder.amend_later(parcel.delivery, Amendment::Attempted(attempt));
            drop(slot);
        });
    }

    pub(crate) fn release(&self, delivery: Delivery) {
        let lease = delivery.progress.lease;
        self.recorder.amend_later(delivery, Amendment::Released(lease));
    }

    /// No webhook has its URL any more, so nothing is sent.
    pub fn end_without_url(&self, delivery: Delivery) {
        self.recorder.amend_later(delivery, Amendment::UrlRemoved);
    }

    pub(crate) async fn send_by_hand(&self, parcel: Parcel, actor: &str) -> Result<Outcome> {
        let mut attempt = self.sender.send(&parcel, Trigger::Manual).await;
        attempt.actor = Some(actor.to_owned());
        let outcome = attempt.finished.outcome;
        self.recorder.amend(vec![(parcel.delivery, Amendment::Attempted(attempt))]).await.map(|()| outcome)
    }
}
