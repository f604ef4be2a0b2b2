//! The options that say who can reach the server, and what they may do.

use std::path::{self, Path};

use anyhow::{Context, bail, ensure};
use nix::unistd::{Gid, Group};

use super::{Options, host_name};
use crate::api::access::{Anonymous, Exposure, Gate, OwnHosts, TokenFile, Tokens, UnixAdmins};
use crate::api::listen::{Listeners, Room, Socket, tls_acceptor};
use crate::limits;

impl Options {
    pub fn listeners(&self) -> anyhow::Result<Listeners> {
        let tls = match (&self.tls_cert, &self.tls_key) {
            (Some(certificate), Some(key)) => Some(tls_acceptor(certificate, key)?),
            (None, None) => None,
            _ => bail!("--tls-cert and --tls-key go together; give both"),
        };
        super::policy::check("max_connections", self.max_connections, limits::CONNECTIONS)?;
        let room = Room::new(self.max_connections.unwrap_or(limits::DEFAULT_CONNECTIONS))?;
        let address = self.listen();
        let port = Listeners::bind(address).with_context(|| {
            format!("cannot listen on {address}; if it is taken, choose another with --listen")
        })?;
        Ok(Listeners { port, tls, socket: self.bind_socket()?, room })
    }

    pub fn gate(&self, state_dir: &Path, machine: &str) -> anyhow::Result<Gate> {
        let host = host_name()?;
        let allowed = self.allow_host.clone().unwrap_or_default();
        if let Some(odd) = allowed.iter().find(|name| name.contains([':', '/', '*', ' ', ','])) {
            bail!("--allow-host takes names such as gpus.example.org, which {odd:?} is not");
        }
        let short = host.split('.').next().unwrap_or_default();
        let names = ["localhost", &host, short, machine].map(str::to_owned);
        let machine = names.into_iter().chain(self.advertised_host()).collect();

        let loopback = self.listen().ip().to_canonical().is_loopback();
        if !loopback && self.anonymous == Some(Anonymous::Admin) {
            tracing::warn!("with --anonymous admin, whoever reaches the port may do anything");
        }
        let token_hint = match &self.token_hint {
            Some(hint) => hint.replace("{host}", &host),
            None => {
                let folder = path::absolute(state_dir)?.display().to_string();
                let folder = shlex::try_quote(&folder)?;
                format!("on {host}, run `lessor token create NAME --state-dir {folder}`")
            }
        };
        let socket = self.socket.as_ref().map(path::absolute).transpose()?;
        Ok(Gate {
            tokens: Tokens::open(TokenFile::new(state_dir))?,
            anonymous: self.anonymous,
            exposure: Exposure { loopback, socket },
            own_hosts: OwnHosts { machine, allowed },
            token_hint,
        })
    }

    fn bind_socket(&self) -> anyhow::Result<Option<Socket>> {
        let Some(path) = &self.socket else {
            ensure!(self.admin_group.is_none(), "--admin-group has no effect without --socket");
            return Ok(None);
        };
        let admins = UnixAdmins { group: self.admin_group.as_deref().map(group).transpose()? };
        Socket::bind(path, admins).map(Some).with_context(|| {
            format!("cannot make the socket {}; choose another path with --socket", path.display())
        })
    }
}

fn group(name: &str) -> anyhow::Result<Gid> {
    let named = Group::from_name(name)?.map(|group| group.gid);
    named.or_else(|| name.parse().ok().map(Gid::from_raw)).with_context(|| {
        format!("there is no group {name:?}; give --admin-group a group's name or number")
    })
}
