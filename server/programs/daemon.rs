//! `wavesmithd`, the compile server.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    wavesmith_worker::descriptors::close_inherited();
    wavesmith_server::run(wavesmith_server::Config::load())
}
