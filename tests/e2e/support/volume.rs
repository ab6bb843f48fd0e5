//! A small file system of a test's own, which needs no privilege.

use std::{
    fs::File,
    io::{self, BufRead, BufReader},
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use tempfile::{TempDir, tempdir};

use super::Server;

/// A tmpfs in the mount namespace of an idle process, which others reach through that one's root.
/// So it outlasts a server's restart, and is gone on drop.
pub struct SmallVolume {
    keeper: Child,
    mount_point: TempDir,
}

impl SmallVolume {
    pub fn of(bytes: u64) -> Self {
        let mount_point = tempdir().unwrap();
        let script = r#"mount -t tmpfs -o "size=$1" tmpfs "$2" && echo mounted && exec cat"#;
        let mut command = Command::new("unshare");
        command.args(["-rm", "sh", "-c", script, "sh", &bytes.to_string()]).arg(mount_point.path());
        let mut keeper = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(keeper.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let volume = Self { keeper, mount_point };
        assert_eq!(line, "mounted\n", "this test needs user namespaces");
        volume
    }

    pub fn path(&self) -> PathBuf {
        format!("/proc/{}/root{}", self.keeper.id(), self.mount_point.path().display()).into()
    }

    /// Puts a server's cache folder here.
    pub fn cache_flag(&self) -> String {
        format!("--cache-dir={}", self.path().join("cache").display())
    }

    pub fn server(&self, flags: &[&str]) -> Server {
        Server::with(flags.iter().copied().chain([&*self.cache_flag()]))
    }

    /// Takes all the room that is left, until the file is dropped.
    pub fn fill(&self) -> File {
        let mut file = tempfile::tempfile_in(self.path()).unwrap();
        let error = io::copy(&mut io::repeat(1), &mut file).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::StorageFull);
        file
    }
}

impl Drop for SmallVolume {
    fn drop(&mut self) {
        _ = self.keeper.kill();
        _ = self.keeper.wait();
    }
}
