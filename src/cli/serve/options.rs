//! The server's options. Each is a flag, a variable and a key of the config, in that order of rank.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Deserialize;

use super::logging::{LogFormat, LogLevel};
use super::policy::HealthTable;
use crate::api::access::Anonymous;
use crate::ledger::Quota;
use crate::limits;
use crate::wire::DeviceName;

/// Declares [`Options`], in which whatever is not set falls back to the config file.
macro_rules! options {
    ($($(#[$attribute:meta])* $name:ident: $kind:ty,)+) => {
        #[derive(Debug, Default, Deserialize, clap::Args)]
        #[serde(deny_unknown_fields)]
        pub struct Options {
            $($(#[$attribute])* pub $name: Option<$kind>,)+
        }

        impl Options {
            fn or(self, other: Self) -> Self {
                Self { $($name: self.$name.or(other.$name),)+ }
            }
        }
    };
}

options! {
    /// The address to listen on [default: 127.0.0.1:7460]
    #[arg(long, env = "LESSOR_LISTEN", value_name = "ADDRESS:PORT")]
    listen: SocketAddr,
    /// Where leases are stored [default: ~/.local/state/lessor, or lessor-simulated]
    #[arg(long, env = "LESSOR_STATE_DIR", value_name = "DIR")]
    #[serde(alias = "state-dir")]
    state_dir: PathBuf,
    /// Serve a simulated machine: `demo`, a snapshot, or a saved `nvidia-smi topo -m`
    #[arg(long, env = "LESSOR_SIMULATE", value_name = "demo|FILE")]
    simulate: String,
    /// The machine's name, which is remembered [default: the host's]
    #[arg(long, env = "LESSOR_NAME")]
    name: String,
    /// Offer only these devices: indices, UUIDs or PCI bus ids
    #[arg(long, env = "LESSOR_DEVICES", value_name = "DEVICE,…", value_delimiter = ',', value_parser = device_name)]
    devices: Vec<DeviceName>,
    /// The role of a caller with no identity [default: none beyond loopback; on it, admin until
    /// there is a token or a socket, then reader]
    #[arg(long, env = "LESSOR_ANONYMOUS", value_name = "ROLE", help_heading = "Access")]
    anonymous: Anonymous,
    /// Also listen here, where callers are known as their Unix user. Clients look for
    /// /run/lessor/lessor.sock
    #[arg(long, env = "LESSOR_SOCKET", value_name = "PATH", help_heading = "Access")]
    socket: PathBuf,
    /// On the socket, this group's members are admins, as root and the server's user are
    #[arg(long, env = "LESSOR_ADMIN_GROUP", value_name = "GROUP", help_heading = "Access")]
    #[serde(alias = "admin-group")]
    admin_group: String,
    /// Other names by which callers with no token may call this machine
    #[arg(long, env = "LESSOR_ALLOW_HOST", value_name = "NAME,…", value_delimiter = ',', help_heading = "Access")]
    #[serde(alias = "allow-host")]
    allow_host: Vec<String>,
    /// What a refusal says of how to get a token; {host} stands for the host's name
    #[arg(long, env = "LESSOR_TOKEN_HINT", value_name = "TEXT", help_heading = "Access")]
    #[serde(alias = "token-hint")]
    token_hint: String,
    /// Serve HTTPS with this PEM certificate, followed by its chain
    #[arg(long, env = "LESSOR_TLS_CERT", value_name = "FILE", help_heading = "Access")]
    #[serde(alias = "tls-cert")]
    tls_cert: PathBuf,
    /// The certificate's PEM key
    #[arg(long, env = "LESSOR_TLS_KEY", value_name = "FILE", help_heading = "Access")]
    #[serde(alias = "tls-key")]
    tls_key: PathBuf,
    /// The most that are open at once; three quarters may be polls and streams [default: 16384]
    #[arg(long, env = "LESSOR_MAX_CONNECTIONS", value_name = "COUNT", help_heading = "Access")]
    #[serde(alias = "max-connections")]
    max_connections: usize,
    /// End any lease whose devices stand idle this long
    #[arg(long, env = "LESSOR_IDLE_TIMEOUT_S", value_name = "SECONDS")]
    #[serde(alias = "idle-timeout-s")]
    idle_timeout_s: u32,
    /// The longest lease that may pass a waiter whose start is unknown [default: 3600]
    #[arg(long, env = "LESSOR_BACKFILL_S", value_name = "SECONDS")]
    #[serde(alias = "backfill-s")]
    backfill_s: u32,
    /// How long ended leases, their keys and events are kept [default: 604800]
    #[arg(long, env = "LESSOR_RETENTION_S", value_name = "SECONDS")]
    #[serde(alias = "retention-s")]
    retention_s: u32,
    /// Join the cluster whose etcd is at these addresses
    #[arg(long, env = "LESSOR_ETCD", value_name = "URL,…", value_delimiter = ',', help_heading = "Cluster")]
    etcd: Vec<String>,
    /// Where the other machines reach this one
    #[arg(long, env = "LESSOR_ADVERTISE", value_name = "URL", help_heading = "Cluster")]
    advertise: String,
    /// What requests can choose this machine by, such as rack=r1
    #[arg(long, env = "LESSOR_LABEL", value_name = "KEY=VALUE", value_delimiter = ',', help_heading = "Cluster")]
    label: Vec<String>,
    /// The secret that all machines share; not needed if anonymous callers are admins
    #[arg(long, env = "LESSOR_CLUSTER_SECRET_FILE", value_name = "FILE", help_heading = "Cluster")]
    #[serde(alias = "cluster-secret-file")]
    cluster_secret_file: PathBuf,
    /// The authority that signed the machines' certificates [default: the system's]
    #[arg(long, env = "LESSOR_CLUSTER_CA_CERT", value_name = "FILE", help_heading = "Cluster")]
    #[serde(alias = "cluster-ca-cert")]
    cluster_ca_cert: PathBuf,
    /// What every key in etcd begins with [default: /lessor]
    #[arg(long, env = "LESSOR_ETCD_PREFIX", value_name = "PREFIX", help_heading = "Cluster")]
    #[serde(alias = "etcd-prefix")]
    etcd_prefix: String,
    /// The authority that signed etcd's certificate [default: the system's]
    #[arg(long, env = "LESSOR_ETCD_CA_CERT", value_name = "FILE", help_heading = "Cluster")]
    #[serde(alias = "etcd-ca-cert")]
    etcd_ca_cert: PathBuf,
    /// The certificate to show etcd
    #[arg(long, env = "LESSOR_ETCD_CERT", value_name = "FILE", help_heading = "Cluster")]
    #[serde(alias = "etcd-cert")]
    etcd_cert: PathBuf,
    /// That certificate's key
    #[arg(long, env = "LESSOR_ETCD_KEY", value_name = "FILE", help_heading = "Cluster")]
    #[serde(alias = "etcd-key")]
    etcd_key: PathBuf,
    /// The user to log in to etcd as
    #[arg(long, env = "LESSOR_ETCD_USER", value_name = "NAME", help_heading = "Cluster")]
    #[serde(alias = "etcd-user")]
    etcd_user: String,
    /// That user's password
    #[arg(long, env = "LESSOR_ETCD_PASSWORD_FILE", value_name = "FILE", help_heading = "Cluster")]
    #[serde(alias = "etcd-password-file")]
    etcd_password_file: PathBuf,
    /// `debug` adds a line for each request and each lease [default: info]
    #[arg(long, env = "LESSOR_LOG_LEVEL", value_name = "LEVEL")]
    #[serde(alias = "log-level")]
    log_level: LogLevel,
    /// The form of the log's lines [default: text]
    #[arg(long, env = "LESSOR_LOG_FORMAT", value_name = "FORMAT")]
    #[serde(alias = "log-format")]
    log_format: LogFormat,

    #[arg(skip)]
    quota: Quota,
    #[arg(skip)]
    owners: BTreeMap<String, Quota>,
    #[arg(skip)]
    health: HealthTable,
}

fn device_name(text: &str) -> Result<DeviceName, std::convert::Infallible> {
    Ok(DeviceName::Text(text.to_owned()))
}

impl Options {
    pub fn over_file(self, path: Option<&Path>) -> anyhow::Result<Self> {
        let read = |path: &Path| {
            Self::read(path).with_context(|| format!("cannot use the config {}", path.display()))
        };
        Ok(self.or(path.map(read).transpose()?.unwrap_or_default()))
    }

    pub fn listen(&self) -> SocketAddr {
        self.listen.unwrap_or((Ipv4Addr::LOCALHOST, 7460).into())
    }

    pub fn state_dir(&self) -> anyhow::Result<PathBuf> {
        self.state_dir.clone().map_or_else(|| super::default_state_dir(self.simulate.is_some()), Ok)
    }

    fn read(path: &Path) -> anyhow::Result<Self> {
        let mut bytes = Vec::new();
        File::open(path)?.take(limits::CONFIG_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() as u64 <= limits::CONFIG_BYTES,
            "it has more than {} bytes",
            limits::CONFIG_BYTES
        );
        // What is copied from a web page has no-break spaces, which look like the ones TOML wants.
        let text = encoding_rs::UTF_8.decode(&bytes).0.replace('\u{a0}', " ");
        let mut options: Self = toml::from_str(&text)?;
        // A service has no working directory to speak of, so paths start from the file.
        let folder = path.parent().unwrap_or(path);
        let Self {
            state_dir,
            socket,
            tls_cert,
            tls_key,
            cluster_secret_file,
            cluster_ca_cert,
            etcd_ca_cert,
            etcd_cert,
            etcd_key,
            etcd_password_file,
            ..
        } = &mut options;
        let paths = [state_dir, socket, tls_cert, tls_key, cluster_secret_file, cluster_ca_cert];
        let for_etcd = [etcd_ca_cert, etcd_cert, etcd_key, etcd_password_file];
        for path in paths.into_iter().chain(for_etcd).flatten() {
            *path = folder.join(&*path);
        }
        if let Some(source) = options.simulate.as_mut().filter(|source| *source != "demo") {
            *source = folder.join(&*source).display().to_string();
        }
        Ok(options)
    }
}
