//! The servers, each a process on loopback with its data in a folder of its own.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use axum::body::Bytes;
use axum::serve::ListenerExt;
use serde_json::json;
use tempfile::TempDir;

use crate::line::Line;

/// The first argument with which the benchmark runs itself as the bare server.
pub const BARE: &str = "--bare-axum";

pub struct Server {
    pub address: SocketAddr,
    command: Command,
    child: Child,
    folder: TempDir,
}

impl Server {
    /// With its default settings, on so many simulated devices; 8 is the demo machine.
    pub async fn lessor(devices: usize) -> Result<Self> {
        let device = json!({"name": "Simulated H100", "memory_mib": 81_000});
        let snapshot = json!({"devices": vec![device; devices]}).to_string();
        let machine = if devices == 8 { "demo" } else { "given" };
        let line = format!("serve --simulate {machine} --state-dir state --listen 127.0.0.1:PORT");
        let server = Self::start(&lessor(), &line, &snapshot)?;
        server.await_answer("GET /readyz").await?;
        Ok(server)
    }

    /// The demo machine, on its way into a cluster.
    pub async fn member(number: usize, etcd: &Self) -> Result<Self> {
        let line = format!(
            "serve --simulate demo --state-dir state --listen 127.0.0.1:PORT --name gpu-{number:02} \
             --advertise 127.0.0.1:PORT --etcd {}",
            etcd.address
        );
        let server = Self::start(&lessor(), &line, "")?;
        server.await_answer("GET /readyz").await?;
        Ok(server)
    }

    pub async fn etcd() -> Result<Self> {
        let (url, peer) = ("http://127.0.0.1:PORT", format!("http://{}", free_address()?));
        let line = format!(
            "--data-dir data --listen-client-urls {url} --advertise-client-urls {url} \
             --listen-peer-urls {peer} --initial-advertise-peer-urls {peer} --initial-cluster default={peer}"
        );
        let server = Self::start("etcd", &line, "")?;
        server.await_answer("GET /health").await?;
        Ok(server)
    }

    pub async fn redis() -> Result<Self> {
        let line = "--bind 127.0.0.1 --port PORT --appendonly yes --appendfsync always";
        let server = Self::start("redis-server", line, "")?;
        patiently(async || Line::open(server.address).await?.redis("PING", "+PONG").await).await?;
        Ok(server)
    }

    /// Axum with one route, which sends `body`.
    pub async fn bare(body: &str) -> Result<Self> {
        let program = env::current_exe()?.display().to_string();
        let server = Self::start(&program, &format!("{BARE} 127.0.0.1:PORT"), body)?;
        server.await_answer("GET /devices").await?;
        Ok(server)
    }

    /// After SIGKILL, the time until lessor is ready again.
    pub async fn restart(&mut self) -> Result<Duration> {
        self.child.kill()?;
        self.child.wait()?;
        let began = Instant::now();
        self.child = self.command.spawn()?;
        self.await_answer("GET /readyz").await?;
        Ok(began.elapsed())
    }

    pub fn resident_mib(&self) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let kib = status.split_whitespace().skip_while(|&word| word != "VmRSS:").nth(1);
        Ok(kib.context("no VmRSS")?.parse::<f64>()? / 1024.0)
    }

    pub fn state_mib(&self) -> Result<f64> {
        let files = fs::read_dir(self.folder.path().join("state"))?;
        let bytes = files.map(|file| Ok(file?.metadata()?.len())).sum::<Result<u64>>()?;
        Ok(bytes as f64 / f64::from(1 << 20))
    }

    /// `given` becomes a file of that name. The folder is under `target`, since /tmp may be memory.
    fn start(program: &str, arguments: &str, given: &str) -> Result<Self> {
        let (folder, address) =
            (tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?, free_address()?);
        fs::write(folder.path().join("given"), given)?;
        let mut command = Command::new(program);
        command.args(arguments.replace("PORT", &address.port().to_string()).split_whitespace());
        command.current_dir(folder.path()).stdout(Stdio::null()).stderr(Stdio::null());
        let child = command.spawn().with_context(|| format!("cannot start {program}"))?;
        Ok(Self { address, command, child, folder })
    }

    async fn await_answer(&self, target: &str) -> Result<()> {
        patiently(async || Line::open(self.address).await?.http(target, "", "").await.map(drop))
            .await
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

#[tokio::main]
pub async fn serve_bare(address: &str) -> Result<()> {
    let body = Bytes::from(fs::read("given")?);
    let devices = axum::routing::get(async || ([("content-type", "application/json")], body));
    let listener = tokio::net::TcpListener::bind(address).await?;
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    Ok(axum::serve(listener, axum::Router::new().route("/devices", devices)).await?)
}

/// The variable lets two builds be compared in one run.
fn lessor() -> String {
    env::var("LESSOR_BINARY").unwrap_or(env!("CARGO_BIN_EXE_lessor").into())
}

fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?)
}

pub async fn patiently(attempt: impl AsyncFn() -> Result<()>) -> Result<()> {
    let began = Instant::now();
    while let Err(error) = attempt().await {
        ensure!(began.elapsed().as_secs() < 60, "gave up after a minute: {error}");
        // Finer than the runtime's timer, since start-ups are measured with it.
        thread::sleep(Duration::from_micros(200));
    }
    Ok(())
}
