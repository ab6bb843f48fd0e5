//! Keeps the server and its workers together below the memory limit.
//!
//! At a cgroup's limit the kernel may end the whole container. So a thread adds up what all the
//! processes hold, and ends idle workers first, then the largest. Fixed shares would need no thread, but one
//! large module could then not use what the other workers leave free.

use std::{
    sync::{
        Arc, Mutex, OnceLock, PoisonError, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process};

/// The rest is for libLLVM's code, the kernel's buffers, and growth between two looks.
const USABLE_PERCENT: u64 = 85;
/// While the server holds more than all its workers, a busy one is ended only past this.
const CRITICAL_PERCENT: u64 = 95;
/// Ending a smaller worker would free next to nothing.
const MIN_VICTIM_BYTES: u64 = 32 << 20;
/// About as fast as one process can touch new pages.
const GROWTH_BYTES_A_SECOND: f64 = 2e9;

#[derive(Default)]
pub struct Watch {
    workers: Mutex<Vec<Weak<Watched>>>,
}

pub struct Watched {
    pid: u32,
    pub is_idle: AtomicBool,
    /// Set just before the watch ends it.
    pub verdict: OnceLock<Verdict>,
}

#[derive(Clone, Copy)]
pub enum Verdict {
    /// It held most of the limit by itself, so it would do so again.
    TooLarge { limit: u64 },
    /// It was the largest of several.
    Crowded,
}

impl Watch {
    /// `busy` is the most workers that can grow at once.
    pub fn start(limit: Option<u64>, busy: usize) -> std::io::Result<Arc<Self>> {
        let watch = Arc::new(Self::default());
        if let Some(limit) = limit {
            let watch = Arc::downgrade(&watch);
            std::thread::Builder::new().name("memory".into()).spawn(move || {
                while let Some(room) = watch.upgrade().map(|watch| watch.enforce(limit)) {
                    let seconds = room as f64 / GROWTH_BYTES_A_SECOND / busy as f64;
                    std::thread::sleep(Duration::from_secs_f64(seconds.clamp(0.01, 2.0)));
                }
            })?;
        }
        Ok(watch)
    }

    /// The worker is watched until the result is dropped.
    pub fn add(&self, pid: u32) -> Arc<Watched> {
        // If the kernel gets there first, it should take a worker and not the server.
        _ = std::fs::write(format!("/proc/{pid}/oom_score_adj"), "1000");
        let watched = Arc::new(Watched { pid, is_idle: false.into(), verdict: OnceLock::new() });
        let mut workers = self.workers.lock().unwrap_or_else(PoisonError::into_inner);
        workers.retain(|each| each.strong_count() > 0);
        workers.push(Arc::downgrade(&watched));
        watched
    }

    /// Returns the room that is left.
    fn enforce(&self, limit: u64) -> u64 {
        let workers = self.workers.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let living = workers.iter().filter_map(Weak::upgrade);
        let sizes: Vec<_> = living
            .filter(|worker| worker.verdict.get().is_none())
            .map(|worker| (worker.bytes(), worker))
            .collect();
        let own = private_bytes(std::process::id());
        let total = own + sizes.iter().map(|(bytes, _)| bytes).sum::<u64>();
        let usable = limit / 100 * USABLE_PERCENT;
        // The server's memory is freed by finishing requests, which takes the busy workers.
        let spares_busy = own > total / 2 && total <= limit / 100 * CRITICAL_PERCENT;
        let victims = sizes.iter().filter(|(bytes, each)| {
            *bytes >= MIN_VICTIM_BYTES && (!spares_busy || each.is_idle.load(Relaxed))
        });
        if total > usable
            && let Some((bytes, worker)) =
                victims.max_by_key(|(bytes, each)| (each.is_idle.load(Relaxed), *bytes))
            && let Some(pid) = Pid::from_raw(worker.pid as i32)
        {
            tracing::warn!(total, worker = bytes, limit, "ending a worker for want of memory");
            let is_alone = *bytes > usable / 2;
            _ = worker.verdict.set(if is_alone {
                Verdict::TooLarge { limit }
            } else {
                Verdict::Crowded
            });
            _ = kill_process(pid, Signal::KILL);
        }
        usable.saturating_sub(total)
    }
}

impl Watched {
    pub fn bytes(&self) -> u64 {
        private_bytes(self.pid)
    }
}

/// Resident memory, without the pages of files, which all workers share and the kernel can drop.
fn private_bytes(pid: u32) -> u64 {
    let pages = procfs::process::Process::new(pid as i32).and_then(|process| process.statm());
    pages.map_or(0, |pages| pages.resident.saturating_sub(pages.shared) * procfs::page_size())
}
