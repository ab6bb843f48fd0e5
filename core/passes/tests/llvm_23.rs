//! What differs between the engines, under LLVM 23. A process can load only one LLVM.

#[path = "common_calls/mod.rs"]
mod common_calls_needs_conda;
#[path = "repairs/mod.rs"]
mod repairs_needs_conda;
mod support;

fn load_engine() {
    support::use_llvm_23();
}
