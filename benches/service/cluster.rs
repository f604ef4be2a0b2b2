//! Sixty-four simulated machines and one etcd, all on this machine's cores.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tokio::time::sleep;

use crate::line::{Line, field};
use crate::load::quantile;
use crate::servers::{Server, patiently};

const MACHINES: usize = 64;
const SIZES: [usize; 3] = [1, 8, 32];
const TURNS: usize = 9;
/// Long enough for the summaries and the coordinator's sweep.
const SETTLING: Duration = Duration::from_secs(2);

pub async fn cluster() -> Result<()> {
    let etcd = Server::etcd().await?;
    let mut machines = Vec::new();
    for number in 0..MACHINES {
        machines.push(Server::member(number, &etcd).await?);
    }
    let asked = machines[MACHINES - 1].address;
    patiently(async || {
        let mut line = Line::open(asked).await?;
        let list = line.http("GET /cluster/machines", "", "").await?;
        ensure!(list.matches(r#""reachable":true"#).count() == MACHINES, "some have not joined");
        Ok(())
    })
    .await?;
    let settled_revision = async || {
        sleep(SETTLING).await;
        let mut line = Line::open(etcd.address).await?;
        let reply = line.http("POST /v3/kv/range", "", r#"{"key": "eA=="}"#).await?;
        anyhow::Ok(field(reply, "revision")?.parse::<f64>()?)
    };

    let mut turns = SIZES.map(|_| Vec::new());
    let mut revision = settled_revision().await?;
    for _ in 0..TURNS {
        for (size, turns) in SIZES.iter().zip(&mut turns) {
            let mut line = Line::open(asked).await?;
            let request = format!(r#"{{"machines": {size}, "count": 8, "mode": "unsafe"}}"#);
            let (grant_ms, lease) = timed(line.http("POST /cluster/lease", "", &request)).await?;
            let path = format!("/cluster/leases/{}", field(lease, "id")?);
            let proof = format!("Lease-Token: {}\r\n", field(lease, "lease_token")?);
            let granted = settled_revision().await?;
            let (renew_ms, _) = timed(line.http(&format!("POST {path}/renew"), &proof, "")).await?;
            let renewal_writes = settled_revision().await? - granted;
            line.http(&format!("DELETE {path}"), &proof, "").await?;
            let before = std::mem::replace(&mut revision, settled_revision().await?);
            turns.push([grant_ms, renew_ms, revision - before, renewal_writes]);
        }
    }

    println!("Whole machines, from a cluster of {MACHINES}:");
    let median = |turns: &[[f64; 4]], figure: usize| {
        quantile(turns.iter().map(|turn| turn[figure]).collect(), 50)
    };
    for (size, of_size) in SIZES.iter().zip(&turns) {
        let [grant, renew, writes] = [0, 1, 2].map(|figure| median(of_size, figure));
        let growth = grant / median(&turns[0], 0);
        let renewal_writes: f64 = of_size.iter().map(|turn| turn[3]).sum();
        println!(
            "  {size:2}: grant {grant:.1} ms ({growth:.1}× one), renewal {renew:.1} ms; \
             etcd writes: {writes} from request to release, {renewal_writes} in {TURNS} renewals"
        );
    }
    Ok(())
}

/// In milliseconds.
async fn timed<T>(work: impl Future<Output = Result<T>>) -> Result<(f64, T)> {
    let began = Instant::now();
    let outcome = work.await?;
    Ok((began.elapsed().as_secs_f64() * 1e3, outcome))
}
