//! Past history for the demo, written by the same rules and writer as live traffic.

use infi_domain::Millis;
use infi_domain::delivery::Trigger;
use infi_domain::delivery::outcome::Outcome;

use crate::base::error::Result;
use crate::delivery::recorder::Amendment;
use crate::delivery::sender::{Answer, Parcel};
use crate::{Engine, Submission};

impl Engine {
    /// Stores each event as of its time, with the attempts due by now. Nothing is sent: `server` gives the
    /// outcome, duration and body for a URL at a time. Call it before `start_delivering`.
    pub async fn add_sample_history(
        &self,
        events: Vec<(Millis, Submission)>,
        mut server: impl FnMut(&str, Millis) -> (Outcome, Millis, &'static str),
    ) -> Result<()> {
        let payloads: Vec<_> = events.iter().map(|(_, event)| event.payload.clone()).collect();
        let backdated = events.into_iter().map(|(at, event)| Submission { stored_as_of: Some(at), ..event });
        let ids: Vec<i64> = self.publish(backdated.collect()).await?.iter().map(|receipt| receipt.event_id.0).collect();
        let payloads: rustc_hash::FxHashMap<_, _> = ids.iter().copied().zip(payloads).collect();

        let mut attempts = Vec::new();
        for delivery in self.store.deliveries_of(&ids).await? {
            let merchant = self.cached_merchant(delivery.event.merchant).await?;
            let Some(webhook) = merchant.webhook_at(delivery.target).cloned() else { continue };
            let mut progress = delivery.progress;
            let parcel = Parcel { payload: payloads[&delivery.event.id.0].clone(), delivery, webhook };
            while let Some(at) = progress.due_at.filter(|due_at| *due_at < self.now()) {
                let (outcome, duration, body) = server(parcel.webhook.url.address.as_str(), at);
                let headers = if body.is_empty() { "" } else { "content-type: application/json\n" };
                let answer = Answer { outcome, duration, headers: headers.into(), excerpt: body.into() };
                let signatures = parcel.webhook.sign(&parcel.request(at));
                let attempt =
                    parcel.attempt(Trigger::Automatic(progress.lease), (at, at + duration), signatures, answer);
                progress = progress.after(attempt.finished, &self.settings.retry_schedule);
                attempts.push((parcel.delivery.clone(), Amendment::Attempted(attempt)));
            }
        }
        attempts.sort_by_key(|(_, amendment)| match amendment {
            Amendment::Attempted(attempt) => attempt.finished.started_at,
            _ => 0,
        });
        self.writer.amend(attempts).await
    }
}
