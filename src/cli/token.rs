//! `lessor token`: works on the state folder, so it needs no server and no token of its own.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde_json::json;

use super::output::{self, Cell, Output, Table};
use super::serve::Options;
use crate::api::access::{Role, TokenFile, TokenRecord};
use crate::store::Store;

/// Make, list and revoke bearer tokens, on the server's machine
#[derive(clap::Args)]
pub struct Token {
    #[command(subcommand)]
    action: Action,
    /// The server's state folder [default: as for `lessor serve`]
    #[arg(long, env = "LESSOR_STATE_DIR", value_name = "DIR", global = true)]
    state_dir: Option<PathBuf>,
    /// The server's config, if that names the state folder
    #[arg(long, env = "LESSOR_CONFIG", value_name = "FILE", global = true)]
    config: Option<PathBuf>,
    /// As given to the server: a simulation has a default state folder of its own
    #[arg(long, env = "LESSOR_SIMULATE", value_name = "demo|FILE", global = true)]
    simulate: Option<String>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print a new token, which is in force at once and cannot be shown again
    Create {
        /// The owner of the leases taken with it
        name: String,
        /// What it may do
        #[arg(long, default_value = "user")]
        role: Role,
    },
    /// List the tokens' names and roles
    List(Output),
    /// End a token at once; the leases taken with it stay
    Revoke {
        /// The token's name
        name: String,
    },
}

impl Token {
    pub fn run(self) -> anyhow::Result<()> {
        let Self { action, state_dir, config, simulate } = self;
        let options = Options { state_dir, simulate, ..Options::default() };
        let state_dir = options.over_file(config.as_deref())?.state_dir()?;
        let file = TokenFile::new(&state_dir);
        if matches!(Store::path(&state_dir).try_exists(), Ok(false)) {
            output::warn(format_args!(
                "no server has used {} yet. If yours keeps its state elsewhere, \
                 give the same --state-dir, --config or --simulate here.",
                state_dir.display()
            ));
        }
        match action {
            Action::Create { name, role } => create(&file, name, role),
            Action::List(output) => list(&file.read()?, output),
            Action::Revoke { name } => revoke(&file, &name),
        }
    }
}

fn create(file: &TokenFile, name: String, role: Role) -> anyhow::Result<()> {
    let (token, record) = TokenRecord::issue(name, role)?;
    let tokens = file.change(|tokens| {
        let is_new = tokens.iter().all(|token| token.name != record.name);
        ensure!(is_new, "{} has a token; revoke it first, or choose another name", record.name);
        tokens.push(record);
        Ok(())
    })?;
    output::print(&token).context("the token was made but not shown; revoke it, and try again")?;
    if tokens.len() == 1 {
        output::note(
            "with a token made, callers without one cannot lease unless the server has \
             --anonymous admin",
        );
    }
    Ok(())
}

fn list(tokens: &[TokenRecord], output: Output) -> anyhow::Result<()> {
    let (mut shown, mut table) = (Vec::new(), Table::new(["NAME", "ROLE", "CREATED"]));
    for TokenRecord { name, role, created_at, .. } in tokens {
        shown.push(json!({"name": name, "role": role, "created_at": created_at}));
        table.row([Cell::plain(name), Cell::plain(role), Cell::plain(format!("{created_at:.0}"))]);
    }
    output.show(&json!({"tokens": shown}), |_| table.to_string())
}

fn revoke(file: &TokenFile, name: &str) -> anyhow::Result<()> {
    let left = file.change(|tokens| {
        let revoked = tokens.extract_if(.., |token| token.name == name).count();
        ensure!(revoked > 0, "no token is named {name:?}; `lessor token list` shows the names");
        Ok(())
    })?;
    if left.is_empty() {
        output::warn(
            "that was the last token, so a server on loopback with neither \
             --socket nor --anonymous takes every caller for an admin again",
        );
    }
    Ok(())
}
