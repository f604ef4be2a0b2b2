//! Leases that fill what would stand idle, and make way.

use super::rig::{MEMORY_MIB, Rig, ask};
use crate::vocabulary::LeaseState::{Active, Expired, Preempted};
use crate::vocabulary::WaitCode::{Clearing, Devices, Preemption};
use crate::vocabulary::WarningCode;

#[test]
fn a_waiter_gives_thirty_seconds_notice_which_renewing_does_not_lift() {
    let mut rig = Rig::new(1);
    let filler = rig.grants(ask("ann").preemptible());
    let waiter = rig.queues(ask("bob"));
    assert_eq!((rig.waits(waiter), rig.notice_s(filler)), ((Preemption, Some(30)), Some(30)));

    rig.pass(29);
    let renewed = rig.renew(filler).unwrap().unwrap();
    assert_eq!(
        (renewed.warnings[0].code, rig.notice_s(filler)),
        (WarningCode::Preemption, Some(1))
    );
    rig.pass(1);
    assert_eq!((rig.state(filler), rig.state(waiter)), (Preempted, Active));
}

#[test]
fn nobody_preempts_who_is_preemptible_ranks_lower_or_will_not_wait() {
    let mut rig = Rig::new(1);
    let filler = rig.grants(ask("ann").preemptible());
    rig.is_busy_for(ask("bob").priority(9));
    rig.queues(ask("bob").priority(-1));
    rig.queues(ask("bob").priority(9).preemptible());
    assert_eq!(rig.notice_s(filler), None);
}

#[test]
fn notice_is_withdrawn_when_the_waiter_leaves_or_starts_elsewhere() {
    let mut rig = Rig::new(2);
    let (filler, other) = (rig.grants(ask("ann").preemptible()), rig.grants(ask("ann")));
    for finds_another_device in [false, true] {
        let waiter = rig.queues(ask("bob"));
        rig.pass(29);
        rig.release(if finds_another_device { other } else { waiter });
        assert_eq!((rig.notice_s(filler), rig.lease(filler).warnings.len()), (None, 0));
    }
    rig.pass(60);
    assert_eq!(rig.state(filler), Active);
}

#[test]
fn a_waiter_that_lapses_as_the_notice_runs_out_ends_nobody() {
    let mut rig = Rig::new(1);
    let filler = rig.grants(ask("ann").preemptible());
    let waiter = rig.queues(ask("bob").ttl(30).unpolled());
    rig.pass(30);
    assert_eq!((rig.state(waiter), rig.state(filler)), (Expired, Active));
}

#[test]
fn a_filler_is_let_in_and_left_alone_until_ending_it_would_start_the_waiter() {
    let mut rig = Rig::new(2);
    rig.grants(ask("ann").lasting(100));
    let large = rig.queues(ask("bob").count(2));
    let filler = rig.grants(ask("cat").preemptible());
    assert_eq!(rig.waits(large), (Devices, Some(130)));

    rig.pass(99);
    assert_eq!(rig.notice_s(filler), None);
    rig.pass(1);
    assert_eq!(rig.notice_s(filler), Some(30));
    // The device that came free is needed in a moment.
    rig.is_busy_for(ask("dan").preemptible());
    rig.is_busy_for(ask("dan").lasting(1));
    rig.pass(30);
    assert_eq!(rig.state(large), Active);
}

#[test]
fn a_preemptible_waiter_admits_no_filler() {
    let mut rig = Rig::new(2);
    rig.grants(ask("ann").lasting(100));
    rig.queues(ask("bob").count(2).preemptible());
    rig.is_busy_for(ask("cat").preemptible());
    rig.grants(ask("cat").preemptible().lasting(100));
}

#[test]
fn no_more_are_ended_than_needed_the_lowest_and_youngest_first() {
    let mut rig = Rig::new(4);
    let fillers = [-1, 0, 0, 0].map(|rank| rig.grants(ask("ann").preemptible().priority(rank)));
    let waiters = [rig.queues(ask("bob")), rig.queues(ask("bob"))];
    assert_eq!(fillers.map(|id| rig.notice_s(id)), [Some(30), None, None, Some(30)]);
    rig.pass(30);
    assert_eq!(waiters.map(|id| rig.state(id)), [Active; 2]);
    assert_eq!(fillers.map(|id| rig.state(id)), [Preempted, Active, Active, Preempted]);
}

#[test]
fn one_large_victim_serves_several_waiters() {
    let mut rig = Rig::new(3);
    let small = rig.grants(ask("ann").preemptible());
    let large = rig.grants(ask("ann").preemptible().count(2));
    let waiters = [rig.queues(ask("bob")), rig.queues(ask("cat"))];
    assert_eq!((rig.notice_s(small), rig.notice_s(large)), (None, Some(30)));
    rig.pass(30);
    assert_eq!(waiters.map(|id| rig.state(id)), [Active; 2]);
}

#[test]
fn shares_that_fit_on_one_device_empty_only_one() {
    let mut rig = Rig::new(2);
    (0..2).for_each(|slot| rig.measure(slot, 0));
    let fillers = [(); 2].map(|()| rig.grants(ask("ann").preemptible()));
    let shares = [(); 2].map(|()| rig.queues(ask("bob").share(MEMORY_MIB / 2)));
    rig.pass(30);
    assert_eq!(rig.waits(shares[0]), (Clearing, None));
    rig.measure(1, 0);
    assert_eq!(shares.map(|id| rig.state(id)), [Active; 2]);
    assert_eq!((rig.state(fillers[0]), rig.notice_s(fillers[0])), (Active, None));
}

#[test]
fn a_short_waiter_preempts_past_a_longer_one_like_it() {
    let mut rig = Rig::new(2);
    rig.grants(ask("ann"));
    let filler = rig.grants(ask("ann").preemptible());
    rig.queues(ask("bob").count(2));
    rig.queues(ask("cat"));
    assert_eq!(rig.notice_s(filler), None);
    let short = rig.queues(ask("cat").lasting(60));
    rig.pass(30);
    assert_eq!((rig.state(filler), rig.state(short)), (Preempted, Active));
}

#[test]
fn a_restart_gives_the_whole_notice_again() {
    let mut rig = Rig::new(1);
    let filler = rig.grants(ask("ann").preemptible());
    rig.queues(ask("bob"));
    rig.restart(100);
    assert_eq!(rig.notice_s(filler), Some(30));
}
