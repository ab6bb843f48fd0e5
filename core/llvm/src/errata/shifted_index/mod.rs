//! Alias analysis takes `(bits - 0x4b000000) << 2` apart into terms, and believes that none of them
//! overflows if the whole does not. It then finds the access to be outside its array.
//!
//! Such an index is hidden. One pass can both learn a term's value and ask alias analysis, so it is
//! enough that a term may turn out to be that vast.

mod terms;

use wavesmith_ir::view::AddressSpace;

use self::terms::Terms;
use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Function, Instruction, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "shifted-index",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Function(|repair, function| {
        if repair.is_optimised(function) {
            let offsets = function.instructions().filter(|each| each.opcode() == opcode::GEP);
            hide_doubtful(repair, function, &Vec::from_iter(offsets));
        }
    }),
};

/// `offsets` are the function's `getelementptr`s.
pub fn hide_doubtful<'m>(repair: &Repair<'m>, function: Function<'m>, offsets: &[Instruction<'m>]) {
    let mut terms = Terms::new(repair.module, function);
    for &offset in offsets {
        let Some(space) = offset.ty().element_space() else { continue };
        let is_wide = space == AddressSpace::FLAT || space.is_global_memory();
        // Half of what overflows.
        let vast = if is_wide { 1 << 62 } else { 1 << 30 };
        for (position, index) in offset.operands().enumerate().skip(1) {
            let size = terms.under_factor(index);
            if size > 0 && size.saturating_mul(stride(repair, offset, position)) >= vast {
                repair.hide_operand(offset, position, 32);
            }
        }
    }
}

/// The optimiser may merge it into the shift.
fn stride<'m>(repair: &Repair<'m>, offset: Instruction<'m>, position: usize) -> u64 {
    let scaled = offset.as_gep(repair.module.layout()).map(|it| it.scaled).unwrap_or_default();
    scaled.into_iter().find(|&(at, _)| at as usize == position).map_or(1, |(_, stride)| stride)
}
