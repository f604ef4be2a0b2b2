//! That each change is told, once, and as it was.

use super::rig::{Rig, ask, uuid};
use crate::broker::Command;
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
