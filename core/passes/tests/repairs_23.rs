//! The repairs of uniformity under LLVM 23. A process can load only one LLVM.

#[path = "repairs/mod.rs"]
mod needs_conda;
mod support;

fn load_engine() {
    support::use_llvm_23();
}
