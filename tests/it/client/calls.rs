//! Each call reaches its route, and each answer fits its type.

use lessor::client::{ClosestPolicy, DeviceFilter, Error, LeaseFilter, StateFilter};
use lessor::wire::{LeaseState, Mode, ProblemCode, RenewRequest};
use serde_json::json;

use super::{client, request};
use crate::support::Server;

#[tokio::test]
async fn typed_answers_lose_nothing() {
    let server = Server::demo();
    let client = client(&server);
    macro_rules! same {
        ($($path:literal: $call:expr,)+) => {$(assert_eq!(json!($call.await.unwrap()), server.read($path), $path);)+};
    }
    server.lease(json!({"count": 2, "holder": "ann"}));
    same! {
        "/machine": client.machine(),
        "/devices": client.devices(&DeviceFilter::default()),
        "/devices/0": client.device("default"),
        "/devices/1/attributes": client.attributes(1),
        "/devices/1/attributes/warp_size": client.attribute(1, "warp_size"),
        "/devices/1/arch": client.architecture(1),
        "/devices/1/peers": client.peers(1),
        "/devices/1/peers/3": client.peer_link(1, 3),
        "/peers": client.peer_matrix(),
        "/nodes/host/closest": client.closest("host", ClosestPolicy::Speed),
        "/nodes/0/closest/1?policy=ring": client.ith_closest(0, 1, ClosestPolicy::Ring),
        "/pools": client.pools(),
        "/pools/unsafe/15": client.pool_device(Mode::Unsafe, 15),
        "/healthz": client.alive(),
        "/readyz": client.ready(),
    }
}

#[tokio::test]
async fn a_lease_is_taken_renewed_listed_and_released_by_hand() {
    let server = Server::demo();
    let client = client(&server);
    let lease = client.request_lease(&request(json!({"count": 2}))).await.unwrap();
    let (id, token) = (&lease.id, lease.lease_token.as_deref());

    let mut terms = RenewRequest::default();
    terms.ttl_s = Some(77);
    assert_eq!(client.renew(id, token, &terms).await.unwrap().ttl_s, 77);
    assert_eq!(client.release(id, None).await.unwrap_err().code(), Some(ProblemCode::Forbidden));
    client.release(id, token).await.unwrap();
    assert_eq!(client.lease_change(&lease, 3600).await.unwrap().state, LeaseState::Released);
    assert_eq!(
        client.renew(id, token, &terms).await.unwrap_err().code(),
        Some(ProblemCode::LeaseEnded)
    );

    let mut filter = LeaseFilter::default();
    assert_eq!(client.leases(&filter).await.unwrap().leases, []);
    filter.state = StateFilter::Ended;
    assert_eq!(&client.leases(&filter).await.unwrap().leases[0].id, id);
}

#[tokio::test]
async fn a_refusal_keeps_its_reasons() {
    let server = Server::demo();
    let error = client(&server).acquire(&request(json!({"count": 8}))).await.unwrap_err();
    assert!(!error.is_transient());
    let Error::Refused(problem) = error else { panic!("{error}") };
    assert_eq!((problem.code, problem.rejected.unwrap()[0].index), (ProblemCode::Unsatisfiable, 7));
}
