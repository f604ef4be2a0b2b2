//! The OpenAPI document.

use std::collections::BTreeSet;
use std::{env, fs};

use serde_json::Value;

use crate::support::{Server, text};

const CHECKED_IN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/openapi/openapi.json");

/// Each operation with its method, in capitals, and its path.
pub fn operations(document: &Value) -> impl Iterator<Item = (String, &str, &Value)> {
    document["paths"].as_object().unwrap().iter().flat_map(|(path, item)| {
        let methods = item.as_object().unwrap().iter();
        methods.map(|(method, operation)| (method.to_uppercase(), path.as_str(), operation))
    })
}

#[test]
fn the_checked_in_document_is_the_one_served() {
    let served = Server::demo().read("/openapi.json");
    if env::var_os("UPDATE_OPENAPI").is_some() {
        fs::write(CHECKED_IN, format!("{served:#}\n")).unwrap();
    }
    let checked_in: Value = serde_json::from_slice(&fs::read(CHECKED_IN).unwrap()).unwrap();
    assert!(served == checked_in, "they differ: run `UPDATE_OPENAPI=1 cargo test openapi`");
}

#[test]
fn every_operation_has_its_own_id_an_example_and_its_errors() {
    let document = Server::demo().read("/openapi.json");
    let mut ids = BTreeSet::new();
    for (method, path, operation) in operations(&document) {
        assert!(ids.insert(text(&operation["operationId"])), "{method} {path} repeats an id");
        let responses = operation["responses"].as_object().unwrap();
        let (successes, errors): (Vec<_>, Vec<_>) =
            responses.iter().partition(|(status, _)| status.starts_with('2'));
        assert!(!successes.is_empty() && !errors.is_empty(), "{method} {path}");
        let bodies = successes.iter().map(|(_, reply)| *reply).chain(operation.get("requestBody"));
        for content in
            bodies.filter_map(|body| body["content"].as_object()).flat_map(|by| by.values())
        {
            assert!(content.get("example").is_some(), "{method} {path} has no example");
        }
        for (status, error) in errors {
            let schema = &error["content"]["application/problem+json"]["schema"];
            assert_eq!(schema["$ref"], "#/components/schemas/Problem", "{method} {path} {status}");
        }
    }
    assert!(ids.contains("create_lease"));
}

#[test]
fn the_docs_need_no_other_host() {
    let server = Server::demo();
    let page = server.get("/docs").text;
    assert!(page.contains("swagger-ui-bundle.js") && !page.contains("://"), "{page}");
    assert_eq!(server.get("/docs/swagger-ui-bundle.js").status, 200);
    assert!(server.get("/docs/swagger-initializer.js").text.contains(r#""validatorUrl": "none""#));
}
