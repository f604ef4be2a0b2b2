//! `lessor serve`: reads the settings and puts the parts together.

mod access;
mod cluster;
mod logging;
mod options;
mod policy;

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};
use futures_util::future::OptionFuture;
use tokio::signal::unix::{SignalKind, signal};

pub use self::options::Options;
use crate::api::access::Gate;
use crate::api::listen::{self, Listeners};
use crate::api::{self, App};
use crate::broker::{Broker, Config, Hardware, Running};
use crate::store::{Identity, Store};
use crate::vocabulary::{Warning, WarningCode};
use crate::{clock, simulate};

/// Lease this machine's GPUs over HTTP
#[derive(clap::Args)]
pub struct Serve {
    /// A TOML file with any of these options, and with quotas and health settings
    #[arg(long, env = "LESSOR_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

impl Serve {
    pub fn run(self) -> anyhow::Result<()> {
        let options = self.options.over_file(self.config.as_deref())?;
        let mut config = options.broker_config()?;
        logging::start(&options);
        let simulated = options.simulate.is_some();
        if !simulated && env::var_os("CUDA_VISIBLE_DEVICES").is_some() {
            let detail = "The server's own CUDA_VISIBLE_DEVICES is ignored. Use --devices to offer only some GPUs.";
            config.warnings.push(Warning::new(WarningCode::SettingIgnored, detail));
        }

        let state_dir = options.state_dir()?;
        let unusable =
            || format!("cannot use the state file {}", Store::path(&state_dir).display());
        let mut store = Store::open(&state_dir).with_context(unusable)?;
        let identity = store
            .identify(fresh_identity(simulated)?, options.name.clone())
            .with_context(unusable)?;
        let hardware = hardware(&options, &identity, &config)?;
        let gate = options.gate(&state_dir, &identity.name)?;
        let listeners = options.listeners()?;
        let broker = Broker::recover(store, config, &clock::boot_id()?, clock::now())
            .with_context(unusable)?;

        let broker = Running::start(broker, hardware)?;
        let served = tokio::runtime::Runtime::new()?
            .block_on(serve(&options, listeners, gate, identity, &broker, &state_dir));
        broker.stop();
        served.inspect(|()| tracing::info!("stopped"))
    }
}

async fn serve(
    options: &Options,
    listeners: Listeners,
    gate: Gate,
    identity: Identity,
    broker: &Running,
    state_dir: &Path,
) -> anyhow::Result<()> {
    let cluster = options.cluster(&identity.name, &gate, broker.handle.clone())?;
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let socket = gate.exposure.socket.as_ref().map(|path| tracing::field::display(path.display()));
    tracing::info!(url = listeners.url()?, socket, anonymous = %gate.anonymous(), machine = identity.name, simulated = identity.simulated, state_dir = %state_dir.display(), "listening");

    let app =
        Arc::new(App::new(identity, broker.handle.clone(), cluster.clone(), state_dir.to_owned()));
    let until_told = async {
        let mut views = broker.handle.views();
        let outcome = tokio::select! {
            _ = terminate.recv() => Ok(()),
            _ = interrupt.recv() => Ok(()),
            // Serving a frozen view would look healthy and be useless.
            _ = views.wait_for(|_| false) => Err(anyhow!("the broker stopped on a bug; leases are safe on disk")),
        };
        app.stop();
        outcome
    };
    let serving =
        async { Ok(listen::serve(listeners, api::router(app.clone(), gate), &app).await?) };
    let membership = OptionFuture::from(cluster.as_ref().map(|cluster| cluster.run(app.stopped())));
    tokio::try_join!(serving, async { anyhow::Ok(tokio::join!(until_told, membership).0) })?.1
}

fn hardware(options: &Options, identity: &Identity, config: &Config) -> anyhow::Result<Hardware> {
    let Some(source) = &options.simulate else { return Ok(Hardware::Real) };
    let machine = simulate::load(source, &identity.name)?;
    for name in config.devices.iter().flatten() {
        machine.resolve(name).context("--devices")?;
    }
    Ok(Hardware::Simulated(Box::new(machine)))
}

fn fresh_identity(simulated: bool) -> anyhow::Result<Identity> {
    let secret = ring::rand::generate(&ring::rand::SystemRandom::new())
        .map_err(|_| anyhow!("no random source"))?;
    Ok(Identity { name: host_name()?, simulated, secret: secret.expose() })
}

pub fn host_name() -> anyhow::Result<String> {
    Ok(nix::unistd::gethostname()?.to_string_lossy().into_owned())
}

/// Needs no root, and never lets a simulation touch a real machine's leases.
pub fn default_state_dir(simulated: bool) -> anyhow::Result<PathBuf> {
    let xdg = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let base = xdg.or_else(|| Some(env::home_dir()?.join(".local/state"))).unwrap_or_default();
    ensure!(
        base.is_absolute(),
        "this user has no home folder; name a state folder with --state-dir"
    );
    Ok(base.join(if simulated { "lessor-simulated" } else { "lessor" }))
}
