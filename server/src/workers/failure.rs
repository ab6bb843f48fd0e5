//! Says why a step ended without a reply.

use std::{os::unix::process::ExitStatusExt, process::ExitStatus, time::Duration};

use bytesize::ByteSize;
use rustix::process::Signal;
use wavesmith_ir::{Code, Diagnostic, say};
use wavesmith_worker::channel::PANIC_STATUS;

use super::memory::Verdict;
use crate::{error::Error, progress::Step};

#[derive(Clone, Debug)]
pub enum Failure {
    /// The request has cost a worker, and is refused.
    Refused(Box<Diagnostic>),
    Server(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Server(error)
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Refused(Box::new(diagnostic))
    }
}

pub fn timed_out(step: Step, limit: Duration) -> Diagnostic {
    let message = say::step_timed_out(step.name(), limit.as_secs_f64().to_string());
    Diagnostic::error(Code::TimeLimit, message).note(say::raise_timeout())
}

pub fn ended_for_memory(step: Step, verdict: Verdict) -> Diagnostic {
    let (code, what) = match verdict {
        Verdict::TooLarge { limit } => {
            let limit = ByteSize(limit).to_string();
            (Code::MemoryLimit, say::server_memory_limit(&limit))
        }
        Verdict::Crowded => (Code::WorkerKilled, say::worker_crowded_out()),
    };
    Diagnostic::error(code, say::step_failed(what, step.name(), None))
}

pub fn died(step: Step, status: Option<ExitStatus>, stderr: &str, memory_bytes: u64) -> Diagnostic {
    let signal = status.and_then(|status| status.signal()).and_then(Signal::from_named_raw);
    let out_of_memory = ["out of memory", "bad_alloc", "memory allocation of"];
    let (code, what) = match signal {
        _ if status.and_then(|status| status.code()) == Some(PANIC_STATUS) => {
            (Code::Internal, say::panicked())
        }
        _ if out_of_memory.iter().any(|phrase| stderr.contains(phrase)) => {
            let limit = ByteSize(memory_bytes).to_string();
            (Code::MemoryLimit, say::worker_memory_limit(&limit))
        }
        Some(Signal::XFSZ) => (Code::SizeLimit, say::worker_file_limit()),
        Some(Signal::KILL | Signal::TERM | Signal::INT | Signal::HUP | Signal::XCPU) => {
            (Code::WorkerKilled, say::worker_killed())
        }
        _ if stderr.contains("overflowed its stack") => {
            (Code::LlvmCrash, say::llvm_overflowed_stack())
        }
        // LLVM named a fault of the module before it went down.
        _ if stderr.lines().any(is_complaint) => match step {
            Step::Link => (Code::Link, say::lld_gave_up()),
            _ => (Code::Llvm, say::llvm_gave_up()),
        },
        _ => {
            let how = status.map_or("no exit status".to_owned(), |status| status.to_string());
            (Code::LlvmCrash, say::llvm_crashed(&how))
        }
    };
    let said = Some(stderr.trim()).filter(|said| !said.is_empty());
    let said = said.map(|said| say::because(say::quoted(said)));
    Diagnostic::error(code, say::step_failed(what, step.name(), said))
}

fn is_complaint(line: &str) -> bool {
    line.starts_with("LLVM ERROR: ") || line.starts_with("error: ")
}
