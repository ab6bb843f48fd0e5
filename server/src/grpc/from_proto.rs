//! Turns protobuf messages into requests.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use bytes::Bytes;
use tonic::Status;
use wavesmith_ir::{
    Code, Diagnostic, Phrase,
    gpu::is_feature,
    say,
    settings::{
        Compression, Goal, Lto, MathControls, RegisterLimit, Settings, Tuning, World,
        split_features, wave_size_of,
    },
    target::Target,
};
use wavesmith_proto::v1;

use crate::{
    request::{CacheUse, Request, Source},
    workers::{Caller, Priority},
};

/// A module and its libraries.
pub const MAX_SOURCES: usize = 257;
const MAX_ID_BYTES: usize = 128;
const MAX_NAME_BYTES: usize = 1024;
const MAX_FEATURES: usize = 1024;
const MAX_CODE_OBJECT_BYTES: usize = 16 << 20;

/// What the calls that take a module have in common.
#[derive(Clone)]
pub struct Fields {
    /// The module, then its libraries.
    pub sources: Vec<Source>,
    pub target: String,
    pub goal: Goal,
    pub options: v1::Options,
    pub request_id: String,
    /// Whether the module is the client's, and not one that the server wrote for a question.
    pub is_clients: bool,
    pub retarget: bool,
    pub code_object: Option<Bytes>,
}

pub fn goal(emit: i32) -> Result<Goal, Status> {
    match v1::Emit::try_from(emit) {
        Ok(v1::Emit::Unspecified | v1::Emit::Hsaco) => Ok(Goal::Hsaco),
        Ok(v1::Emit::Object) => Ok(Goal::Object),
        Ok(v1::Emit::Assembly) => Ok(Goal::Assembly),
        Ok(v1::Emit::Llvm) => Ok(Goal::Llvm),
        Err(_) => Err(Status::invalid_argument(format!(
            "emit is {emit}, which this server does not know"
        ))),
    }
}

/// A mistake here is the user's, and gets a report.
pub fn request(fields: Fields, mut caller: Caller) -> Result<Request, Diagnostic> {
    let options = fields.options;
    if fields.sources.len() > MAX_SOURCES || options.features.len() > MAX_FEATURES {
        let libraries = MAX_SOURCES - 1;
        let message = say::too_many_inputs(libraries, MAX_FEATURES);
        return Err(Diagnostic::error(Code::SizeLimit, message));
    }
    match options.priority() {
        v1::Priority::Unspecified => {}
        v1::Priority::Interactive => caller.priority = Priority::Interactive,
        v1::Priority::Batch => caller.priority = Priority::Batch,
    }
    let settings = settings(Target::parse(&fields.target)?, fields.goal, &options)?;
    Ok(Request {
        sources: fields.sources,
        settings: Settings {
            retarget: fields.retarget,
            code_object: fields.code_object,
            ..settings
        },
        llvm_major: stated(options.llvm_major),
        rocm_llvm: options.rocm_llvm,
        cache_use: if options.no_cache { CacheUse::Off } else { CacheUse::Full },
        timeout: stated(options.timeout_ms).map(|limit| Duration::from_millis(limit.into())),
        id: fields.request_id,
        variant: fields.is_clients.then_some(options.variant),
        why: options.why,
        caller,
    })
}

pub fn request_id(id: String) -> Result<String, Status> {
    match id.len() > MAX_ID_BYTES {
        true => {
            Err(Status::invalid_argument(format!("request_id is over {MAX_ID_BYTES} bytes long")))
        }
        false => Ok(id),
    }
}

pub fn code_object(request: &v1::AnalyzeRequest) -> Result<Option<Bytes>, Status> {
    match request.code_object.len() {
        0 => Ok(None),
        _ if !request.more_targets.is_empty() => {
            Err(Status::invalid_argument("a code object is for one target"))
        }
        1..=MAX_CODE_OBJECT_BYTES => Ok(Some(request.code_object.clone())),
        _ => Err(Status::invalid_argument("a code object may have at most 16 MiB")),
    }
}

pub fn upload_bytes(module: &v1::Module) -> usize {
    match &module.source {
        Some(v1::module::Source::Data(bytes)) => bytes.len(),
        _ => 0,
    }
}

/// Hashes an upload. A mistake here is the client program's, and gets a gRPC error.
pub fn source(module: v1::Module) -> Result<Source, Status> {
    let name = self::name(&module.name);
    match module.source {
        Some(v1::module::Source::Data(bytes)) => Ok(Source { name, ..Source::upload(bytes) }),
        Some(v1::module::Source::Digest(digest)) => match digest[..].try_into() {
            Ok(digest) => Ok(Source { digest, bytes: None, name }),
            Err(_) => Err(Status::invalid_argument("a digest is 32 bytes of BLAKE3")),
        },
        None => Err(Status::invalid_argument("a module needs its data or its digest")),
    }
}

/// The end of a path says most.
pub fn name(name: &str) -> Arc<str> {
    let mut starts = name.len().saturating_sub(MAX_NAME_BYTES)..;
    starts.find_map(|start| name.get(start..)).unwrap_or_default().into()
}

fn register_limits(limits: &[v1::RegisterLimit]) -> Vec<RegisterLimit> {
    let mut merged: BTreeMap<&str, RegisterLimit> = BTreeMap::new();
    for v1::RegisterLimit { kernel, vgprs, sgprs } in limits {
        let none = || RegisterLimit { kernel: kernel.clone(), vgprs: None, sgprs: None };
        let limit = merged.entry(kernel).or_insert_with(none);
        (limit.vgprs, limit.sgprs) = (vgprs.or(limit.vgprs), sgprs.or(limit.sgprs));
    }
    merged.into_values().collect()
}

fn settings(target: Target, goal: Goal, options: &v1::Options) -> Result<Settings, Diagnostic> {
    let invalid = |message: Phrase| Err(Diagnostic::error(Code::InvalidOption, message));
    let opt_level = match options.opt_level.unwrap_or(3) {
        level @ 0..=3 => level as u8,
        level => return invalid(say::unknown_opt_level(level)),
    };
    let code_object_version = stated(options.code_object_version);
    if let Some(version) = code_object_version.filter(|version| !(4..=6).contains(version)) {
        let message = say::unknown_code_object_version(version);
        return Err(Diagnostic::error(Code::CodeObjectVersion, message));
    }
    let requested = options.features.join(",");
    let wave_size = stated(options.wavefront_size).or(wave_size_of(&requested));
    let gpu = target.gpu;
    if let Some(size) = wave_size.filter(|size| !gpu.wave_sizes().contains(size)) {
        let message = say::no_such_wave_size(gpu.name(), size);
        return Err(Diagnostic::error(Code::WaveSize, message));
    }

    let mut features: Vec<String> = Vec::new();
    for (name, on) in split_features(&requested) {
        let size = name.strip_prefix("wavefrontsize").and_then(|size| size.parse().ok());
        if on && !is_feature(name) {
            let message = say::unknown_feature(name);
            return Err(Diagnostic::error(Code::UnknownFeature, message));
        } else if !is_feature(name) {
            // Such a name asks for nothing, and goes on only to be warned of. The list stays short.
            features.extend((features.len() < 16).then(|| format!("-{name}")));
        } else if matches!(name, "xnack" | "sramecc") {
            return invalid(say::feature_of_target_id(name, gpu.name()));
        } else if on && !gpu.accepts(name) {
            let message = say::feature_lacking(name, gpu.name());
            return Err(Diagnostic::error(Code::IllegalFeature, message));
        } else if size.is_some() && on != (size == wave_size) {
            return invalid(say::two_wave_sizes_requested());
        } else if size.is_none() {
            features.retain(|earlier| &earlier[1..] != name);
            features.push(format!("{}{name}", if on { '+' } else { '-' }));
        }
    }
    let (kernels, specializations) = super::specialization::from_proto(options)?;
    let math = options.math.unwrap_or_default();
    Ok(Settings {
        target,
        goal,
        opt_level,
        run_optimiser: !options.no_opt,
        strip_debug: options.strip_debug,
        world: if options.open_world || goal == Goal::Object { World::Open } else { World::Closed },
        features,
        wave_size,
        code_object_version,
        math: MathControls {
            unsafe_math: math.unsafe_math,
            finite_only: math.finite_only,
            denormals_are_zero: math.denormals_are_zero,
            approximate_sqrt: math.approximate_sqrt,
        },
        register_limits: register_limits(&options.register_limits),
        global_isel: options.global_isel,
        assume_divergent: options.assume_divergent,
        retarget: false,
        cautious: false,
        keep_ir: false,
        is_recorded: false,
        whole_module: options.whole_module,
        details: options.details,
        dynamic_lds_bytes: options.dynamic_lds_bytes,
        fuse_fp: options.fuse_fp,
        inline_all: options.inline_all,
        lto: match known::<v1::Lto>("lto", options.lto)? {
            v1::Lto::Unspecified => None,
            v1::Lto::Full => Some(Lto::Full),
            v1::Lto::Link => Some(Lto::Link),
        },
        tuning: Tuning {
            no_loop_vectoriser: options.no_vectorize_loops,
            no_slp_vectoriser: options.no_vectorize_slp,
            unroll_loops: options.unroll_loops,
        },
        compress_debug: match known::<v1::Compression>("compress_debug", options.compress_debug)? {
            v1::Compression::Unspecified => None,
            v1::Compression::Zlib => Some(Compression::Zlib),
            v1::Compression::Zstd => Some(Compression::Zstd),
        },
        kernels_optional: options.kernels_optional,
        kernels,
        specializations,
        code_object: None,
        llvm_flags: crate::flags::canonical(&options.llvm_flags)?,
    })
}

fn known<E: TryFrom<i32>>(field: &str, number: i32) -> Result<E, Diagnostic> {
    E::try_from(number).map_err(|_| {
        let message = say::unknown_choice(field, number.to_string());
        Diagnostic::error(Code::InvalidOption, message)
    })
}

fn stated(number: u32) -> Option<u32> {
    (number != 0).then_some(number)
}
