//! Runs work that is likely to crash in a copy of this process.
#![allow(unsafe_code)]

use std::io;

use rustix::process::{Pid, Signal, WaitOptions, set_parent_process_death_signal, waitpid};

/// Far more than a trial compile takes, even on a machine that is thrashing.
const SECONDS: u32 = 20;

/// Whether `work` returns true without crashing. A fork costs a tenth of what a new worker does.
///
/// Call it only under [`crate::sandbox::Profile::Prober`], from the worker's one running thread.
pub fn survives(work: impl FnOnce() -> bool) -> io::Result<bool> {
    // SAFETY: the only other thread is `main`, which is blocked in a join and holds no lock.
    let child = unsafe { libc::fork() };
    if child < 0 {
        return Err(io::Error::last_os_error());
    }
    let Some(child) = Pid::from_raw(child) else {
        _ = set_parent_process_death_signal(Some(Signal::KILL));
        // SAFETY: `alarm` has no preconditions, and a write to a closed standard error only fails.
        // What the child would print there could be taken for the last words of its parent.
        unsafe {
            libc::alarm(SECONDS);
            libc::close(libc::STDERR_FILENO);
        }
        let passed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or(false);
        // SAFETY: `_exit` has none either, and skips the exit handlers, which are the parent's.
        unsafe { libc::_exit(i32::from(!passed)) }
    };
    let (_, status) = waitpid(Some(child), WaitOptions::empty())?.ok_or(io::ErrorKind::NotFound)?;
    match status.terminating_signal() {
        // That says nothing about the work.
        Some(
            libc::SIGALRM
            | libc::SIGKILL
            | libc::SIGTERM
            | libc::SIGINT
            | libc::SIGHUP
            | libc::SIGXCPU,
        ) => Err(io::Error::other("a trial was killed")),
        _ => Ok(status.exit_status() == Some(0)),
    }
}
