//! The messages between the server and a worker. Both ends come from one build, so nothing here
//! has to stay compatible.
//!
//! The server sends a [`Startup`] and gets a [`Started`]. Then each [`Job`] gets one reply, of the
//! type that its variant names.

use std::path::PathBuf;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wavesmith_driver::{
    batch::{Batch, Emit},
    collect::Link,
    probe::Selector,
    read,
    select::Selection,
};
use wavesmith_ir::{diagnostic::Site, settings::Settings};
use wavesmith_passes::legality::Trial;

use crate::sandbox::Enforcement;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Startup {
    pub memory_bytes: u64,
    /// The libLLVM to load. The linker has its own.
    pub library: PathBuf,
    /// File names and bitcode.
    pub device_libraries: Vec<(String, Bytes)>,
    /// Makes an LLVM worker a prober, which alone takes [`Job::Probe`] and [`Job::Blame`].
    pub probes: bool,
    /// `cl::opt` flags, which hold for the whole process.
    pub flags: Vec<String>,
}

/// Follows the version of AMD's own build of LLVM, after a space.
pub const ROCM: &str = "ROCm";

pub type Started = Result<Ready, String>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Ready {
    /// Of LLVM or lld.
    pub version: String,
    pub sandbox: Enforcement,
}

#[derive(Serialize, Deserialize)]
pub enum Job {
    /// Gets a `Read`.
    Read(read::Input),
    /// Gets a [`Selection`].
    Select(read::Input),
    /// Gets a `Read`.
    ReadSelection(Selection, Settings),
    /// Gets an `Optimised`. The worker keeps the batch until its next job.
    Optimise(Batch),
    /// Prints instructions of the batch, which the worker keeps. Gets a `Vec<Option<String>>`.
    Quote(Vec<Site>),
    /// Gets an `Emitted`. The worker keeps the batch if its code is yet to be generated.
    Emit(Emit),
    /// Gets a `Result<Vec<bool>, String>`: whether each trial compiles.
    Probe { selector: Selector, trials: Vec<Trial> },
    /// Finds the instructions of a batch that the code generator fails on. Gets a
    /// `Result<Vec<Diagnostic>, String>`.
    Blame(Batch),
    /// Gets a `Linked`.
    Link(Link),
}
