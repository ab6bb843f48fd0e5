//! Turns protobuf messages into requests.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    time::Duration,
};

use tonic::transport::server::UdsConnectInfo;
use wavesmith_ir::{
    Code, Diagnostic,
    diagnostic::excerpt,
    gpu::is_feature,
    settings::{Goal, MathControls, Settings, World, split_features, wave_size_of},
    target::Target,
};
use wavesmith_proto::v1;

use crate::{
    request::{Request, Source},
    workers::{Caller, Priority},
};

const MAX_LIBRARIES: usize = 256;
const MAX_ID_BYTES: usize = 128;

/// What `Compile` and `Analyze` have in common.
pub struct Fields {
    pub module: Option<v1::Module>,
    pub libraries: Vec<v1::Module>,
    pub target: String,
    pub goal: Goal,
    pub options: Option<v1::Options>,
    pub request_id: String,
}

impl Fields {
    pub fn upload_bytes(&self) -> usize {
        let size = |module: &v1::Module| match &module.source {
            Some(v1::module::Source::Data(bytes)) => bytes.len(),
            _ => 0,
        };
        self.module.iter().chain(&self.libraries).map(size).sum()
    }
}

pub enum Rejection {
    /// A mistake of the user's, which gets a report.
    Refused(Box<Diagnostic>),
    /// A mistake of the client program's, which gets a gRPC error.
    Malformed(String),
}

impl From<Diagnostic> for Rejection {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Refused(Box::new(diagnostic))
    }
}

/// A client is a TCP connection, or a process at a Unix socket.
pub fn caller<T>(request: &tonic::Request<T>) -> Caller {
    let local = request.extensions().get::<UdsConnectInfo>();
    let peer = (request.remote_addr(), local.and_then(|info| info.peer_cred?.pid()));
    let client = BuildHasherDefault::<DefaultHasher>::default().hash_one(peer);
    Caller { client, priority: Priority::Interactive }
}

pub fn goal(emit: i32) -> Result<Goal, String> {
    match v1::Emit::try_from(emit) {
        Ok(v1::Emit::Unspecified | v1::Emit::Hsaco) => Ok(Goal::Hsaco),
        Ok(v1::Emit::Object) => Ok(Goal::Object),
        Ok(v1::Emit::Assembly) => Ok(Goal::Assembly),
        Ok(v1::Emit::Llvm) => Ok(Goal::Llvm),
        Err(_) => Err(format!("emit is {emit}, which this server does not know")),
    }
}

/// Hashes whatever was uploaded.
pub fn request(fields: Fields, caller: Caller) -> Result<Request, Rejection> {
    if fields.request_id.len() > MAX_ID_BYTES {
        return Err(Rejection::Malformed(format!("request_id is over {MAX_ID_BYTES} bytes long")));
    }
    if fields.libraries.len() > MAX_LIBRARIES {
        let message = format!("a request may have at most {MAX_LIBRARIES} libraries");
        return Err(Diagnostic::error(Code::SizeLimit, message).into());
    }
    let options = fields.options.unwrap_or_default();
    Ok(Request {
        settings: settings(Target::parse(&fields.target)?, fields.goal, &options)?,
        module: source(fields.module.unwrap_or_default())?,
        libraries: fields.libraries.into_iter().map(source).collect::<Result<_, _>>()?,
        llvm_major: stated(options.llvm_major),
        use_cache: !options.no_cache,
        timeout: stated(options.timeout_ms).map(|limit| Duration::from_millis(limit.into())),
        id: fields.request_id,
        caller,
    })
}

fn source(module: v1::Module) -> Result<Source, Rejection> {
    match module.source {
        Some(v1::module::Source::Data(bytes)) => {
            Ok(Source { digest: blake3::hash(&bytes).into(), bytes: Some(bytes) })
        }
        Some(v1::module::Source::Digest(digest)) => match digest[..].try_into() {
            Ok(digest) => Ok(Source { digest, bytes: None }),
            Err(_) => Err(Rejection::Malformed("a digest is 32 bytes of BLAKE3".into())),
        },
        None => Err(Rejection::Malformed("a module needs its data or its digest".into())),
    }
}

fn settings(target: Target, goal: Goal, options: &v1::Options) -> Result<Settings, Diagnostic> {
    let invalid = |message: String| Err(Diagnostic::error(Code::InvalidOption, message));
    let opt_level = match options.opt_level.unwrap_or(3) {
        level @ 0..=3 => level as u8,
        level => return invalid(format!("the optimisation level is {level}; it must be 0 to 3")),
    };
    let code_object_version = stated(options.code_object_version);
    if let Some(version) = code_object_version.filter(|version| !(4..=6).contains(version)) {
        let message = format!("unsupported code object version {version}; it must be 4, 5 or 6");
        return Err(Diagnostic::error(Code::CodeObjectVersion, message));
    }
    let requested = options.features.join(",");
    let wave_size = stated(options.wavefront_size).or(wave_size_of(&requested));
    let gpu = target.gpu;
    if let Some(size) = wave_size.filter(|size| !gpu.wave_sizes().contains(size)) {
        let message = format!("{} has no wavefrontsize{size}", gpu.name());
        return Err(Diagnostic::error(Code::WaveSize, message));
    }

    let mut features: Vec<String> = Vec::new();
    for (name, on) in split_features(&requested) {
        let size = name.strip_prefix("wavefrontsize").and_then(|size| size.parse().ok());
        if !is_feature(name) {
            let message = format!("\"{}\" is no known feature", excerpt(name));
            return Err(Diagnostic::error(Code::UnknownFeature, message));
        } else if matches!(name, "xnack" | "sramecc") {
            return invalid(format!(
                "{name} belongs in the target ID, as in {}:{name}+",
                gpu.name()
            ));
        } else if on && !gpu.accepts(name) {
            let message = format!("the request asks for {name}, which {} lacks", gpu.name());
            return Err(Diagnostic::error(Code::IllegalFeature, message));
        } else if size.is_some() && on != (size == wave_size) {
            return invalid(
                "the request must ask for one of wavefrontsize32 and wavefrontsize64".into(),
            );
        } else if size.is_none() {
            features.retain(|earlier| &earlier[1..] != name);
            features.push(format!("{}{name}", if on { '+' } else { '-' }));
        }
    }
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
        ..Settings::new(target)
    })
}

fn stated(number: u32) -> Option<u32> {
    (number != 0).then_some(number)
}
