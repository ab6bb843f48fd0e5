//! Watches and signals the processes that a test has started.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};

use super::wait_until;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(pub u32);

struct Stat {
    /// The kernel cuts it to 15 bytes.
    name: String,
    state: char,
    parent: u32,
}

impl Process {
    /// A zombie counts as gone: some containers never reap an orphan.
    pub fn is_running(self) -> bool {
        self.stat().is_some_and(|stat| !matches!(stat.state, 'Z' | 'X'))
    }

    #[track_caller]
    pub fn wait_until_gone(self) {
        wait_until(&format!("process {} is gone", self.0), || !self.is_running());
    }

    /// `kill -9`.
    #[track_caller]
    pub fn kill(self) {
        self.signal(Signal::KILL);
        self.wait_until_gone();
    }

    /// A paused worker holds a request in its step for as long as a test needs.
    #[track_caller]
    pub fn pause(self) {
        self.signal(Signal::STOP);
        wait_until("it has paused", || self.stat().is_some_and(|stat| stat.state == 'T'));
    }

    /// Does nothing if the process is gone.
    pub fn signal(self, signal: Signal) {
        _ = kill_process(Pid::from_raw(self.0 as i32).unwrap(), signal);
    }

    pub fn resume(self) {
        self.signal(Signal::CONT);
    }

    /// The running children whose program's name starts with `prefix`.
    pub fn children(self, prefix: &str) -> Vec<Process> {
        let entries = fs::read_dir("/proc").unwrap().flatten();
        let all = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(Process);
        let is_wanted = |stat: Stat| stat.parent == self.0 && stat.name.starts_with(prefix);
        all.filter(|each| each.stat().is_some_and(is_wanted) && each.is_running()).collect()
    }

    fn stat(self) -> Option<Stat> {
        let text = fs::read_to_string(format!("/proc/{}/stat", self.0)).ok()?;
        let (name, rest) = text.split_once('(')?.1.rsplit_once(')')?;
        let mut fields = rest.split_whitespace();
        let state = fields.next()?.chars().next()?;
        Some(Stat { name: name.to_owned(), state, parent: fields.next()?.parse().ok()? })
    }
}
