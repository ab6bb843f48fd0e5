//! The LLVM boundary: read a module, lift it to the view, edit it, optimise it and emit code.
//!
//! LLVM is loaded at run time and driven through its C API alone, so one program serves any
//! installed LLVM. It aborts, crashes and hangs on some valid input: use this crate only in a
//! process that can be lost.

mod api;
mod blame;
mod dialect;
mod edit;
mod engine;
mod errata;
mod fold;
mod lift;
mod messages;
mod pipeline;
mod quote;
mod read;
mod roles;
mod spills;
mod trial;
mod unit;
mod variables;

pub use engine::Engine;
pub use errata::{ERRATA, Erratum};
pub use read::{DeviceLibraries, Prepared, select};
pub use trial::TrialTarget;
pub use unit::{Emitted, Unit};
