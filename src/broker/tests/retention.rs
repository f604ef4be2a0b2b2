//! How long the past is kept.

use super::rig::{Rig, ask};
use crate::ledger::Refusal;
use crate::limits;
use crate::time::seconds;
use crate::vocabulary::LeaseState::{Active, Released};

fn rig_that_keeps(retention_s: u32) -> Rig {
    let mut rig = Rig::new(2);
    rig.config.retention = seconds(retention_s);
    rig.restart(0);
    rig
}

#[test]
fn an_ended_lease_and_its_key_are_kept_from_its_end_and_then_pruned() {
    let mut rig = rig_that_keeps(600);
    let request = ask("ann").key("k");
    let (ended, live) = (rig.grants(request.clone()), rig.grants(ask("bob")));
    rig.pass(300);
    rig.release(ended);
    assert_eq!(rig.view().ledger.leases().len(), 1);

    rig.pass(599);
    let repeat = rig.try_ask(request.clone()).unwrap();
    assert_eq!((repeat.id, repeat.state), (ended, Released));

    rig.pass(62);
    assert!(matches!(rig.renew(ended), Err(Refusal::NoSuchLease(_))));
    assert_ne!(rig.grants(request), ended);
    assert_eq!(rig.state(live), Active);
}

#[test]
fn a_long_history_goes_batch_after_batch_and_takes_no_count_with_it() {
    let mut rig = rig_that_keeps(10);
    let grant_and_release = |_| {
        let id = rig.grants(ask("ann"));
        rig.release(id);
        id
    };
    let ids: Vec<_> = (0..=limits::PRUNE_BATCH).map(grant_and_release).collect();
    let (fence, event) = (rig.view().ledger.last_fence(), rig.view().last_event_id);
    rig.pass(61);
    assert!(ids.iter().all(|&id| rig.broker().store().ended_lease(id).unwrap().is_none()));

    rig.crash(|_| {});
    assert_eq!((rig.view().ledger.last_fence(), rig.view().last_event_id), (fence, event));
}
