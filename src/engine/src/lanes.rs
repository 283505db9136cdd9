//! Who may send now. Each URL has a lane with its own window of requests in flight, under a cap per
//! merchant and a global one, so one dead server and its backlog delay nobody else.

use std::sync::Arc;

use infi_domain::Millis;
use infi_domain::outcome::Outcome;
use infi_domain::window::{self, Window};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio::sync::Notify;

use crate::store::queue::Claim;

const PER_MERCHANT: usize = 2 * window::LARGEST;
const PER_CLAIM: usize = 512;
/// Servers that are down can fail thousands of times a second. Together they get this many per turn.
const PER_TURN_OF_THE_DOWN: usize = 8;

#[derive(Default)]
struct Lane {
    window: Window,
    new_events: usize,
    backlog: usize,
}

/// A lane with deliveries in the queue.
struct Waiting {
    merchant: i64,
    due_at: Millis,
    /// The earliest due time announced since its last claim began, which that claim may have missed.
    announced: Millis,
    /// When it was last served, so that lanes take turns.
    turn: u64,
}

#[derive(Default)]
struct State {
    lanes: FxHashMap<i64, Lane>,
    waiting: FxHashMap<i64, Waiting>,
    per_merchant: FxHashMap<i64, usize>,
    in_flight: usize,
    turns: u64,
    open: bool,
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
    merchant: i64,
    target: i64,
    from_backlog: bool,
    round: u32,
    pub result: Option<(Outcome, Millis)>,
}

impl Lanes {
    pub fn new(most: usize) -> Arc<Self> {
        Arc::new(Self { state: Mutex::default(), most, changed: Notify::new() })
    }

    pub fn set_open(&self, open: bool) {
        self.state.lock().open = open;
    }

    /// How many more requests the caps let a lane start. The last quarter of the global cap is kept for
    /// lanes that have almost nothing in flight.
    fn room(&self, state: &mut State, merchant: i64, target: i64, promised: usize) -> usize {
        let lane = state.lanes.entry(target).or_default();
        let (busy, taken) = (lane.new_events + lane.backlog, state.in_flight + promised);
        let shared = (self.most * 3 / 4).saturating_sub(taken);
        let reserved = window::SMALLEST.saturating_sub(busy).min(self.most.saturating_sub(taken));
        let of_merchant = PER_MERCHANT.saturating_sub(state.per_merchant.get(&merchant).copied().unwrap_or(0));
        let room = lane.window.size().saturating_sub(busy).min(shared.min(of_merchant).max(reserved));
        if state.open { room } else { 0 }
    }

    /// While older deliveries are due, new events get at most half the window.
    pub fn slot_for_new_event(self: &Arc<Self>, merchant: i64, target: i64, now: Millis) -> Option<Slot> {
        let mut state = self.state.lock();
        let room = self.room(&mut state, merchant, target, 0);
        let has_backlog = state.waiting.get(&target).is_some_and(|waiting| waiting.due_at <= now);
        let lane = &state.lanes[&target];
        let within_share = !has_backlog || lane.new_events < lane.window.size() / 2;
        (room > 0 && within_share).then(|| self.take(&mut state, merchant, target, false))
    }

    /// For a delivery claimed within what `claims` allowed.
    pub fn slot_for_backlog(self: &Arc<Self>, merchant: i64, target: i64) -> Slot {
        self.take(&mut self.state.lock(), merchant, target, true)
    }

    fn take(self: &Arc<Self>, state: &mut State, merchant: i64, target: i64, from_backlog: bool) -> Slot {
        state.in_flight += 1;
        *state.per_merchant.entry(merchant).or_default() += 1;
        let lane = state.lanes.entry(target).or_default();
        *if from_backlog { &mut lane.backlog } else { &mut lane.new_events } += 1;
        Slot { lanes: self.clone(), merchant, target, from_backlog, round: lane.window.round, result: None }
    }

    /// Announces that the queue holds something for `target` at `due_at`.
    pub fn expect(&self, merchant: i64, target: i64, due_at: Millis) {
        let mut state = self.state.lock();
        let never = Waiting { merchant, due_at: Millis::MAX, announced: Millis::MAX, turn: 0 };
        let waiting = state.waiting.entry(target).or_insert(never);
        waiting.announced = waiting.announced.min(due_at);
        if due_at < waiting.due_at {
            waiting.due_at = due_at;
            self.changed.notify_one();
        }
    }

    /// What a claim found to come next for `target`.
    pub fn settle(&self, target: i64, due_at: Option<Millis>) {
        let mut state = self.state.lock();
        if let Some(waiting) = state.waiting.get_mut(&target) {
            waiting.due_at = waiting.announced.min(due_at.unwrap_or(Millis::MAX));
            if waiting.due_at == Millis::MAX {
                state.waiting.remove(&target);
            }
        }
    }

    /// What can start now from the queue. The backlog leaves a quarter of each window to new events.
    pub fn claims(&self, now: Millis, turn_of_the_down: bool) -> Demand {
        let state = &mut *self.state.lock();
        let mut demand = Demand { next_due: Millis::MAX, ..Demand::default() };
        let mut due = Vec::new();
        for (target, waiting) in &state.waiting {
            match waiting.due_at <= now {
                true => due.push((waiting.turn, *target, waiting.merchant)),
                false => demand.next_due = demand.next_due.min(waiting.due_at),
            }
        }
        due.sort_unstable();
        let (mut promised, mut left_for_the_down) = (0, if turn_of_the_down { PER_TURN_OF_THE_DOWN } else { 0 });
        for (_, target, merchant) in due {
            let room = self.room(state, merchant, target, promised);
            let lane = &state.lanes[&target];
            let size = lane.window.size();
            let mut most = room.min((size - size.div_ceil(4)).saturating_sub(lane.backlog)).min(PER_CLAIM - promised);
            if lane.window.is_down() && most > 0 {
                demand.down_are_waiting = true;
                most = most.min(left_for_the_down);
                left_for_the_down -= most;
            }
            if let Some(waiting) = state.waiting.get_mut(&target).filter(|_| most > 0) {
                state.turns += 1;
                (waiting.turn, waiting.announced) = (state.turns, Millis::MAX);
                promised += most;
                demand.claims.push(Claim { target, due_from: waiting.due_at, most });
                demand.merchants.push(merchant);
            }
        }
        demand
    }
}

#[derive(Default)]
pub struct Demand {
    pub claims: Vec<Claim>,
    /// The merchant of each claim.
    pub merchants: Vec<i64>,
    pub next_due: Millis,
    pub down_are_waiting: bool,
}

impl Drop for Slot {
    fn drop(&mut self) {
        let state = &mut *self.lanes.state.lock();
        let was_crowded = state.in_flight >= self.lanes.most * 3 / 4;
        state.in_flight -= 1;
        state.per_merchant.entry(self.merchant).and_modify(|count| *count -= 1);
        let lane = state.lanes.entry(self.target).or_default();
        if let Some((outcome, took)) = self.result {
            lane.window.learn(outcome, took, self.round, lane.new_events + lane.backlog);
        }
        *if self.from_backlog { &mut lane.backlog } else { &mut lane.new_events } -= 1;
        if was_crowded || state.waiting.contains_key(&self.target) {
            self.lanes.changed.notify_one();
        }
    }
}
