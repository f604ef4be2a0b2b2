//! The rules that keep the code's shape.

use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

/// Each uses only those before it.
const PURE: [&str; 7] =
    ["limits", "vocabulary", "time", "machine", "placement", "health", "ledger"];
const IMPURE: [&str; 11] = [
    "clock", "cuda", "driver", "simulate", "store", "broker", "wire", "client", "cluster", "api",
    "cli",
];

/// Clocks, files, randomness, threads and HTTP.
const THE_WORLD: &str = r"\b(Instant|SystemTime|Timestamp::now|now_v7|new_v4|fastrand|rand|HashMap|HashSet|tokio|axum|hyper|reqwest|rusqlite|nix|libc)\b|\bstd::(\{[^;]*)?\b(fs|env|net|process|thread)\b";

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// Each file's code, without its comments and tests.
fn code(path: &Path) -> Vec<(PathBuf, String)> {
    if path.file_stem().is_some_and(|stem| stem == "tests") {
        return Vec::new();
    }
    if let Ok(folder) = fs::read_dir(path) {
        return folder.flat_map(|entry| code(&entry.unwrap().path())).collect();
    }
    if path.extension().is_some_and(|extension| extension != "rs") {
        return Vec::new();
    }
    let file = fs::read_to_string(path.with_extension("rs")).unwrap();
    let lines = file.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
    let code = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
    vec![(path.to_owned(), code)]
}

#[test]
fn a_module_uses_only_those_before_it() {
    let order = [&PURE[..], &IMPURE].concat();
    for entry in fs::read_dir(source()).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        if ["lib", "main"].contains(&name) {
            continue;
        }
        let place = order.iter().position(|&module| module == name).expect("it has a place");
        for later in &order[place + 1..] {
            let usage = Regex::new(&format!(r"\bcrate::(\{{[^;]*)?\b{later}\b")).unwrap();
            for (file, code) in code(&path) {
                assert!(!usage.is_match(&code), "{} uses {later}", file.display());
            }
        }
    }
}

#[test]
fn the_pure_modules_know_nothing_of_the_world() {
    let world = Regex::new(THE_WORLD).unwrap();
    for (file, code) in PURE.iter().flat_map(|module| code(&source().join(module))) {
        assert_eq!(world.find(&code).map(|found| found.as_str()), None, "in {}", file.display());
    }
    assert!(code(&source().join("clock")).iter().all(|(_, code)| world.is_match(code)));
}
