//! `lessor leases`.

use clap::Args;
use clap::builder::{ArgPredicate, PossibleValuesParser, TypedValueParser};
use jiff::Timestamp;

use super::connection::Remote;
use super::output::{self, Cell, Table, describe, style};
use super::units::{self, Span};
use super::{held, request};
use crate::client::{LeaseFilter, StateFilter};
use crate::time::seconds;
use crate::wire::{Lease, LeaseList, LeaseState};

/// List leases, newest first, or show all about one
#[derive(Args)]
pub struct Leases {
    /// A lease's id, or its end as the lists show it
    #[arg(conflicts_with_all = ["state", "all", "owner", "holder", "labels", "since", "limit"])]
    id: Option<String>,
    /// Only those in this state
    #[arg(long, default_value = "live", value_parser = state())]
    #[arg(default_value_if("since", ArgPredicate::IsPresent, "all"))]
    state: StateFilter,
    /// The ended ones too
    #[arg(short, long, conflicts_with = "state")]
    all: bool,
    /// Only this owner's
    #[arg(long, value_name = "NAME")]
    owner: Option<String>,
    /// Only those with exactly this holder
    #[arg(long, value_name = "TEXT")]
    holder: Option<String>,
    /// Only those with this label; may be repeated
    #[arg(short, long = "label", value_name = "KEY=VALUE", value_parser = request::label)]
    labels: Vec<(String, String)>,
    /// Those that were live at some time since then, such as 2h or 2026-01-31
    #[arg(long, value_name = "WHEN", value_parser = units::moment)]
    since: Option<Timestamp>,
    /// At most this many
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    #[command(flatten)]
    remote: Remote,
}

impl Leases {
    pub fn run(self) -> anyhow::Result<()> {
        let filter = LeaseFilter {
            state: if self.all { StateFilter::All } else { self.state },
            owner: self.owner,
            holder: self.holder,
            labels: self.labels,
            since: self.since,
            newest_first: true,
            ..LeaseFilter::default()
        };
        self.remote.run(async |client, output| {
            if let Some(name) = &self.id {
                return output
                    .show(&client.lease(&held::whole_id(client, name).await?).await?, details);
            }
            let page = held::list(client, filter, self.limit as usize).await?;
            output.show(&page, list)?;
            if page.next.is_some() {
                output::note("there are older ones: raise --limit to see them");
            }
            Ok(())
        })
    }
}

fn state() -> impl TypedValueParser<Value = StateFilter> {
    let single = LeaseState::KNOWN.iter().copied().map(StateFilter::Only);
    let filters =
        [StateFilter::Live, StateFilter::Ended, StateFilter::All].into_iter().chain(single);
    PossibleValuesParser::new(filters.clone().map(StateFilter::as_str))
        .map(move |word| filters.clone().find(|filter| filter.as_str() == word).unwrap_or_default())
}

fn list(list: &LeaseList) -> String {
    if list.leases.is_empty() {
        return "No leases.".to_owned();
    }
    let mut table =
        Table::new(["LEASE", "STATE", "~GPUS", "~HOLDER", ">AGE", ">HELD", ">LEFT", "~NOTE"]);
    for lease in &list.leases {
        let place =
            lease.queue.as_ref().map(|place| format!("#{}: {}", place.position, place.reason));
        let warning = lease.warnings.last().map(|warning| describe::warning(lease, warning));
        let ending = lease
            .end_reason
            .as_deref()
            .map(output::translate)
            .filter(|_| lease.state != LeaseState::Released);
        table.row([
            Cell::plain(describe::short_id(&lease.id)),
            describe::lease_state(lease.state),
            match lease.granted_at {
                Some(_) => Cell::plain(describe::indices(&lease.devices)),
                None => Cell::new(style::FAINT, describe::wants(lease)),
            },
            Cell::plain(describe::who(&lease.owner, lease.holder.as_deref())),
            Cell::plain(describe::since(lease.created_at)),
            Cell::maybe(held_for(lease)),
            describe::time_left(lease),
            Cell::plain(place.or(ending).or(warning).unwrap_or_default()),
        ]);
    }
    table.to_string()
}

fn held_for(lease: &Lease) -> Option<Span> {
    Some(describe::between(lease.granted_at?, lease.ended_at.unwrap_or_else(Timestamp::now)))
}

fn details(lease: &Lease) -> String {
    let past = |moment: Timestamp| format!("{moment:.0} ({} ago)", describe::since(moment));
    let future = |moment: Timestamp| format!("{moment:.0} (in {})", describe::until(moment));
    let mut facts = Table::facts();
    facts.fact("Lease", Some(&lease.id));
    facts.fact("State", Some(lease.state));
    facts.fact("Owner", Some(&lease.owner));
    facts.fact("Holder", lease.holder.as_ref());
    for (key, value) in &lease.labels {
        facts.fact("Label", Some(format!("{key}={value}")));
    }
    facts.fact("Wants", Some(describe::wants(lease)));
    facts.fact("Priority", lease.request.priority);
    facts.fact("Preemptible", lease.request.preemptible.map(|_| "yes"));
    if let Some(place) = &lease.queue {
        facts.fact("In the queue", Some(format!("#{}: {}", place.position, place.reason)));
        facts.fact("Starts by", place.starts_by.map(future));
    }
    if let Some(placement) = &lease.placement {
        facts.fact("Got", Some(format!("{} of {}", describe::gpus(&lease.devices), lease.machine)));
        describe::placement(&mut facts, placement);
    }
    facts.fact("Fence", lease.fence);
    facts.fact("TTL", Some(Span(seconds(lease.ttl_s))));
    facts.fact("Asked", Some(past(lease.created_at)));
    facts.fact("Granted", lease.granted_at.map(past));
    facts.fact("Expires", lease.expires_at.map(future));
    facts.fact("Ends by", lease.ends_by.map(future));
    facts.fact("Gives way", lease.preempt_at.map(future));
    facts.fact("Ended", lease.ended_at.map(past));
    facts.fact("Because", lease.end_reason.as_deref().map(output::translate));
    for warning in &lease.warnings {
        facts.fact("Warning", Some(describe::warning(lease, warning)));
    }
    facts.to_string()
}
