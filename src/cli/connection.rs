//! How a command reaches the server.

use std::path::PathBuf;

use clap::Args;

use super::output::Output;
use crate::client::{self, Client, ClientBuilder};
use crate::limits;

#[derive(Args)]
pub struct Connection {
    /// The server: http(s)://HOST:PORT, HOST:PORT or unix:PATH [env: LESSOR_URL] [default:
    /// /run/lessor/lessor.sock if it exists, else 127.0.0.1:7460]
    #[arg(long, help_heading = "Server")]
    pub url: Option<String>,
    /// Trust this certificate authority for https [env: LESSOR_CA_CERT]
    #[arg(long, value_name = "FILE", help_heading = "Server")]
    pub ca_cert: Option<PathBuf>,
}

impl Connection {
    pub fn builder(&self) -> ClientBuilder {
        let mut builder = ClientBuilder::from_env();
        if let Some(url) = &self.url {
            builder = builder.address(url);
        }
        if let Some(path) = &self.ca_cert {
            builder = builder.ca_cert(path);
        }
        builder
    }
}

/// The options of every command that asks the server and prints the answer.
#[derive(Args)]
pub struct Remote {
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub connection: Connection,
}

impl Remote {
    /// Runs a command's body. With `--json`, a refusal is printed as its problem document too.
    pub fn run<T>(
        &self,
        body: impl AsyncFnOnce(&Client, Output) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let client = self.connection.builder().retry_for(limits::COMMAND_RETRY).build()?;
        let outcome = block_on(body(&client, self.output))?;
        if let Some(client::Error::Refused(problem)) =
            outcome.as_ref().err().and_then(anyhow::Error::downcast_ref)
        {
            self.output.show(problem, |_| String::new())?;
        }
        outcome
    }
}

/// Runs `future` on this thread alone, which is the quickest to start.
pub fn block_on<T>(future: impl Future<Output = T>) -> std::io::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(future);
    // A name lookup or a driver call may never return.
    runtime.shutdown_background();
    Ok(outcome)
}
