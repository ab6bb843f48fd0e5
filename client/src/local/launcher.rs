//! Has the `wavesmith` command start the server, which then is no child of this process.

use std::{
    io::{self, Read, Seek},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use rustix::fs::{MemfdFlags, memfd_create};
use tokio::time::sleep;

use super::POLL_INTERVAL;
use crate::Error;

#[derive(Debug)]
pub(super) struct Launcher {
    command: PathBuf,
    has_run: AtomicBool,
}

/// Ends a command that nobody waits for any more.
struct Running(Child);

impl Launcher {
    pub(super) fn new(command: PathBuf) -> Self {
        Self { command, has_run: AtomicBool::new(false) }
    }

    /// If it has, a server that answers is taken to be the command's own.
    pub(super) fn has_run(&self) -> bool {
        self.has_run.load(Relaxed)
    }

    pub(super) async fn run(&self, folder: &Path) -> Result<(), Error> {
        let command = self.command.display();
        match self.start(folder).await {
            Ok(Ok(())) => {
                self.has_run.store(true, Relaxed);
                Ok(())
            }
            Ok(Err(said)) => Err(Error::LocalStart(format!("`{command} start` failed: {said}"))),
            Err(error) => Err(Error::LocalStart(format!(
                "{command}: {error}. Put `wavesmith` on PATH, or set WAVESMITH_COMMAND or \
                 WAVESMITH_SERVER"
            ))),
        }
    }

    /// It polls, and reads no pipe: the host's signal handlers stay as they are, and a child that the
    /// host forks meanwhile cannot hold this up.
    async fn start(&self, folder: &Path) -> io::Result<Result<(), String>> {
        let mut errors = std::fs::File::from(memfd_create("errors", MemfdFlags::CLOEXEC)?);
        let child = Command::new(&self.command)
            .arg("start")
            .env("WAVESMITH_RUNTIME_DIR", folder)
            .env_remove("WAVESMITH_SERVER")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(errors.try_clone()?)
            .spawn()?;
        let mut running = Running(child);
        let has_failed = loop {
            match running.0.try_wait() {
                Ok(None) => sleep(POLL_INTERVAL).await,
                Ok(Some(status)) => break !status.success(),
                // The host reaps every child itself. Connecting will tell.
                Err(_) => break false,
            }
        };
        let mut said = Vec::new();
        errors.rewind()?;
        errors.read_to_end(&mut said)?;
        Ok(if has_failed { Err(String::from_utf8_lossy(&said).trim().to_owned()) } else { Ok(()) })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            _ = self.0.kill();
            _ = self.0.wait();
        }
    }
}
