//! Who may send now. Each URL has a lane with its own window of requests in flight, under a cap per
//! merchant and a global one, so one dead server and its backlog delay nobody else.

use std::sync::Arc;

use infi_domain::delivery::outcome::Outcome;
use infi_domain::delivery::window::{self, Window};
use infi_domain::{Millis, SECOND};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio::sync::Notify;

use crate::base::ids::{MerchantKey, TargetId};
use crate::store::queue::Claim;

const PER_MERCHANT: usize = 2 * window::LARGEST;
const PER_CLAIM: usize = 512;
/// Servers that are down can fail thousands of times a second. Together they get this many per turn.
const DOWN_SERVER_RETRIES_PER_TURN: usize = 8;

/// The two that share a lane's window.
#[derive(Clone, Copy, PartialEq)]
pub enum Traffic {
    NewEvents,
    Backlog,
}

#[derive(Default)]
struct Lane {
    window: Window,
    /// In flight, by `Traffic`.
    busy: [usize; 2],
}

impl Lane {
    /// While there is a backlog, new events are sure of a quarter of the window and may use half.
    fn room(&self, traffic: Traffic, has_backlog: bool) -> usize {
        let (size, [new_events, backlog]) = (self.window.size(), self.busy);
        let (free, quarter) = (size.saturating_sub(new_events + backlog), size.div_ceil(4));
        match traffic {
            Traffic::Backlog => free.min((size - quarter).saturating_sub(backlog)),
            Traffic::NewEvents if has_backlog => {
                free.min((size / 2).saturating_sub(new_events)).max(quarter.saturating_sub(new_events))
            }
            Traffic::NewEvents => free,
        }
    }
}

/// A place in a lane's queue from which to claim.
struct Waiting {
    merchant: MerchantKey,
    due_at: Millis,
    /// The earliest due time announced since its last claim began, which that claim may have missed.
    announced: Millis,
    /// When it was last served, so that lanes take turns.
    turn: u64,
}

#[derive(Default)]
struct State {
    lanes: FxHashMap<TargetId, Lane>,
    /// By `Traffic`: where new events that found no slot begin, and the head of the queue.
    waiting: [FxHashMap<TargetId, Waiting>; 2],
    per_merchant: FxHashMap<MerchantKey, usize>,
    in_flight: usize,
    turns: u64,
    open: bool,
}

impl State {
    fn has_backlog_by(&self, target: TargetId, at: Millis) -> bool {
        self.waiting[Traffic::Backlog as usize].get(&target).is_some_and(|waiting| waiting.due_at <= at)
    }
}

pub struct Lanes {
    state: Mutex<State>,
    most: usize,
    /// Wakes the dispatcher.
    pub changed: Notify,
}

/// The right to have one request in flight. Dropping it gives it back, even in a panic.
pub struct Slot {
    lanes: Arc<Lanes>,
    merchant: MerchantKey,
    target: TargetId,
    traffic: Traffic,
    round: u32,
    pub result: Option<(Outcome, Millis)>,
}

/// Something that is left in the queue.
pub struct Queued {
    pub merchant: MerchantKey,
    pub target: TargetId,
    pub due_at: Millis,
}

pub struct Demand {
    pub traffic: Traffic,
    pub claims: Vec<Claim>,
    pub next_due: Millis,
    pub down_servers_are_waiting: bool,
}

impl Lanes {
    pub fn new(most: usize) -> Arc<Self> {
        Arc::new(Self { state: Mutex::default(), most, changed: Notify::new() })
    }

    pub fn in_flight(&self) -> usize {
        self.state.lock().in_flight
    }

    pub fn set_open(&self, open: bool) {
        self.state.lock().open = open;
    }

    /// How many more requests a lane may start. The last quarter of the global cap is kept for lanes that
    /// have almost nothing in flight.
    fn room(
        &self,
        state: &mut State,
        merchant: MerchantKey,
        target: TargetId,
        traffic: Traffic,
        now: Millis,
        promised: usize,
    ) -> usize {
        let has_backlog = state.has_backlog_by(target, now);
        let (lane, taken) = (state.lanes.entry(target).or_default(), state.in_flight + promised);
        let shared = (self.most * 3 / 4).saturating_sub(taken);
        let reserved = window::SMALLEST.saturating_sub(lane.busy.iter().sum()).min(self.most.saturating_sub(taken));
        let of_merchant = PER_MERCHANT.saturating_sub(state.per_merchant.get(&merchant).copied().unwrap_or(0));
        if state.open { lane.room(traffic, has_backlog).min(shared.min(of_merchant).max(reserved)) } else { 0 }
    }

    pub fn slot_for_new_event(self: &Arc<Self>, merchant: MerchantKey, target: TargetId, now: Millis) -> Option<Slot> {
        let mut state = self.state.lock();
        let room = self.room(&mut state, merchant, target, Traffic::NewEvents, now, 0);
        (room > 0).then(|| self.take(&mut state, merchant, target, Traffic::NewEvents))
    }

    /// For a delivery claimed within what `demand` allowed.
    pub fn slot_for_claimed(self: &Arc<Self>, merchant: MerchantKey, target: TargetId, traffic: Traffic) -> Slot {
        self.take(&mut self.state.lock(), merchant, target, traffic)
    }

    fn take(self: &Arc<Self>, state: &mut State, merchant: MerchantKey, target: TargetId, traffic: Traffic) -> Slot {
        state.in_flight += 1;
        *state.per_merchant.entry(merchant).or_default() += 1;
        let lane = state.lanes.entry(target).or_default();
        lane.busy[traffic as usize] += 1;
        Slot { lanes: self.clone(), merchant, target, traffic, round: lane.window.round, result: None }
    }

    /// Announces that the queue holds something for `target` at `due_at`.
    pub fn expect(&self, merchant: MerchantKey, target: TargetId, due_at: Millis, traffic: Traffic) {
        let state = &mut *self.state.lock();
        // New events need a place of their own only behind a backlog that is not about to clear.
        let passes = traffic == Traffic::NewEvents && state.has_backlog_by(target, due_at - SECOND);
        for queue in &mut state.waiting[usize::from(!passes)..] {
            let never = Waiting { merchant, due_at: Millis::MAX, announced: Millis::MAX, turn: 0 };
            let waiting = queue.entry(target).or_insert(never);
            waiting.announced = waiting.announced.min(due_at);
            if due_at < waiting.due_at {
                waiting.due_at = due_at;
                self.changed.notify_one();
            }
        }
    }

    /// What a claim found to come next for `target`.
    pub fn settle(&self, target: TargetId, due_at: Option<Millis>, traffic: Traffic) {
        let queue = &mut self.state.lock().waiting[traffic as usize];
        if let Some(waiting) = queue.get_mut(&target) {
            waiting.due_at = waiting.announced.min(due_at.unwrap_or(Millis::MAX));
            if waiting.due_at == Millis::MAX {
                queue.remove(&target);
            }
        }
    }

    /// What can start now from the queue.
    pub fn demand(&self, traffic: Traffic, now: Millis, may_retry_down_servers: bool) -> Demand {
        let state = &mut *self.state.lock();
        let mut demand = Demand { traffic, claims: Vec::new(), next_due: Millis::MAX, down_servers_are_waiting: false };
        let mut due = Vec::new();
        for (target, waiting) in &state.waiting[traffic as usize] {
            match waiting.due_at <= now {
                true => due.push((waiting.turn, *target, waiting.merchant)),
                false => demand.next_due = demand.next_due.min(waiting.due_at),
            }
        }
        due.sort_unstable();
        let (mut promised, mut left_for_down_servers) =
            (0, if may_retry_down_servers { DOWN_SERVER_RETRIES_PER_TURN } else { 0 });
        for (_, target, merchant) in due {
            let mut most = self.room(state, merchant, target, traffic, now, promised).min(PER_CLAIM - promised);
            if most > 0 && state.lanes[&target].window.is_down() {
                demand.down_servers_are_waiting = true;
                most = most.min(left_for_down_servers);
                left_for_down_servers -= most;
            }
            if let Some(waiting) = state.waiting[traffic as usize].get_mut(&target).filter(|_| most > 0) {
                state.turns += 1;
                (waiting.turn, waiting.announced) = (state.turns, Millis::MAX);
                promised += most;
                demand.claims.push(Claim { merchant, target, due_from: waiting.due_at, most });
            }
        }
        demand
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let state = &mut *self.lanes.state.lock();
        let was_crowded = state.in_flight >= self.lanes.most * 3 / 4;
        state.in_flight -= 1;
        state.per_merchant.entry(self.merchant).and_modify(|count| *count -= 1);
        let lane = state.lanes.entry(self.target).or_default();
        if let Some((outcome, took)) = self.result {
            lane.window.learn(outcome, took, self.round, lane.busy.iter().sum());
        }
        lane.busy[self.traffic as usize] -= 1;
        if was_crowded || state.waiting.iter().any(|queue| queue.contains_key(&self.target)) {
            self.lanes.changed.notify_one();
        }
    }
}

#[cfg(test)]
mod tests;
