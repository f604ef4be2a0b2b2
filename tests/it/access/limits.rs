//! Floods and slow callers.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::time::Instant;

use lessor::client::Client;
use lessor::wire::LeaseState;
use serde_json::{Value, json};

use super::{new_token, raw};
use crate::support::{Launch, Server, text, until};

const CONNECTIONS: usize = 32;
const POLLS: usize = CONNECTIONS * 3 / 4;

/// A server whose one device is leased.
fn small_and_busy() -> (Server, Value) {
    let args = ["--anonymous", "admin", "--max-connections", &CONNECTIONS.to_string()];
    let server = Launch::simulating(json!({"devices": [{}]})).args(args).start();
    let lease = server.lease(json!({}));
    (server, lease)
}

fn begin(server: &Server, bytes: &str) -> TcpStream {
    let mut stream = raw::connect(server);
    stream.write_all(bytes.as_bytes()).unwrap();
    stream
}

fn as_many_waiters_as_fit(server: &Server) -> Vec<TcpStream> {
    let mut waiters: Vec<_> = (0..POLLS).map(|_| raw::connect(server)).collect();
    waiters.iter_mut().for_each(|waiter| raw::send(waiter, "POST /lease", r#"{"wait_s": 600}"#));
    until("all wait", || server.read("/machine")["queue_length"] == POLLS);
    waiters
}

#[test]
fn one_poll_too_many_is_refused_until_another_leaves() {
    let (server, lease) = small_and_busy();
    let mut waiters = as_many_waiters_as_fit(&server);
    let poll = format!("/leases/{}?wait_s=1", text(&lease["id"]));
    for refused in [server.post("/lease", json!({"wait_s": 600})), server.get(&poll)] {
        assert!(refused.problem(503, "unavailable").contains("polls and streams"));
        assert_eq!(refused.header("retry-after"), "1");
    }
    server.post("/lease", json!({"queue": true})).expect(202);
    waiters.pop();
    until("there is room for a poll", || server.get(&poll).status == 200);
}

#[tokio::test]
async fn a_client_with_no_room_to_poll_keeps_its_place_and_does_not_hammer() {
    let (server, _) = small_and_busy();
    let _waiters = as_many_waiters_as_fit(&server);
    let (client, began) = (Client::new(&server.url).unwrap(), Instant::now());
    let request = serde_json::from_value(json!({"ttl_s": 9})).unwrap();
    let mut guard = client.enqueue(&request).await.unwrap();
    let later = guard.lease().expires_at.unwrap() + jiff::SignedDuration::from_secs(1);
    while guard.news().await.lease.expires_at < Some(later) {
        assert_eq!(guard.lease().state, LeaseState::Queued);
    }
    let metrics = server.get("/metrics").text;
    let refused = metrics.lines().find_map(|line| line.split_once(r#"status="503"} "#));
    let refused: u64 = refused.unwrap().1.parse().unwrap();
    assert!(refused < 10 + 2 * began.elapsed().as_secs(), "{refused} polls were refused");
}

#[test]
fn readers_cannot_take_the_waiters_room() {
    let (server, lease) = small_and_busy();
    let reader = new_token(&server.launch, "monitor", "reader");
    let head =
        format!("GET /leases/{}?wait_s=600\nAuthorization: Bearer {reader}", text(&lease["id"]));
    let mut polls: Vec<_> = (0..CONNECTIONS / 16 + 1).map(|_| raw::connect(&server)).collect();
    polls.iter_mut().for_each(|poll| raw::send(poll, &head, ""));
    let waiters = as_many_waiters_as_fit(&server);
    server.release(&lease);
    let mut statuses: Vec<_> = polls.iter().map(|poll| raw::receive(poll).0).collect();
    statuses.sort();
    assert_eq!(statuses, [200, 200, 503]);
    drop(waiters);
}

#[test]
fn a_flood_costs_no_holder_a_renewal_and_no_waiter_a_place() {
    let (server, lease) = small_and_busy();
    let _waiters = as_many_waiters_as_fit(&server);
    let beginnings = ["", "GET /devi", "POST /lease HTTP/1.1\r\nContent-Length: 9\r\n\r\n{"];
    let mut slow = Vec::new();
    for beginning in beginnings.repeat(2) {
        slow.extend((0..CONNECTIONS).map(|_| begin(&server, beginning)));
        server.renew(&lease, json!({})).expect(200);
        let open = std::fs::read_dir(format!("/proc/{}/fd", server.pid())).unwrap().count();
        assert!(open < 2 * CONNECTIONS, "{open} files are open");
    }
    assert_eq!(server.read("/machine")["queue_length"], POLLS);
    assert_eq!(server.launch.log().matches("closing the least used").count(), 1);
}

#[test]
fn a_request_that_stalls_is_ended() {
    let server = Server::demo();
    let mut head = begin(&server, "GET /devi");
    let body = begin(&server, "POST /lease HTTP/1.1\r\nContent-Length: 9\r\n\r\n{");
    let (status, problem) = raw::receive(body);
    assert!(status == 400 && text(&problem["detail"]).contains("within 10s"), "{problem}");
    assert_eq!(head.read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_large_body_is_refused_before_it_is_all_sent() {
    let server = Server::demo();
    server.call("POST", "/lease", " ".repeat(64 * 1024)).expect(201);
    let announced = "POST /lease HTTP/1.1\r\nContent-Length: 65537\r\n\r\n".to_owned();
    let chunked = "POST /lease HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n10001\r\n".to_owned();
    for beginning in [announced, chunked + &" ".repeat(0x10001)] {
        let (status, problem) = raw::receive(begin(&server, &beginning));
        assert_eq!((status, text(&problem["code"])), (413, "too_large"));
    }
}

#[test]
fn a_large_head_is_refused() {
    let server = Server::demo();
    for (bytes, status) in [(63 * 1024, 200), (64 * 1024, 431)] {
        let head = format!("GET /healthz\nCookie: {}", "a".repeat(bytes));
        assert_eq!(raw::call(raw::connect(&server), &head, "").0, status);
    }
}

#[test]
fn the_limit_on_open_files_is_raised_and_respected() {
    // The port is taken, so the server ends once it has made room.
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let serve = Launch::demo().listen(&taken.local_addr().unwrap().to_string());
    let mut command = Command::new("sh");
    command.args(["-c", r#"ulimit -Sn 100 && ulimit -Hn 200 && exec "$@""#, "sh"]);
    command.arg(serve.command().get_program()).args(serve.command().get_args());
    let said = String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert!(said.contains("200 open files leaves room for 136 connections"), "{said}");
}
