//! Whether a server run by this user could keep its leases. Nothing is written or locked.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use nix::sys::statfs::{NFS_SUPER_MAGIC, statfs};
use nix::unistd::{AccessFlags, access};

use super::{Finding, Verdict};
use crate::cli::serve::default_state_dir;
use crate::cli::units::Size;
use crate::limits;
use crate::store::Store;

const NAME: &str = "state folder";

pub fn examine(folder: Option<PathBuf>) -> Finding {
    let folder = folder.map_or_else(|| default_state_dir(false), Ok);
    folder.and_then(|folder| look(&std::path::absolute(folder)?)).unwrap_or_else(|cause| {
        let remedy = "Put that right, or give `lessor serve` another folder with --state-dir.";
        Verdict::Fault.on(NAME, format_args!("{cause:#}")).remedy(remedy)
    })
}

fn look(folder: &Path) -> anyhow::Result<Finding> {
    let nearest = folder.ancestors().find(|path| path.exists()).unwrap_or(folder);
    ensure!(nearest.is_dir(), "{} is not a folder", nearest.display());
    for path in [nearest, &Store::path(folder)].into_iter().filter(|path| path.exists()) {
        access(path, AccessFlags::R_OK | AccessFlags::W_OK)
            .map_err(std::io::Error::from)
            .with_context(|| format!("this user cannot write to {}", path.display()))?;
    }

    let (disk, name) = (statfs(nearest)?, folder.display());
    let free = Size(disk.blocks_available().saturating_mul(disk.block_size().try_into()?) >> 20);
    ensure!(free.0 >= limits::STATE_ROOM_MIB, "the disk of {name} has only {free} free");
    if disk.filesystem_type() == NFS_SUPER_MAGIC {
        let detail = format!("{name} is on NFS, where locks are unsound and machines may share it");
        return Ok(Verdict::Warning
            .on(NAME, detail)
            .remedy("Name a local folder with --state-dir."));
    }
    let can_be = if nearest == folder { "written" } else { "made" };
    Ok(Verdict::Ok.on(NAME, format_args!("{name} can be {can_be}, with {free} free")))
}
