//! The Rust client, against the real server.

mod calls;
mod guard;
mod relay;
mod retries;

use lessor::client::Client;
use lessor::wire::LeaseRequest;
use serde_json::Value;

use crate::support::{PATIENCE, Server};

fn client(server: &Server) -> Client {
    Client::new(&server.url).unwrap()
}

fn request(fields: Value) -> LeaseRequest {
    serde_json::from_value(fields).unwrap()
}

/// Fails where the test would hang.
async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.expect("waited in vain")
}

async fn until(mut holds: impl AsyncFnMut() -> bool) {
    soon(async {
        while !holds().await {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    })
    .await;
}
