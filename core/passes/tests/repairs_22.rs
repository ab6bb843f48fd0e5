//! The repairs of uniformity under LLVM 22. A process can load only one LLVM.

mod repairs;
mod support;

fn load_engine() {}
