//! What a code object records about its kernels.

use serde::{Deserialize, Serialize};

/// The most GPU memory that a code object may ask for when it is loaded.
pub const MAX_LOADED_BYTES: u64 = 4 << 30;

/// One entry of the `amdhsa.kernels` metadata, with the size of the kernel's symbol.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelResources {
    pub name: String,
    /// `.vgpr_count`, which counts AGPRs in where the two share a register file.
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
    pub vgpr_spills: u32,
    pub sgpr_spills: u32,
    pub lds_bytes: u32,
    pub scratch_bytes: u32,
    pub wavefront_size: u32,
    pub max_work_group_size: u32,
    pub dynamic_stack: bool,
    pub code_bytes: u32,
}
