//! A machine from a snapshot, a saved `nvidia-smi topo -m`, or nothing at all.

mod check;
mod demo;
mod snapshot;
mod table;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, Read};

use self::snapshot::Snapshot;
use crate::limits::SIMULATION_BYTES;
use crate::machine::Machine;

#[derive(Debug, thiserror::Error)]
pub enum SimulateError {
    #[error(
        "cannot read {path:?}: {cause}; \
         give `demo`, or a file with a snapshot or a saved `nvidia-smi topo -m`"
    )]
    Unreadable { path: String, cause: io::Error },
    #[error("cannot simulate {path:?}: {cause}")]
    InFile { path: String, cause: Box<Self> },
    #[error(
        "it is larger than {} MiB, which no machine needs; save only the snapshot or the table",
        SIMULATION_BYTES >> 20
    )]
    TooLarge,
    #[error(
        "it holds neither a snapshot (a JSON object) nor a table whose header names GPU0; \
         save what `lessor snapshot` or `nvidia-smi topo -m` prints"
    )]
    Unrecognized,
    #[error("line {line}: {problem}")]
    Line { line: usize, problem: String },
    #[error("`{field}`: {problem}")]
    Field { field: String, problem: String },
    #[error("the snapshot is not valid: {0}")]
    Json(serde_json::Error),
}

/// `source` is `demo` or a path. UUIDs that it does not give are derived from `machine_name`.
pub fn load(source: &str, machine_name: &str) -> Result<Machine, SimulateError> {
    if source == "demo" {
        return demo::snapshot().into_machine(machine_name);
    }
    let mut bytes = Vec::new();
    File::open(source)
        .and_then(|file| file.take(SIMULATION_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| SimulateError::Unreadable { path: source.into(), cause })?;
    parse(&bytes, machine_name)
        .map_err(|cause| SimulateError::InFile { path: source.into(), cause: cause.into() })
}

/// Reads a snapshot or a table, whichever `bytes` holds.
pub fn parse(bytes: &[u8], machine_name: &str) -> Result<Machine, SimulateError> {
    if bytes.len() > SIMULATION_BYTES {
        return Err(SimulateError::TooLarge);
    }
    // Web pages hand out no-break spaces, which no filter on a name would match.
    let text = encoding_rs::UTF_8.decode(bytes).0.replace('\u{a0}', " ");
    let snapshot = json_in(&text).map_or_else(|| table::read(&text), |json| Snapshot::read(&json));
    snapshot?.into_machine(machine_name)
}

/// Without a title, prompt or warning above it, or a fence. Its lines keep their numbers.
fn json_in(text: &str) -> Option<String> {
    let above = text.lines().position(|line| line.trim_start().starts_with('{'))?;
    let keep = |(at, line)| if at < above || str::trim(line) == "```" { "" } else { line };
    let json = text.lines().enumerate().map(keep).collect::<Vec<_>>().join("\n");
    // A remark beside a table may begin with a brace too.
    (text.trim_start().starts_with('{') || json.contains("\"devices\"")).then_some(json)
}

/// The JSON that [`parse`] reads back as the same machine.
pub fn snapshot(machine: &Machine) -> String {
    Snapshot::of(machine).write()
}
