//! `lessor events` and `lessor usage`.

use serde_json::{Value, json};

use super::rig::{Running, ask, ask_json, assert_has, command, refused};
use crate::support::{Server, text, until};

#[test]
fn events_are_followed_across_a_restart_with_names_made_harmless() {
    let mut server = Server::demo();
    let follower = Running::start(&mut command(&server, "events --after 0"));
    let lease = server.lease(json!({"devices": [2], "holder": "ann\u{1b}[2J"}));
    until("the grant is shown", || follower.out().contains("lease granted"));
    server.restart();
    server.release(&lease);
    until("the end is shown", || follower.out().contains("lease released"));
    assert_has(&follower.out(), &[r"ann\u{1b}[2J GPU 2"]);
    assert_eq!(follower.out().matches("lease granted").count(), 1);
}

#[test]
fn events_of_one_lease_come_as_lines_of_json() {
    let server = Server::demo();
    let [_, lease] = [0, 1].map(|_| server.lease(json!({})));
    server.release(&lease);
    let short_id = &text(&lease["id"])[28..];
    let words = format!("events --json --after 0 --lease {short_id}");
    let follower = Running::start(&mut command(&server, &words));
    until("both are shown", || follower.out().matches('\n').count() == 2);
    let kind = |line: &str| serde_json::from_str::<Value>(line).unwrap()["kind"].take();
    assert_eq!(Vec::from_iter(follower.out().lines().map(kind)), ["lease_granted", "lease_ended"]);
}

#[test]
fn usage_comes_as_a_table_json_or_csv() {
    let server = Server::demo();
    assert_has(&ask(&server, "usage"), &["Nothing has been leased so far."]);
    server.release(&server.lease(json!({})));
    assert_has(&ask(&server, "usage --since 7d"), &["OWNER GPU-HOURS IDLE", "anonymous 0.0"]);
    assert_eq!(ask(&server, "usage --csv"), server.get("/usage?format=csv").text);
    assert_eq!(ask_json(&server, "usage")["owners"], server.read("/usage")["owners"]);
}

#[test]
fn a_period_is_read_as_people_type_it() {
    let server = Server::demo();
    let since = |typed| ask_json(&server, &format!("usage --since {typed}"))["since"].take();
    assert_eq!(since("2020-01-31"), "2020-01-31T00:00:00Z");
    assert_eq!(since("2020-01-31T10:30+02:00"), "2020-01-31T08:00:00Z");
    let week_ago: jiff::Timestamp = text(&since("1w")).parse().unwrap();
    assert!((168..=169).contains(&jiff::Timestamp::now().duration_since(week_ago).as_hours()));
    for ambiguous in ["7", "01/02/2020", "soon"] {
        assert_has(&refused(&server, &format!("usage --since {ambiguous}"), 2), &["such as 12h"]);
    }
}
