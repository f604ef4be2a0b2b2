//! That each change is told, once, and as it was.

use super::rig::{Rig, ask, uuid};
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
