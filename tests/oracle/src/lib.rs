//! What tests compare the compiler with: an interpreter of LLVM IR, and programs to run on it.
//!
//! It uses neither LLVM nor any crate of Wavesmith, so that it shares no blind spot with them.

pub mod generate;
pub mod interpreter;
pub mod syntax;
