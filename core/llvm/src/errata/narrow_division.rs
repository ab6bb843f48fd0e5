//! Where operands are known to be narrow, a division is done in fewer bits than it needs: in `float`
//! for 23 and 24 bits, which can be one off; in the operands' own bits for the least number over -1,
//! which overflows; and as unsigned for a number that is only narrow as a signed one. LLVM 23 has
//! such faults only in code that it does not optimise.
//!
//! The dividend's low bits are hidden, so it is no longer narrow. A 64-bit division that 32 bits
//! can do is still done in 32.

use super::{
    Erratum, Remedy, Repair, Stage,
    bounds::{free_bits, is_unbounded},
    every_gpu,
};
use crate::api::{self, Instruction, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "narrow-division",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::UDIV, opcode::SDIV, opcode::UREM, opcode::SREM], widen),
};

/// Up to this many bits, only the overflow is left, and the division may stay in `float`.
const EXACT_IN_FLOAT: u32 = 16;

fn widen<'m>(repair: &Repair<'m>, division: Instruction<'m>) {
    let (function, ty) = (division.function(), division.ty());
    let [dividend, divisor] = [0, 1].map(|at| division.operand(at).expect("it has two operands"));
    let Some(width @ 2..=64) = ty.integer_bits() else { return };
    if width <= EXACT_IN_FLOAT && division.opcode() != opcode::SDIV {
        return;
    }
    // A constant divisor becomes a shift, or with optimisation a multiplication, unless size counts most.
    let is_optimised =
        repair.is_optimised(function) && !(divisor.is_constant() && function.has("minsize"));
    let is_power_of_two = |each: &Value<'_>| each.as_unsigned().is_some_and(u64::is_power_of_two);
    let is_exact = divisor.is_constant()
        && (divisor.constant_elements().iter().all(is_power_of_two)
            || (width <= 32 && is_optimised));
    // 32 free bits are too many for `float`, and one too many for a signed division in 32.
    let is_wide = |operand: Value<'m>| {
        let is_zero_extended =
            operand.as_instruction().is_some_and(|each| each.opcode() == opcode::ZEXT);
        is_unbounded(repair.module, division, operand)
            || (is_zero_extended && free_bits(repair.module, division, operand) >= 32)
    };
    if is_exact
        || (api::oldest_faults() >= 23 && is_optimised)
        || (width.is_power_of_two() && division.operands().any(is_wide))
    {
        return;
    }

    let (name, is_signed) = match division.opcode() {
        opcode::UDIV => ("udiv", false),
        opcode::UREM => ("urem", false),
        opcode::SDIV => ("sdiv", true),
        _ => ("srem", true),
    };
    let bits = if is_signed && width > 32 && !divisor.is_constant() { 32 } else { 30 };
    // These become other instructions while they are still IR. Any other may reach the selector,
    // which has the faults too.
    let is_shift = divisor.as_instruction().is_some_and(|each| each.opcode() == opcode::SHL);
    if width == 32 && is_optimised && !divisor.is_constant() && !is_shift {
        return division.set_operand(0, repair.hide_until_selection(division, dividend, bits));
    }
    if width <= EXACT_IN_FLOAT || width >= 32 {
        return repair.hide_operand(division, 0, bits.min(width));
    }
    let (narrow, wide) = (ty.print(), ty.with_element(repair.module.int_type(32)).print());
    let extend =
        format!("%wide = {} {narrow} %a to {wide}", if is_signed { "sext" } else { "zext" });
    let [dividend, divisor] =
        [dividend, divisor].map(|each| repair.insert(division, &[each], &extend));
    let ir = format!("%exact = {name} {wide} %a, %b\n%narrow = trunc {wide} %exact to {narrow}");
    let operands = [repair.hide(division, dividend, bits), divisor];
    repair.replace(division, repair.insert(division, &operands, &ir));
}
