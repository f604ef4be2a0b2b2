//! Waiters that no release would help.

use super::rig::{Rig, ask, machine, uuid};
use crate::broker::Admin;
use crate::driver::Report;
use crate::ledger::Refusal;
use crate::vocabulary::LeaseState::Active;
use crate::vocabulary::WaitCode::{Clearing, Devices, OutOfService, Paused};

/// Device 1 stops serving while a request for both devices waits.
#[track_caller]
fn d8(cause: &str, harm: impl Fn(&mut Rig), heal: impl Fn(&mut Rig)) {
    let mut rig = Rig::new(2);
    let holder = rig.grants(ask("ann").devices(&[0]));
    let large = rig.queues(ask("bob").count(2));
    harm(&mut rig);
    assert_eq!(rig.waits(large), (OutOfService, None));
    assert!(rig.place(large).reason.contains(cause), "{:?}", rig.place(large));

    let small = rig.queues(ask("cat"));
    rig.release(holder);
    assert_eq!(rig.state(small), Active);

    heal(&mut rig);
    assert_eq!((rig.waits(large).0, rig.place(large).position), (Devices, 1));
    rig.release(small);
    assert_eq!(rig.state(large), Active);
}

#[test]
fn d8_faulty() {
    d8(
        "Device 1 is faulty: XID 79",
        |rig| rig.report(Report::Xid { uuid: uuid(1), code: 79 }),
        |rig| rig.order(Admin::ClearFault { device: uuid(1) }),
    );
}

#[test]
fn d8_occupied() {
    d8("Device 1 is in use with no lease", |rig| rig.measure(1, 9000), |rig| rig.measure(1, 0));
}

#[test]
fn d8_cordoned() {
    d8(
        "Device 1 is cordoned: a loud fan",
        |rig| rig.order(Admin::Cordon { device: uuid(1), reason: Some("a loud fan".into()) }),
        |rig| rig.order(Admin::Uncordon { device: uuid(1) }),
    );
}

#[test]
fn d8_gone() {
    let rediscover = |rig: &mut Rig, names: &[&str]| {
        rig.machine = machine(names);
        rig.discover();
    };
    d8("has 1", |rig| rediscover(rig, &["A100"]), |rig| rediscover(rig, &["A100"; 2]));
}

#[test]
fn a_fault_that_is_cleared_while_its_device_is_away_does_not_come_back_with_it() {
    let mut rig = Rig::new(2);
    rig.report(Report::Xid { uuid: uuid(1), code: 79 });
    rig.report(Report::Discovered { machine: machine(&["A100"]), samples: Vec::new() });
    rig.order(Admin::ClearFault { device: uuid(1) });
    rig.discover();
    rig.grants(ask("ann").count(2));
}

#[test]
fn a_clearing_device_is_waited_for_a_minute_and_then_holds_nobody_up() {
    let mut rig = Rig::new(2);
    let holder = rig.grants(ask("ann").holder("root").devices(&[0]));
    rig.measure(0, 9000);
    let (large, small) = (rig.queues(ask("bob").count(2)), rig.queues(ask("cat")));
    rig.release(holder);
    rig.pass(59);
    assert_eq!(rig.queue(), [large, small]);
    assert_eq!(rig.waits(large), (Clearing, None));
    rig.pass(1);
    assert!(rig.place(large).reason.contains("Device 0 is clearing after ann: root"));
    assert_eq!((rig.waits(large).0, rig.state(small)), (OutOfService, Active));
}

#[test]
fn waiters_keep_their_places_through_maintenance() {
    let mut rig = Rig::new(1);
    let holder = rig.grants(ask("ann"));
    let waiters = [rig.queues(ask("bob")), rig.queues(ask("cat"))];
    rig.order(Admin::BeginMaintenance { reason: None });
    rig.release(holder);
    assert_eq!(waiters.map(|id| rig.waits(id).0), [Paused; 2]);
    assert!(matches!(rig.try_ask(ask("dan")), Err(Refusal::Unavailable(_))));

    rig.order(Admin::EndMaintenance);
    rig.discover();
    assert_eq!((rig.state(waiters[0]), rig.queue()), (Active, vec![waiters[1]]));
}

#[test]
fn places_move_on_after_the_disk_has_failed() {
    let mut rig = Rig::new(1);
    let holder = rig.grants(ask("ann"));
    let first = rig.queues(ask("bob"));
    assert_eq!(rig.queue(), [first]);
    rig.broker().store().refuse_writes(true).unwrap();
    assert!(matches!(rig.try_ask(ask("cat")), Err(Refusal::Unavailable(_))));

    rig.broker().store().refuse_writes(false).unwrap();
    rig.release(holder);
    let later = [rig.queues(ask("cat")), rig.queues(ask("dan"))];
    assert_eq!(rig.queue(), later);
}
