//! That each change is told, once, and as it was.

use super::rig::{Rig, ask, machine, uuid};
use crate::broker::{Admin, Command};
use crate::driver::Report;
use crate::vocabulary::EventKind;

fn details(rig: &mut Rig, command: Command, kind: EventKind) -> Vec<String> {
    let events = rig.step(vec![command]).events.into_iter();
    events.filter(|event| event.kind == kind).map(|event| event.detail.unwrap()).collect()
}

#[test]
fn a_withdrawn_warning_is_told_as_such_and_repeats_no_other() {
    let mut rig = Rig::new(1);
    rig.grants(ask("ann").preemptible());
    rig.report(Report::Xid { uuid: uuid(0), code: 13 });
    let waiter = rig.queues(ask("bob"));
    assert_eq!(
        details(&mut rig, Command::Release(waiter), EventKind::LeaseWarned),
        ["No longer so: A waiter needs these devices: the lease ends at `preempt_at`."]
    );
}

#[test]
fn a_new_look_at_the_machine_tells_just_the_states_that_changed() {
    let mut rig = Rig::new(1);
    rig.measure(0, 9000);
    let check = Command::Admin { order: Admin::RecordChecks(Vec::new()), by: "root".into() };
    assert_eq!(details(&mut rig, check, EventKind::DeviceState), [""; 0]);
    for (used_mib, told) in [(9000, &[][..]), (0, &["free"])] {
        let samples = vec![rig.sample(0, used_mib)];
        let found = Report::Discovered { machine: rig.machine.clone(), samples };
        assert_eq!(details(&mut rig, found.into(), EventKind::DeviceState), told);
    }
}

#[test]
fn the_kind_alone_says_which_way_a_change_went() {
    let mut rig = Rig::new(2);
    let order = |order| Command::Admin { order, by: "root".into() };
    let commands = vec![
        Report::Xid { uuid: uuid(0), code: 79 }.into(),
        order(Admin::ClearFault { device: uuid(0) }),
        order(Admin::BeginMaintenance { reason: Some("a card is taken out".into()) }),
        Report::Closed.into(),
        order(Admin::EndMaintenance),
        Report::Discovered { machine: machine(&["A100"]), samples: Vec::new() }.into(),
    ];
    let events = rig.step(commands).events;
    assert_eq!(
        Vec::from_iter(events.iter().map(|event| event.kind.as_str())),
        [
            "device_xid",
            "device_faulty",
            "device_healthy",
            "fault_cleared",
            "maintenance_began",
            "driver_down",
            "maintenance_ended",
            "driver_up",
            "devices_changed"
        ]
    );
    assert_eq!(events[4].detail.as_deref(), Some("a card is taken out"));
}
