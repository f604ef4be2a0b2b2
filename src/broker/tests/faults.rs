//! A short run of the simulation, and proof that its witness can see.

use std::sync::Arc;

use super::simulation::{Broken, Episode, Promise, Sabotage};
use crate::ledger::{Ending, Lease, Terms};
use crate::placement::Demand;
use crate::time::Uptime;
use crate::vocabulary::LeaseState;

#[test]
fn every_promise_holds_under_faults() {
    for seed in 0..12 {
        let grants = Episode::new(seed, None).run();
        assert!(matches!(grants, Ok(20..)), "seed {seed}: {grants:?}");
    }
}

#[test]
fn a_seed_decides_everything() {
    let run = || Episode::new(1, Some(each(|lease| lease.renew_by = Uptime(0)))).run();
    assert_eq!(run(), run());
}

#[track_caller]
fn breaks(promise: Promise, sabotage: impl Fn() -> Sabotage) {
    let mut findings = (0..20).filter_map(|seed| Episode::new(seed, Some(sabotage())).run().err());
    assert!(findings.any(|Broken(broken, _)| broken == promise), "{promise:?} was not missed");
}

fn each(edit: fn(&mut Lease)) -> Sabotage {
    Box::new(move |leases, _| leases.iter_mut().for_each(edit))
}

fn terms(lease: &mut Lease) -> &mut Terms {
    Arc::make_mut(&mut lease.terms)
}

fn demand(lease: &mut Lease) -> &mut Demand {
    Arc::make_mut(&mut terms(lease).demand)
}

#[test]
fn a_store_that_forgets_devices_is_caught() {
    breaks(Promise::ExclusiveIsExclusive, || {
        each(|lease| lease.grant.iter_mut().for_each(|it| Arc::make_mut(it).devices.clear()))
    });
}

#[test]
fn a_store_that_shrinks_shares_is_caught() {
    breaks(Promise::SharesFit, || {
        each(|lease| demand(lease).share_mib.iter_mut().for_each(|mib| *mib = 1))
    });
}

#[test]
fn a_store_that_forgets_filters_is_caught() {
    breaks(Promise::GrantsAreAsAsked, || each(|lease| demand(lease).model = None));
}

#[test]
fn a_store_that_forgets_owners_is_caught() {
    breaks(Promise::QuotasHold, || each(|lease| lease.owner = lease.id.to_string().into()));
}

#[test]
fn a_store_that_forgets_keys_is_caught() {
    let rename = |lease: &mut Lease| lease.key.iter_mut().for_each(|key| key.text = "".into());
    breaks(Promise::OneLeaseToAKey, || each(rename));
}

#[test]
fn a_store_that_moves_deadlines_is_caught() {
    breaks(Promise::NothingEndsEarly, || each(|lease| lease.renew_by = Uptime(0)));
    breaks(Promise::NothingEndsLate, || each(|lease| lease.renew_by = Uptime(i64::MAX)));
}

#[test]
fn a_store_that_forgets_the_fence_is_caught() {
    breaks(Promise::FencesRise, || Box::new(|_, fence| *fence = 0));
}

#[test]
fn a_store_that_loses_leases_is_caught() {
    breaks(Promise::NothingIsLost, || {
        each(|lease| {
            let (at, reason, held) = (lease.created_at, String::new(), Default::default());
            (lease.ending, lease.grant) = (Some(Ending { at, reason, held }), None);
        })
    });
}

#[test]
fn a_store_that_brings_leases_back_is_caught() {
    breaks(Promise::NothingReturns, || {
        let mut earlier = Vec::new();
        Box::new(move |leases, _| {
            earlier = std::mem::replace(leases, std::mem::take(&mut earlier));
            leases.retain_mut(|lease| {
                terms(lease).max_duration_s = None;
                lease.state == LeaseState::Active
            });
        })
    });
}

#[test]
fn a_store_that_strands_waiters_is_caught() {
    breaks(Promise::TheQueueDrains, || {
        each(|lease| demand(lease).model = Some("no such model".into()))
    });
}
