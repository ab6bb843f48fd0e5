//! The disk tier. Reads go to tokio's blocking pool, writes to one thread, and the sweeps that
//! keep the folder within its limit to another, so that a long sweep holds up no request.

mod folder;
mod sweep;

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::{io, thread};

use bytes::Bytes;
use tokio::sync::oneshot;

use super::Key;
use folder::Folder;
use sweep::Budget;

/// Writes are dropped while this much waits. One write of any size may cross the line.
const MAX_BACKLOG_BYTES: u64 = 64 << 20;
/// What a waiting job costs beyond its value.
const JOB_OVERHEAD: u64 = 256;

/// Dropping it ends its threads, once they have done the jobs that wait.
pub(super) struct Disk {
    state: Arc<State>,
    jobs: mpsc::Sender<Job>,
}

struct State {
    folder: Folder,
    budget: Budget,
    /// The weight of the jobs that are waiting or under way.
    backlog: AtomicU64,
}

enum Job {
    Write(Key, Bytes),
    Touch(Key),
    Flush(oneshot::Sender<()>),
}

impl Disk {
    pub fn open(path: PathBuf, limit: u64) -> io::Result<Self> {
        let folder = Folder::create(path)?;
        let state = Arc::new(State { folder, budget: Budget::new(limit), backlog: 0.into() });
        let (jobs, job_queue) = mpsc::channel();
        let (sweeps, sweep_queue) = mpsc::sync_channel(1);

        let sweeper = state.clone();
        thread::Builder::new().name("cache-sweeper".into()).spawn(move || {
            for () in std::iter::once(()).chain(sweep_queue) {
                sweeper.budget.sweep(&sweeper.folder, 0);
            }
        })?;
        let writer = state.clone();
        thread::Builder::new()
            .name("cache-writer".into())
            .spawn(move || job_queue.into_iter().for_each(|job| writer.run(job, &sweeps)))?;
        Ok(Self { state, jobs })
    }

    /// Empty if the runtime is shutting down.
    pub async fn read(&self, keys: Vec<Key>) -> Vec<Option<Bytes>> {
        let state = self.state.clone();
        let read = move || keys.iter().map(|key| state.read(key)).collect();
        tokio::task::spawn_blocking(read).await.unwrap_or_default()
    }

    pub fn write(&self, key: Key, value: Bytes) {
        if !self.enqueue(Job::Write(key, value)) {
            tracing::warn!(
                event = "disk-cache-slow", %key,
                "the disk cache is too far behind to store an entry"
            );
        }
    }

    /// Records a use of the entry that did not read it.
    pub fn touch(&self, key: Key) {
        self.enqueue(Job::Touch(key));
    }

    pub async fn flush(&self) {
        if self.state.backlog.load(SeqCst) == 0 {
            return;
        }
        let (done, finished) = oneshot::channel();
        // Either fails only if the writer is gone, and then there is nothing to wait for.
        _ = self.jobs.send(Job::Flush(done));
        _ = finished.await;
    }

    pub fn bytes(&self) -> u64 {
        self.state.budget.used()
    }

    fn enqueue(&self, job: Job) -> bool {
        let admit = |backlog| (backlog < MAX_BACKLOG_BYTES).then(|| backlog + job.weight());
        self.state.backlog.fetch_update(SeqCst, SeqCst, admit).is_ok()
            && self.jobs.send(job).is_ok()
    }
}

impl State {
    fn read(&self, key: &Key) -> Option<Bytes> {
        self.folder.read(key, self.budget.configured()).unwrap_or_else(|error| {
            let fault = error.get_ref().map(tracing::field::debug);
            tracing::warn!(
                event = "disk-cache-bad-entry", %key, %error, fault,
                "ignoring an entry of the disk cache"
            );
            None
        })
    }

    fn run(&self, job: Job, sweeps: &mpsc::SyncSender<()>) {
        let weight = job.weight();
        match job {
            Job::Write(key, value) => {
                self.write(&key, &value);
                if self.budget.wants_sweep() {
                    // A full queue means that a sweep is about to start.
                    _ = sweeps.try_send(());
                }
            }
            Job::Touch(key) => self.folder.touch(&key),
            Job::Flush(done) => _ = done.send(()),
        }
        self.backlog.fetch_sub(weight, SeqCst);
    }

    fn write(&self, key: &Key, value: &[u8]) {
        let bytes = folder::space_for_value(value);
        if !self.budget.make_room(&self.folder, bytes) {
            tracing::warn!(
                event = "disk-cache-no-room", %key, bytes,
                "an entry does not fit in the disk cache"
            );
            return;
        }
        let mut written = self.folder.write(key, value);
        if written.as_ref().is_err_and(is_out_of_room) {
            self.budget.sweep_full_volume(&self.folder, bytes);
            written = self.folder.write(key, value);
        }
        match written {
            Ok(()) => self.budget.spend(bytes),
            Err(error) => {
                tracing::warn!(
                    event = "disk-cache-write-failed", %key, %error,
                    "cannot write to the disk cache"
                )
            }
        }
    }
}

fn is_out_of_room(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

impl Job {
    fn weight(&self) -> u64 {
        match self {
            Self::Write(_, value) => JOB_OVERHEAD + value.len() as u64,
            Self::Touch(_) => JOB_OVERHEAD,
            Self::Flush(_) => 0,
        }
    }
}
