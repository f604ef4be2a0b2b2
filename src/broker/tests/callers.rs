//! Keeping a place, losing it, and finding it again.

use super::rig::{Rig, ask};
use crate::broker::{Command, Notice};
use crate::ledger::{LeaseId, Refusal};
use crate::time::seconds;
use crate::vocabulary::LeaseState::{Active, Cancelled, Expired, Queued, Released};

fn busy_rig() -> (Rig, LeaseId) {
    let mut rig = Rig::new(1);
    let holder = rig.grants(ask("root"));
    (rig, holder)
}

fn hang_up(rig: &mut Rig, id: LeaseId, attempt: u32) {
    rig.step([Notice::HungUp { id, attempt }, Notice::PollClosed(id)].map(Command::Notice).into());
}

#[test]
fn a_place_lasts_the_lesser_of_the_ttl_and_a_minute() {
    for (ttl_s, lasts_s) in [(20, 20), (600, 60)] {
        let (mut rig, _) = busy_rig();
        let waiter = rig.queues(ask("ann").ttl(ttl_s).unpolled());
        rig.pass(lasts_s - 1);
        rig.renew(waiter).unwrap();
        rig.pass(lasts_s - 1);
        assert_eq!(rig.state(waiter), Queued);
        rig.pass(1);
        assert_eq!(rig.state(waiter), Expired);
    }
}

#[test]
fn an_open_poll_keeps_a_place_and_the_ttl_starts_afresh_at_the_grant() {
    let (mut rig, holder) = busy_rig();
    let waiter = rig.queues(ask("ann").ttl(100).unpolled());
    rig.send(Command::Notice(Notice::PollOpened(waiter))).unwrap();
    rig.pass(500);
    rig.release(holder);
    rig.pass(99);
    assert_eq!(rig.state(waiter), Active);
    rig.pass(1);
    assert_eq!(rig.state(waiter), Expired);
}

#[test]
fn what_lapsed_or_was_cancelled_is_never_granted() {
    let mut rig = Rig::new(1);
    rig.grants(ask("root").ttl(10));
    let lapsed = rig.queues(ask("ann").ttl(11).unpolled());
    let (cancelled, last) = (rig.queues(ask("bob")), rig.queues(ask("cat")));
    rig.release(cancelled);
    // One late step finds both the holder and the first waiter overdue.
    rig.pass(9);
    rig.skip(seconds(2));
    rig.step(Vec::new());
    assert_eq!([lapsed, cancelled, last].map(|id| rig.state(id)), [Expired, Cancelled, Active]);
    assert_eq!(rig.lease(lapsed).grant, None);
}

#[test]
fn a_wait_that_runs_out_is_busy_and_forgotten_unless_it_asked_to_queue() {
    let (mut rig, _) = busy_rig();
    let request = ask("ann").on_the_line().key("k");
    let (leaves, stays) = (rig.queues(request.clone()), rig.queues(ask("bob")));
    let refusal = rig.send(Command::GiveUp { id: leaves, attempt: 0 });
    assert!(matches!(refusal, Err(Refusal::Busy { detail, .. }) if detail.contains("0 of 1")));
    rig.send(Command::GiveUp { id: stays, attempt: 0 }).unwrap();
    assert_eq!(rig.queue(), [stays]);
    assert_ne!(rig.queues(request), leaves);
}

#[test]
fn hanging_up_cancels_a_request_and_releases_a_grant() {
    let (mut rig, holder) = busy_rig();
    let waiters = [(); 2].map(|()| rig.queues(ask("ann").on_the_line()));
    hang_up(&mut rig, waiters[0], 0);
    rig.release(holder);
    hang_up(&mut rig, waiters[1], 0);
    assert_eq!(waiters.map(|id| rig.state(id)), [Cancelled, Released]);
}

#[test]
fn with_a_key_the_place_is_kept_ten_seconds_however_short_the_ttl() {
    let (mut rig, _) = busy_rig();
    let request = ask("ann").on_the_line().key("k").ttl(2);
    let waiter = rig.queues(request.clone());
    hang_up(&mut rig, waiter, 0);
    rig.pass(9);
    assert_eq!(rig.queues(request), waiter);

    // Late news of the first connection says nothing of the second.
    rig.send(Command::Notice(Notice::HungUp { id: waiter, attempt: 0 })).unwrap();
    rig.pass(100);
    hang_up(&mut rig, waiter, 1);
    assert_eq!(rig.state(waiter), Queued);
    rig.pass(10);
    assert_eq!(rig.state(waiter), Cancelled);
}

#[test]
fn a_restart_keeps_the_places_of_all_who_can_come_back() {
    let (mut rig, _) = busy_rig();
    let keyed = ask("ann").on_the_line().key("k");
    let first = rig.queues(keyed.clone());
    let nameless = rig.queues(ask("bob").on_the_line());
    let last = rig.queues(ask("cat").unpolled());
    rig.restart(3600);
    rig.pass(59);
    assert_eq!(rig.queues(keyed), first);
    assert_eq!((rig.queue(), rig.state(nameless)), (vec![first, last], Cancelled));
}

#[test]
fn d6_a_holder_that_wakes_too_late_cannot_touch_the_next() {
    let mut rig = Rig::new(1);
    let (sleeper, next) = (rig.grants(ask("ann").ttl(60)), rig.queues(ask("bob")));
    rig.pass(60);
    let granted = rig.lease(next);
    assert!(matches!(rig.renew(sleeper), Err(Refusal::Ended(lease)) if lease.state == Expired));
    rig.release(sleeper);
    assert_eq!((rig.state(sleeper), granted.state), (Expired, Active));
    assert_eq!(rig.lease(next), granted);
}
