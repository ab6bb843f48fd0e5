//! Says why a step ended without a reply.

use std::{os::unix::process::ExitStatusExt, process::ExitStatus, time::Duration};

use bytesize::ByteSize;
use rustix::process::Signal;
use wavesmith_ir::{Code, Diagnostic, diagnostic::excerpt};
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
    let message = format!("the {step} step ran past the time limit of {} s", limit.as_secs_f64());
    Diagnostic::error(Code::TimeLimit, message).note("a longer --timeout raises the limit")
}

pub fn ended_for_memory(step: Step, verdict: Verdict) -> Diagnostic {
    let (code, what) = match verdict {
        Verdict::TooLarge { limit } => {
            let limit = ByteSize(limit);
            (Code::MemoryLimit, format!("LLVM ran into the server's memory limit of {limit}"))
        }
        Verdict::Crowded => (
            Code::WorkerKilled,
            "the server was short of memory, and ended its largest worker".into(),
        ),
    };
    Diagnostic::error(code, format!("{what} in the {step} step"))
}

pub fn died(step: Step, status: Option<ExitStatus>, stderr: &str, memory_bytes: u64) -> Diagnostic {
    let signal = status.and_then(|status| status.signal()).and_then(Signal::from_named_raw);
    let out_of_memory = ["out of memory", "bad_alloc", "memory allocation of"];
    let (code, what) = match signal {
        _ if status.and_then(|status| status.code()) == Some(PANIC_STATUS) => {
            (Code::Internal, "Wavesmith's own code panicked".into())
        }
        _ if out_of_memory.iter().any(|phrase| stderr.contains(phrase)) => {
            let limit = ByteSize(memory_bytes);
            (Code::MemoryLimit, format!("LLVM ran into the worker's memory limit of {limit}"))
        }
        Some(Signal::XFSZ) => (Code::SizeLimit, "the worker's output passed the size limit for files, which a `ulimit -f` on the server lowers,".into()),
        Some(Signal::KILL | Signal::TERM | Signal::INT | Signal::HUP | Signal::XCPU) => (
            Code::WorkerKilled,
            "the worker was killed from outside, perhaps for want of memory,".into(),
        ),
        _ if stderr.contains("overflowed its stack") => {
            (Code::LlvmCrash, "LLVM crashed with a stack overflow, from too deep a nesting,".into())
        }
        // LLVM named a fault of the module before it went down.
        _ if stderr.lines().any(is_complaint) => match step {
            Step::Link => (Code::Link, "lld gave up".into()),
            _ => (Code::Llvm, "LLVM gave up".into()),
        },
        _ => {
            let how = status.map_or("no exit status".to_owned(), |status| status.to_string());
            (Code::LlvmCrash, format!("LLVM crashed ({how})"))
        }
    };
    let said = match excerpt(stderr.trim()) {
        said if said.is_empty() => said,
        said => format!(": {said}"),
    };
    Diagnostic::error(code, format!("{what} in the {step} step{said}"))
}

fn is_complaint(line: &str) -> bool {
    line.starts_with("LLVM ERROR: ") || line.starts_with("error: ")
}
