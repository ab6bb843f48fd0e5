//! A `float` that is converted to a signed 16-bit integer with saturation always gives 32767 or
//! -32768, since the lower bound is written without its sign. The code generator also makes that
//! conversion from an `fptosi` that is clamped to the same range.
//!
//! Both become a wider saturating conversion and a clamp, which it leaves apart. That takes no more
//! instructions, and agrees with `fptosi` wherever that is not poison.

use super::{Erratum, Remedy, Repair, Stage, flow, wide_saturation::saturate};
use crate::api::{Instruction, TypeShape, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "clamp-to-short",
    engines: &[23],
    gpus: |gpu| (8..=10).contains(&gpu.major()),
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::FP_TO_SI, opcode::CALL], convert_wider),
};

const SIGNED: &str = "llvm.fptosi.sat";

fn convert_wider<'m>(repair: &Repair<'m>, conversion: Instruction<'m>) {
    let (Some(number), ty) = (conversion.operand(0), conversion.ty()) else { return };
    if conversion.opcode() == opcode::FP_TO_SI {
        if ty.integer_bits() > Some(16) && flow::is_clamped(*conversion, &[-32768, 32767]) {
            repair.replace(conversion, saturate(repair, conversion, SIGNED, number, ty));
        }
    } else if ty.integer_bits() == Some(16)
        && conversion.intrinsic() == Some(SIGNED)
        && matches!(number.ty().scalar().shape(), TypeShape::Float(32))
    {
        let ir = "%wide = call i32 @llvm.fptosi.sat(float %a)
                  %above = call i32 @llvm.smax(i32 %wide, i32 -32768)
                  %within = call i32 @llvm.smin(i32 %above, i32 32767)
                  %short = trunc i32 %within to i16";
        let convert = |each: &[_]| repair.insert(conversion, each, ir);
        repair.replace(conversion, repair.for_each_element(conversion, ty, &[number], convert));
    }
}
