//! Clocks that are set, and time in which nobody could renew.

use jiff::SignedDuration;

use super::rig::{Rig, ask};
use crate::ledger::{LeaseId, Refusal};
use crate::time::seconds;
use crate::vocabulary::LeaseState::{Active, Expired};

const OUTAGES: [fn(&mut Rig, u32); 4] = [Rig::restart, Rig::reboot, sleep, fill_the_disk];

fn sleep(rig: &mut Rig, time_s: u32) {
    rig.skip(seconds(time_s));
    rig.step(Vec::new());
}

fn fill_the_disk(rig: &mut Rig, time_s: u32) {
    rig.broker().store().refuse_writes(true).unwrap();
    assert!(matches!(rig.try_ask(ask("root")), Err(Refusal::Unavailable(_))));
    rig.pass(time_s);
    rig.broker().store().refuse_writes(false).unwrap();
    rig.step(Vec::new());
}

#[track_caller]
fn expires_in(rig: &mut Rig, id: LeaseId, time_s: u32) {
    rig.pass(time_s - 1);
    assert_eq!(rig.state(id), Active);
    rig.pass(1);
    assert_eq!(rig.state(id), Expired);
}

#[test]
fn d4_setting_the_wall_clock_moves_no_deadline() {
    let sequels: [fn(&mut Rig, u32); 4] = [Rig::pass, Rig::restart, Rig::reboot, sleep];
    for hours in [1, -1] {
        for sequel in sequels {
            let mut rig = Rig::new(3);
            let renewed = rig.grants(ask("ann").ttl(200));
            let bounded = rig.grants(ask("ann").lasting(300));
            rig.now.wall += SignedDuration::from_hours(hours);
            // Across a reboot only the wall clock counts, as the last commit saw it.
            rig.grants(ask("bob"));
            sequel(&mut rig, 50);
            expires_in(&mut rig, renewed, 150);
            expires_in(&mut rig, bounded, 100);
        }
    }
}

#[test]
fn d4_nor_does_setting_it_while_the_server_is_down() {
    for hours in [1, -1] {
        let mut rig = Rig::new(1);
        let lease = rig.grants(ask("ann").ttl(200));
        rig.now.wall += SignedDuration::from_hours(hours);
        rig.restart(50);
        expires_in(&mut rig, lease, 150);
    }
}

#[test]
fn a_clock_that_boots_in_the_past_lengthens_no_lease() {
    let mut rig = Rig::new(1);
    let lease = rig.grants(ask("ann").ttl(200));
    rig.now.wall = jiff::Timestamp::UNIX_EPOCH;
    rig.reboot(50);
    expires_in(&mut rig, lease, 200);
}

#[test]
fn d5_after_an_outage_a_holder_has_the_lesser_of_its_ttl_and_a_minute() {
    for outage in OUTAGES {
        for (ttl_s, grace_s) in [(20, 20), (100, 60)] {
            let mut rig = Rig::new(2);
            let [silent, alert] = [(); 2].map(|()| rig.grants(ask("ann").ttl(ttl_s)));
            let waiter = rig.queues(ask("bob"));
            outage(&mut rig, 200);
            rig.pass(grace_s - 2);
            rig.renew(alert).unwrap();
            rig.renew(waiter).unwrap();
            expires_in(&mut rig, silent, 2);
            assert_eq!((rig.state(alert), rig.state(waiter)), (Active, Active));
        }
    }
}

#[test]
fn d5_no_outage_extends_max_duration() {
    for outage in OUTAGES {
        let mut rig = Rig::new(2);
        let [past, near] = [100, 210].map(|time_s| rig.grants(ask("ann").ttl(60).lasting(time_s)));
        outage(&mut rig, 200);
        // Usage books the time held backwards from the end.
        let ending = rig.lease(past).ending.clone().unwrap();
        assert_eq!((ending.held, ending.at), (seconds(100), rig.now.wall - seconds(100)));
        expires_in(&mut rig, near, 10);
    }
}
