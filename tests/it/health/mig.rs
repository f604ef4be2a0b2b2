//! MIG slices as devices.

use serde_json::json;

use super::statuses;
use crate::support::stand_in::{Machine, Slice};
use crate::support::{Launch, Rig, column, text};

/// A card cut into slices 3 and 4, one in MIG mode with none, and a whole one.
fn machine() -> Machine {
    Machine::pcie(3).with(|m| {
        let slices = vec![Slice::new(0, "1g.18gb", 16_384), Slice::new(1, "3g.71gb", 71_424)];
        (m.gpus[0].mig, m.gpus[1].mig) = (Some(slices), Some(Vec::new()));
    })
}

#[test]
fn a5_slices_are_devices_and_their_parents_are_not() {
    let rig = Rig::start(machine());
    assert_eq!(rig.each("index"), json!([2, 3, 4]));
    assert_eq!(rig.each("memory_mib"), json!([143_156, 16_384, 71_424]));
    assert_eq!(rig.each("multiprocessors"), json!([132, 16, 48]));
    assert_eq!(rig.each("available"), json!([true, true, true]));
    assert_eq!(
        rig.device(3)["mig"],
        json!({"profile": "1g.18gb", "parent_uuid": rig.driver.uuid(0)})
    );
    assert_eq!(column(&rig.read("/machine")["warnings"], "code"), json!(["no_mig_slices"]));
    for parent in [0, 1] {
        rig.post("/lease", json!({"devices": [rig.driver.uuid(parent)]})).problem(404, "not_found");
    }
}

#[test]
fn a5_a_slice_is_leased_alone_by_profile_or_uuid_and_never_unasked() {
    let rig = Rig::start(machine());
    assert_eq!(column(&rig.lease(json!({}))["devices"], "index"), json!([2]));
    rig.post("/lease", json!({})).problem(409, "busy");
    for request in
        [json!({"devices": [3, 4]}), json!({"mig": "any", "count": 2}), json!({"mig": "7g.141gb"})]
    {
        let reply = rig.post("/lease", request);
        assert!([400, 422].contains(&reply.status), "{}", reply.text);
    }

    let large = rig.lease(json!({"mig": "3g.71gb", "ids": "index"}));
    assert_eq!(large["env"]["CUDA_VISIBLE_DEVICES"], rig.device(4)["uuid"]);
    rig.lease(json!({"devices": [rig.device(3)["uuid"]]}));
    rig.post("/lease", json!({"mig": "any"})).problem(409, "busy");
}

#[test]
fn a5_each_slice_clears_by_its_own_memory() {
    let rig = Rig::start(machine());
    let leases = [3, 4].map(|index| rig.lease(json!({"devices": [index]})));
    rig.driver.update(|m| m.gpus[0].mig.as_mut().unwrap()[0].unlisted_mib = 9000);
    leases.iter().for_each(|lease| drop(rig.release(lease)));
    rig.device_when(4, "/state", "free");
    assert_eq!(rig.resampled(3)["state"], "clearing");
}

#[test]
fn a_jobs_error_stays_in_its_slice_and_a_fatal_one_takes_the_card() {
    let rig = Rig::start(machine());
    let [lease, neighbour] = [3, 4].map(|index| rig.lease(json!({"devices": [index]})));
    let slice = text(&lease["devices"][0]["uuid"]);
    rig.driver.xid(slice, 31);
    rig.warning(&lease, "application_error");
    assert_eq!(rig.reread(&neighbour)["warnings"], json!([]));

    rig.driver.xid(slice, 48);
    rig.warning(&neighbour, "device_faulty");
    assert_eq!(statuses(&rig), json!(["healthy", "faulty", "faulty"]));
}

#[test]
fn a_machine_whose_only_gpu_has_no_slices_says_so() {
    let rig = Rig::launch(Launch::new(), Machine::pcie(1).with(|m| m.gpus[0].mig = Some(vec![])));
    rig.unready("GPU 0 is in MIG mode and has no slices");
}
