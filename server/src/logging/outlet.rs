//! Standard error, for a server that must not wait for whoever reads it.

use std::{
    io::{self, Write, stderr},
    sync::mpsc::{SyncSender, sync_channel},
    time::Duration,
};

use rustix::fs::{FileType, fstat};

use crate::metrics::METRICS;

/// A few megabytes.
const WAITING_LINES: usize = 8192;
const LAST_WAIT: Duration = Duration::from_secs(1);

/// A file is written at once. A pipe, socket or terminal can stall, so its lines go through a
/// thread, and are dropped while too many wait.
pub struct Outlet(Option<SyncSender<Item>>);

enum Item {
    Line(Vec<u8>),
    /// Dropped when its turn comes.
    Mark(#[expect(dead_code)] SyncSender<()>),
}

impl Outlet {
    pub(super) fn open() -> Self {
        let kind = fstat(stderr()).map(|file| FileType::from_raw_mode(file.st_mode));
        if kind == Ok(FileType::RegularFile) {
            return Self(None);
        }
        let (sender, items) = sync_channel(WAITING_LINES);
        let write = move || {
            for item in items {
                let Item::Line(line) = item else { continue };
                _ = stderr().write_all(&line);
            }
        };
        Self(std::thread::Builder::new().name("log".into()).spawn(write).ok().map(|_| sender))
    }

    /// Gives the waiting lines a moment, before an exit.
    pub fn finish(&self) {
        let (mark, reached) = sync_channel(0);
        if self.0.as_ref().is_some_and(|items| items.try_send(Item::Mark(mark)).is_ok()) {
            _ = reached.recv_timeout(LAST_WAIT);
        }
    }
}

impl Write for &Outlet {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let Some(items) = &self.0 else { return stderr().write(line) };
        if items.try_send(Item::Line(line.to_vec())).is_err() {
            METRICS.log_lines_dropped.inc();
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
