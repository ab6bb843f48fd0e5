//! One worker process.

use std::{
    fs::File,
    io::{self, ErrorKind},
    os::{fd::OwnedFd, unix::fs::FileExt},
    path::Path,
    process::{ExitStatus, Stdio},
    sync::Arc,
    time::Duration,
};

use rustix::{
    fs::{MemfdFlags, OFlags},
    process::{Pid, Resource, Rlimit, getrlimit, prlimit},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
    process::{Child, Command},
};
use wavesmith_worker::channel::{Afterwards, Header};

use super::memory::{Watch, Watched};
use crate::tenants::TenantId;

/// No honest reply is larger: the output is limited, and so is the input.
const MAX_REPLY_BYTES: u64 = 2 << 30;
/// How much of the start, and of the end, of a dead worker's standard error is kept.
const STDERR_BYTES: u64 = 4096;

/// Dropping it kills the process.
pub struct Process {
    child: Child,
    socket: BufReader<UnixStream>,
    stderr: File,
    memory_ceiling: u64,
    pub watched: Arc<Watched>,
    pub jobs: u32,
    /// Whose modules it has seen. It gets no other's.
    pub tenant: Option<TenantId>,
}

/// How an exchange failed.
pub enum Broken {
    /// The worker was gone before it had read the job.
    Before(io::Error),
    During,
}

impl Process {
    /// `role` is there for whoever lists processes.
    pub fn spawn(
        program: &Path,
        role: Option<&str>,
        memory_ceiling: u64,
        watch: &Watch,
    ) -> io::Result<Self> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        // A file in memory never blocks its writer, and needs no task to drain it.
        let stderr = File::from(rustix::fs::memfd_create("worker-stderr", MemfdFlags::CLOEXEC)?);
        rustix::fs::fcntl_setfl(&stderr, OFlags::APPEND)?;
        let child = Command::new(program)
            .args(role)
            .env_clear()
            .envs(std::env::var_os("LD_LIBRARY_PATH").map(|path| ("LD_LIBRARY_PATH", path)))
            .current_dir("/")
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(stderr.try_clone()?)
            // Ctrl-C at the server's terminal is for the server, which then drains.
            .process_group(0)
            .kill_on_drop(true)
            .spawn()?;
        Ok(Self {
            watched: watch.add(child.id().ok_or(ErrorKind::NotFound)?),
            child,
            socket: BufReader::new(UnixStream::from_std(ours)?),
            stderr,
            memory_ceiling,
            jobs: 0,
            tenant: None,
        })
    }

    /// Sends a frame and returns the body of the one that answers it.
    pub async fn exchange(&mut self, frame: &[u8]) -> Result<(Vec<u8>, Afterwards), Broken> {
        self.jobs += 1;
        // What it printed for an earlier job may be another client's.
        self.stderr.set_len(0).map_err(Broken::Before)?;
        self.socket.write_all(frame).await.map_err(Broken::Before)?;
        let mut header = [0; Header::BYTES];
        match self.socket.read_exact(&mut header).await {
            Ok(_) => {}
            // Linux reports a reset only if the other end closed with data unread.
            Err(error) if error.kind() == ErrorKind::ConnectionReset => {
                return Err(Broken::Before(error));
            }
            Err(_) => return Err(Broken::During),
        }
        let Header { length, afterwards } = Header::decode(header);
        let mut body = Vec::with_capacity(length.min(MAX_REPLY_BYTES) as usize);
        let mut rest = (&mut self.socket).take(length.min(MAX_REPLY_BYTES));
        match rest.read_to_end(&mut body).await {
            Ok(read) if read as u64 == length => Ok((body, afterwards)),
            _ => Err(Broken::During),
        }
    }

    /// Waits for a worker that has closed its socket. `None` if it does not exit.
    pub async fn exit_status(&mut self) -> Option<ExitStatus> {
        tokio::time::timeout(Duration::from_secs(5), self.child.wait()).await.ok()?.ok()
    }

    /// What it printed during its last job.
    pub fn stderr(&self) -> String {
        let length = self.stderr.metadata().map_or(0, |metadata| metadata.len());
        let mut text = String::new();
        for start in [0, length.saturating_sub(STDERR_BYTES).max(STDERR_BYTES)] {
            let mut part = vec![0; STDERR_BYTES as usize];
            let read = self.stderr.read_at(&mut part, start).unwrap_or(0);
            text += &String::from_utf8_lossy(&part[..read]);
        }
        text
    }

    /// Sets the limit that it runs under, which it cannot raise itself.
    pub fn limit_memory(&self, bytes: u64) -> io::Result<()> {
        let pid =
            self.child.id().and_then(|id| Pid::from_raw(id as i32)).ok_or(ErrorKind::NotFound)?;
        let maximum = getrlimit(Resource::As).maximum.unwrap_or(u64::MAX).min(self.memory_ceiling);
        let limit = Rlimit { current: Some(bytes.min(maximum)), maximum: Some(maximum) };
        prlimit(Some(pid), Resource::As, limit).map(drop).map_err(io::Error::from)
    }
}
