//! The environment that confines a job to its lease.

use std::collections::BTreeMap;

use anyhow::{Context, bail};
use clap::Args;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::timeout;

use super::connection::Connection;
use super::held::{ID_VARIABLE, TOKEN_VARIABLE};
use super::output::{self, describe};
use super::request::word;
use crate::client::Client;
use crate::wire::{IdForm, Lease};
use crate::{driver, limits};

pub type Environment = BTreeMap<String, String>;

#[derive(Args, Clone, Copy)]
pub struct Naming {
    /// How CUDA_VISIBLE_DEVICES names the GPUs [default: index where the numbering here can be
    /// read, else uuid]
    #[arg(long, value_name = "FORM", value_parser = word::<IdForm>(&["index", "uuid"]))]
    ids: Option<IdForm>,
}

/// The GPUs as this process sees them, which in a container is not as the server does.
pub struct View {
    ids: Option<IdForm>,
    reading: Option<Reading>,
}

type Reading = JoinHandle<Result<Vec<String>, String>>;

impl Naming {
    /// NVML is slow to start, so it is asked while the server is.
    pub fn begin_reading(self) -> View {
        let is_needed = self.ids != Some(IdForm::Uuid);
        View { ids: self.ids, reading: is_needed.then(|| spawn_blocking(driver::visible_uuids)) }
    }
}

impl View {
    pub async fn environment(
        self,
        lease: &Lease,
        client: &Client,
        connection: &Connection,
    ) -> anyhow::Result<Environment> {
        let mut environment = lease.env.clone().unwrap_or_default();
        let mut set = |name: &str, value: String| environment.insert(name.to_owned(), value);
        set("CUDA_VISIBLE_DEVICES", self.names(lease).await?);
        set("CUDA_DEVICE_ORDER", "PCI_BUS_ID".to_owned());
        set(ID_VARIABLE, lease.id.clone());
        // Empty rather than absent, so that it replaces another lease's.
        set(TOKEN_VARIABLE, lease.lease_token.clone().unwrap_or_default());
        if connection.url.is_some() {
            set("LESSOR_URL", client.address());
        }
        if let Some(path) = &connection.ca_cert {
            set("LESSOR_CA_CERT", std::path::absolute(path)?.display().to_string());
        }
        Ok(environment)
    }

    async fn names(self, lease: &Lease) -> anyhow::Result<String> {
        let uuids = describe::list(lease.devices.iter().map(|device| &device.uuid), ",");
        let Some(reading) = self.reading else { return Ok(uuids) };
        let mut visible = finish(reading).await;
        // Cards can come and go during a long wait, and the server's indices would show it.
        let is_stale = |visible: &Vec<String>| {
            let waited = lease.granted_at.map(|grant| describe::between(lease.created_at, grant).0);
            waited > Some(limits::FRESH_VIEW)
                && indices(lease, visible).ok() != Some(describe::indices(&lease.devices))
        };
        if visible.as_ref().is_ok_and(is_stale) {
            visible = finish(spawn_blocking(driver::visible_uuids)).await;
        }

        let wants_indices = self.ids == Some(IdForm::Index);
        match visible.map(|visible| indices(lease, &visible)) {
            Ok(Ok(indices)) => Ok(indices),
            _ if lease.simulated && wants_indices => Ok(describe::indices(&lease.devices)),
            Ok(Err(missing)) if !lease.simulated => bail!(
                "{missing} of {} was leased, but cannot be seen from here\nRun on that machine, \
                 and in a container pass all of its GPUs (--gpus all) or ask for those that you \
                 have with --devices UUID.",
                output::printable(&lease.machine)
            ),
            Err(cause) if wants_indices => {
                output::warn(format_args!("the GPUs are named by UUID after all: {cause}"));
                Ok(uuids)
            }
            _ => Ok(uuids),
        }
    }
}

async fn finish(reading: Reading) -> Result<Vec<String>, String> {
    match timeout(limits::VIEW_READING, reading).await {
        Ok(Ok(visible)) => visible,
        _ => Err("NVML does not answer".to_owned()),
    }
}

/// The leased devices' places in `visible`, or the UUID of one that has none.
fn indices<'a>(lease: &'a Lease, visible: &[String]) -> Result<String, &'a str> {
    let places = lease.devices.iter().map(|device| {
        visible.iter().position(|uuid| uuid.eq_ignore_ascii_case(&device.uuid)).ok_or(&*device.uuid)
    });
    Ok(describe::list(places.collect::<Result<Vec<_>, _>>()?, ","))
}

/// Commands for a shell's `eval`, in which nothing that the server sent can run.
pub fn exports(environment: &Environment) -> anyhow::Result<String> {
    let export = |(name, value): (&String, &String)| {
        let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        let value =
            shlex::try_quote(value).ok().filter(|_| is_name && output::printable(value) == *value);
        let value = value
            .with_context(|| format!("the variable {name:?} cannot be written for a shell"))?;
        // The semicolon keeps the commands apart in an unquoted `eval $(…)`.
        Ok(format!("export {name}={value};\n"))
    };
    environment.iter().map(export).collect()
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    fn export(name: &str, value: &str) -> anyhow::Result<String> {
        exports(&Environment::from([(name.to_owned(), value.to_owned())]))
    }

    #[test]
    fn a_shell_reads_values_back_and_runs_none() {
        for value in ["", "0,1", "$(echo ran)", "`echo ran`", "a'; echo ran; '", "a\\\" ~ * !"] {
            let script = export("V", value).unwrap() + r#"printf %s "$V""#;
            let output = Command::new("sh").args(["-c", &script]).output().unwrap();
            assert_eq!(String::from_utf8(output.stdout).unwrap(), value);
        }
    }

    #[test]
    fn what_cannot_be_quoted_is_refused() {
        for (name, value) in [("A;id", "1"), ("", "1"), ("1A", "1"), ("A", "\x1b[2J"), ("A", "\n")]
        {
            assert!(export(name, value).is_err(), "{name:?} {value:?}");
        }
    }
}
