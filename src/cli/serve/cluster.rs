//! The options that make the machine part of a cluster.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use reqwest::{Certificate, Identity, Url};

use super::Options;
use crate::api::access::{Anonymous, Gate};
use crate::broker::Handle;
use crate::client::install_cryptography;
use crate::cluster::{Cluster, Etcd, Listed, Login, Peers};
use crate::ledger::Member;
use crate::{clock, limits};

impl Options {
    /// Calls nobody, so a dead etcd cannot hold up the start.
    pub fn cluster(
        &self,
        name: &str,
        gate: &Gate,
        broker: Handle,
    ) -> anyhow::Result<Option<Arc<Cluster>>> {
        let Some(endpoints) = self.etcd.as_deref().filter(|endpoints| !endpoints.is_empty()) else {
            let others = self.advertise.is_some() || self.label.is_some();
            ensure!(!others, "--advertise and --label have no effect without --etcd");
            return Ok(None);
        };
        let advertised = self.advertise.as_deref().context(
            "--etcd needs --advertise, the URL at which the other machines reach this one",
        )?;
        let advertised = url(advertised).context("--advertise")?;
        ensure!(
            !matches!(advertised.host_str(), Some("0.0.0.0" | "[::]")),
            "--advertise needs an address that leads to this machine, not {advertised}"
        );
        let url = advertised.as_str().trim_end_matches('/').to_owned();
        ensure!(
            name.len() + url.len() <= limits::MEMBER_BYTES,
            "in a cluster, --name and --advertise may have {} bytes together",
            limits::MEMBER_BYTES
        );
        let own = Listed { member: Member { machine: name.into(), url }, labels: self.labels()? };
        let secret = self.cluster_secret_file.as_deref().map(secret).transpose()?;
        ensure!(
            secret.is_some() || gate.anonymous() == Anonymous::Admin,
            "the other machines could not call this one: give them all the same --cluster-secret-file"
        );
        let http = http(self.cluster_ca_cert.as_deref(), advertised.scheme() == "https")?;
        let peers =
            Peers::new(http.build().context("cannot set up TLS; give --cluster-ca-cert")?, secret);
        Ok(Some(Cluster::new(own, clock::boot_id()?, self.etcd(endpoints)?, peers, broker)))
    }

    pub(super) fn advertised_host(&self) -> Option<String> {
        Some(url(self.advertise.as_deref()?).ok()?.host_str()?.to_owned())
    }

    fn etcd(&self, endpoints: &[String]) -> anyhow::Result<Etcd> {
        let endpoints: Vec<Url> =
            endpoints.iter().map(|text| url(text)).collect::<Result<_, _>>().context("--etcd")?;
        let uses_tls = endpoints.iter().any(|endpoint| endpoint.scheme() == "https");
        let mut http = http(self.etcd_ca_cert.as_deref(), uses_tls)?;
        match (&self.etcd_cert, &self.etcd_key) {
            (Some(certificate), Some(key)) => {
                let pem = format!("{}\n{}", text(certificate)?, text(key)?);
                let identity = Identity::from_pem(pem.as_bytes());
                http = http.identity(identity.context("--etcd-cert and --etcd-key must be PEM")?);
            }
            (None, None) => {}
            _ => bail!("--etcd-cert and --etcd-key go together; give both"),
        }
        let login = match (&self.etcd_user, &self.etcd_password_file) {
            (Some(user), Some(file)) => Some(Login { user: user.clone(), password: text(file)? }),
            (None, None) => None,
            _ => bail!("--etcd-user and --etcd-password-file go together; give both"),
        };
        let http = http.build().context("cannot set up TLS for etcd; check its certificates")?;
        Ok(Etcd::new(http, endpoints, self.etcd_prefix.as_deref().unwrap_or("/lessor"), login))
    }

    fn labels(&self) -> anyhow::Result<BTreeMap<String, String>> {
        let mut labels = BTreeMap::new();
        for label in self.label.iter().flatten() {
            let (key, value) = label.split_once('=').unwrap_or_default();
            let (key, value) = (key.trim(), value.trim());
            ensure!(
                (1..=limits::LABEL_KEY_BYTES).contains(&key.len())
                    && value.len() <= limits::TEXT_BYTES,
                "--label takes KEY=VALUE, such as rack=r1, of up to {} and {} bytes; {label:?} is not",
                limits::LABEL_KEY_BYTES,
                limits::TEXT_BYTES
            );
            let earlier = labels.insert(key.to_owned(), value.to_owned());
            ensure!(earlier.is_none(), "--label gives {key:?} twice; give it once");
        }
        ensure!(labels.len() <= limits::LABELS, "give --label at most {} times", limits::LABELS);
        Ok(labels)
    }
}

/// Does not repeat the text, which may hold a password.
fn url(text: &str) -> anyhow::Result<Url> {
    let text = text.trim();
    let whole = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && [url.password(), url.query(), url.fragment()] == [None; 3]
    };
    let url = Url::parse(&whole).ok().filter(is_plain);
    url.context("write http://HOST:PORT or https://HOST:PORT, with no user or password")
}

fn http(authority: Option<&Path>, uses_tls: bool) -> anyhow::Result<reqwest::ClientBuilder> {
    install_cryptography();
    let http = reqwest::Client::builder()
        .no_proxy()
        // A redirect would take a secret to another host.
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(limits::CLUSTER_CONNECT)
        .pool_idle_timeout(limits::REQUEST_TIME / 2);
    Ok(match authority {
        Some(path) => {
            let bundle = Certificate::from_pem_bundle(text(path)?.as_bytes()).unwrap_or_default();
            ensure!(!bundle.is_empty(), "{} holds no PEM certificate", path.display());
            http.tls_certs_only(bundle)
        }
        None if uses_tls => http,
        // A container may have none of the system's roots.
        None => http.tls_certs_only([]),
    })
}

fn secret(path: &Path) -> anyhow::Result<String> {
    let secret = text(path)?;
    ensure!(
        limits::CLUSTER_SECRET_BYTES.contains(&secret.len())
            && secret.bytes().all(|byte| byte.is_ascii_graphic()),
        "{} must hold one word of {} to {} characters; make one with `openssl rand -hex 32`",
        path.display(),
        limits::CLUSTER_SECRET_BYTES.start(),
        limits::CLUSTER_SECRET_BYTES.end()
    );
    Ok(secret)
}

fn text(path: &Path) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limits::CONFIG_BYTES).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.trim().to_owned())
}
