//! Several leases on one device.

use super::rig::{MEMORY_MIB, Rig, ask};
use crate::driver::Report;
use crate::health::{ComputeMode, Process, Sample, Vitals};
use crate::ledger::Refusal;
use crate::limits;
use crate::vocabulary::LeaseState::{Active, Queued};
use crate::vocabulary::WaitCode::{Clearing, Devices, OutOfService};

#[test]
fn a_share_goes_to_the_fullest_device_with_room() {
    let mut rig = Rig::new(2);
    for (mib, slot) in [(50_000, 0), (60_000, 1), (15_000, 1), (6_000, 0), (5_000, 1), (24_000, 0)]
    {
        let share = rig.grants(ask("ann").share(mib));
        assert_eq!(rig.slots(share), [slot], "{mib}");
    }
    assert!(rig.is_busy_for(ask("ann").share(1)).contains("1 MiB to share"));
    let too_large = rig.try_ask(ask("ann").share(MEMORY_MIB + 1));
    assert!(matches!(too_large, Err(Refusal::Unsatisfiable(_))));
}

#[test]
fn a_share_is_never_beside_an_exclusive_lease() {
    let mut rig = Rig::new(1);
    let share = rig.grants(ask("ann").share(1));
    rig.is_busy_for(ask("bob"));
    rig.release(share);
    rig.grants(ask("bob"));
    rig.is_busy_for(ask("ann").share(1));
}

#[test]
fn a_share_must_fit_the_memory_measured_too() {
    let mut rig = Rig::new(1);
    rig.grants(ask("ann").share(10_000));
    rig.measure(0, 70_000);
    let waiter = rig.queues(ask("bob").share(20_000));
    rig.measure(0, 60_001);
    assert_eq!(rig.state(waiter), Queued);
    rig.measure(0, 60_000);
    assert_eq!(rig.state(waiter), Active);
}

#[test]
fn a_stream_of_shares_does_not_starve_an_exclusive_request() {
    let mut rig = Rig::new(1);
    rig.grants(ask("ann").share(1000).lasting(100));
    let whole = rig.queues(ask("bob"));
    for left_s in (1..=10).rev().map(|tens| tens * 10) {
        assert_eq!(rig.waits(whole), (Devices, Some(left_s.into())));
        rig.is_busy_for(ask("cat").share(1000));
        rig.is_busy_for(ask("cat").share(1000).lasting(left_s + 1));
        rig.grants(ask("cat").share(1000).lasting(left_s));
        rig.pass(10);
    }
    assert_eq!(rig.state(whole), Active);
}

#[test]
fn small_shares_do_not_starve_a_large_one() {
    let mut rig = Rig::new(1);
    rig.grants(ask("ann").share(30_000).lasting(100));
    rig.grants(ask("ann").share(30_000).lasting(200));
    let large = rig.queues(ask("bob").share(50_000));
    assert_eq!(rig.waits(large), (Devices, Some(100)));
    rig.is_busy_for(ask("cat").share(1000));
}

#[test]
fn a_large_share_keeps_its_turn_while_the_memory_of_an_ended_one_comes_back() {
    for small in [ask("cat").share(10_000).lasting(60), ask("cat").share(10_000).preemptible()] {
        let mut rig = Rig::new(1);
        rig.grants(ask("ann").share(30_000));
        let leaver = rig.grants(ask("ann").share(20_000).lasting(10));
        rig.measure(0, 50_000);
        let large = rig.queues(ask("bob").share(45_000));
        rig.release(leaver);
        assert_eq!(rig.waits(large), (Clearing, None));
        let small = rig.queues(small);

        rig.pass(59);
        rig.measure(0, 50_000);
        rig.measure(0, 30_000);
        assert_eq!((rig.state(large), rig.state(small)), (Active, Queued));
    }
}

#[test]
fn memory_that_an_ended_share_keeps_holds_others_up_for_a_minute_only() {
    let mut rig = Rig::new(1);
    rig.grants(ask("ann").share(30_000));
    let leaver = rig.grants(ask("ann").share(20_000));
    rig.measure(0, 50_000);
    let large = rig.queues(ask("bob").share(45_000));
    rig.release(leaver);
    let small = rig.queues(ask("cat").share(10_000).lasting(60));
    rig.pass(60);
    rig.measure(0, 50_000);
    assert_eq!((rig.waits(large).0, rig.state(small)), (Devices, Active));
}

#[test]
fn no_second_share_gets_notice_while_the_first_gives_its_memory_back() {
    let mut rig = Rig::new(1);
    let fillers = [(); 2].map(|()| rig.grants(ask("ann").share(40_000).preemptible()));
    rig.measure(0, 80_000);
    rig.queues(ask("bob").share(40_000));
    rig.pass(30);
    assert_eq!(
        fillers.map(|id| (rig.state(id) == Active, rig.notice_s(id))),
        [(true, None), (false, None)]
    );
}

#[test]
fn a_share_that_the_idle_device_has_no_room_for_preempts_nobody() {
    let mut rig = Rig::new(1);
    rig.measure(0, 5);
    let filler = rig.grants(ask("ann").preemptible());
    let whole = rig.queues(ask("bob").share(MEMORY_MIB));
    assert_eq!((rig.waits(whole).0, rig.notice_s(filler)), (OutOfService, None));
    assert!(rig.place(whole).reason.contains("only 79995 MiB to share when it is idle"));

    let job = Process { memory_mib: Some(9000), ..Process::default() };
    rig.report(Report::Samples(vec![Sample { processes: vec![job], ..rig.sample(0, 9000) }]));
    assert_eq!(rig.notice_s(filler), Some(30));
}

#[test]
fn a_device_in_exclusive_process_mode_is_not_shared() {
    let mut rig = Rig::new(1);
    let vitals = Vitals { compute_mode: Some(ComputeMode::ExclusiveProcess), ..Vitals::default() };
    rig.report(Report::Samples(vec![Sample { vitals: Some(vitals), ..rig.sample(0, 0) }]));
    assert!(rig.is_busy_for(ask("ann").share(1000)).contains("exclusive-process"));
    rig.grants(ask("ann"));
    assert!(rig.is_busy_for(ask("ann").share(1000)).contains("exclusive-process"));
}

#[test]
fn a_device_takes_only_so_many_shares() {
    let mut rig = Rig::new(1);
    for _ in 0..limits::SHARES_PER_DEVICE {
        rig.grants(ask("ann").share(1));
    }
    rig.is_busy_for(ask("ann").share(1));
}
