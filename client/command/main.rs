//! The `wavesmith` command.
#![forbid(unsafe_code)]

mod arguments;
mod exit;
mod input;
mod output;
mod progress;
mod render;
mod report;
mod server;
mod subcommands;

use std::process::ExitCode;

use clap::Parser;

use crate::{
    arguments::{Arguments, Command},
    exit::{Failure, Outcome},
    server::Server,
    subcommands::{analyze, capabilities, compile, legal, status, stop},
};

// Ctrl-C needs no handler: the connection closes with the process, which cancels the call.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run(Arguments::parse()).await {
        Ok(outcome) => outcome.exit_code(),
        Err(failure) => {
            let message = render::escape::message(&failure.to_string());
            output::print_error(&format!("error: {message}\n"));
            failure.exit_code()
        }
    }
}

async fn run(arguments: Arguments) -> Result<Outcome, Failure> {
    let server = Server::choose(arguments.server.as_deref())?;
    match arguments.command {
        Command::Compile(arguments) => compile::run(&server, arguments).await,
        Command::Analyze(arguments) => analyze::run(&server, arguments).await,
        Command::Legal(arguments) => legal::run(&server, arguments).await,
        Command::Capabilities => capabilities::run(&server).await,
        Command::Status => status::run(&server).await,
        Command::Stop => stop::run(&server).await,
    }
}
