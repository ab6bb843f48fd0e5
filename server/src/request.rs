//! A request, in the server's own words.

use std::time::Duration;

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
}

impl Source {
    pub fn upload(bytes: Bytes) -> Self {
        Self { digest: blake3::hash(&bytes).into(), bytes: Some(bytes) }
    }
}
