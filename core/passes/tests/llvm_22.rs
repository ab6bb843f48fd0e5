//! What differs between the engines, under LLVM 22. A process can load only one LLVM.

mod common_calls;
mod repairs;
mod support;

fn load_engine() {}
