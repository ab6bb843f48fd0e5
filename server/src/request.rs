//! A request, in the server's own words.

use std::time::Duration;

use bytes::Bytes;
use wavesmith_ir::settings::Settings;

use crate::workers::Caller;

/// The BLAKE3 digest of a module's bytes.
pub type Digest = [u8; 32];

#[derive(Clone)]
pub struct Request {
    pub module: Source,
    pub libraries: Vec<Source>,
    pub settings: Settings,
    pub llvm_major: Option<u32>,
    pub use_cache: bool,
    pub timeout: Option<Duration>,
    /// The name under which its progress can be asked for, if not empty.
    pub id: String,
    pub caller: Caller,
}

impl Request {
    /// The module, then its libraries.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        std::iter::once(&self.module).chain(&self.libraries)
    }
}

#[derive(Clone)]
pub struct Source {
    pub digest: Digest,
    /// `None` where the client has only offered the digest.
    pub bytes: Option<Bytes>,
}
