//! A reply: the output and the report.

use bytes::Bytes;
use serde::Serialize;
use wavesmith_ir::{
    Code, Diagnostic, Location, Phrase,
    code_object::{CalleeSpills, KernelResources},
    diagnostic::any_error,
    fact::Fact,
    language::Language,
    listing::Listing,
    miss::Miss,
    occupancy::Limits,
    settings::Settings,
    specialization::Specialization,
    target::Target,
};
use wavesmith_passes::{advice::ArgumentAdvice, registers::Budget};

use crate::tidy::tidy;

#[derive(Clone, Default)]
pub struct Reply {
    pub output: Bytes,
    pub report: Report,
}

#[derive(Clone, Default)]
pub struct Report {
    pub diagnostics: Vec<Diagnostic>,
    pub kernels: Vec<Kernel>,
    pub functions: Vec<Function>,
    pub stats: Stats,
    pub target: Option<Target>,
    pub code_object_version: u32,
    pub language: Language,
    pub compiler: Identity,
    pub register_limits: Vec<Budget>,
    /// For each kernel that was specialised.
    pub assumed: Vec<Specialization>,
    pub kept_together: Vec<KernelGroup>,
    /// Unlike all else here, they depend on earlier requests, so no cached reply has any.
    pub misses: Vec<Miss>,
    /// Whether the request asked for details.
    pub details: bool,
}

#[derive(Clone)]
pub struct KernelGroup {
    pub kernels: Vec<String>,
    pub reason: Phrase,
}

#[derive(Clone)]
pub struct Kernel {
    pub resources: KernelResources,
    pub occupancy: Limits,
    pub worth_specializing: Vec<ArgumentAdvice>,
    pub dynamic_lds: bool,
    pub dynamic_lds_bytes: Option<u32>,
    pub callee_spill_bytes: Option<u32>,
    /// `None` for another compiler's code.
    pub callee_spills: Option<Vec<CalleeSpills>>,
    pub location: Option<Location>,
}

#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub kernel: bool,
    pub attributes: Vec<(String, String)>,
    pub divergent_values: Vec<String>,
    pub facts: Vec<Fact>,
    pub callees: Vec<String>,
    pub has_untraced_call: bool,
    pub location: Option<Location>,
    /// Each form that it has, with the kernels of the units that hold it so.
    pub listings: Vec<(Listing, Vec<String>)>,
}

#[derive(Clone, Copy, Default)]
pub struct Stats {
    pub units_total: u32,
    pub units_compiled: u32,
    pub functions_total: u32,
    pub functions_analyzed: u32,
    pub cached: bool,
}

/// Everything besides the request that decides the output.
#[derive(Clone, Default, Serialize)]
pub struct Identity {
    pub wavesmith: String,
    pub llvm: String,
    pub linker: String,
    pub llvm_major: u32,
}

impl Reply {
    pub fn new(output: Bytes, mut report: Report) -> Self {
        tidy(&mut report.diagnostics);
        Self { output: if report.is_refused() { Bytes::new() } else { output }, report }
    }

    pub fn refusal(diagnostic: Diagnostic) -> Self {
        let report = Report { diagnostics: vec![diagnostic], ..Report::default() };
        Self { output: Bytes::new(), report }
    }

    /// The same reply, for a request that did none of the work.
    pub fn reused(mut self) -> Self {
        let stats = &mut self.report.stats;
        (stats.units_compiled, stats.functions_analyzed, stats.cached) = (0, 0, true);
        self.report.misses = Vec::new();
        self
    }
}

impl Report {
    pub fn new(settings: &Settings, compiler: Identity) -> Self {
        Self {
            target: Some(settings.target),
            compiler,
            details: settings.details,
            ..Self::default()
        }
    }

    pub fn is_refused(&self) -> bool {
        any_error(&self.diagnostics)
    }

    /// A fault in Wavesmith itself, whether or not it was recovered from.
    pub fn fault(&self) -> Option<&Diagnostic> {
        self.diagnostics.iter().find(|diagnostic| diagnostic.code == Code::Internal)
    }

    pub fn has(&self, code: Code) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.code == code)
    }
}

/// Whether these findings follow from the input alone, and so may be cached.
pub fn is_repeatable(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().all(|diagnostic| follows_from_input(diagnostic.code))
}

/// Every code is listed, so that a new one is not cached by oversight.
fn follows_from_input(code: Code) -> bool {
    use Code::*;
    match code {
        InvalidTarget | InvalidOption | IgnoredFlag | NotIr | ParseError | TooNew | OlderEngine
        | InvalidIr | WrongTriple | WrongDataLayout | CodeObjectVersion | TargetMismatch
        | UnknownFeature | IllegalFeature | WaveSize | NoKernel | KernelName | UnknownKernel
        | Specialization | KernelNotExported | CallingConvention | AddressSpace | Unsupported
        | UndefinedBehaviour | UnknownIntrinsic | UndefinedSymbol | FileAccess
        | IllegalIntrinsic | FunctionDropped | InvalidAttribute | AttributeCorrected
        | RegisterLimit | FlatAccess | AtomicLoop | DivergentBarrier | DivergentOperand
        | DivergentBranch | Spill | Scratch | LowOccupancy | UnsoundUniformity | Sunk
        | WorthSpecializing | LdsLimit | AllocaMoved | LibraryLink | Llvm => true,
        // The limits that the server inherits are among these, and lld needs files and threads.
        SizeLimit | TimeLimit | MemoryLimit | Link | WorkerKilled => false,
        // A crash may depend on what the worker did before, and each fault of ours must be counted.
        LlvmCrash | Internal => false,
    }
}
