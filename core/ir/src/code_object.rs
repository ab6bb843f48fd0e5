//! What a code object records about its kernels.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{gpu::Gpu, positions::Positions};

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

/// What a function that was not inlined spills. No code object records it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CalleeSpills {
    pub function: String,
    /// The places where the register allocator spills, vector and scalar registers alike.
    pub spills: u32,
    /// The scratch of its frame that holds registers, spilled or saved for its caller.
    pub bytes: u32,
}

/// All that the linker needs to put a code object together from the objects of batches.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Selection {
    pub pieces: Vec<Piece>,
    /// The units, in the order of their code.
    pub members: Vec<Member>,
    pub padding: Option<Padding>,
    /// Whether the units' own functions were all in comdats. LLVM then pads only if a callee is left.
    pub has_only_comdats: bool,
}

/// What follows the last function, so that a prefetch past its end finds something harmless. LLVM
/// writes it only after a section that all functions share.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Padding {
    pub instruction: u32,
    /// It fills the last line of the instruction cache, and then this many.
    pub lines: u64,
    pub line_bytes: u64,
}

impl Padding {
    pub fn of(gpu: &Gpu) -> Option<Self> {
        const NOP: u32 = 0xBF80_0000;
        const CODE_END: u32 = 0xBF9F_0000;
        let line_bytes = if gpu.major() >= 11 { 128 } else { 64 };
        match gpu.has("gfx90a-insts") {
            true => Some(Self { instruction: NOP, lines: 16, line_bytes }),
            false => {
                (gpu.major() >= 10).then_some(Self { instruction: CODE_END, lines: 3, line_bytes })
            }
        }
    }
}

/// The object of a batch, which may also hold units that are not wanted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Piece {
    pub object: Bytes,
    pub positions: Positions,
    /// Whether its debug information has the module's lists of types and variables.
    pub has_lists: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Member {
    pub piece: usize,
    /// The symbols that the code object must hold, with all that they refer to.
    pub kept: Vec<Vec<u8>>,
    /// Those that it holds if another unit refers to them.
    pub offered: Vec<Vec<u8>>,
}
