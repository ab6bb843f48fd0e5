//! An LLVM context, and the diagnostics that it reports.

use std::{cell::RefCell, ffi::c_void, io::Write, rc::Rc};

use wavesmith_ir::Severity;

use super::{
    ffi::{Ref, llvm},
    taken,
};

/// More than anyone reads. Assembly in a `.rept` can raise millions.
const MAX_MESSAGES: usize = 64;

#[derive(Default)]
struct Messages {
    complaints: RefCell<Vec<(Severity, String)>>,
    /// `None` while nobody listens.
    remarks: RefCell<Option<Vec<String>>>,
}

pub struct Context {
    pub(super) raw: Ref,
    /// Boxed, since LLVM holds its address.
    messages: Box<Messages>,
}

impl Context {
    /// Shared by the modules that are to be linked together; the last of them frees it.
    pub fn new() -> Rc<Self> {
        let context = Self { raw: llvm!(LLVMContextCreate()), messages: Box::default() };
        let messages = std::ptr::from_ref::<Messages>(&context.messages).cast_mut().cast();
        llvm!(LLVMContextSetDiagnosticHandler(context.raw, record, messages));
        Rc::new(context)
    }

    /// The errors and warnings that LLVM has reported since the last call.
    pub fn take_messages(&self) -> Vec<(Severity, String)> {
        self.messages.complaints.take()
    }

    /// Drops what LLVM reports during `work`.
    pub fn quietly<T>(&self, work: impl FnOnce() -> T) -> T {
        let earlier = self.messages.complaints.take();
        let result = work();
        self.messages.complaints.replace(earlier);
        result
    }

    /// Also returns the remarks that LLVM makes during `work`.
    pub fn with_remarks<T>(&self, work: impl FnOnce() -> T) -> (T, Vec<String>) {
        self.messages.remarks.replace(Some(Vec::new()));
        (work(), self.messages.remarks.take().unwrap_or_default())
    }

    pub(super) fn metadata_kind(&self, name: &str) -> u32 {
        llvm!(LLVMGetMDKindIDInContext(self.raw, name.as_ptr().cast(), name.len() as u32))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        llvm!(LLVMContextDispose(self.raw));
    }
}

extern "C" fn record(info: Ref, messages: *mut c_void) {
    // SAFETY: `Context::new` registered this address, and the box outlives the LLVM context.
    let Messages { complaints, remarks } = unsafe { &*messages.cast::<Messages>() };
    let severity = match (llvm!(LLVMGetDiagInfoSeverity(info)), &mut *remarks.borrow_mut()) {
        (0, _) => Severity::Error,
        (1, _) => Severity::Warning,
        (2, Some(remarks)) => return remarks.push(taken(llvm!(LLVMGetDiagInfoDescription(info)))),
        _ => return,
    };
    let mut messages = complaints.borrow_mut();
    if messages.iter().filter(|(other, _)| *other == severity).count() >= MAX_MESSAGES {
        return;
    }
    let text = taken(llvm!(LLVMGetDiagInfoDescription(info)));
    if severity == Severity::Error {
        // LLVM carries on after an error and often crashes. The server then reads this.
        _ = writeln!(std::io::stderr(), "error: {}", text.trim_end());
    }
    messages.push((severity, text));
}
