//! The messages between the server and a worker. Both ends come from one build, so nothing here
//! has to stay compatible.
//!
//! The server sends a [`Startup`] and gets a [`Started`]. Then each [`Job`] gets one reply, of the
//! type that its variant names.

use std::path::PathBuf;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wavesmith_ir::{
    Diagnostic,
    code_object::KernelResources,
    diagnostic::Site,
    edit::{Edits, Stamp},
    settings::{Machine, Settings},
    view,
};
use wavesmith_passes::{legality::Trial, registers::Budget, summary::ModuleSummary};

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

pub type Started = Result<Ready, String>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Ready {
    /// Of LLVM or lld.
    pub version: String,
    pub sandbox: Enforcement,
}

#[derive(Serialize, Deserialize)]
pub enum Job {
    /// Gets a [`Read`].
    Read { module: Bytes, libraries: Vec<Bytes>, settings: Settings },
    /// Gets an [`Optimised`]. The worker keeps the unit until its next job.
    Optimise(UnitInput),
    /// Prints instructions of the unit, which the worker keeps. Gets a `Vec<Option<String>>`.
    Quote(Vec<Site>),
    /// Generates code for the unit that was just optimised. Gets an [`Emitted`].
    Emit(Edits),
    /// The first half of [`Job::Emit`], after which the worker keeps the unit. Gets an [`Emitted`]
    /// with no object, so that the IR is safe before the code generator can crash.
    Finish(Edits),
    /// The second half. Gets an [`Emitted`] with no text.
    Generate,
    /// Gets a `Result<Vec<bool>, String>`: whether each trial compiles.
    Probe { selector: Selector, trials: Vec<Trial> },
    /// Finds the instructions of a unit that the code generator fails on. Gets a
    /// `Result<Vec<Diagnostic>, String>`.
    Blame(UnitInput),
    /// Gets a [`Linked`].
    Link { objects: Vec<Bytes>, kernels: Vec<String> },
    /// Reads the figures of one object without linking it. Gets a [`Linked`] with no code object.
    Inspect { object: Bytes, kernels: Vec<String> },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct UnitInput {
    pub ir: Bytes,
    pub stamps: Vec<Stamp>,
    pub settings: Settings,
    pub machine: Machine,
}

#[derive(Serialize, Deserialize)]
pub struct Read {
    pub diagnostics: Vec<Diagnostic>,
    /// `None` if LLVM does not accept the module, or if a compile has been refused.
    pub module: Option<ReadModule>,
    /// Whether a later LLVM might make more of it.
    pub lossy: bool,
}

#[derive(Serialize, Deserialize)]
pub struct ReadModule {
    pub machine: Machine,
    pub summary: ModuleSummary,
    pub register_limits: Vec<Budget>,
    /// A remark for each function whose features the GPU lacks.
    pub incompatible: Vec<Diagnostic>,
    pub ir: Ir,
}

#[derive(Serialize, Deserialize)]
pub enum Ir {
    /// As LLVM prints it, to be cut into units.
    Text(String),
    /// One unit. An analysis needs no `reason` for that.
    Whole { bitcode: Bytes, reason: Option<String> },
}

/// Which instruction selector runs, and how.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Selector {
    pub opt_level: u8,
    pub global_isel: bool,
    /// Whether a trial that fails is repeated with other kinds of operand.
    pub thorough: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Optimised {
    pub diagnostics: Vec<Diagnostic>,
    /// `None` after an error, unless the goal is IR and there still is some.
    pub view: Option<view::Module>,
    /// For an analysis without the optimiser, the view before constants were folded.
    pub as_written: Option<view::Module>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Emitted {
    pub diagnostics: Vec<Diagnostic>,
    pub object: Bytes,
    /// Assembly or IR, where that is the goal.
    pub text: Bytes,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Linked {
    pub diagnostics: Vec<Diagnostic>,
    pub code_object: Bytes,
    /// In the order asked for.
    pub kernels: Vec<KernelResources>,
}
