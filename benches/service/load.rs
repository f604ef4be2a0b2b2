//! What clients do, and how fast many of them get it done.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::task::JoinSet;
use uuid::Uuid;

use crate::line::{Line, field};

#[derive(Clone, Copy)]
pub enum Work {
    /// Lease a device and release it, with an idempotency key if there is a way to make one.
    Lessor(Option<fn() -> Uuid>),
    /// Grant a lease, put a key under it, revoke it.
    Etcd,
    /// `SET NX PX` and `DEL`: the least that a lock can be.
    Redis,
    Read(&'static str),
}

impl Work {
    async fn once(self, line: &mut Line, client: usize) -> Result<()> {
        match self {
            Self::Lessor(key) => {
                let key = key.map(|key| format!("Idempotency-Key: {}\r\n", key()));
                let headers = key.as_deref().unwrap_or_default();
                let (path, proof) = lease(line, headers, r#"{"count":1,"ttl_s":60}"#).await?;
                line.http(&format!("DELETE {path}"), &proof, "").await?;
            }
            Self::Etcd => {
                let grant = line.http("POST /v3/lease/grant", "", r#"{"TTL":60}"#).await?;
                let id = field(grant, "ID")?.to_owned();
                let key = BASE64_STANDARD.encode(format!("gpu/{client}"));
                let put = format!(r#"{{"key":"{key}","value":"{key}","lease":"{id}"}}"#);
                line.http("POST /v3/kv/put", "", &put).await?;
                line.http("POST /v3/lease/revoke", "", &format!(r#"{{"ID":"{id}"}}"#)).await?;
            }
            Self::Redis => {
                line.redis(&format!("SET gpu/{client} holder NX PX 60000"), "+OK").await?;
                line.redis(&format!("DEL gpu/{client}"), ":1").await?;
            }
            Self::Read(target) => drop(line.http(target, "", "").await?),
        }
        Ok(())
    }

    /// Rounds a second, with each client starting its next as soon as it has finished one.
    pub async fn rate(self, address: SocketAddr, clients: usize, time: Duration) -> Result<f64> {
        let began = Instant::now();
        let rounds = self.repeat(address, clients, move |_| began.elapsed() < time).await?;
        Ok(rounds as f64 / began.elapsed().as_secs_f64())
    }

    /// The rounds made in all. Each client asks `go_on` with the number that it has made.
    pub async fn repeat(
        self,
        address: SocketAddr,
        clients: usize,
        go_on: impl Fn(usize) -> bool + Clone + Send + 'static,
    ) -> Result<usize> {
        let client = |client| {
            let go_on = go_on.clone();
            async move {
                let (mut line, mut rounds) = (Line::open(address).await?, 0);
                while go_on(rounds) {
                    self.once(&mut line, client).await?;
                    rounds += 1;
                }
                Ok(rounds)
            }
        };
        (0..clients).map(client).collect::<JoinSet<_>>().join_all().await.into_iter().sum()
    }
}

/// The lease's path, and the header that proves a right to it.
pub async fn lease(line: &mut Line, headers: &str, body: &str) -> Result<(String, String)> {
    let lease = line.http("POST /lease", headers, body).await?;
    let (id, token) = (field(lease, "id")?, field(lease, "lease_token")?);
    Ok((format!("/leases/{id}"), format!("Lease-Token: {token}\r\n")))
}

pub fn quantile(mut values: Vec<f64>, percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() * percent / 100]
}
