//! Opens the devices of a lease, as a Rust job would.
//!
//! ```sh
//! curl -s localhost:7460/lease -d '{"count": 2, "ttl_s": 30}' | cargo run --example target
//! cargo run --example target lease.json
//! ```

use std::error::Error;
use std::process::ExitCode;
use std::{env, fs, io};

use lessor::cuda::Target;
use lessor::wire::{Lease, Problem};

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match job().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn job() -> Result<(), Box<dyn Error>> {
    let lease = read_lease()?;
    let targets = lease.targets();
    if targets.is_empty() {
        return Err(format!("the lease is {}, so it has no devices to use", lease.state).into());
    }

    Target::enable_peer_access(&targets)?;
    for target in &targets {
        target.bind()?;
        assert_eq!(Target::current()?.as_ref(), Some(target));
        // A real job launches its kernels on this stream, with any CUDA binding.
        let stream = target.stream()?;
        target.drained().await?;
        println!("{target} is CUDA device {}; stream {stream:p} has drained", target.ordinal()?);

        for peer in &targets {
            if target.can_access(peer)? {
                println!("  it has access to {}", peer.uuid());
            }
        }
    }
    Ok(())
}

fn read_lease() -> Result<Lease, Box<dyn Error>> {
    let json = match env::args().nth(1) {
        Some(path) => fs::read_to_string(&path).map_err(|error| format!("{path}: {error}"))?,
        None => io::read_to_string(io::stdin())?,
    };
    let json = json.trim_start_matches('\u{feff}');
    if let Ok(problem) = serde_json::from_str::<Problem>(json) {
        return Err(format!("the server granted nothing: {}", problem.detail).into());
    }
    serde_json::from_str(json)
        .map_err(|error| format!("expected the reply to POST /lease: {error}").into())
}
