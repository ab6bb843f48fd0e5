//! The words that the rest of Wavesmith speaks: targets, GPU facts, diagnostics and a read-only
//! view of an LLVM module. Nothing here knows of LLVM's library, gRPC, files or clocks.
#![forbid(unsafe_code)]

pub mod cancel;
pub mod code_object;
pub mod diagnostic;
pub mod gpu;
pub mod occupancy;
pub mod references;
pub mod settings;
pub mod target;
pub mod view;

pub use diagnostic::{Code, Diagnostic, Location, Severity};
