//! A machine that is discovered again, and may not be the same.

use serde_json::{Value, json};

use super::rig::{Rig, uuid};
use crate::broker::Admin;
use crate::driver::Report;
use crate::health::{Sample, Vitals};
use crate::simulate;
use crate::vocabulary::EventKind;

fn find(rig: &mut Rig, devices: Value) -> Vec<EventKind> {
    let snapshot = json!({"devices": devices}).to_string();
    rig.machine = simulate::parse(snapshot.as_bytes(), "rig").unwrap();
    rediscover(rig, Vec::new())
}

fn rediscover(rig: &mut Rig, samples: Vec<Sample>) -> Vec<EventKind> {
    let report = Report::Discovered { machine: rig.machine.clone(), samples };
    rig.step(vec![report.into()]).events.iter().map(|event| event.kind).collect()
}

fn missing(rig: &Rig) -> Vec<String> {
    rig.view().warnings().into_iter().filter_map(|warning| warning.device).collect()
}

#[test]
fn a2_maintenance_excuses_no_missing_card() {
    let mut rig = Rig::new(3);
    find(&mut rig, json!([{"uuid": uuid(0)}, {"uuid": uuid(1)}]));
    rig.order(Admin::BeginMaintenance { reason: None });
    rig.order(Admin::EndMaintenance);
    find(&mut rig, json!([{"uuid": uuid(0)}]));
    assert_eq!(missing(&rig), [uuid(1), uuid(2)]);
}

#[test]
fn a_card_that_is_cut_anew_is_an_event_and_is_not_missing() {
    let mut rig = Rig::new(1);
    let slice = |name| json!({"uuid": name, "mig": {"profile": "1g", "parent_uuid": uuid(0)}});
    for slices in [json!([slice("MIG-a")]), json!([slice("MIG-b"), slice("MIG-c")])] {
        assert_eq!(find(&mut rig, slices), [EventKind::DevicesChanged]);
        assert_eq!(missing(&rig), [""; 0]);
    }
    find(&mut rig, json!([{"uuid": uuid(1)}]));
    assert_eq!(missing(&rig), [uuid(0)]);
}

#[test]
fn a_made_up_uuid_is_not_missed_when_its_card_answers_again() {
    let mut rig = Rig::new(1);
    find(&mut rig, json!([{"uuid": "GPU-unidentified-0"}]));
    find(&mut rig, json!([{"uuid": uuid(0)}]));
    assert_eq!(missing(&rig), [""; 0]);
}

#[test]
fn a_new_helper_tells_a_recovery_and_does_not_repeat_a_fault() {
    let mut rig = Rig::new(1);
    let well = rig.sample(0, 0);
    let lost = Sample { vitals: Some(Vitals { lost: true, ..Vitals::default() }), ..well.clone() };
    rig.report(Report::Samples(vec![lost.clone()]));
    assert_eq!(rediscover(&mut rig, vec![lost]), []);
    assert_eq!(rediscover(&mut rig, vec![well]), [EventKind::DeviceHealthy]);
}

#[test]
fn a_new_helper_does_not_cut_a_rest_short() {
    let mut rig = Rig::new(1);
    rig.report(Report::Xid { uuid: uuid(0), code: 109 });
    let sample = rig.sample(0, 0);
    rediscover(&mut rig, vec![sample]);
    assert!(!rig.view().ledger.is_available(0));
}
