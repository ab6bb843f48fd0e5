//! `wavesmith cc`: a compiler launcher for HIP.
//!
//! Clang's driver says what it would run. Its front ends and its host job then run side by side,
//! and the server takes the place of the device's optimiser, code generator and linker. The object
//! file is written last, so until then the real compiler can still take the whole job.

mod build;
mod ccache;
mod counts;
mod declined;
mod device;
mod driver;
mod fat_binary;
mod flags;
mod headers;
mod kept_ir;
mod linker;
mod outage;
mod plan;
mod records;
mod relocatable;
mod remote;
mod stand_in;
mod tell;
mod variables;
mod warnings;
mod words;

use std::{
    ffi::OsString,
    io::ErrorKind,
    os::unix::process::CommandExt,
    process::{Command, ExitCode},
};

use clap::Args;

pub use self::counts::Counts;
use self::{tell::say, words::Words};
use crate::arguments::ServerArguments;

#[derive(Debug, Args)]
pub struct Arguments {
    /// The compiler and its arguments
    #[arg(value_name = "COMPILER", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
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
    let outcome = if words.link_device_code() {
        relocatable::link(server, compiler, flags, &words).await
    } else if words.compile_hip(compiler) {
        build::run(server, compiler, flags, &words).await
    } else if words.generate_hip(compiler) {
        declined::Cause::OtherJob.decline("the command does not stop at an object file; use -c")
    } else {
        if variables::is_verbose() {
            say("left to the compiler: the command does not compile HIP to an object file");
        }
        return become_program(&mut as_typed);
    };
    outcome.unwrap_or_else(|declined| match tell::of_fall_back(&declined) {
        Some(status) => ExitCode::from(status),
        None => become_program(&mut as_typed),
    })
}

/// `None` unless this process was started in place of a linker.
pub fn stand_in() -> Option<ExitCode> {
    Some(match stand_in::ask()? {
        stand_in::Verdict::Linked => ExitCode::SUCCESS,
        stand_in::Verdict::Failed => ExitCode::FAILURE,
        stand_in::Verdict::Declined => become_program(&mut stand_in::real_linker()),
    })
}

/// Replaces this process, so that the streams, the exit status and signals are the compiler's own.
fn become_program(command: &mut Command) -> ExitCode {
    let error = command.exec();
    say(&format!("error: cannot run {:?}: {error}", command.get_program()));
    // As a shell would.
    ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
}
