//! The sections. Each starts its own servers, and prints a heading and its tables.

mod cmake;
mod cold;
mod hit;
mod incremental;
mod latency;
mod memory;
mod miss;
mod passes;
mod quality;
mod scaling;

use anyhow::Result;
use clap::ValueEnum;

use crate::Bench;

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Section {
    /// Single-kernel modules against opt, llc and ld.lld
    Miss,
    /// A cache hit against an empty gRPC call
    Hit,
    /// The idle server's memory, and its level over mixed requests (one run)
    Memory,
    /// Edits to a module of many kernels, against clang
    Incremental,
    /// Every HIP and OpenCL module with an empty cache, against clang
    Cold,
    /// Ten times the kernels
    Scaling,
    /// A small kernel on a busy server
    Latency,
    /// Wavesmith's own passes: their share, their growth, and the solver after an edit
    Passes,
    /// Flat accesses, uniform values, registers and occupancy, against opt and llc (one run)
    Quality,
    /// A CMake project with clang, ccache and `wavesmith cc`, clean and after an edit
    Cmake,
}

impl Section {
    pub async fn run(self, bench: &Bench) -> Result<()> {
        match self {
            Self::Miss => miss::run(bench).await,
            Self::Hit => hit::run(bench).await,
            Self::Memory => memory::run(bench).await,
            Self::Incremental => incremental::run(bench).await,
            Self::Cold => cold::run(bench).await,
            Self::Scaling => scaling::run(bench).await,
            Self::Latency => latency::run(bench).await,
            Self::Passes => passes::run(bench).await,
            Self::Cmake => cmake::run(bench).await,
            Self::Quality => quality::run(bench).await,
        }
    }
}
