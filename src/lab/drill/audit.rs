//! Holds the promises against the receivers' log.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::receivers::{Seen, is_doomed};
use crate::sender::{Merchant, Sender};

/// Every delivery by eventId, with how many of its attempts count.
async fn history(sender: &Sender, merchants: &[Merchant]) -> Result<HashMap<String, (Value, usize)>> {
    let mut history = HashMap::new();
    for merchant in merchants {
        let mut cursor = Some(String::new());
        while let Some(after) = cursor {
            let page = sender.get(&format!("/v1/deliveries?limit=100&cursor={after}"), &merchant.id).await?;
            for delivery in page["deliveries"].as_array().context("no deliveries")? {
                let text = |member: &str| delivery[member].as_str().unwrap_or_default().to_owned();
                let mut counted = delivery["attemptCount"].as_u64().unwrap_or_default() as usize;
                if counted >= 6 {
                    let detail = sender.get(&format!("/v1/deliveries/{}", text("deliveryId")), &merchant.id).await?;
                    counted = detail["attempts"]
                        .as_array()
                        .into_iter()
                        .flatten()
                        .filter(|one| one["counted"] == true)
                        .count();
                }
                history.insert(text("eventId"), (delivery.clone(), counted));
            }
            cursor = page["nextCursor"].as_str().map(str::to_owned);
        }
    }
    Ok(history)
}

pub async fn audit(
    sender: &Sender,
    merchants: &[Merchant],
    accepted: &[(usize, String)],
    log: &HashMap<usize, Seen>,
    had_faults: bool,
) -> Result<String> {
    let lost = accepted.iter().filter(|(number, _)| !log.contains_key(number)).count();
    ensure!(lost == 0, "{lost} events got a 202 and never arrived");
    let history = history(sender, merchants).await?;
    ensure!(history.len() == accepted.len(), "{} deliveries for {} events", history.len(), accepted.len());

    let (mut requests, mut repeats, mut exhausted) = (0, 0, 0);
    for (number, event_id) in accepted {
        let seen = &log[number];
        let (delivery, counted) = history.get(event_id).with_context(|| format!("{event_id} is not in the history"))?;
        ensure!(
            seen.event_ids == [event_id.clone()],
            "event {number} got {event_id} but arrived as {:?}",
            seen.event_ids
        );
        ensure!(seen.badly_signed == 0, "{event_id} arrived badly signed");
        ensure!(*counted <= 6, "{event_id} has {counted} attempts that count");
        if seen.accepted > 0 {
            // A sixth attempt's 200 can be lost with its node, but then the attempt is made again.
            ensure!(
                delivery["status"] == "success" && !is_doomed(*number),
                "{event_id} was accepted, yet is {delivery}"
            );
        } else {
            ensure!(
                delivery["failureReason"] == "exhausted" && *counted == 6,
                "{event_id} was never accepted, yet is {delivery}"
            );
            ensure!(seen.requests >= 6, "{event_id} was given up after only {} requests", seen.requests);
            exhausted += 1;
        }
        let is_exact = seen.accepted <= 1 && delivery["attemptCount"] == seen.requests && seen.requests <= 6;
        ensure!(
            had_faults || is_exact,
            "{event_id} was duplicated with no fault: {} requests, {delivery}",
            seen.requests
        );
        requests += seen.requests;
        repeats += seen.accepted.saturating_sub(1);
    }
    Ok(format!("none lost, {requests} requests, {repeats} repeats after a 200, {exhausted} exhausted"))
}
