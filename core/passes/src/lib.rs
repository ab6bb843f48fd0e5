//! The checks and analyses: a view in; facts, diagnostics and edits out.
//!
//! Nothing here knows of LLVM's library, gRPC, files or clocks.
#![forbid(unsafe_code)]

pub mod address_spaces;
pub mod advice;
pub mod attributes;
pub mod call_sites;
pub mod check;
pub mod divergence;
mod frequency;
pub mod kernel_findings;
pub mod launch;
pub mod legality;
mod listing;
pub mod registers;
pub mod sinking;
mod solver;
pub mod summary;
pub mod unit;
mod weight;
