//! The result's handle.

use std::{
    ffi::{CString, c_char, c_void},
    ptr,
    sync::OnceLock,
};

use wavesmith_client::{Compiled, report_json};

use crate::{
    Diagnostic, Kernel, Miss,
    report::Typed,
    status::{c_string, quietly},
};

/// The output of a compile, and its report. Every pointer that it gives lasts until it is freed.
pub struct Reply {
    pub(crate) compiled: Compiled,
    // These are made when first asked for, so that a cache hit pays for neither.
    typed: OnceLock<Typed>,
    json: OnceLock<CString>,
}

impl Reply {
    pub(crate) fn new(compiled: Compiled) -> Self {
        Self { compiled, typed: OnceLock::new(), json: OnceLock::new() }
    }

    fn typed(&self) -> &Typed {
        self.typed.get_or_init(|| Typed::new(&self.compiled.report))
    }
}

/// The output, whose length goes to `*size` unless `size` is NULL. It has no particular alignment,
/// and text does not end in NUL. After a refusal it is NULL, and its length is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_result_output(
    result: Option<&Reply>,
    size: *mut usize,
) -> *const c_void {
    let output = result.map_or(&[][..], |result| &result.compiled.output[..]);
    if !size.is_null() {
        // SAFETY: It is not null, and by the crate's contract may be written.
        unsafe { size.write(output.len()) };
    }
    if output.is_empty() { ptr::null() } else { output.as_ptr().cast() }
}

/// Whether the whole reply came from a cache, or from an identical request in flight.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_result_cached(result: Option<&Reply>) -> bool {
    result.and_then(|result| result.compiled.report.stats.as_ref()).is_some_and(|it| it.cached)
}

/// How many kernels the output has.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_result_kernel_count(result: Option<&Reply>) -> usize {
    result.map_or(0, |result| result.compiled.report.kernels.len())
}

/// One kernel's figures, in the module's order, or NULL past the last.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_result_kernel(result: Option<&Reply>, index: usize) -> Option<&Kernel> {
    quietly(|| result?.typed().kernels.get(index))
}

/// How many diagnostics the report has.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_result_diagnostic_count(result: Option<&Reply>) -> usize {
    result.map_or(0, |result| result.compiled.report.diagnostics.len())
}

/// One diagnostic, or NULL past the last. Errors come first, then warnings, then remarks.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_result_diagnostic(
    result: Option<&Reply>,
    index: usize,
) -> Option<&Diagnostic> {
    quietly(|| result?.typed().diagnostics.get(index))
}

/// How many reasons there are for compiling kernels. It is 0 unless the option "why" was set.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_result_miss_count(result: Option<&Reply>) -> usize {
    quietly(|| Some(result?.typed().misses.len())).unwrap_or(0)
}

/// One reason for compiling some kernels, or NULL past the last.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_result_miss(result: Option<&Reply>, index: usize) -> Option<&Miss> {
    quietly(|| result?.typed().misses.get(index))
}

/// The whole report, as `wavesmith compile --report` writes it.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_result_json(result: Option<&Reply>) -> *const c_char {
    let json = quietly(|| {
        let Reply { compiled, json, .. } = result?;
        Some(json.get_or_init(|| c_string(&report_json(&compiled.report))).as_ptr())
    });
    json.unwrap_or(ptr::null())
}

/// Frees a result.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_result_free(result: Option<Box<Reply>>) {
    drop(result);
}
