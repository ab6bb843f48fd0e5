//! The `wavesmith` command.
//!
//! Its parts depend one way: `command_line`, `subcommands`, `launcher`, then what delivers a report
//! (`report`, `printer`, `html`, `sarif`), the plumbing, and last `render`. `tests/layers.rs` holds
//! them to that.
#![forbid(unsafe_code)]

mod arguments;
mod command_line;
mod exit;
mod html;
mod input;
mod jobs;
mod launcher;
mod manual;
mod output;
mod printer;
mod progress;
mod render;
mod report;
mod sarif;
mod server;
mod sources;
mod specializing;
mod subcommands;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::{
    command_line::{Arguments, Command},
    exit::{Failure, Outcome},
    server::Server,
    subcommands::{
        analyze, capabilities, compile, completions, doctor, legal, start, status, stop, tune,
    },
};

// Ctrl-C needs no handler: the connection closes with the process, which cancels the call.
#[tokio::main(flavor = "current_thread")]
pub async fn main() -> ExitCode {
    if let Some(status) = launcher::stand_in() {
        return status;
    }
    let arguments = Arguments::parse();
    output::choose_colour(arguments.color);
    if let Command::Cc(command) = &arguments.command {
        return launcher::run(&arguments.server, command).await;
    }
    match run(arguments).await {
        Ok(outcome) => outcome.exit_code(),
        Err(failure) => {
            output::print_failure(&failure.to_string());
            failure.exit_code()
        }
    }
}

async fn run(arguments: Arguments) -> Result<Outcome, Failure> {
    // These need no server, so its settings cannot be wrong for them.
    match arguments.command {
        Command::Diff(arguments) => return subcommands::diff::run(arguments),
        Command::Report(arguments) => return subcommands::merge::run(arguments),
        Command::Explain(arguments) => return subcommands::explain::run(arguments),
        _ => {}
    }
    let server = Server::choose(&arguments.server)?;
    match arguments.command {
        Command::Compile(arguments) => compile::run(&server, arguments).await,
        Command::Cc(_) => unreachable!("it ends as the compiler does, and runs without a server"),
        Command::Analyze(arguments) => analyze::run(&server, arguments).await,
        Command::Tune(arguments) => tune::run(&server, arguments).await,
        Command::Legal(arguments) => legal::run(&server, arguments).await,
        Command::Diff(_) | Command::Report(_) | Command::Explain(_) => {
            unreachable!("they have run")
        }
        Command::Capabilities => capabilities::run(&server).await,
        Command::Start => start::run(&server).await,
        Command::Status => status::run(&server).await,
        Command::Stop => stop::run(&server).await,
        Command::Doctor => doctor::run(&server).await,
        Command::Completions { shell } => completions::run(shell, Arguments::command()),
    }
}
