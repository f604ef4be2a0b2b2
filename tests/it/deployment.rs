//! The example config and the manual keep up with the options. `tests/deploy` runs the unit.

use serde_json::json;

use crate::support::{Launch, lessor};

const CONFIG: &str = include_str!("../../systemd/lessor.toml");

fn flags() -> Vec<String> {
    let help = lessor().args(["serve", "--help"]).output().unwrap().stdout;
    let help = String::from_utf8(help).unwrap();
    let flags = help.lines().filter_map(|line| line.strip_prefix("      --")?.split(' ').next());
    flags.map(str::to_owned).collect()
}

/// The example's settings, which are the comments with no space after the #.
fn settings() -> impl Iterator<Item = &'static str> {
    let comments = CONFIG.lines().filter_map(|line| line.strip_prefix('#'));
    comments.filter(|comment| !comment.starts_with([' ', '#']))
}

#[test]
fn the_example_and_the_manual_have_every_option() {
    let (flags, manual) = (flags(), include_str!("../../docs/operating.md"));
    assert!(flags.contains(&"listen".into()), "{flags:?}");
    for flag in flags {
        assert!(manual.contains(&format!("`--{flag}")), "docs/operating.md lacks --{flag}");
        let key = format!("{} = ", flag.replace('-', "_"));
        let is_shown = flag == "config" || settings().any(|line| line.starts_with(&key));
        assert!(is_shown, "systemd/lessor.toml lacks {key}");
    }
}

#[test]
fn every_setting_of_the_example_is_understood() {
    let launch = Launch::new();
    std::fs::write(launch.path("all.toml"), Vec::from_iter(settings()).join("\n")).unwrap();
    let mut command = lessor();
    command.args(["token", "list", "--state-dir", ".", "--config", "all.toml"]);
    let output = command.current_dir(launch.path("")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn the_example_changes_nothing_until_it_is_uncommented() {
    Launch::demo().config(CONFIG).start().lease(json!({"count": 5, "mode": "unsafe"}));
    let tables = Vec::from_iter(settings().skip_while(|line| !line.starts_with('['))).join("\n");
    let server = Launch::demo().config(&tables).start();
    server.post("/lease", json!({"count": 5, "mode": "unsafe"})).problem(429, "over_limit");
}
