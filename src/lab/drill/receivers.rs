//! Receivers that fail at random, check signatures and keep their own log.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::peer::infi_signature;
use crate::sender::Merchant;
use crate::wire::{Handler, Message, Reply};

/// What came for one published event.
#[derive(Clone, Default)]
pub struct Seen {
    pub event_ids: Vec<String>,
    pub requests: usize,
    pub badly_signed: usize,
    /// Requests answered 200. More than one is a duplicate.
    pub accepted: usize,
}

#[derive(Clone)]
pub struct Receivers {
    seed: u64,
    /// Hanging and hanging up are faults too: the sender can't know what arrived.
    rough: bool,
    secrets: Arc<Mutex<Vec<String>>>,
    log: Arc<Mutex<HashMap<usize, Seen>>>,
}

/// One event in a hundred is always answered 500.
pub fn is_doomed(number: usize) -> bool {
    number % 100 == 37
}

impl Receivers {
    pub fn new(seed: u64, rough: bool) -> Self {
        Self { seed, rough, secrets: Arc::default(), log: Arc::default() }
    }

    pub fn learn_secrets(&self, merchants: &[Merchant]) {
        *self.secrets.lock() =
            merchants.iter().flat_map(|merchant| merchant.webhook["secret"].as_str()).map(str::to_owned).collect();
    }

    pub fn log(&self) -> HashMap<usize, Seen> {
        self.log.lock().clone()
    }

    pub fn handler(&self) -> Handler {
        let receivers = self.clone();
        Arc::new(move |request| receivers.receive(request).unwrap_or(Reply::After(Duration::ZERO, 400)))
    }

    fn receive(&self, request: &Message<'_>) -> Option<Reply> {
        let number: usize = request.text_after(r#""number":""#)?.parse().ok()?;
        let merchant: usize = request.subject.rsplit('/').next()?.parse().ok()?;
        let signature =
            infi_signature(self.secrets.lock().get(merchant)?, request.header("x-infi-timestamp")?, request.body);
        let event_id = request.text_after(r#""eventId":""#)?.to_owned();

        let mut log = self.log.lock();
        let seen = log.entry(number).or_default();
        seen.requests += 1;
        seen.badly_signed += usize::from(request.header("x-infi-signature") != Some(&signature));
        if !seen.event_ids.contains(&event_id) {
            seen.event_ids.push(event_id);
        }
        let mut dice = DefaultHasher::new();
        (self.seed, number, seen.requests).hash(&mut dice);
        let roll = dice.finish() % 1000;
        let status = match roll {
            _ if is_doomed(number) => 500,
            _ if seen.accepted > 0 => 200,
            0..2 if self.rough => return Some(Reply::Never),
            2..20 if self.rough => return Some(Reply::HangUp),
            20..30 => 429,
            30..50 => 503,
            50..200 => 500,
            _ => 200,
        };
        seen.accepted += usize::from(status == 200);
        Some(Reply::After(Duration::from_millis(roll % 5), status))
    }
}
