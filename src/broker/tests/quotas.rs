//! Limits for each owner.

use super::rig::{Ask, Rig, ask, machine, uuid};
use crate::broker::Admin;
use crate::ledger::{Policy, Quota, Refusal};
use crate::vocabulary::LeaseState::Active;
use crate::vocabulary::WaitCode;

fn rig_with(default_quota: Quota) -> Rig {
    Rig::with(machine(&["A100"; 4]), Policy { default_quota, ..Policy::default() })
}

fn devices(most: usize) -> Quota {
    Quota { max_devices: Some(most), ..Quota::default() }
}

#[track_caller]
fn over_limit(rig: &mut Rig, ask: Ask) -> String {
    match rig.try_ask(ask) {
        Err(Refusal::OverLimit(detail)) => detail,
        other => panic!("not over a limit: {other:?}"),
    }
}

#[test]
fn a_request_that_alone_exceeds_a_quota_is_refused_by_name() {
    let mut rig = rig_with(Quota { max_duration_s: Some(600), ..devices(2) });
    assert!(over_limit(&mut rig, ask("ann").count(3)).contains("`count` is 3"));
    assert!(over_limit(&mut rig, ask("ann").lasting(601)).contains("`max_duration_s` is 601"));
    assert!(over_limit(&mut rig, ask("ann").no_admin().priority(1)).contains("`priority` is 1"));
    rig.grants(ask("root").priority(1));

    let unasked = rig.grants(ask("ann"));
    assert_eq!(rig.lease(unasked).terms.max_duration_s, Some(600));
    assert!(matches!(rig.extend(unasked, 601), Err(Refusal::OverLimit(_))));
}

#[test]
fn an_override_takes_what_it_leaves_out_from_the_default() {
    let quotas = [("ann".into(), Quota { max_priority: Some(5), ..Quota::default() })].into();
    let policy = Policy { default_quota: devices(1), quotas, ..Policy::default() };
    let mut rig = Rig::with(machine(&["A100"; 4]), policy);
    over_limit(&mut rig, ask("ann").count(2));
    over_limit(&mut rig, ask("ann").no_admin().priority(6));
    over_limit(&mut rig, ask("bob").no_admin().priority(5));
    rig.grants(ask("ann").no_admin().priority(5));
}

#[test]
fn a_waiter_for_its_quota_blocks_nobody_else() {
    let mut rig = rig_with(devices(2));
    let held = rig.grants(ask("ann").count(2));
    let waiters = [(); 2].map(|()| rig.queues(ask("ann").count(2)));
    assert_eq!(waiters.map(|id| rig.waits(id)), [(WaitCode::Quota, None); 2]);
    assert!(rig.place(waiters[0]).reason.contains("of ann is 2; it holds 2, and needs 2 more"));
    rig.grants(ask("bob").count(2));
    rig.release(held);
    assert_eq!(rig.state(waiters[0]), Active);
}

#[test]
fn later_requests_cannot_take_the_quota_that_an_earlier_one_awaits() {
    let mut rig = rig_with(devices(2));
    let held = rig.grants(ask("ann"));
    let pair = rig.queues(ask("ann").count(2));
    assert!(rig.is_busy_for(ask("ann").lasting(1)).contains("earlier requests come first"));
    rig.release(held);
    assert_eq!(rig.state(pair), Active);
}

#[test]
fn a_waiter_for_a_device_keeps_its_quota_unless_the_device_is_out_of_service() {
    let mut rig = rig_with(devices(2));
    rig.grants(ask("bob").devices(&[0]));
    let [_, _, third] = [(); 3].map(|()| rig.queues(ask("ann").devices(&[0])));
    let any = rig.queues(ask("ann"));
    assert_eq!([third, any].map(|id| rig.waits(id).0), [WaitCode::Quota; 2]);
    rig.order(Admin::Cordon { device: uuid(0), reason: None });
    assert_eq!(rig.state(any), Active);
}

#[test]
fn a_waiter_from_before_the_quota_was_lowered_does_not_block_its_owner() {
    let mut rig = Rig::new(4);
    let all = rig.grants(ask("bob").count(4));
    let (large, small) = (rig.queues(ask("ann").count(4)), rig.queues(ask("ann")));
    rig.config.leases.default_quota = devices(2);
    rig.restart(0);
    rig.release(all);
    assert_eq!((rig.waits(large).0, rig.state(small)), (WaitCode::Quota, Active));
    assert!(rig.place(large).reason.contains("needs 4, so an admin must raise it"));
}

#[test]
fn a_share_counts_as_a_device() {
    let mut rig = rig_with(devices(1));
    rig.grants(ask("ann").share(1));
    assert!(rig.is_busy_for(ask("ann").share(1)).contains("quota"));
}

#[test]
fn an_owner_may_queue_only_so_many() {
    let mut rig = rig_with(Quota { max_queued: Some(2), ..Quota::default() });
    rig.grants(ask("bob").count(4));
    let first = rig.queues(ask("ann"));
    rig.queues(ask("ann").count(2));
    assert!(over_limit(&mut rig, ask("ann")).contains("2 requests queued"));
    rig.queues(ask("bob"));
    rig.release(first);
    rig.queues(ask("ann"));
}
