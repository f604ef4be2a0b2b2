//! What takes time, in virtual time. `tests/it/health` has the rest, through the stand-in driver.

use jiff::Timestamp;

use super::*;
use crate::time::{Now, Uptime, seconds};

fn at(second: u32) -> Uptime {
    Uptime(0) + seconds(second)
}

fn sample(second: u32, vitals: Option<Vitals>) -> Sample {
    let began = Now { uptime: at(second), wall: Timestamp::UNIX_EPOCH };
    Sample { uuid: "GPU-1".into(), began, memory_used_mib: Some(0), processes: Vec::new(), vitals }
}

fn no_recovery_needed() -> Vitals {
    Vitals { recovery: Some(Recovery::None), ..Vitals::default() }
}

fn after_xid(xid: u64, policy: &HealthPolicy) -> DeviceHealth {
    let mut health = DeviceHealth::default();
    health.suffer(xid, policy, at(0));
    health
}

fn is_faulty_at(health: &mut DeviceHealth, second: u32, vitals: Vitals) -> bool {
    health.observe(sample(second, Some(vitals)));
    health.fault().is_some()
}

#[test]
fn c2_a_disputed_xid_rests_the_device_for_half_a_minute_and_is_not_stored() {
    let health = &mut after_xid(109, &HealthPolicy::default());
    assert_eq!(health.lasting_fault(), None);
    assert!(is_faulty_at(health, 29, no_recovery_needed()));
    assert!(!is_faulty_at(health, 30, Vitals::default()));
}

#[test]
fn c2_time_alone_does_not_heal_a_fatal_xid() {
    let health = &mut after_xid(119, &HealthPolicy::default());
    assert!(is_faulty_at(health, 1_000_000, Vitals::default()));
}

#[test]
fn the_drivers_advice_lifts_a_fault_once_it_has_had_time_since_the_last_xid() {
    let health = &mut after_xid(48, &HealthPolicy::default());
    assert!(is_faulty_at(health, 4, no_recovery_needed()));
    health.suffer(119, &HealthPolicy::default(), at(4));
    assert!(is_faulty_at(health, 8, no_recovery_needed()));
    assert!(health.fault().unwrap().contains("XID 48"));
    assert!(!is_faulty_at(health, 9, no_recovery_needed()));
}

#[test]
fn the_old_advice_of_a_gpu_that_no_longer_answers_lifts_nothing() {
    let health = &mut after_xid(79, &HealthPolicy::default());
    health.observe(sample(60, Some(Vitals { lost: true, ..no_recovery_needed() })));
    health.observe(sample(61, Some(Vitals { error: Some("?".into()), ..no_recovery_needed() })));
    assert!(health.lasting_fault().is_some());
}

#[test]
fn an_admins_class_outranks_the_drivers_advice() {
    let policy = HealthPolicy { xid_classes: [(63, XidClass::Fatal)].into(), ..Default::default() };
    assert!(is_faulty_at(&mut after_xid(63, &policy), 60, no_recovery_needed()));
}

#[test]
fn a_probe_keeps_the_vitals_and_a_late_sample_does_not_undo_it() {
    let mut health = DeviceHealth::default();
    health.observe(sample(1, Some(Vitals { lost: true, ..Vitals::default() })));
    health.observe(sample(3, None));
    assert!(health.is_lost());
    health.observe(Sample { memory_used_mib: Some(9000), ..sample(2, Some(Vitals::default())) });
    assert_eq!(health.sample().unwrap().memory_used_mib, Some(0));
    assert!(!health.is_lost());
}

#[test]
fn a_device_that_says_nothing_is_never_taken_for_idle() {
    let mute = Sample { memory_used_mib: None, ..sample(0, Some(Vitals::default())) };
    assert!(HealthPolicy::default().working(&mute));
}
