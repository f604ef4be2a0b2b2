//! `/events`.

use std::io::{BufRead, BufReader, Lines, Write};
use std::net::TcpStream;
use std::thread;

use serde_json::{Value, json};

use super::server_on;
use crate::support::stand_in::{Machine, StandIn};
use crate::support::{Launch, PATIENCE, Server, eventually, text, until};

struct Stream {
    lines: Lines<BufReader<TcpStream>>,
    /// What a browser would send as `Last-Event-ID`.
    last_id: u64,
}

impl Stream {
    fn open(server: &Server, query: &str) -> Self {
        Self::request(server, query, "")
    }

    fn resume(server: &Server, id: u64) -> Self {
        Self::request(server, "", &format!("Last-Event-ID: {id}\r\n"))
    }

    /// In HTTP/1.0, which has no chunks to decode.
    fn request(server: &Server, query: &str, headers: &str) -> Self {
        let mut socket = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        write!(socket, "GET /events{query} HTTP/1.0\r\n{headers}\r\n").unwrap();
        let mut lines = BufReader::new(socket).lines();
        assert_eq!(lines.next().unwrap().unwrap(), "HTTP/1.0 200 OK");
        let first = lines.find_map(|line| line.unwrap().strip_prefix("id: ")?.parse().ok());
        Self { lines, last_id: first.expect("it says where it begins") }
    }

    fn find_kind(&mut self, kind: &str) -> Value {
        self.find(|event| event["kind"] == kind).unwrap()
    }
}

impl Iterator for Stream {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        let event: Value = self.lines.find_map(|line| {
            let line = line.unwrap();
            self.last_id = line.strip_prefix("id: ").map_or(self.last_id, |id| id.parse().unwrap());
            Some(serde_json::from_str(line.strip_prefix("data: ")?).unwrap())
        })?;
        assert_eq!(event["id"], self.last_id);
        Some(event)
    }
}

fn fields(events: impl Iterator<Item = Value>, field: &str) -> Value {
    events.map(|event| event[field].clone()).collect()
}

#[test]
fn each_change_is_told_in_order() {
    let server = Server::demo();
    let stream = Stream::open(&server, "");
    let lease = server.lease(json!({"devices": [0], "holder": "two\nlines"}));
    let waiter = server.post("/lease", json!({"devices": [0], "queue": true})).expect(202);
    server.renew(&lease, json!({})).expect(200);
    server.release(&waiter);
    server.put("/devices/1/cordon", json!({})).expect(200);
    server.put("/mode", json!({"mode": "unsafe"})).expect(200);

    let events = Vec::from_iter(stream.take(6));
    assert_eq!(
        fields(events.iter().cloned(), "kind"),
        json!([
            "lease_granted",
            "lease_queued",
            "lease_renewed",
            "lease_ended",
            "device_cordoned",
            "mode_changed"
        ])
    );
    assert_eq!(events[0]["holder"], "two\nlines");
    assert_eq!(events[0]["devices"], json!([lease["devices"][0]["uuid"]]));
    assert_eq!((&events[3]["lease_id"], text(&events[3]["state"])), (&waiter["id"], "cancelled"));
}

#[test]
fn the_health_of_devices_and_driver_is_told() {
    let driver = StandIn::new(Machine::pcie(2));
    let server = server_on(&driver);
    let mut stream = Stream::open(&server, "");
    driver.update(|machine| machine.gpus[1].lost = true);
    assert_eq!(stream.find_kind("device_faulty")["devices"], json!([driver.uuid(1)]));
    server.put("/maintenance", json!({})).expect(200);
    assert!(text(&stream.find_kind("driver_down")["detail"]).contains("closed"));
}

#[test]
fn a_reader_who_keeps_reconnecting_under_load_misses_and_repeats_nothing() {
    const RENEWALS: u64 = 400;
    let server = Server::demo();
    let lease = server.lease(json!({}));
    let first = Stream::open(&server, "").last_id;
    let mut ids = Vec::new();
    thread::scope(|scope| {
        scope.spawn(|| {
            (0..RENEWALS).for_each(|_| drop(server.renew(&lease, json!({})).expect(200)))
        });
        for _ in 0..RENEWALS / 10 {
            let stream = Stream::resume(&server, ids.last().copied().unwrap_or(first));
            ids.extend(stream.take(10).map(|event| event["id"].as_u64().unwrap()));
        }
    });
    let expected = Vec::from_iter(first + 1..=first + RENEWALS);
    assert_eq!(ids, expected);
    // More than one page, all at once.
    assert_eq!(fields(Stream::resume(&server, first).take(ids.len()), "id"), json!(expected));
}

#[test]
fn it_resumes_across_a_crash() {
    let mut server = Server::demo();
    let seen = Stream::open(&server, "").last_id;
    let lease = server.lease(json!({}));
    server.restart();
    server.release(&lease);
    let events = Vec::from_iter(Stream::resume(&server, seen).take(3));
    assert_eq!(fields(events.iter().cloned(), "id"), json!([seen + 1, seen + 2, seen + 3]));
    assert_eq!(
        fields(events.into_iter(), "kind"),
        json!(["lease_granted", "driver_up", "lease_ended"])
    );
}

#[test]
fn an_id_that_is_too_old_gets_a_gap_and_then_what_is_kept() {
    let mut server = Launch::demo().args(["--retention-s", "1"]).start();
    server.release(&server.lease(json!({})));
    let (gap, mut rest) = eventually("the first events are pruned", || {
        server.restart();
        let mut stream = Stream::open(&server, "?after=0");
        stream.next().filter(|first| first["kind"] == "gap").zip(Some(stream))
    });
    let id = gap["id"].as_u64().unwrap();
    assert!(text(&gap["detail"]).starts_with(&format!("Events 1 to {id} are no longer kept")));
    assert_eq!(rest.next().unwrap()["id"], id + 1);
}

#[test]
fn an_id_from_another_server_gets_a_gap_whatever_the_filter() {
    let server = Server::demo();
    let mut stream = Stream::open(&server, &format!("?device=0&after={}", u64::MAX));
    assert_eq!(stream.next().unwrap()["kind"], "gap");
    server.lease(json!({"devices": [0]}));
    assert_eq!(stream.next().unwrap()["kind"], "lease_granted");
}

#[test]
fn filters_keep_one_lease_or_one_device() {
    let server = Server::demo();
    let [first, second] = [0, 1].map(|index| server.lease(json!({"devices": [index]})));
    let of_lease = Stream::open(&server, &format!("?after=0&lease={}", text(&second["id"])));
    let of_device = Stream::open(&server, "?device=0");
    server.put("/devices/1/cordon", json!({})).expect(200);
    server.put("/devices/0/cordon", json!({})).expect(200);
    server.release(&second);
    server.release(&first);
    assert_eq!(fields(of_lease.take(2), "kind"), json!(["lease_granted", "lease_ended"]));
    assert_eq!(fields(of_device.take(2), "lease_id"), json!([null, first["id"]]));
}

#[test]
fn what_cannot_be_followed_is_refused() {
    let server = Server::demo();
    server.get("/events?device=99").problem(404, "not_found");
    server.get("/events?lease=01900000-0000-7000-8000-000000000000").problem(404, "not_found");
    server.get("/events?lease=mine").problem(400, "invalid_request");
    server.get("/events?kind=gap").problem(400, "invalid_request");
    let detail = server.with("Last-Event-ID", "-1").get("/events").problem(400, "invalid_request");
    assert!(detail.contains("Last-Event-ID"));
}

#[test]
fn a_reader_who_stops_reading_is_dropped_and_holds_nobody_up() {
    // Each event names every device, so that about a thousand fill the socket's buffers.
    let server = Launch::simulating(json!({"devices": vec![json!({}); 128]})).start();
    let lease = server.lease(json!({"count": 128}));
    let _stalled = Stream::open(&server, "");
    let mut lively = Stream::open(&server, "");
    let mut renew = |times| {
        (0..times).for_each(|_| drop(server.renew(&lease, json!({})).expect(200)));
        assert_eq!(lively.by_ref().take(times).count(), times);
    };
    (0..24).for_each(|_| renew(50));
    until("the stalled reader is dropped", || {
        renew(10);
        server.launch.log().contains("dropped a reader")
    });
}

#[test]
fn streams_end_when_the_server_stops() {
    let mut server = Server::demo();
    let mut stream = Stream::open(&server, "");
    assert!(server.stop().success());
    assert_eq!(stream.next(), None);
}
