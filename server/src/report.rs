//! A reply, in the server's own words, and its form in the caches.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wavesmith_ir::{
    Code, Diagnostic, code_object::KernelResources, diagnostic::any_error, fact::Fact,
    target::Target,
};
use wavesmith_passes::registers::Budget;

#[derive(Clone, Default)]
pub struct Reply {
    pub output: Bytes,
    pub report: Report,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Report {
    pub diagnostics: Vec<Diagnostic>,
    pub kernels: Vec<Kernel>,
    pub functions: Vec<Function>,
    pub stats: Stats,
    pub target: Option<Target>,
    pub code_object_version: u32,
    pub compiler: Identity,
    pub register_limits: Vec<Budget>,
    pub kept_together: Vec<KernelGroup>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct KernelGroup {
    pub kernels: Vec<String>,
    pub reason: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Kernel {
    pub resources: KernelResources,
    pub occupancy: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub kernel: bool,
    pub attributes: Vec<(String, String)>,
    pub divergent_values: Vec<String>,
    pub facts: Vec<Fact>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Stats {
    pub units_total: u32,
    pub units_compiled: u32,
    pub functions_total: u32,
    pub functions_analyzed: u32,
    pub cached: bool,
}

/// Everything besides the request that decides the output.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Identity {
    pub wavesmith: String,
    pub llvm: String,
    pub linker: String,
    pub llvm_major: u32,
}

impl Reply {
    pub fn refusal(diagnostic: Diagnostic) -> Self {
        let report = Report { diagnostics: vec![diagnostic], ..Report::default() };
        Self { output: Bytes::new(), report }
    }

    /// The same reply, for a request that did none of the work.
    pub fn reused(mut self) -> Self {
        let stats = &mut self.report.stats;
        (stats.units_compiled, stats.functions_analyzed, stats.cached) = (0, 0, true);
        self
    }

    /// The report and then the output, so that decoding copies none of the output. The key holds
    /// the digest of this build's source, so no other build ever decodes it.
    pub fn encode(&self) -> Option<Bytes> {
        let mut bytes = postcard::to_stdvec(&self.report).ok()?;
        bytes.reserve_exact(self.output.len());
        bytes.extend_from_slice(&self.output);
        Some(bytes.into())
    }

    pub fn decode(bytes: &Bytes) -> Option<Self> {
        let (report, output) = postcard::take_from_bytes(bytes).ok()?;
        Some(Self { output: bytes.slice_ref(output), report })
    }
}

impl Report {
    pub fn is_refused(&self) -> bool {
        any_error(&self.diagnostics)
    }

    pub fn has(&self, code: Code) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.code == code)
    }
}

/// Whether these findings follow from the input alone, and so may be cached. Limits of time and
/// memory depend on the machine, and a crash may depend on what the worker did before.
pub fn is_repeatable(diagnostics: &[Diagnostic]) -> bool {
    let by_chance = [Code::TimeLimit, Code::MemoryLimit, Code::LlvmCrash, Code::WorkerKilled];
    !diagnostics.iter().any(|diagnostic| by_chance.contains(&diagnostic.code))
}
