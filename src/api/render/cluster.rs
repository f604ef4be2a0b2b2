//! A cluster lease, from what its members have said.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{count, lease::terms};
use crate::cluster::{Part, Status};
use crate::ledger::{LeaseId, Member, Roster};
use crate::wire::{ClusterLease, ClusterMember, Lease, Warning, WarningCode};

pub fn cluster_lease(status: &Status) -> ClusterLease {
    let (source, ending) = (&status.source, status.ending.as_ref());
    let members = source
        .roster()
        .iter()
        .flat_map(|roster| &roster.members)
        .zip(&status.parts)
        .zip(0..)
        .map(member)
        .collect();
    // The members know of renewals, and of limits that their quotas have added.
    let request =
        status.leases().next().map_or_else(|| terms(source.terms()), |it| it.request.clone());
    let live = || status.leases().filter(|_| ending.is_none());
    let earliest = |of: fn(&Lease) -> Option<Timestamp>| live().filter_map(of).min();
    ClusterLease {
        id: source.id().to_string(),
        lease_token: None,
        state: status.state(),
        owner: source.owner().to_owned(),
        holder: source.terms().holder.clone(),
        labels: source.terms().labels.clone(),
        machines: count(source.machines()),
        members,
        ttl_s: request.ttl_s,
        request,
        expires_in_s: live().filter_map(|lease| lease.expires_in_s).min_by(f64::total_cmp),
        expires_at: earliest(|lease| lease.expires_at),
        ends_by: earliest(|lease| lease.ends_by),
        created_at: time_of(source.id()),
        granted_at: status.leases().filter_map(|lease| lease.granted_at).max(),
        preempt_at: earliest(|lease| lease.preempt_at),
        ended_at: ending.map(|ending| ending.at),
        end_reason: ending.map(|ending| ending.reason.clone()),
        queue: status.place.clone(),
        warnings: status.named_parts().flat_map(warnings).collect(),
    }
}

/// What a member's job needs to find the others. torchrun reads only the names with `PET_`.
pub fn rendezvous(roster: &Roster, machine: &str, devices: usize) -> BTreeMap<String, String> {
    let rank = roster.members.iter().position(|member| member.machine == machine);
    let master = reqwest::Url::parse(&roster.members[0].url).ok();
    let host = master.as_ref().and_then(reqwest::Url::host_str).unwrap_or_default();
    let plain = [
        ("MASTER_ADDR", host.trim_matches(['[', ']']).to_owned()),
        ("MASTER_PORT", roster.master_port.to_string()),
        ("NNODES", roster.members.len().to_string()),
        ("NODE_RANK", rank.unwrap_or_default().to_string()),
        ("NPROC_PER_NODE", devices.to_string()),
    ];
    let both = |(name, value): (&str, String)| {
        [(format!("PET_{name}"), value.clone()), (name.to_owned(), value)]
    };
    plain.into_iter().flat_map(both).collect()
}

pub fn unreachable_members(status: &Status) -> impl Iterator<Item = Warning> {
    status.named_parts().filter(|(_, part)| part.is_err()).flat_map(warnings)
}

pub fn hold_warning() -> Warning {
    let detail = "It only holds devices for a cluster lease that waits for its other machines.";
    Warning::new(WarningCode::ClusterHold, detail)
}

fn member(((member, part), rank): ((&Member, &Part), u32)) -> ClusterMember {
    let lease = part.as_ref().ok().and_then(Option::as_ref);
    ClusterMember {
        rank,
        machine: member.machine.clone(),
        url: member.url.clone(),
        reachable: part.is_ok(),
        state: lease.map(|lease| lease.state),
        fence: lease.and_then(|lease| lease.fence),
        devices: lease.map(|lease| lease.devices.clone()).unwrap_or_default(),
        env: lease.and_then(|lease| lease.env.clone()),
        placement: lease.and_then(|lease| lease.placement.clone()),
    }
}

fn warnings((machine, part): (&str, &Part)) -> Vec<Warning> {
    let own = match part {
        Ok(lease) => lease.iter().flat_map(|lease| lease.warnings.clone()).collect(),
        Err(problem) => vec![Warning::new(WarningCode::MemberUnreachable, &problem.detail)],
    };
    let named =
        |warning: Warning| Warning { detail: format!("{machine}: {}", warning.detail), ..warning };
    own.into_iter().map(named).collect()
}

fn time_of(id: LeaseId) -> Timestamp {
    let millis = i64::try_from(id.as_u128() >> 80).unwrap_or_default();
    Timestamp::from_millisecond(millis).unwrap_or_default()
}
