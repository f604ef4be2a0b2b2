//! Builds the stand-in's C, once for each set of missing symbols.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Machine, entries};

pub fn install(machine: &Machine, folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    let built = build(&machine.missing_symbols);
    for (name, present) in [("libcuda.so.1", machine.cuda), ("libnvidia-ml.so.1", machine.nvml)] {
        let next = folder.join("next");
        if present {
            symlink(&built, &next).unwrap();
        } else {
            // The loader gives up at an empty file. With none, it would go on to a real driver.
            fs::write(&next, "").unwrap();
        }
        fs::rename(next, folder.join(name)).unwrap();
    }
}

fn build(missing_symbols: &[&str]) -> PathBuf {
    let mut sources: Vec<_> =
        entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stand_in")).collect();
    sources.sort();
    let mut inputs = DefaultHasher::new();
    sources.iter().for_each(|source| fs::read(source).unwrap().hash(&mut inputs));
    missing_symbols.hash(&mut inputs);
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("stand_in");
    let library = folder.join(format!("{:016x}.so", inputs.finish()));

    // Holds off other threads and other test processes alike.
    fs::create_dir_all(&folder).unwrap();
    let lock = File::create(library.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    if !library.exists() {
        let (exports, partial) = (library.with_extension("map"), library.with_extension("part"));
        let mut cc = Command::new("cc");
        cc.args(["-Wall", "-Wextra", "-shared", "-fPIC", "-pthread", "-o"]).arg(&partial);
        if !missing_symbols.is_empty() {
            fs::write(&exports, format!("{{ local: {}; }};", missing_symbols.join("; "))).unwrap();
            cc.args(["-Xlinker", "--version-script", "-Xlinker"]).arg(exports);
        }
        cc.args(sources.iter().filter(|source| source.extension().is_some_and(|it| it == "c")));
        let output = cc.output().expect("the tests need a C compiler named `cc`");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        fs::rename(partial, &library).unwrap();
    }
    library
}
