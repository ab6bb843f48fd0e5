//! `wavesmithd`, the compile server.

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    wavesmith_worker::descriptors::close_inherited();
    match wavesmith_server::run(wavesmith_server::Config::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("wavesmithd: {error:#}");
            ExitCode::FAILURE
        }
    }
}
