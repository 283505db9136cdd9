use infi_domain::delivery::outcome::Fault;

use super::*;

const SHOP: MerchantKey = MerchantKey(1);
const URL: TargetId = TargetId(1);
const NOW: Millis = 100 * SECOND;

fn open_lanes(most: usize) -> Arc<Lanes> {
    let lanes = Lanes::new(most);
    lanes.set_open(true);
    lanes
}

fn all_slots(lanes: &Arc<Lanes>, merchant: MerchantKey, target: TargetId) -> Vec<Slot> {
    std::iter::from_fn(|| lanes.slot_for_new_event(merchant, target, NOW)).collect()
}

/// How many deliveries may be claimed from the backlog, by target.
fn claimable(lanes: &Lanes, may_retry_down_servers: bool) -> Vec<(TargetId, usize)> {
    let demand = lanes.demand(Traffic::Backlog, NOW, may_retry_down_servers);
    demand.claims.iter().map(|claim| (claim.target, claim.most)).collect()
}

#[test]
fn nothing_starts_while_they_are_closed() {
    let lanes = Lanes::new(100);
    lanes.expect(SHOP, URL, 0, Traffic::Backlog);
    assert!(all_slots(&lanes, SHOP, URL).is_empty() && claimable(&lanes, true).is_empty());
}

#[test]
fn a_full_window_holds_up_its_own_url_until_a_slot_is_dropped() {
    let lanes = open_lanes(100);
    let mut slots = all_slots(&lanes, SHOP, URL);
    assert_eq!((slots.len(), all_slots(&lanes, SHOP, TargetId(2)).len()), (16, 16));
    slots.pop();
    assert_eq!(all_slots(&lanes, SHOP, URL).len(), 1);
}

#[test]
fn a_backlog_leaves_a_quarter_of_the_window_to_new_events() {
    let lanes = open_lanes(100);
    lanes.expect(SHOP, URL, 0, Traffic::Backlog);
    assert_eq!(claimable(&lanes, true), [(URL, 12)]);
    let _backlog: Vec<_> = (0..12).map(|_| lanes.slot_for_claimed(SHOP, URL, Traffic::Backlog)).collect();
    assert_eq!((claimable(&lanes, true).len(), all_slots(&lanes, SHOP, URL).len()), (0, 4));
}

#[test]
fn the_last_quarter_of_the_node_is_kept_for_quiet_urls() {
    let lanes = open_lanes(32);
    let slots: Vec<_> = (1..=7).map(|id| all_slots(&lanes, MerchantKey(id), TargetId(id))).collect();
    assert_eq!(slots.iter().map(Vec::len).collect::<Vec<_>>(), [16, 8, 2, 2, 2, 2, 0]);
}

#[test]
fn a_merchant_has_a_cap_over_all_its_urls() {
    let lanes = open_lanes(8192);
    let _busy: Vec<_> = (1..=64).flat_map(|id| all_slots(&lanes, SHOP, TargetId(id))).collect();
    assert_eq!(lanes.in_flight(), PER_MERCHANT);
    assert_eq!(all_slots(&lanes, SHOP, TargetId(65)).len(), window::SMALLEST);
    assert_eq!(all_slots(&lanes, MerchantKey(2), TargetId(66)).len(), 16);
}

#[test]
fn what_is_announced_during_a_claim_is_not_forgotten() {
    let lanes = open_lanes(100);
    lanes.expect(SHOP, URL, 0, Traffic::Backlog);
    claimable(&lanes, true);
    lanes.expect(SHOP, URL, NOW + 5, Traffic::Backlog);
    lanes.settle(URL, None, Traffic::Backlog);
    let demand = lanes.demand(Traffic::Backlog, NOW, true);
    assert_eq!((demand.claims.len(), demand.next_due), (0, NOW + 5));
}

#[test]
fn servers_that_are_down_share_a_few_retries_and_take_turns() {
    let lanes = open_lanes(1000);
    for target in (1..=10).map(TargetId) {
        for _ in 0..20 {
            let mut slot = lanes.slot_for_claimed(SHOP, target, Traffic::Backlog);
            slot.result = Some((Outcome::Failed(Fault::ConnectionRefused), 1));
        }
        lanes.expect(SHOP, target, 0, Traffic::Backlog);
    }
    assert_eq!(claimable(&lanes, false), []);
    assert_eq!(claimable(&lanes, true), (1..=8).map(|id| (TargetId(id), 1)).collect::<Vec<_>>());
    assert_eq!(claimable(&lanes, true)[..2], [(TargetId(9), 1), (TargetId(10), 1)]);
}
