//! The LLVM boundary: read, lift, edit, optimise and emit over the C API.
