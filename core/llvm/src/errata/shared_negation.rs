//! An `fneg nsz` is folded into the sum that it negates, and the sum's other users get the negative of
//! that. They did not say `nsz`, and may now see a zero of the wrong sign.
//!
//! The negation of a sum without the flag loses it.

use super::{Erratum, Remedy, Repair, Stage, every_gpu, flow};
use crate::api::{Instruction, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "shared-negation",
    engines: &[23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::FNEG], drop_flag),
};

fn drop_flag<'m>(repair: &Repair<'m>, negation: Instruction<'m>) {
    let number = negation.operand(0).expect("it has an operand");
    let is_exact_sum = |each: Instruction<'_>| {
        (matches!(each.opcode(), opcode::FADD | opcode::FSUB)
            || matches!(each.intrinsic(), Some("llvm.fma" | "llvm.fmuladd")))
            && !each.ignores_sign_of_zero()
    };
    if negation.ignores_sign_of_zero()
        && flow::origins(number, |_| false).into_iter().any(is_exact_sum)
    {
        let ir = format!("%negative = fneg {} %a", number.ty().print());
        repair.replace(negation, repair.insert(negation, &[number], &ir));
    }
}
