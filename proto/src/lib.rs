//! The `wavesmith.v1` gRPC interface, generated from the `.proto` files beside this crate.

#[allow(clippy::large_enum_variant, reason = "the large variant is the usual one")]
pub mod v1 {
    tonic::include_proto!("wavesmith.v1");

    /// This release's `GetCapabilitiesResponse.revision`.
    pub const REVISION: u32 = 2;
    /// The first that knows `Options.lto`, and the options up to `rocm_llvm`.
    pub const LTO_REVISION: u32 = 1;
    /// The first that knows `Options.kernels` and `Options.specializations`.
    pub const SPECIALIZING_REVISION: u32 = 2;
}

pub mod encoded;
mod frugal;
pub mod phrases;

/// The encoded `FileDescriptorSet` of the interface, with its comments, for reflection and JSON.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
