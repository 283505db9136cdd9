//! Sixty days of made-up history, in which each receiver behaves as it does live.

use anyhow::Result;
use infi_domain::delivery::outcome::{Fault, Outcome};
use infi_domain::format::SAO_PAULO_OFFSET;
use infi_domain::{DAY, HOUR, MINUTE, Millis};
use infi_engine::{DemoControls, Engine, Scope};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::receivers::{ACCEPTED, FAILED, Kind, REFUSED};
use super::samples;

pub async fn add(engine: &Engine, controls: &DemoControls, scope: &Scope) -> Result<()> {
    let now = engine.now();
    let mut random = StdRng::seed_from_u64(scope.merchant().merchant_id.bytes().map(u64::from).sum());
    let mut events = Vec::new();
    let mut at = now - 60 * DAY + HOUR;
    while at < now {
        for (when, text) in samples::story(&mut random, at).into_iter().filter(|(when, _)| *when < now - 10_000) {
            events.push((when, engine.publisher().submission(scope, None, text.as_bytes()).await?));
        }
        let is_daytime = (at + SAO_PAULO_OFFSET) % DAY >= 7 * HOUR;
        let longest_gap = match now - at {
            ..HOUR => 12 * MINUTE,
            age if age < DAY => {
                if is_daytime {
                    20 * MINUTE
                } else {
                    50 * MINUTE
                }
            }
            _ => {
                if is_daytime {
                    50 * MINUTE
                } else {
                    4 * HOUR
                }
            }
        };
        at += random.random_range(MINUTE..longest_gap);
    }
    events.sort_by_key(|(when, _)| *when);
    Ok(controls.add_sample_history(events, |url, at| answer(url, now - at, &mut random)).await?)
}

fn answer(url: &str, age: Millis, random: &mut StdRng) -> (Outcome, Millis, &'static str) {
    let took = 30 + random.random_range(0..14) * random.random_range(0..14) + random.random_range(0..20);
    let during = |start: Millis, length: Millis| (start - length..start).contains(&age);
    match Kind::ALL.into_iter().find(|kind| url.ends_with(kind.slug())) {
        Some(Kind::Refusing) if age < 45 * MINUTE => (Outcome::Answered(401), took, REFUSED),
        Some(Kind::Refusing) if during(3 * DAY, 11 * HOUR) => (Outcome::Failed(Fault::ConnectionRefused), 12, ""),
        Some(Kind::Hanging) if age < 14 * HOUR => (Outcome::Failed(Fault::Timeout), 8000, ""),
        Some(Kind::Flaky) if random.random_bool(0.3) => (Outcome::Answered(500), took * 3, FAILED),
        _ if random.random_bool(0.02) => (Outcome::Answered(502), took, ""),
        _ => (Outcome::Answered(200), took, ACCEPTED),
    }
}
