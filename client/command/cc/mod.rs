//! `wavesmith cc`: a compiler launcher for HIP.
//!
//! Clang's driver says what it would run. Its front ends and its host job then run side by side,
//! and the server takes the place of the device's optimiser, code generator and linker. The object
//! file is written last, so until then the real compiler can still take the whole job.

mod build;
mod device;
mod driver;
mod fat_binary;
mod plan;
mod remote;

use std::{
    env,
    ffi::{OsStr, OsString},
    io::ErrorKind,
    os::unix::process::CommandExt,
    process::{Command, ExitCode},
};

use clap::Args;

use crate::{arguments::ServerArguments, output::print_error, render::escape};

#[derive(Debug, Args)]
pub struct Arguments {
    /// The compiler and its arguments
    #[arg(value_name = "COMPILER", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Why the launcher made no object file.
#[derive(Debug)]
enum Declined {
    /// The job is not one that it knows how to do exactly as clang would.
    Unsupported(String),
    /// The server is down, late or broken.
    Server(String),
    /// A token or certificate was refused, which no later job will find mended.
    Denied(String),
    /// The server refused the device code, with these rendered diagnostics.
    Refused(String),
}

fn unsupported<T>(reason: impl Into<String>) -> Result<T, Declined> {
    Err(Declined::Unsupported(reason.into()))
}

pub async fn run(server: &ServerArguments, arguments: &Arguments) -> ExitCode {
    let (compiler, flags) = arguments.command.split_first().expect("clap requires a compiler");
    let declined = match build::run(server, compiler, flags).await {
        Ok(status) => return status,
        Err(declined) => declined,
    };
    let (reason, strict_status) = match &declined {
        Declined::Unsupported(reason) => (reason.as_str(), None),
        Declined::Server(reason) | Declined::Denied(reason) => (reason.as_str(), Some(3)),
        Declined::Refused(_) => ("the server refused the device code", Some(1)),
    };
    let strict_status = strict_status.filter(|_| is_set("WAVESMITH_STRICT"));
    if let Declined::Refused(diagnostics) = &declined
        && (strict_status.is_some() || is_verbose())
    {
        print_error(diagnostics);
    }
    if let Some(status) = strict_status {
        say(&format!("error: {reason}"));
        return ExitCode::from(status);
    }
    if is_verbose() || matches!(declined, Declined::Denied(_)) {
        say(&format!("left to the compiler: {reason}"));
    }
    become_compiler(compiler, flags)
}

/// Replaces this process, so that the streams, the exit status and signals are the compiler's own.
fn become_compiler(compiler: &OsStr, flags: &[OsString]) -> ExitCode {
    let error = Command::new(compiler).args(flags).exec();
    say(&format!("error: cannot run {compiler:?}: {error}"));
    // As a shell would.
    ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
}

fn is_verbose() -> bool {
    is_set("WAVESMITH_VERBOSE")
}

fn is_set(variable: &str) -> bool {
    env::var(variable)
        .is_ok_and(|value| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase()))
}

fn say(message: &str) {
    print_error(&format!("wavesmith: {}\n", escape::message(message)));
}
