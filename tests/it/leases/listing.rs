//! `GET /leases`.

use serde_json::{Value, json};

use crate::support::{Server, column};

fn holders(server: &Server, query: &str) -> Value {
    column(&server.read(&format!("/leases?{query}"))["leases"], "holder")
}

#[test]
fn filters_apply_to_live_and_ended_leases_alike() {
    let server = Server::demo();
    let take = |holder, team| server.lease(json!({"holder": holder, "labels": {"team": team}}));
    server.release(&take("a", "vision"));
    take("b", "vision");
    server.release(&take("it's \"c\"", "x=y"));
    take("d", "speech");

    assert_eq!(holders(&server, ""), json!(["b", "d"]));
    assert_eq!(holders(&server, "state=released"), json!(["a", "it's \"c\""]));
    assert_eq!(holders(&server, "state=expired"), json!([]));
    assert_eq!(holders(&server, "state=all&label=team=vision"), json!(["a", "b"]));
    assert_eq!(holders(&server, "state=all&label=team=x=y"), json!(["it's \"c\""]));
    assert_eq!(holders(&server, "state=all&holder=it%27s+%22c%22"), json!(["it's \"c\""]));
    assert_eq!(holders(&server, "state=all&holder=d&owner=anonymous"), json!(["d"]));
    assert_eq!(holders(&server, "state=all&owner=nobody"), json!([]));
    assert_eq!(holders(&server, "state=all&since=2999-01-01T00:00:00Z"), json!(["b", "d"]));
}

#[test]
fn pages_cover_every_lease_once_in_either_order() {
    let server = Server::demo();
    let mut ids: Vec<Value> = (0..7)
        .map(|number| {
            let lease = server.lease(json!({}));
            if number % 2 == 0 {
                server.release(&lease);
            }
            lease["id"].clone()
        })
        .collect();
    for order in ["oldest", "newest"] {
        let (mut seen, mut after) = (Vec::new(), String::new());
        loop {
            let page = server.read(&format!("/leases?state=all&limit=3&order={order}{after}"));
            seen.extend(page["leases"].as_array().unwrap().iter().map(|lease| lease["id"].clone()));
            let Some(next) = page["next"].as_str() else { break };
            after = format!("&after={next}");
        }
        assert_eq!(seen, ids, "{order}");
        ids.reverse();
    }
}
