//! Runs futures on the calling thread.

use std::{
    io,
    mem::{self, ManuallyDrop},
    pin::Pin,
    process, thread,
    time::{Duration, Instant},
};

use nix::sys::{
    signal::{SigSet, SigmaskHow, Signal},
    signalfd::{SfdFlags, SignalFd},
};
use tokio::{
    runtime::{Builder, Handle, Runtime},
    task::yield_now,
    time::timeout_at,
};

use super::Failure;

/// How often a caller gets to cancel.
const TICK: Duration = Duration::from_millis(50);
/// Turns of the runtime in which a connection can tell the server that a call was dropped.
const LAST_TURNS: usize = 3;

/// A runtime that belongs to one process. Finish it with [`Session::end`].
#[derive(Debug)]
pub struct Session {
    runtime: Runtime,
    process: u32,
    /// Takes a pending SIGPIPE from whichever thread reads it.
    broken_pipes: SignalFd,
}

impl Session {
    pub fn new() -> Result<Self, Failure> {
        check_thread()?;
        Self::open().map_err(|error| Failure::System(error.into()))
    }

    fn open() -> io::Result<Self> {
        let flags = SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC;
        let broken_pipes = SignalFd::with_flags(&SigSet::from(Signal::SIGPIPE), flags)?;
        // A thread that looks up a name ends as soon as it has the answer.
        let runtime =
            Builder::new_current_thread().enable_all().thread_keep_alive(Duration::ZERO).build()?;
        Ok(Self { runtime, process: process::id(), broken_pipes })
    }

    /// Whether it was made before a `fork`, in the parent.
    pub(super) fn is_inherited(&self) -> bool {
        self.process != process::id()
    }

    /// Works for up to 50 ms. `None` means that there is more to do.
    pub fn advance<T>(
        &self,
        work: Pin<&mut impl Future<Output = T>>,
        deadline: Option<Instant>,
    ) -> Result<Option<T>, Failure> {
        if self.is_inherited() {
            return Err(Failure::Forked);
        }
        check_thread()?;
        let tick = Instant::now() + TICK;
        let until = deadline.map_or(tick, |deadline| deadline.min(tick));
        match self.block_on(async { timeout_at(until.into(), work).await }) {
            Ok(result) => Ok(Some(result)),
            Err(_) if deadline == Some(until) => Err(Failure::Deadline),
            Err(_) => Ok(None),
        }
    }

    /// A write to a connection that has closed raises SIGPIPE, which the host may let end the process.
    fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        let pipe = SigSet::from(Signal::SIGPIPE);
        let before = pipe.thread_swap_mask(SigmaskHow::SIG_BLOCK);
        let result = self.runtime.block_on(work);
        if before.is_ok_and(|before| !before.contains(Signal::SIGPIPE)) {
            _ = self.broken_pipes.read_signal();
            _ = pipe.thread_unblock();
        }
        result
    }

    /// `held` is whatever lives in the runtime.
    pub fn end(self, held: impl Send) {
        if self.is_inherited() {
            // The parent shares the descriptors, and to drop them would take them from its poller.
            return mem::forget((self, held));
        }
        if check_thread().is_ok() {
            return self.finish(held);
        }
        let parts = ManuallyDrop::new((self, held));
        let finish = move || {
            let (session, held) = ManuallyDrop::into_inner(parts);
            session.finish(held);
        };
        // Should no thread start, they are left for the process's end.
        thread::scope(|scope| {
            _ = thread::Builder::new().spawn_scoped(scope, finish).map(|it| it.join())
        });
    }

    fn finish(self, held: impl Sized) {
        self.block_on(async {
            drop(held);
            for _ in 0..LAST_TURNS {
                yield_now().await;
            }
        });
        // A look-up of a name cannot be interrupted.
        self.runtime.shutdown_background();
    }
}

/// Tokio cannot run on a thread whose local variables are gone, as they are in `atexit` handlers and
/// the destructors of statics.
fn check_thread() -> Result<(), Failure> {
    match Handle::try_current() {
        Err(error) if error.is_thread_local_destroyed() => {
            Err(Failure::System(io::Error::other("the thread is exiting").into()))
        }
        _ => Ok(()),
    }
}
