//! The options that make up a lease request.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use nix::unistd::{User, gethostname, getuid};

use super::units;
use crate::machine::ComputeCapability;
use crate::wire::{Connectivity, DeviceName, LeaseRequest, Mode};

#[derive(Args)]
#[command(next_help_heading = "Which GPUs")]
pub struct Request {
    /// How many [default: 1]
    #[arg(short = 'n', long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    count: Option<u32>,
    /// Exactly these, by index, UUID or PCI bus id, such as 0,3
    #[arg(
        short,
        long,
        alias = "device",
        value_name = "LIST",
        value_delimiter = ',',
        conflicts_with = "count"
    )]
    devices: Vec<String>,
    /// Only this much of one GPU's memory, beside other shares, such as 10G
    #[arg(long, value_name = "SIZE", value_parser = units::mib)]
    share: Option<u32>,
    /// Only cards this large. 80G admits one sold as 80 GB; 80GiB is exact
    #[arg(long, value_name = "SIZE", value_parser = units::card_mib)]
    min_memory: Option<u32>,
    /// Only cards of at least this compute capability, such as 8.6
    #[arg(long, value_name = "X.Y")]
    min_compute_capability: Option<ComputeCapability>,
    /// Only cards with this in their name, such as H100
    #[arg(long, value_name = "TEXT")]
    model: Option<String>,
    /// How well they must be linked [default: any]
    #[arg(long, value_name = "LINKS", value_parser = word::<Connectivity>(&["any", "peer", "nvlink", "best"]))]
    connectivity: Option<Connectivity>,
    /// A MIG slice of this profile, such as 1g.10gb, or `any`
    #[arg(long, value_name = "PROFILE")]
    mig: Option<String>,
    /// `unsafe` admits cards whose kernels may time out [default: the server's]
    #[arg(long, value_parser = mode())]
    mode: Option<Mode>,

    /// End the lease this long after its grant, such as 8h. A short one can start sooner
    #[arg(long = "for", alias = "max-duration", value_name = "TIME", value_parser = units::seconds, help_heading = TERMS)]
    max_duration: Option<u32>,
    /// End the lease this long after its last renewal
    #[arg(long, value_name = "TIME", value_parser = units::seconds, help_heading = TERMS)]
    ttl: Option<u32>,
    /// End the lease when its GPUs have stood idle this long
    #[arg(long, value_name = "TIME", value_parser = units::seconds, help_heading = TERMS)]
    idle_timeout: Option<u32>,
    /// Higher goes first [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = TERMS)]
    priority: Option<i32>,
    /// Take GPUs that would stand idle, and give way at short notice
    #[arg(long, help_heading = TERMS)]
    preemptible: bool,
    /// Who or what it is for [default: user@host]
    #[arg(long, value_name = "TEXT", help_heading = TERMS)]
    holder: Option<String>,
    /// A label to find the lease by; may be repeated
    #[arg(short, long = "label", value_name = "KEY=VALUE", value_parser = label, help_heading = TERMS)]
    labels: Vec<(String, String)>,
}

const TERMS: &str = "The lease";

impl Request {
    /// Just what the user typed.
    pub fn as_typed(&self) -> LeaseRequest {
        let devices = self.devices.iter().map(|name| DeviceName::Text(name.trim().to_owned()));
        LeaseRequest {
            count: self.count,
            devices: (!self.devices.is_empty()).then(|| devices.collect()),
            mode: self.mode,
            min_memory_mib: self.min_memory,
            min_compute_capability: self.min_compute_capability.map(String::from),
            model: self.model.clone(),
            connectivity: self.connectivity,
            share_mib: self.share,
            mig: self.mig.clone(),
            ttl_s: self.ttl,
            max_duration_s: self.max_duration,
            idle_timeout_s: self.idle_timeout,
            priority: self.priority,
            preemptible: self.preemptible.then_some(true),
            holder: self.holder.clone(),
            labels: (!self.labels.is_empty()).then(|| self.labels.iter().cloned().collect()),
            ..LeaseRequest::default()
        }
    }

    pub fn to_send(&self) -> LeaseRequest {
        LeaseRequest { holder: self.holder.clone().or_else(user_at_host), ..self.as_typed() }
    }
}

fn user_at_host() -> Option<String> {
    let listed = || Some(User::from_uid(getuid()).ok()??.name);
    let user = std::env::var("USER").ok().filter(|user| !user.is_empty()).or_else(listed);
    let user = user.unwrap_or_else(|| getuid().to_string());
    Some(format!("{user}@{}", gethostname().ok()?.display()))
}

pub fn label(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write KEY=VALUE, such as team=vision")?;
    Ok((key.to_owned(), value.to_owned()))
}

pub fn mode() -> impl TypedValueParser<Value = Mode> {
    word(&["safe", "unsafe"])
}

/// One of the API's words, as its type.
pub fn word<T>(words: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: serde::de::DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(words).try_map(|word| serde_json::from_value(word.into()))
}
