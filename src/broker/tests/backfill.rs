//! `starts_by`, and who may use reserved devices until then.

use super::rig::{Rig, ask, machine};
use crate::ledger::{Policy, Refusal};
use crate::time::seconds;
use crate::vocabulary::LeaseState::{Active, Queued};
use crate::vocabulary::WaitCode::{Devices, Turn};

#[test]
fn starts_by_comes_from_the_holders_max_duration_alone_and_is_kept() {
    let mut rig = Rig::new(3);
    rig.grants(ask("ann").lasting(100));
    rig.grants(ask("ann").lasting(300));
    rig.grants(ask("ann").ttl(500));
    let (pair, behind) = (rig.queues(ask("bob").count(2)), rig.queues(ask("cat")));
    assert_eq!((rig.waits(pair), rig.waits(behind)), ((Devices, Some(300)), (Turn, None)));

    rig.pass(299);
    assert_eq!(rig.waits(pair), (Devices, Some(1)));
    rig.pass(1);
    assert_eq!((rig.state(pair), rig.waits(behind)), (Active, (Devices, None)));
}

#[test]
fn busy_says_when_to_come_back() {
    let mut rig = Rig::new(1);
    rig.grants(ask("ann").lasting(100));
    let refusal = rig.try_ask(ask("bob").at_once());
    assert!(
        matches!(refusal, Err(Refusal::Busy { clears_in: Some(it), .. }) if it == seconds(100))
    );
}

#[test]
fn a_reserved_device_goes_only_to_a_lease_that_ends_in_time() {
    let mut rig = Rig::new(2);
    rig.grants(ask("ann").lasting(600));
    let large = rig.queues(ask("bob").count(2));
    rig.pass(100);
    rig.is_busy_for(ask("cat").ttl(10));
    rig.is_busy_for(ask("cat").lasting(501));
    rig.grants(ask("cat").lasting(500));
    assert_eq!(rig.waits(large), (Devices, Some(500)));
    rig.pass(500);
    assert_eq!(rig.state(large), Active);
}

#[test]
fn while_the_start_is_unknown_the_policy_says_what_is_short() {
    for (policy, short_s) in
        [(Policy::default(), 3600), (Policy { backfill_s: 90, ..Policy::default() }, 90)]
    {
        let mut rig = Rig::with(machine(&["A100"; 2]), policy);
        let endless = rig.grants(ask("ann"));
        let large = rig.queues(ask("bob").count(2));
        rig.is_busy_for(ask("cat").lasting(short_s + 1));
        rig.grants(ask("cat").lasting(short_s));

        // From here on the start is known, and no run of short leases can move it.
        rig.pass(10);
        rig.release(endless);
        assert_eq!(rig.waits(large), (Devices, Some(u64::from(short_s) - 10)));
        rig.is_busy_for(ask("cat").lasting(short_s));
    }
}

#[test]
fn the_first_waiter_that_is_short_enough_is_found_wherever_it_stands() {
    let mut rig = Rig::new(3);
    rig.grants(ask("ann").lasting(600));
    let two = rig.grants(ask("ann").count(2).lasting(600));
    rig.queues(ask("bob").count(3));
    let waiters = [("cat", 900), ("dan", 700), ("cat", 601), ("cat", 600), ("eve", 9), ("fay", 1)]
        .map(|(owner, duration_s)| rig.queues(ask(owner).lasting(duration_s)));
    rig.release(two);
    assert_eq!(waiters.map(|id| rig.state(id)), [Queued, Queued, Queued, Active, Active, Queued]);
}

#[test]
fn a_lease_grows_only_if_no_waiter_starts_later() {
    let mut rig = Rig::new(2);
    let (long, short) = (rig.grants(ask("ann").lasting(600)), rig.grants(ask("bob").lasting(100)));
    rig.extend(long, 700).unwrap();
    let large = rig.queues(ask("cat").count(2));

    rig.extend(short, 700).unwrap();
    assert!(matches!(rig.extend(short, 701), Err(Refusal::Busy { .. })));
    assert!(matches!(rig.extend(short, 699), Err(Refusal::Invalid(_))));
    assert_eq!(rig.lease(short).terms.max_duration_s, Some(700));
    assert_eq!(rig.waits(large), (Devices, Some(700)));
}

#[test]
fn a_long_job_cannot_slip_in_as_a_short_one() {
    let mut rig = Rig::new(2);
    rig.grants(ask("ann"));
    let large = rig.queues(ask("bob").count(2));
    let guest = rig.grants(ask("cat").lasting(60));
    rig.extend(guest, 3600).unwrap();
    assert!(matches!(rig.extend(guest, 3601), Err(Refusal::Busy { .. })));
    rig.release(large);
    rig.extend(guest, 100_000).unwrap();
}
