//! A wide product of two 24-bit numbers first sheds their masks, since the 24-bit multiplier needs
//! none. An addition then turns it into a 32-bit multiply-add, which does.
//!
//! Where a factor is masked, and the other may be narrow, the first is hidden. The product then is
//! a 32-bit multiply-add from the start. `llvm.amdgcn.mul.u24` has no masks to shed, so its result
//! is hidden.

use super::{Erratum, Remedy, Repair, Stage, bounds::free_bits};
use crate::api::{Builder, Instruction, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "multiply-add-masks",
    engines: &[22],
    gpus: |gpu| gpu.major() >= 9,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::MUL, opcode::CALL], hide_factor),
};

/// As deep as LLVM looks for bits that are not needed.
const MAX_DEPTH: u32 = 6;
const MULTIPLIER_BITS: u32 = 24;

fn hide_factor<'m>(repair: &Repair<'m>, product: Instruction<'m>) {
    if !matches!(product.ty().integer_bits(), Some(33..=64)) {
        return;
    }
    if product.is_call() {
        if product.intrinsic() == Some("llvm.amdgcn.mul.u24") {
            let copy = Builder::before(repair.module, product).copy(product);
            repair.replace(product, repair.hide(product, *copy, 32));
        }
        return;
    }
    let is_wide = |factor| free_bits(repair.module, product, factor) > MULTIPLIER_BITS;
    if !product.operands().any(is_wide)
        && let Some(masked) = product.operands().position(|factor| is_masked(factor, MAX_DEPTH))
    {
        repair.hide_operand(product, masked, 30);
    }
}

fn is_masked(value: Value<'_>, depth: u32) -> bool {
    let Some(each) = value.as_instruction().filter(|_| depth > 0) else { return false };
    match each.opcode() {
        opcode::AND | opcode::TRUNC | opcode::UREM | opcode::LSHR | opcode::ASHR => true,
        opcode::LOAD | opcode::PHI | opcode::CALL => {
            matches!(each.ty().integer_bits(), Some(17..32))
        }
        _ => each.operands().any(|operand| is_masked(operand, depth - 1)),
    }
}
