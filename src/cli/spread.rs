//! `lessor lease --machines N`.

use std::collections::BTreeMap;
use std::pin::pin;
use std::time::Duration;

use clap::{Args, value_parser};
use nix::sys::signal::Signal;
use tokio::time::{sleep, timeout};

use super::environment::{self, Environment};
use super::held::{ID_VARIABLE, TOKEN_VARIABLE};
use super::output::{self, Output, describe, printable};
use super::request::label;
use super::units::Span;
use super::waiting::{OutOfPatience, Patience, Waited};
use crate::client::Client;
use crate::limits;
use crate::wire::{
    self, ClusterLease, ClusterLeaseRequest, ClusterMember, LeaseRequest, LeaseState,
};

#[derive(Args)]
#[command(next_help_heading = "In a cluster")]
pub struct Spread {
    /// So many machines, each with --count GPUs: all of them or none
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..), conflicts_with = "devices")]
    machines: Option<u32>,
    /// Only machines with this label; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = label, requires = "machines")]
    match_label: Vec<(String, String)>,
    /// Only machines that agree in this label, such as rack
    #[arg(long, value_name = "KEY", requires = "machines")]
    same_label: Option<String>,
}

impl Spread {
    /// `None` if the lease is for this machine alone.
    pub fn over(&self, each: LeaseRequest) -> Option<ClusterLeaseRequest> {
        let labels = BTreeMap::from_iter(self.match_label.iter().cloned());
        let spread = wire::Spread {
            machines: Some(self.machines?),
            match_labels: (!labels.is_empty()).then_some(labels),
            same_label: self.same_label.clone(),
        };
        Some(ClusterLeaseRequest { spread, each })
    }
}

/// Whatever goes wrong, nothing stays held.
pub async fn take(
    client: &Client,
    mut request: ClusterLeaseRequest,
    patience: &Patience,
    output: Output,
    interruption: impl AsyncFn() -> Signal,
) -> anyhow::Result<Waited<(), Signal>> {
    request.each.queue = Some(patience.limit() != Some(Duration::ZERO));
    let mut asking = pin!(client.request_cluster_lease(&request));
    let (lease, outcome) = tokio::select! {
        lease = &mut asking => {
            let lease = lease?;
            let hand_over = async { show(&await_grant(client, &lease, patience).await?, patience, output) };
            let outcome = tokio::select! {
                outcome = hand_over => outcome.map(Waited::Done),
                signal = interruption() => Ok(Waited::Interrupted(signal)),
            };
            (Some(lease), outcome)
        }
        // The request may have arrived, and only its answer says what to give back.
        signal = interruption() => {
            let answer = timeout(limits::GIVING_UP, asking).await;
            (answer.ok().and_then(Result::ok), Ok(Waited::Interrupted(signal)))
        }
    };
    if let Some(lease) = lease.filter(|_| !matches!(outcome, Ok(Waited::Done(())))) {
        let release = client.release_cluster_lease(&lease.id, lease.lease_token.as_deref());
        if !matches!(timeout(limits::GIVING_UP, release).await, Ok(Ok(_))) {
            output::warn(format_args!("lease {} is left to expire", describe::short_id(&lease.id)));
        }
    }
    outcome
}

async fn await_grant(
    client: &Client,
    asked: &ClusterLease,
    patience: &Patience,
) -> anyhow::Result<ClusterLease> {
    let limit = patience.limit().unwrap_or(Duration::MAX);
    let (mut lease, mut told, mut deadline) = (asked.clone(), None, pin!(sleep(limit)));
    while lease.state == LeaseState::Queued {
        if told != lease.queue && !patience.quiet {
            told.clone_from(&lease.queue);
            told.iter()
                .for_each(|it| output::note(format_args!("place {}: {}", it.position, it.reason)));
        }
        tokio::select! {
            change = client.cluster_lease_change(&lease, limits::PLACE_POLL_S) => match change {
                Ok(now) => lease = ClusterLease { lease_token: asked.lease_token.clone(), ..now },
                Err(error) if error.is_transient() => sleep(limits::REJOIN_PAUSE).await,
                Err(error) => return Err(error.into()),
            },
            () = &mut deadline => {
                let reason = lease.queue.map(|place| place.reason).unwrap_or_default();
                return Err(OutOfPatience { waited: Span(limit), reason }.into());
            }
        }
    }
    anyhow::ensure!(!lease.state.has_ended(), "the lease {}", describe::cluster_ending(&lease));
    Ok(lease)
}

/// Exports for this shell, then each member as a comment.
fn show(lease: &ClusterLease, patience: &Patience, output: Output) -> anyhow::Result<()> {
    let hosts = lease.members.iter().filter_map(|member| {
        Some(reqwest::Url::parse(&member.url).ok()?.host_str()?.trim_matches(['[', ']']).to_owned())
    });
    let exports = environment::exports(&Environment::from([
        (ID_VARIABLE.into(), lease.id.clone()),
        (TOKEN_VARIABLE.into(), lease.lease_token.clone().unwrap_or_default()),
        ("LESSOR_HOSTS".into(), describe::list(hosts, " ")),
    ]))?;
    output.show(lease, |lease| exports + &String::from_iter(lease.members.iter().map(comment)))?;
    lease.warnings.iter().for_each(|warning| output::warn(&warning.detail));
    if !patience.quiet && !output.json {
        output::note(describe::cluster_tenure(lease));
        output::note(format_args!(
            "on each, with {TOKEN_VARIABLE} set: lessor run --lease {} -- torchrun …",
            lease.id
        ));
    }
    Ok(())
}

fn comment(member: &ClusterMember) -> String {
    let ClusterMember { rank, machine, url, devices, env, .. } = member;
    let heading = format!("rank {rank}: {machine} at {url}, {}", describe::gpus(devices));
    let variables = env.iter().flatten().map(|(name, value)| format!("  {name}={value}"));
    [heading].into_iter().chain(variables).map(|line| format!("# {}\n", printable(line))).collect()
}
