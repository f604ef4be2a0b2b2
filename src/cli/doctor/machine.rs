//! Whether this process can use the GPUs.

#![allow(unsafe_code)]

use std::fs;
use std::path::Path;

use nix::unistd::{AccessFlags, access};

use super::{Finding, Verdict};
use crate::cli::output::describe;
use crate::driver;

const LIBRARIES: [&str; 2] = ["libcuda.so.1", "libnvidia-ml.so.1"];

pub fn examine() -> Vec<Finding> {
    [libraries()].into_iter().chain(permissions(Path::new("/dev"))).chain(driver()).collect()
}

fn libraries() -> Finding {
    // SAFETY: the driver's libraries are made to be loaded. They are never unloaded or called.
    let load = |name: &str| unsafe { libloading::Library::new(name) }.map(std::mem::forget);
    let missing = Vec::from_iter(LIBRARIES.into_iter().filter(|name| load(name).is_err()));
    let verdict = match missing.len() {
        0 => return Verdict::Ok.on("libraries", format_args!("{} load", LIBRARIES.join(" and "))),
        1 => Verdict::Warning,
        _ => Verdict::Fault,
    };
    verdict.on("libraries", format_args!("{} cannot be loaded", missing.join(" and "))).remedy(
        "Install the NVIDIA driver's libraries, or add their folder to LD_LIBRARY_PATH. Start a \
         container with `--gpus all` and NVIDIA_DRIVER_CAPABILITIES=compute,utility.",
    )
}

/// Nothing if there are no such files, as under WSL or before the driver's first use.
fn permissions(folder: &Path) -> Option<Finding> {
    let is_needed = |name: &str| {
        let rest = name.strip_prefix("nvidia");
        rest.is_some_and(|rest| matches!(rest, "ctl" | "-uvm") || rest.parse::<u32>().is_ok())
    };
    let entries = fs::read_dir(folder).ok()?.flatten();
    let files = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_needed));
    let mut files = Vec::from_iter(files.map(|entry| entry.path()));
    files.sort();
    let count = describe::count(files.len(), "device file");
    files.first()?;
    files.retain(|file| access(file, AccessFlags::R_OK | AccessFlags::W_OK).is_err());
    if files.is_empty() {
        return Some(
            Verdict::Ok.on("permissions", format_args!("this user may use the driver's {count}")),
        );
    }
    let denied = describe::list(files.iter().map(|file| file.display()), ", ");
    let finding = Verdict::Fault.on("permissions", format_args!("this user may not use {denied}"));
    Some(
        finding
            .remedy("Join the group that `ls -l` shows for them, often `video`, and log in again."),
    )
}

fn driver() -> Vec<Finding> {
    let machine = match driver::discover() {
        Ok(machine) => machine,
        Err(cause) => return vec![Verdict::Fault.on("driver", cause)],
    };
    let facts = [
        Some(describe::count(machine.devices.len(), "GPU")),
        machine.driver_version.map(|version| format!("driver {version}")),
        machine.cuda_version.map(|version| format!("CUDA {version}")),
    ];
    let warnings =
        machine.warnings.iter().map(|warning| Verdict::Warning.on("driver", &warning.detail));
    [Verdict::Ok.on("driver", describe::list(facts.iter().flatten(), ", "))]
        .into_iter()
        .chain(warnings)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_device_files_that_cannot_be_used_are_named() {
        let folder = tempfile::tempdir().unwrap();
        let examine =
            || permissions(folder.path()).map(|found| (found.status == Verdict::Ok, found.detail));
        assert_eq!(examine(), None);
        fs::write(folder.path().join("nvidiactl"), "").unwrap();
        assert!(examine().unwrap().0);

        // Not even root can use a link to nowhere.
        for name in ["nvidia3", "nvidia-modeset"] {
            std::os::unix::fs::symlink("nowhere", folder.path().join(name)).unwrap();
        }
        let denied = format!("this user may not use {}/nvidia3", folder.path().display());
        assert_eq!(examine(), Some((false, denied)));
    }
}
