//! A lease that looks after itself.

use lessor::client::{Client, LeaseFilter};
use lessor::wire::{Lease, LeaseState};
use serde_json::json;

use super::{client, request, soon, until};
use crate::support::Server;

async fn live(client: &Client) -> Vec<Lease> {
    client.leases(&LeaseFilter::default()).await.unwrap().leases
}

#[tokio::test]
async fn it_renews_itself_and_releases_on_drop() {
    let server = Server::demo();
    let client = client(&server);
    let mut guard = client.acquire(&request(json!({"ttl_s": 9}))).await.unwrap();
    let granted = guard.lease();
    let later = granted.expires_at.map(|end| end + jiff::SignedDuration::from_secs(1));
    until(async || guard.news().await.lease.expires_at > later).await;
    assert!(!format!("{guard:?}").contains(granted.lease_token.as_ref().unwrap()));

    drop(guard);
    let ended = soon(client.lease_change(&granted, 60)).await.unwrap();
    assert_eq!(ended.state, LeaseState::Released);
}

#[test]
fn it_releases_even_as_the_program_ends() {
    let server = Server::demo();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { drop(client(&server).acquire(&request(json!({}))).await.unwrap()) });
    drop(runtime);
    crate::support::until("it is released", || {
        server.read("/leases?state=released")["leases"] != json!([])
    });
}

#[tokio::test]
async fn it_reports_its_loss_without_waiting_for_a_renewal() {
    let server = Server::demo();
    let client = client(&server);
    let guard = client.acquire(&request(json!({"ttl_s": 3600}))).await.unwrap();
    let (id, granted) = (guard.lease().id, guard.lease());
    let (ended, _) = tokio::join!(soon(guard.ended()), client.revoke(&id));
    assert_eq!((ended.state, ended.lease_token), (LeaseState::Revoked, granted.lease_token));
}

#[tokio::test]
async fn it_waits_its_turn_and_a_dropped_wait_leaves_the_queue() {
    let server = Server::demo();
    let (client, all) = (client(&server), request(json!({"count": 7})));
    let first = client.acquire(&all).await.unwrap();
    tokio::select! {
        guard = client.acquire(&all) => panic!("{guard:?}"),
        () = until(async || live(&client).await.len() == 2) => {}
    }
    until(async || live(&client).await.len() == 1).await;

    let second = client.enqueue(&all).await.unwrap();
    assert_eq!(second.lease().queue.unwrap().position, 1);
    let fence = first.release().await.unwrap().fence;
    assert!(soon(second.granted()).await.unwrap().fence > fence);
}

#[tokio::test]
async fn an_outage_is_trouble_and_not_loss() {
    let mut server = Server::demo();
    let mut guard = client(&server).acquire(&request(json!({"ttl_s": 9}))).await.unwrap();
    server.kill();
    until(async || guard.news().await.trouble.is_some()).await;
    server.restart();
    until(async || guard.news().await.trouble.is_none()).await;
    assert_eq!(guard.lease().state, LeaseState::Active);
}

#[test]
fn a_guard_that_is_detached_or_joined_releases_nothing() {
    let server = Server::demo();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let client = client(&server);
        let lease = client.acquire(&request(json!({}))).await.unwrap().detach();
        drop(client.join(&lease.id, lease.lease_token.as_deref()).await.unwrap());
    });
    drop(runtime);
    assert_eq!(server.read("/leases")["leases"][0]["state"], "active");
}
