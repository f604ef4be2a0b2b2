//! `/lease` and `/leases`.

mod bad_requests;
mod grants;
mod keeping;
mod listing;
mod retries;
mod waiting;

use serde_json::{Value, json};

use crate::support::{Launch, Server, column};

fn one_gpu() -> Server {
    Launch::simulating(json!({"devices": [{"memory_mib": 24_000}]})).start()
}

fn indices(lease: &Value) -> Value {
    column(&lease["devices"], "index")
}
