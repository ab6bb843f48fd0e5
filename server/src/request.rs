//! A request, in the server's own words.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use wavesmith_ir::settings::Settings;

use crate::workers::Caller;

/// The BLAKE3 digest of a module's bytes.
pub type Digest = [u8; 32];

#[derive(Clone)]
pub struct Request {
    /// The module, then its libraries.
    pub sources: Vec<Source>,
    pub settings: Settings,
    pub llvm_major: Option<u32>,
    /// Whether the engine is to be one of AMD's own builds.
    pub rocm_llvm: bool,
    pub cache_use: CacheUse,
    pub timeout: Option<Duration>,
    /// The name under which its progress can be asked for, if not empty.
    pub id: String,
    pub caller: Caller,
    /// See `Options.variant`. `None` for a module that is no client's, and so has no history.
    pub variant: Option<String>,
    /// Whether the reply is to say why kernels were compiled.
    pub why: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CacheUse {
    Full,
    /// Reads nothing, and replaces what is there.
    Refresh,
    Off,
}

#[derive(Clone)]
pub struct Source {
    pub digest: Digest,
    /// `None` where the client has only offered the digest.
    pub bytes: Option<Bytes>,
    /// Only the history of requests heeds it.
    pub name: Arc<str>,
}

impl Source {
    pub fn upload(bytes: Bytes) -> Self {
        Self { digest: blake3::hash(&bytes).into(), bytes: Some(bytes), name: Arc::default() }
    }
}
