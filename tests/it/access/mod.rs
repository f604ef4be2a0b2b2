//! Who may do what, and how much.

mod anonymous;
mod limits;
mod raw;
mod roles;
mod socket;
mod tls;
mod tokens;

use std::process::{Command, Output};

use crate::support::{Api, Launch, Server, lessor};

fn token_command(launch: &Launch, args: &[&str]) -> Command {
    let mut command = lessor();
    command.arg("token").args(args).arg("--state-dir").arg(launch.path("state"));
    command
}

#[track_caller]
fn printed(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

#[track_caller]
pub fn new_token(launch: &Launch, name: &str, role: &str) -> String {
    printed(&mut token_command(launch, &["create", name, "--role", role])).trim_end().to_owned()
}

fn bearing(server: &Server, token: &str) -> Api {
    server.with("Authorization", &format!("Bearer {token}"))
}

/// A caller with a new token.
#[track_caller]
pub fn enrol(server: &Server, name: &str, role: &str) -> Api {
    bearing(server, &new_token(&server.launch, name, role))
}
