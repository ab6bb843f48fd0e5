//! What a server inherits from the client that starts it.

use std::thread::available_parallelism;

use rustix::process::{Resource, getpriority_process, getrlimit};
use serde::{Deserialize, Serialize};

/// Beyond these, more is no better.
const ENOUGH_STACK_BYTES: u64 = 8 << 20;
const ENOUGH_FILES: u64 = 1 << 16;
const ENOUGH_PROCESSES: u64 = 1 << 12;

/// Greater is better, and the first field that differs decides: what makes compiles fail comes
/// before what makes them slow. The order is total, so two clients never take turns at replacing
/// each other's server.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Limits {
    address_space_bytes: u64,
    data_bytes: u64,
    file_bytes: u64,
    cpu_seconds: u64,
    stack_bytes: u64,
    cpus: usize,
    /// The opposite of `nice`.
    priority: i32,
    files: u64,
    processes: u64,
}

impl Limits {
    /// Those of the calling thread.
    pub(super) fn own() -> Self {
        let soft = |resource| getrlimit(resource).current.unwrap_or(u64::MAX);
        Self {
            address_space_bytes: soft(Resource::As),
            data_bytes: soft(Resource::Data),
            file_bytes: soft(Resource::Fsize),
            cpu_seconds: soft(Resource::Cpu),
            stack_bytes: soft(Resource::Stack).min(ENOUGH_STACK_BYTES),
            cpus: available_parallelism().map_or(1, usize::from),
            priority: -getpriority_process(None).unwrap_or(0),
            // The server raises this one as far as it may.
            files: getrlimit(Resource::Nofile).maximum.unwrap_or(u64::MAX).min(ENOUGH_FILES),
            processes: soft(Resource::Nproc).min(ENOUGH_PROCESSES),
        }
    }

    pub(super) fn record(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("it is only numbers")
    }

    pub(super) fn are_better_than(&self, record: &[u8]) -> bool {
        serde_json::from_slice(record).is_ok_and(|recorded: Self| *self > recorded)
    }
}
