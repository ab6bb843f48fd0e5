//! `wavesmith cc`: a compiler launcher for HIP.
//!
//! Clang's driver says what it would run. Its front ends and its host job then run side by side,
//! and the server takes the place of the device's optimiser, code generator and linker. The object
//! file is written last, so until then the real compiler can still take the whole job.

mod build;
mod ccache;
mod device;
mod driver;
mod fat_binary;
mod outage;
mod plan;
mod remote;
mod words;

use std::{
    env,
    ffi::OsString,
    io::ErrorKind,
    os::unix::process::CommandExt,
    process::{Command, ExitCode},
};

use clap::Args;

use self::words::Words;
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
    if let Some(mut ccache) = ccache::turned_round(compiler, flags) {
        ccache.envs(server.server.iter().map(|address| ("WAVESMITH_SERVER", address)));
        return become_program(&mut ccache);
    }
    let words = Words::new(flags);
    if ccache::mistakes_launcher(&words) {
        say(&format!("error: {}", ccache::ADVICE));
        return ExitCode::from(2);
    }
    let mut as_typed = Command::new(compiler);
    as_typed.args(flags).env_remove(ccache::PREFIX_VARIABLE);
    if !words.compile_hip(compiler) {
        if is_verbose() {
            say("left to the compiler: the command does not compile HIP to an object file");
        }
        return become_program(&mut as_typed);
    }
    let declined = match build::run(server, compiler, flags, &words).await {
        Ok(status) => return status,
        Err(declined) => declined,
    };
    let (reason, strict_status) = match &declined {
        Declined::Unsupported(reason) => (reason.as_str(), None),
        Declined::Server(reason) | Declined::Denied(reason) => (reason.as_str(), Some(3)),
        Declined::Refused(_) => ("the server refused the device code", Some(1)),
    };
    let strict_status = strict_status.filter(|_| is_strict());
    if let Declined::Refused(diagnostics) = &declined
        && (strict_status.is_some() || is_verbose())
    {
        print_error(diagnostics);
    }
    if let Some(status) = strict_status {
        say(&format!("error: {reason}"));
        return ExitCode::from(status);
    }
    if is_verbose() || is_strict() || matches!(declined, Declined::Denied(_)) {
        say(&format!("left to the compiler: {reason}"));
    }
    become_program(&mut as_typed)
}

/// Replaces this process, so that the streams, the exit status and signals are the compiler's own.
fn become_program(command: &mut Command) -> ExitCode {
    let error = command.exec();
    say(&format!("error: cannot run {:?}: {error}", command.get_program()));
    // As a shell would.
    ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
}

fn is_strict() -> bool {
    is_set("WAVESMITH_STRICT")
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
