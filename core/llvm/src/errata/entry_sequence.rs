//! On gfx1250 a kernel's first vector memory instruction must stand alone, outside any clause.
//!
//! Each kernel starts with the two instructions that later engines put there.

use wavesmith_ir::say;

use super::{Erratum, Remedy, Repair, Stage};
use crate::api::Function;

pub const ERRATUM: Erratum = Erratum {
    name: "entry-sequence",
    engines: &[22],
    gpus: |gpu| gpu.has("gfx1250-insts"),
    stage: Stage::Edited,
    remedy: Remedy::Function(prepend),
};

/// `global_wb`, then `v_nop`.
const SEQUENCE: [u32; 4] = [0xEE0B_007C, 0, 0, 0x7E00_0000];

fn prepend<'m>(repair: &Repair<'m>, function: Function<'m>) {
    let code = SEQUENCE.map(u32::to_le_bytes);
    if function.is_kernel()
        && !function.begin_with(repair.module, code.as_flattened())
        && let Some(first) = function.instructions().next()
    {
        let does = say::has_prologue_data();
        repair.refuse(first, does, say::use_llvm_23());
    }
}
