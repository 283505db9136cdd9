//! Makes an attempt, and has it recorded.

use std::sync::Arc;

use infi_domain::delivery::Trigger;
use infi_domain::delivery::outcome::{Fault, Outcome};

use super::lanes::Slot;
use super::recorder::{DeliveryUpdate, Recorder};
use super::sender::{OutgoingDelivery, Sender};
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
    pub(crate) fn start(self: &Arc<Self>, outgoing: OutgoingDelivery, mut slot: Slot) {
        let runner = Arc::clone(self);
        self.tasks.spawn(async move {
            let progress = outgoing.delivery.progress;
            if progress.due_at < Some(runner.clock.now() + runner.timing.timeout) {
                // The lease would run out mid-request, and another node would send it too.
                return runner.release(outgoing.delivery);
            }
            let attempt = runner.sender.send(&outgoing, Trigger::Automatic(progress.lease)).await;
            let outcome = attempt.finished.outcome;
            slot.result = (outcome != Outcome::Failed(Fault::Interrupted)).then_some((outcome, attempt.duration));
            runner.recorder.record_later(outgoing.delivery, DeliveryUpdate::Attempted(attempt));
            drop(slot);
        });
    }

    pub(crate) fn release(&self, delivery: Delivery) {
        let lease = delivery.progress.lease;
        self.recorder.record_later(delivery, DeliveryUpdate::Released(lease));
    }

    /// No webhook has its URL any more, so nothing is sent.
    pub fn end_without_url(&self, delivery: Delivery) {
        self.recorder.record_later(delivery, DeliveryUpdate::UrlRemoved);
    }

    pub(crate) async fn send_by_hand(&self, outgoing: OutgoingDelivery, actor: &str) -> Result<Outcome> {
        let mut attempt = self.sender.send(&outgoing, Trigger::Manual).await;
        attempt.actor = Some(actor.to_owned());
        let outcome = attempt.finished.outcome;
        self.recorder.record(vec![(outgoing.delivery, DeliveryUpdate::Attempted(attempt))]).await.map(|()| outcome)
    }
}
