//! Recovers an outage of 50,000 refused deliveries while the same merchant's live events go on.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tokio::time::sleep;

use crate::load::Load;
use crate::wire::{self, Handler, Reply};
use crate::workloads::Bench;

const REFUSED: usize = 50_000;
/// The outage's events are padded, which tells them from live ones.
const OLD_BYTES: usize = 600;

#[derive(Default)]
struct Outage {
    is_over: AtomicBool,
    refused: AtomicUsize,
    recovered: AtomicUsize,
}

pub async fn measure(bench: &Bench, live: Load<'_>) -> Result<String> {
    let (sender, outage) = (&bench.sender, Arc::new(Outage::default()));
    let (heard, healthy) = (outage.clone(), bench.arrivals.handler());
    let handler: Handler = Arc::new(move |request| {
        if request.body.len() < OLD_BYTES {
            return healthy(request);
        }
        let (count, status) =
            if heard.is_over.load(Ordering::Relaxed) { (&heard.recovered, 200) } else { (&heard.refused, 400) };
        count.fetch_add(1, Ordering::Relaxed);
        Reply::After(Duration::ZERO, status)
    });
    let merchant = [sender.add_merchant(&wire::receiver(handler, None)?, "ok").await?];
    Load { batch: 500, bytes: OLD_BYTES, ..Load::on(sender, &merchant) }
        .flood(Duration::from_secs(600), REFUSED)
        .await?;
    // The receiver's own count too, as lists trail under this much traffic.
    while sender.has_pending(&merchant).await? || outage.refused.load(Ordering::Relaxed) < REFUSED {}
    outage.is_over.store(true, Ordering::Relaxed);

    let (order, started) =
        (json!({ "webhookId": merchant[0].webhook["webhookId"], "since": 0, "perSecond": 1000 }), Instant::now());
    let mut recovery = sender.call("POST", "/v1/recoveries", &merchant[0].id, order).await?;
    let (counted, path) = (
        started.elapsed().as_millis(),
        format!("/v1/recoveries/{}", recovery["recoveryId"].as_str().context("no id")?),
    );
    let latency = bench.latency(Load { merchants: &merchant, ..live }).await?;
    while recovery["status"] == "running" && started.elapsed() < Duration::from_secs(600) {
        sleep(Duration::from_millis(250)).await;
        recovery = sender.get(&path, &merchant[0].id).await?;
    }
    let arrived = outage.recovered.load(Ordering::Relaxed);
    ensure!(recovery["succeeded"] == REFUSED && arrived == REFUSED, "{arrived} arrived: {recovery}");
    Ok(format!("counted in {counted} ms, all arrived once in {} s; live events {latency}", started.elapsed().as_secs()))
}
