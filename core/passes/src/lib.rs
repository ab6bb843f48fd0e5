//! The checks and analyses: a view in; facts, diagnostics and edits out.
//!
//! Nothing here knows of LLVM's library, gRPC, files or clocks.
#![forbid(unsafe_code)]

pub mod check;
pub mod launch;
pub mod legality;
pub mod registers;
pub mod summary;
