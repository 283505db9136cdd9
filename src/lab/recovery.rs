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

pub async fn measure(bench: &Bench, live: Load<'_>) -> Result<String> {
    let (sender, is_fixed, recovered) =
        (&bench.sender, Arc::new(AtomicBool::new(false)), Arc::new(AtomicUsize::new(0)));
    let refused = Arc::new(AtomicUsize::new(0));
    let handler: Handler = {
        let refused = refused.clone();
        let (is_fixed, recovered, healthy) = (is_fixed.clone(), recovered.clone(), bench.arrivals.handler());
        Arc::new(move |request| match request.body.len() >= OLD_BYTES {
            false => healthy(request),
            true if is_fixed.load(Ordering::Relaxed) => {
                recovered.fetch_add(1, Ordering::Relaxed);
                Reply::After(Duration::ZERO, 200)
            }
            true => {
                refused.fetch_add(1, Ordering::Relaxed);
                Reply::After(Duration::ZERO, 400)
            }
        })
    };
    let merchant = [sender.add_merchant(&wire::receiver(handler, None)?, "ok").await?];
    Load { batch: 500, bytes: OLD_BYTES, ..Load::on(sender, &merchant) }
        .flood(Duration::from_secs(600), REFUSED)
        .await?;
    // The receiver's own count too, as lists trail under this much traffic.
    while sender.has_pending(&merchant).await? || refused.load(Ordering::Relaxed) < REFUSED {}
    is_fixed.store(true, Ordering::Relaxed);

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
    let arrived = recovered.load(Ordering::Relaxed);
    ensure!(recovery["succeeded"] == REFUSED && arrived == REFUSED, "{arrived} arrived: {recovery}");
    Ok(format!("counted in {counted} ms, all arrived once in {} s; live events {latency}", started.elapsed().as_secs()))
}
