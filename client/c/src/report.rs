//! The report's kernels, diagnostics and misses, as C structs.

use std::ffi::{CString, c_char};

use wavesmith_client::proto::{self, Report};

use crate::status::c_string;

/// What a kernel needs in order to run. Only the library makes one, and later releases may add
/// fields at its end.
#[repr(C)]
pub struct Kernel {
    /// The size of this struct in the library that is running. A field beyond it is not there.
    pub struct_size: usize,
    /// The name by which a runtime finds the kernel.
    pub name: *const c_char,
    /// Vector registers for each lane, with the AGPRs where they share the register file.
    pub vgprs: u32,
    /// Accumulation registers for each lane.
    pub agprs: u32,
    /// Scalar registers for each wave.
    pub sgprs: u32,
    /// Vector registers that its own code spills.
    pub vgpr_spills: u32,
    /// Scalar registers that its own code spills.
    pub sgpr_spills: u32,
    /// LDS for each work-group, without what is added at launch.
    pub lds_bytes: u32,
    /// Scratch memory for each lane.
    pub scratch_bytes: u32,
    /// The size of its own machine code, without its callees.
    pub code_bytes: u32,
    /// The most waves that fit on one SIMD.
    pub occupancy: u32,
    /// The most waves that any kernel gets on this GPU.
    pub max_occupancy: u32,
    /// 32 or 64.
    pub wavefront_size: u32,
    /// The largest work-group that it may be launched with.
    pub max_work_group_size: u32,
    /// Whether its stack can outgrow `scratch_bytes`.
    pub dynamic_stack: bool,
    /// Whether it uses LDS whose size is given at launch.
    pub dynamic_lds: bool,
}

/// One finding about a module or a request. Only the library makes one, and later releases may add
/// fields at its end. A string that is unknown is empty. Any may quote the module.
#[repr(C)]
pub struct Diagnostic {
    /// The size of this struct in the library that is running. A field beyond it is not there.
    pub struct_size: usize,
    /// "error", "warning" or "remark".
    pub severity: *const c_char,
    /// A stable name for this kind of finding, such as "undefined-symbol".
    pub code: *const c_char,
    /// The finding, in full.
    pub message: *const c_char,
    /// Details and advice, each on a line of its own.
    pub notes: *const c_char,
    /// The function that it concerns.
    pub function: *const c_char,
    /// The source file. It is empty for a place in the module's own text.
    pub file: *const c_char,
    /// Counted from 1; 0 if unknown.
    pub line: u32,
    /// Counted from 1; 0 if unknown.
    pub column: u32,
    /// Above 0 for a remark that says what to change. It ranks such remarks by their cost.
    pub weight: u32,
}

/// One thing that has changed since the last request of the same name, and had kernels compiled
/// again. Only the library makes one, and later releases may add fields at its end.
#[repr(C)]
pub struct Miss {
    /// The size of this struct in the library that is running. A field beyond it is not there.
    pub struct_size: usize,
    /// Their names, each on a line of its own.
    pub kernels: *const c_char,
    /// A stable name for this kind of reason, such as "function" or "option".
    pub kind: *const c_char,
    /// The symbol, option or library that changed. It may be empty.
    pub subject: *const c_char,
    /// The reason, in words.
    pub message: *const c_char,
}

pub(crate) struct Typed {
    pub(crate) kernels: Vec<Kernel>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) misses: Vec<Miss>,
    _texts: Texts,
}

/// Owns the strings to which the structs point.
#[derive(Default)]
struct Texts(Vec<CString>);

impl Typed {
    pub(crate) fn new(report: &Report) -> Self {
        let mut texts = Texts::default();
        Self {
            kernels: report.kernels.iter().map(|it| kernel(it, &mut texts)).collect(),
            diagnostics: report.diagnostics.iter().map(|it| diagnostic(it, &mut texts)).collect(),
            misses: report.misses.iter().flat_map(|it| misses(it, &mut texts)).collect(),
            _texts: texts,
        }
    }
}

impl Texts {
    fn keep(&mut self, text: &str) -> *const c_char {
        self.0.push(c_string(text));
        self.0[self.0.len() - 1].as_ptr()
    }
}

fn kernel(kernel: &proto::Kernel, texts: &mut Texts) -> Kernel {
    Kernel {
        struct_size: size_of::<Kernel>(),
        name: texts.keep(&kernel.name),
        vgprs: kernel.vgprs,
        agprs: kernel.agprs,
        sgprs: kernel.sgprs,
        vgpr_spills: kernel.vgpr_spills,
        sgpr_spills: kernel.sgpr_spills,
        lds_bytes: kernel.lds_bytes,
        scratch_bytes: kernel.scratch_bytes,
        code_bytes: kernel.code_bytes,
        occupancy: kernel.occupancy,
        max_occupancy: kernel.max_occupancy,
        wavefront_size: kernel.wavefront_size,
        max_work_group_size: kernel.max_work_group_size,
        dynamic_stack: kernel.dynamic_stack,
        dynamic_lds: kernel.dynamic_lds,
    }
}

fn misses(miss: &proto::Miss, texts: &mut Texts) -> Vec<Miss> {
    let kernels = texts.keep(&miss.kernels.join("\n"));
    let of_reason = |reason: &proto::MissReason| Miss {
        struct_size: size_of::<Miss>(),
        kernels,
        kind: texts.keep(&reason.kind),
        subject: texts.keep(&reason.subject),
        message: texts.keep(&reason.message),
    };
    miss.reasons.iter().map(of_reason).collect()
}

fn diagnostic(diagnostic: &proto::Diagnostic, texts: &mut Texts) -> Diagnostic {
    let location = diagnostic.location.clone().unwrap_or_default();
    Diagnostic {
        struct_size: size_of::<Diagnostic>(),
        severity: texts.keep(&diagnostic.severity),
        code: texts.keep(&diagnostic.code),
        message: texts.keep(&diagnostic.message),
        notes: texts.keep(&diagnostic.notes.join("\n")),
        function: texts.keep(&diagnostic.function),
        file: texts.keep(&location.file),
        line: location.line,
        column: location.column,
        weight: diagnostic.weight,
    }
}
