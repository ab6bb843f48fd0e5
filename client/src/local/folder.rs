//! The private folder in which a user's clients find their server.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, ErrorKind},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
};

use rustix::{
    fs::{FlockOperation, flock},
    io::Errno,
    process::geteuid,
};
use tokio::time::sleep;

use super::POLL_INTERVAL;
use crate::{Address, Error};

pub(super) const SOCKET: &str = "server.sock";
pub(super) const LOG: &str = "server.log";
/// Says which program the server runs.
pub(super) const STAMP: &str = "server.stamp";
/// Says which limits the server inherited.
pub(super) const LIMITS: &str = "server.limits";
/// Locked for as long as the server lives. Each server gets a new file of this name.
pub(super) const LIFE_LOCK: &str = "server.lock";
/// Locked by the client that is starting a server.
pub(super) const START_LOCK: &str = "start.lock";

#[derive(Clone, Debug)]
pub(super) struct Folder(pub(super) PathBuf);

impl Folder {
    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub(super) fn address(&self) -> Result<Address, Error> {
        let socket = std::path::absolute(self.path(SOCKET)).map_err(failure(&self.0))?;
        let Some(socket) = socket.to_str() else {
            return Err(failure(&self.0)(io::Error::other("its path is not UTF-8")));
        };
        format!("unix:{socket}").parse().map_err(|error| failure(&self.0)(io::Error::other(error)))
    }

    /// Makes the folder if it is not there, and checks it.
    pub(super) fn create(&self) -> Result<(), Error> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0).map_err(failure(&self.0))?;
        self.check()
    }

    /// Whoever else could put a socket here would read our modules and choose the code we run.
    pub(super) fn check(&self) -> Result<(), Error> {
        // Without a trailing slash, which would make the system follow a link.
        let metadata =
            fs::symlink_metadata(self.0.components().as_path()).map_err(failure(&self.0))?;
        let fault = if !metadata.is_dir() {
            "it is a link or a file, not a folder"
        } else if metadata.uid() != geteuid().as_raw() {
            "it belongs to another user"
        } else if metadata.mode() & 0o077 != 0 {
            "it is open to other users (its mode must be 0700)"
        } else {
            return Ok(());
        };
        Err(failure(&self.0)(io::Error::new(ErrorKind::PermissionDenied, fault)))
    }

    pub(super) fn write(&self, name: &str, contents: &[u8]) -> Result<(), Error> {
        let path = self.path(name);
        fs::write(&path, contents).map_err(failure(&path))
    }

    pub(super) fn remove(&self, name: &str) -> Result<(), Error> {
        let path = self.path(name);
        match fs::remove_file(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(failure(&path)(error)),
            _ => Ok(()),
        }
    }

    /// Makes a new file, leaving an older one of that name to whoever has it open.
    pub(super) fn replace(&self, name: &str) -> Result<File, Error> {
        self.remove(name)?;
        self.open(name)
    }

    pub(super) fn open(&self, name: &str) -> Result<File, Error> {
        let path = self.path(name);
        File::options().read(true).append(true).create(true).open(&path).map_err(failure(&path))
    }

    /// Polls, because a thread that is blocked on a lock cannot be cancelled.
    pub(super) async fn lock(&self, file: &File) -> Result<(), Error> {
        while !self.try_lock(file)? {
            sleep(POLL_INTERVAL).await;
        }
        Ok(())
    }

    /// Locks a file until every copy of its descriptor is closed, unless another holds the lock.
    pub(super) fn try_lock(&self, file: &File) -> Result<bool, Error> {
        match flock(file, FlockOperation::NonBlockingLockExclusive) {
            Ok(()) => Ok(true),
            Err(Errno::WOULDBLOCK) => Ok(false),
            Err(errno) => Err(failure(&self.0)(errno.into())),
        }
    }
}

pub(super) fn failure(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::LocalFolder { path: path.to_owned(), error: error.into() }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn only_a_private_folder_is_used() {
        let parent = tempfile::tempdir().unwrap();
        let folder = Folder(parent.path().join("run"));
        folder.create().unwrap();

        symlink(&folder.0, parent.path().join("link")).unwrap();
        let mut said = Vec::new();
        for name in ["link", "link/"] {
            let error = Folder(parent.path().join(name)).create().unwrap_err();
            said.push(error.to_string().replace(parent.path().to_str().unwrap(), ""));
        }
        expect_test::expect![[r#"
            cannot use /link for the local server: it is a link or a file, not a folder
            cannot use /link/ for the local server: it is a link or a file, not a folder"#]]
        .assert_eq(&said.join("\n"));

        fs::set_permissions(&folder.0, fs::Permissions::from_mode(0o770)).unwrap();
        assert!(folder.create().unwrap_err().to_string().contains("0700"));
    }
}
