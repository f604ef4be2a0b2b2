//! The server names its remedies in the API's words. Here they become options and commands.

use std::sync::LazyLock;

use regex_lite::Regex;

/// A field, its option, and the unit that the option's value needs.
const FIELDS: [(&str, &str, &str); 14] = [
    ("count", "--count", ""),
    ("devices", "--devices", ""),
    ("mode", "--mode", ""),
    ("min_memory_mib", "--min-memory", "M"),
    ("min_compute_capability", "--min-compute-capability", ""),
    ("model", "--model", ""),
    ("connectivity", "--connectivity", ""),
    ("share_mib", "--share", "M"),
    ("mig", "--mig", ""),
    ("ttl_s", "--ttl", "s"),
    ("max_duration_s", "--for", "s"),
    ("idle_timeout_s", "--idle-timeout", "s"),
    ("priority", "--priority", ""),
    ("holder", "--holder", ""),
];

const PHRASES: [(&str, &str); 8] = [
    ("wait for a turn with `wait_s` or `queue`", "let `lessor run` wait for a turn"),
    ("`rejected`", "below"),
    ("`DELETE /maintenance`", "`lessor maintenance off`"),
    (r"`DELETE /devices/(\S+)/fault`", "`lessor clear-fault $1`"),
    (r"GET /devices/(\S+)/attributes", "`lessor attributes $1`"),
    (r"GET /(devices|leases) ", "`lessor $1` "),
    ("GET /cluster/(machines|leases)", "`lessor status --cluster`"),
    (r"its max_duration_s\b", "its time limit"),
];

static RULES: LazyLock<Vec<(Regex, String)>> = LazyLock::new(|| {
    let phrases = PHRASES.map(|(pattern, ours)| (pattern.to_owned(), ours.to_owned()));
    let fields = FIELDS.into_iter().flat_map(|(field, option, unit)| {
        [
            (format!(r#""{field}": "?([\w.]*\w)"?"#), format!("{option} ${{1}}{unit}")),
            (format!(r#"["`]{field}["`]"#), option.to_owned()),
        ]
    });
    let rule = |(pattern, ours): (String, String)| (Regex::new(&pattern).expect("a pattern"), ours);
    phrases.into_iter().chain(fields).map(rule).collect()
});

pub fn translate(text: &str) -> String {
    let apply =
        |text: String, (theirs, ours): &(Regex, String)| theirs.replace_all(&text, ours).into();
    RULES.iter().fold(text.to_owned(), apply)
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_keep_their_meaning() {
        let theirs = r#"with "mode": "unsafe", without "model", or with "share_mib": 81152."#;
        let ours = "with --mode unsafe, without --model, or with --share 81152M.";
        assert_eq!(super::translate(theirs), ours);
    }
}
