//! Runs `tests/hardware` wherever there is a GPU.

use std::io::{Write, stderr};
use std::path::Path;
use std::process::Command;

/// The exit status of `run.py` when every GPU is in use.
const SKIPPED: i32 = 77;

#[test]
fn the_whole_job_on_a_real_gpu() {
    for (need, program, argument) in [("a GPU", "nvidia-smi", "-L"), ("Python", "python3", "-V")] {
        if !Command::new(program).arg(argument).output().is_ok_and(|it| it.status.success()) {
            // Unlike `eprintln!`, this is not captured.
            return writeln!(stderr(), "skipped: the hardware test needs {need}").unwrap();
        }
    }
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let binary = Path::new(env!("CARGO_BIN_EXE_lessor"));
    let mut run = Command::new("python3");
    run.arg(root.join("tests/hardware/run.py")).arg(binary);
    for (flag, path) in [
        ("--example", binary.with_file_name("examples/target")),
        ("--attribute-names", root.join("../shared/hardware/h200-attributes.json")),
    ] {
        if path.exists() {
            run.arg(flag).arg(path);
        }
    }
    let status = run.status().unwrap();
    assert!(status.success() || status.code() == Some(SKIPPED), "{status}");
}
