//! What Prometheus is told. Every label takes its values from a bounded set.

mod gauges;
mod requests;

use prometheus_client::encoding::prometheus_text;
use prometheus_client::registry::Registry;

pub use self::requests::Call;
use super::App;

pub fn exposition(app: &App) -> String {
    let meters = app.broker.meters();
    let mut registry = Registry::with_prefix("lessor");
    gauges::register(&mut registry, app);
    registry.register("leases_ended", "Leases that ended, by how", meters.leases_ended.clone());
    registry.register(
        "gpu_seconds",
        "Time held times devices, by owner; a share counts as its fraction",
        meters.gpu_seconds.clone(),
    );
    registry.register(
        "queue_wait_seconds",
        "From a lease's request to its grant; zero for one that did not wait",
        meters.queue_wait.clone(),
    );
    registry.register(
        "grant_duration_seconds",
        "From a request that need not wait to its grant being on disk",
        meters.grant_duration.clone(),
    );
    registry.register(
        "commit_duration_seconds",
        "Deciding one batch of changes and syncing it to disk",
        meters.commit_duration.clone(),
    );
    registry.register("http_requests", "Requests that were answered", requests::ANSWERED.clone());
    let mut text = String::new();
    prometheus_text::encode(&mut text, &registry).expect("a string takes every write");
    text
}
