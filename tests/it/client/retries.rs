//! What is tried again, and what is not.

use lessor::client::{Client, Error};
use serde_json::json;

use super::relay::{Mishap, relay};
use super::{request, soon};
use crate::support::{PATIENCE, Server, column};

fn patient(address: &str) -> Client {
    Client::builder().address(address).retry_for(PATIENCE * 2).build().unwrap()
}

#[tokio::test]
async fn a_lost_reply_makes_one_lease_and_the_caller_gets_its_token() {
    let server = Server::demo();
    let mishaps = vec![Mishap::LostReply, Mishap::Answer("502 Bad Gateway"), Mishap::LostReply];
    let client = patient(&relay(&server, mishaps).await);
    let lease = soon(client.request_lease(&request(json!({})))).await.unwrap();
    assert_eq!(column(&server.read("/leases?state=all")["leases"], "id"), json!([lease.id]));
    client.release(&lease.id, lease.lease_token.as_deref()).await.unwrap();
}

#[tokio::test]
async fn a_server_that_was_never_there_is_reported_at_once() {
    let mut server = Server::demo();
    server.kill();
    let error = soon(patient(&server.url).machine()).await.unwrap_err();
    assert!(matches!(error, Error::Unreachable { .. }) && error.is_transient(), "{error}");
}

#[tokio::test]
async fn a_server_that_restarts_is_waited_for() {
    let mut server = Server::demo();
    let client = patient(&server.url);
    let before = client.machine().await.unwrap();
    server.kill();
    let restart = tokio::task::spawn_blocking(move || (server.restart(), server));
    assert_eq!(soon(client.machine()).await.unwrap(), before);
    restart.await.unwrap();
}

#[tokio::test]
async fn another_program_on_the_port_is_named_as_such_and_no_redirect_is_followed() {
    let server = Server::demo();
    for head in ["200 OK", "404 Not Found", "307 Moved\r\nlocation: /machine"] {
        let client = patient(&relay(&server, vec![Mishap::Answer(head)]).await);
        let error = soon(client.machine()).await.unwrap_err();
        assert!(matches!(error, Error::Unexpected { .. }), "{error}");
    }
}
