//! The sections. Each starts its own servers, and prints a heading and its tables.

mod cmake;
mod cold;
mod history;
mod hit;
mod incremental;
mod latency;
mod memory;
mod miss;
mod overload;
mod passes;
mod precision;
mod quality;
mod replicas;
mod scaling;
mod shared;
mod specialise;
mod wide;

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
    /// Edits to a module of many kernels, against clang and against opt with lld
    Incremental,
    /// What explaining misses adds to a cold compile, an edit and a hit
    History,
    /// New values for one kernel, against that kernel alone and against llvm-extract, opt, llc and ld.lld
    Specialise,
    /// HIP and OpenCL modules with an empty cache, against clang and against opt with lld
    Cold,
    /// Ten times the kernels, with and without debug information
    Scaling,
    /// A small kernel on a busy server
    Latency,
    /// Wavesmith's own passes: their share, their growth, and the solver after an edit
    Passes,
    /// Occupancy, spills, scratch and size, against clang (one run)
    Quality,
    /// Flat accesses and uniform values, against opt and llc (one run)
    Precision,
    /// A CMake project with clang, ccache and `wavesmith cc`, clean and after an edit
    Cmake,
    /// A new replica with the corpus in Valkey, against one that compiles it
    Shared,
    /// The cold throughput of two replicas behind HAProxy, against one
    Replicas,
    /// Ten times the load that the server can take: its refusals and its memory (one run)
    Overload,
    /// 500 commands at once under a control group's limit, against 4 at once (one run; needs root)
    Wide,
}

impl Section {
    pub async fn run(self, bench: &Bench) -> Result<()> {
        match self {
            Self::Miss => miss::run(bench).await,
            Self::Hit => hit::run(bench).await,
            Self::Memory => memory::run(bench).await,
            Self::Incremental => incremental::run(bench).await,
            Self::History => history::run(bench).await,
            Self::Specialise => specialise::run(bench).await,
            Self::Cold => cold::run(bench).await,
            Self::Scaling => scaling::run(bench).await,
            Self::Latency => latency::run(bench).await,
            Self::Passes => passes::run(bench).await,
            Self::Cmake => cmake::run(bench).await,
            Self::Quality => quality::run(bench).await,
            Self::Precision => precision::run(bench).await,
            Self::Shared => shared::run(bench).await,
            Self::Replicas => replicas::run(bench).await,
            Self::Overload => overload::run(bench).await,
            Self::Wide => wide::run(bench).await,
        }
    }
}
