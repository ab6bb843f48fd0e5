//! Has the `wavesmith` command start the server, which then is no child of this process.

use std::{
    fs::File,
    io::{self, Read, Seek},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::Mutex,
};

use rustix::fs::{MemfdFlags, memfd_create};
use tokio::time::sleep;

use super::{POLL_INTERVAL, folder::Folder};
use crate::{Address, Error};

#[derive(Debug)]
pub(super) struct Launcher {
    pub(super) command: PathBuf,
    /// Nobody waits for the lock, which a `fork` may leave held.
    home: Mutex<Option<Folder>>,
}

/// Ends a command that nobody waits for any more.
struct Running(Child);

impl Launcher {
    pub(super) fn new(command: PathBuf) -> Self {
        Self { command, home: Mutex::default() }
    }

    /// Where the command last said that its server is. One that answers there is taken for its own.
    pub(super) fn home(&self) -> Option<Folder> {
        self.home.try_lock().ok()?.clone()
    }

    /// Gives the folder of the server's socket.
    pub(super) async fn run(&self, folder: &Path) -> Result<Folder, Error> {
        let command = self.command.display();
        match self.start(folder).await {
            Ok(Ok(home)) => {
                if let Ok(mut known) = self.home.try_lock() {
                    *known = Some(home.clone());
                }
                Ok(home)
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
    async fn start(&self, folder: &Path) -> io::Result<Result<Folder, String>> {
        let output = File::from(memfd_create("output", MemfdFlags::CLOEXEC)?);
        let errors = File::from(memfd_create("errors", MemfdFlags::CLOEXEC)?);
        let child = Command::new(&self.command)
            .arg("start")
            .env("WAVESMITH_RUNTIME_DIR", folder)
            .env_remove("WAVESMITH_SERVER")
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(errors.try_clone()?)
            .spawn()?;
        let mut running = Running(child);
        // An error means that the host reaps every child itself, so only the output can tell.
        while let Ok(None) = running.0.try_wait() {
            sleep(POLL_INTERVAL).await;
        }
        let address = text(output)?.parse::<Address>().ok();
        match address.as_ref().and_then(|address| Path::new(address.socket_path()?).parent()) {
            Some(home) => Ok(Ok(Folder(home.to_owned()))),
            None => Ok(Err(text(errors)?)),
        }
    }
}

fn text(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).trim().to_owned())
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            _ = self.0.kill();
            _ = self.0.wait();
        }
    }
}
