//! Handles over LLVM's C API. All of this crate's `unsafe` is in this module.
//!
//! [`Context`], [`Module`] and [`TargetMachine`] own their objects and dispose of them on drop.
//! [`Value`], [`Type`] and the others borrow from a module, which their lifetime keeps alive.
//! LLVM's C API casts without checking, so a method that needs a subclass lives on a handle that
//! only such an object can have, or checks first.
//!
//! One rule is left to the callers in this crate: a handle must not be used after its object was
//! erased. Running passes and linking can erase anything, so they take the module by `&mut`.
#![allow(unsafe_code)]

mod access;
mod attributes;
mod builder;
mod constants;
mod context;
mod copying;
mod debug;
mod facts;
mod ffi;
mod gate;
mod instruction;
mod lanes;
mod machine;
mod module;
mod offsets;
mod rewriting;
mod symbol;
mod types;
mod value;

pub use builder::Builder;
pub use context::Context;
pub use debug::{
    DebugExpression, DebugFile, DebugLocation, DebugRecord, DebugScope, DebugVariable,
};
pub use gate::Watcher;
pub use instruction::{Block, Instruction, opcode};
pub use machine::{FileType, TargetMachine, initialise, is_rocm, oldest_faults, version};
pub use module::Module;
pub use symbol::{AttributeKind, Function, Symbol, Variable};
pub use types::{Layout, OwnedLayout, Type, TypeShape};
pub use value::Value;

use std::{
    ffi::{CStr, CString, c_char},
    marker::PhantomData,
};

use ffi::{Ref, llvm};

/// Ties a borrowed handle to its module, and to the thread that owns the module.
type Borrowed<'m> = PhantomData<&'m *mut ()>;

/// Text for LLVM, cut at its first NUL as C would read it.
fn c_string(text: &str) -> CString {
    CString::new(text.split('\0').next().unwrap_or_default()).unwrap_or_default()
}

/// Bytes that LLVM keeps for as long as the object that they were asked of is unchanged.
fn borrowed<'m>(start: *const c_char, length: usize) -> &'m [u8] {
    if start.is_null() {
        return &[];
    }
    // SAFETY: LLVM returned this pointer together with this length.
    unsafe { std::slice::from_raw_parts(start.cast(), length) }
}

/// The same, for a getter that gives the length through a parameter.
fn counted<'m, N: Default + TryInto<usize>>(get: impl FnOnce(*mut N) -> *const c_char) -> &'m [u8] {
    let mut length = N::default();
    let start = get(&raw mut length);
    borrowed(start, length.try_into().unwrap_or_default())
}

/// A copy of a NUL-terminated string that LLVM keeps.
fn copied(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: LLVM returned a NUL-terminated string, which nothing changes during the copy.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

/// A copy of a string that LLVM handed over, which is then freed.
fn taken(message: *mut c_char) -> String {
    let text = copied(message);
    llvm!(LLVMDisposeMessage(message));
    text
}

/// The contents of a buffer that LLVM handed over, which is then freed. `Err` gives the size of
/// one that is over `limit`.
fn taken_buffer(buffer: Ref, limit: u64) -> Result<Vec<u8>, u64> {
    // This is the one allocation whose failure LLVM does not report itself.
    if buffer.is_null() {
        std::alloc::handle_alloc_error(std::alloc::Layout::new::<u8>());
    }
    let bytes = borrowed(llvm!(LLVMGetBufferStart(buffer)), llvm!(LLVMGetBufferSize(buffer)));
    let size = bytes.len() as u64;
    let contents = if size <= limit { Ok(bytes.to_vec()) } else { Err(size) };
    llvm!(LLVMDisposeMemoryBuffer(buffer));
    contents
}

/// Walks one of LLVM's linked lists. It reads ahead, so the item in hand may be erased.
fn list(first: Ref, next: impl Fn(Ref) -> Ref) -> impl Iterator<Item = Ref> {
    let present = |item: Ref| (!item.is_null()).then_some(item);
    std::iter::successors(present(first), move |&item| present(next(item)))
}
