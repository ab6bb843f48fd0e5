//! Finds the functions that an edit has changed, from two bitcode files and without LLVM.
//!
//! The bytes of a function say little: they hold numbers of types, constants and metadata, which any
//! edit elsewhere can shift. So each file becomes a graph in which those numbers are edges (`decode`),
//! and the two graphs are walked side by side (`compare`). Files, lines and columns may differ, if they
//! correspond one to one.
//!
//! Only the records in `decode/layouts.rs` are understood. Anything else, and any fault in those,
//! gives `None`, and then LLVM reads all of it. Offsets, indexes and the order of uses are not looked at. Time and memory are linear in the size of the files.
#![forbid(unsafe_code)]

mod compare;
mod decode;
mod file;
mod graph;
mod places;
mod stream;

pub use compare::compare;
pub use file::{Function, Symbol, functions, hollow, symbols};
pub use graph::Graph;
