//! The Unix socket. Anyone may connect, since the kernel says who did.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use super::Session;
use crate::api::access::UnixAdmins;

/// Its file is removed when it is dropped.
pub struct Socket {
    listener: UnixListener,
    path: PathBuf,
    admins: UnixAdmins,
}

impl Socket {
    pub fn bind(path: &Path, admins: UnixAdmins) -> io::Result<Self> {
        path.parent().into_iter().try_for_each(fs::create_dir_all)?;
        if is_abandoned(path) {
            fs::remove_file(path)?;
        }
        let socket = Self { listener: UnixListener::bind(path)?, path: path.into(), admins };
        fs::set_permissions(path, Permissions::from_mode(0o666))?;
        socket.listener.set_nonblocking(true)?;
        Ok(socket)
    }

    pub(super) fn register(&self) -> io::Result<(tokio::net::UnixListener, UnixAdmins)> {
        Ok((self.listener.try_clone()?.try_into()?, self.admins))
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

/// Whether a server that was killed left it.
fn is_abandoned(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket())
        && UnixStream::connect(path)
            .is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused)
}

impl Session {
    pub(super) async fn over_socket(self, stream: tokio::net::UnixStream, admins: UnixAdmins) {
        let Ok(peer) = stream.peer_cred() else { return };
        let identify = move || admins.identify(peer.uid().into(), peer.gid().into());
        let Ok(user) = tokio::task::spawn_blocking(identify).await else { return };
        self.line.unix_user.get_or_init(|| user);
        self.over(stream).await;
    }
}
