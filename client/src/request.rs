//! What a client asks for.

use std::{fmt, io, iter};

use bytes::Bytes;

use wavesmith_ir::say;

use crate::proto::{self, Diagnostic, Emit, Options, Report, module::Source};

/// The most that a module and its libraries may hold together.
pub const MAX_INPUT_BYTES: u64 = 256 << 20;
/// The most that [`Request::code_object`] may hold.
pub const MAX_CODE_OBJECT_BYTES: u64 = 16 << 20;

/// LLVM IR, as text or bitcode. Clones share the bytes and the digest.
#[derive(Clone)]
pub struct Module {
    name: String,
    data: Bytes,
    digest: Bytes,
}

impl Module {
    /// Hashes `data`. `name` is what diagnostics call the module.
    pub fn new(name: impl Into<String>, data: impl Into<Bytes>) -> Self {
        let data = data.into();
        let digest = Bytes::copy_from_slice(blake3::hash(&data).as_bytes());
        Self { name: name.into(), data, digest }
    }

    /// The same contents, which are not hashed again.
    #[must_use]
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn data(&self) -> &Bytes {
        &self.data
    }

    /// The 32-byte BLAKE3 digest of the data.
    pub fn digest(&self) -> &Bytes {
        &self.digest
    }

    pub(crate) fn to_proto(&self, upload: &Upload) -> proto::Module {
        let source = match upload.includes(self) {
            true => Source::Data(self.data.clone()),
            false => Source::Digest(self.digest.clone()),
        };
        proto::Module { source: Some(source), name: self.name.clone() }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Module({:?}, {} bytes)", self.name, self.data.len())
    }
}

/// One module to compile or analyse. Start with [`Request::new`], then set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    pub module: Module,
    /// An AMD target ID, such as `gfx942` or `gfx90a:xnack-`.
    pub target: String,
    /// Further targets that `analyze` checks the module against, in `Report::targets`.
    pub more_targets: Vec<String>,
    pub options: Options,
    /// Libraries from which the definitions that the module needs are linked.
    pub libraries: Vec<Module>,
    /// What `compile` returns.
    pub emit: Emit,
    /// Whether `analyze` lists every divergent value.
    pub values: bool,
    /// What another compiler made of the module, whose figures `analyze` then gives. May be empty.
    pub code_object: Bytes,
    /// The name by which `progress` finds the request; see [`random_request_id`]. May be empty.
    /// A batch does not use it.
    pub request_id: String,
}

impl Request {
    /// A request for a code object at `-O3`.
    pub fn new(module: Module, target: impl Into<String>) -> Self {
        Self {
            module,
            target: target.into(),
            more_targets: Vec::new(),
            options: Options::default(),
            libraries: Vec::new(),
            emit: Emit::Hsaco,
            values: false,
            code_object: Bytes::new(),
            request_id: String::new(),
        }
    }

    /// The module, then its libraries.
    pub(crate) fn modules(&self) -> impl Iterator<Item = &Module> {
        iter::once(&self.module).chain(&self.libraries)
    }

    pub(crate) fn input_bytes(&self) -> u64 {
        self.modules().map(|module| module.data.len() as u64).sum()
    }

    /// A server passes over the options that it does not know. Each reply says how much it knew, since
    /// the replicas behind one address may differ.
    pub(crate) fn check_revision(&self, revision: u32) -> Result<(), crate::Error> {
        let is_plain = self.options.kernels.is_empty() && self.options.specializations.is_empty();
        match is_plain || revision >= proto::SPECIALIZING_REVISION {
            true => Ok(()),
            false => Err(crate::Error::TOO_OLD),
        }
    }

    pub(crate) fn to_compile(&self, upload: &Upload, timeout_ms: u32) -> proto::CompileRequest {
        proto::CompileRequest {
            module: Some(self.module.to_proto(upload)),
            target: self.target.clone(),
            emit: self.emit.into(),
            options: Some(Options { timeout_ms, ..self.options.clone() }),
            libraries: self.libraries.iter().map(|library| library.to_proto(upload)).collect(),
            request_id: self.request_id.clone(),
        }
    }

    pub(crate) fn to_analyze(&self, upload: &Upload, timeout_ms: u32) -> proto::AnalyzeRequest {
        proto::AnalyzeRequest {
            module: Some(self.module.to_proto(upload)),
            target: self.target.clone(),
            options: Some(Options { timeout_ms, ..self.options.clone() }),
            libraries: self.libraries.iter().map(|library| library.to_proto(upload)).collect(),
            request_id: self.request_id.clone(),
            values: self.values,
            code_object: self.code_object.clone(),
            more_targets: self.more_targets.clone(),
        }
    }
}

/// Which modules travel as bytes. The rest travel as digests.
#[derive(Debug, PartialEq)]
pub(crate) enum Upload {
    Nothing,
    Listed(Vec<Bytes>),
    Everything,
}

impl Upload {
    pub(crate) fn first(options: &Options) -> Self {
        if options.no_cache { Self::Everything } else { Self::Nothing }
    }

    pub(crate) fn includes(&self, module: &Module) -> bool {
        match self {
            Self::Nothing => false,
            Self::Listed(missing) => missing.contains(&module.digest),
            Self::Everything => true,
        }
    }

    /// What to send after a reply that lists `missing`. A second such reply means that the server
    /// dropped a module or that another replica answered. Either can recur, so everything goes.
    pub(crate) fn next(&self, missing: Vec<Bytes>) -> Option<Self> {
        match self {
            Self::Nothing => Some(Self::Listed(missing)),
            Self::Listed(_) => Some(Self::Everything),
            Self::Everything => None,
        }
    }
}

/// A name for a request that other clients cannot guess.
pub fn random_request_id() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

/// The refusal of input beyond [`MAX_INPUT_BYTES`], which is never sent to a server.
pub fn size_limit_report(module_name: &str) -> Report {
    let message = say::module_too_large(module_name, MAX_INPUT_BYTES >> 20, MAX_INPUT_BYTES);
    let diagnostic = Diagnostic::error("size-limit", &message);
    Report {
        refused: true,
        diagnostics: vec![diagnostic],
        stats: Some(proto::Stats::default()),
        ..Report::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn uploaded(request: &Request, upload: &Upload) -> Vec<String> {
        let message = request.to_compile(upload, 0);
        let modules = message.module.into_iter().chain(message.libraries);
        modules.filter(|m| matches!(m.source, Some(Source::Data(_)))).map(|m| m.name).collect()
    }

    #[test]
    fn uploads_nothing_then_what_is_missing_then_everything() {
        let mut request = Request::new(Module::new("main", "1"), "gfx942");
        request.libraries = vec![Module::new("a", "2"), Module::new("b", "3")];
        let missing = vec![request.libraries[1].digest().clone()];

        let first = Upload::first(&request.options);
        assert!(uploaded(&request, &first).is_empty());
        let second = first.next(missing.clone()).unwrap();
        assert_eq!(uploaded(&request, &second), ["b"]);
        let third = second.next(missing.clone()).unwrap();
        assert_eq!(uploaded(&request, &third), ["main", "a", "b"]);
        assert_eq!(third.next(missing), None);
    }

    #[test]
    fn no_cache_uploads_at_once() {
        let options = Options { no_cache: true, ..Options::default() };
        assert_eq!(Upload::first(&options), Upload::Everything);
    }
}
