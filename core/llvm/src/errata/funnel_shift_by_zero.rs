//! The optimiser turns a funnel shift with a half of zeros into a plain shift by the width less the
//! amount. Where only some of a vector's amounts are 0, that is a shift by the whole width, and poison.
//!
//! Such a funnel shift is done an element at a time. So is one whose amounts a request may yet state.

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Instruction, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "funnel-shift-by-zero",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Linked,
    remedy: Remedy::Instruction(&[opcode::CALL], take_apart),
};

fn take_apart<'m>(repair: &Repair<'m>, call: Instruction<'m>) {
    let Some(name @ ("llvm.fshl" | "llvm.fshr")) = call.intrinsic() else { return };
    let (ty, arguments): (_, Vec<_>) = (call.ty(), call.arguments().collect());
    let Some(width) = ty.integer_bits().filter(|_| ty != ty.scalar()) else { return };
    let mut amounts = arguments[2].constant_elements().into_iter().filter_map(Value::as_unsigned);
    let is_at_risk = amounts.any(|amount| amount.is_multiple_of(width.into()))
        || (!arguments[2].is_constant() && repair.settings.states_values());
    if repair.settings.optimises() && is_at_risk {
        let ir = format!("%funnel = call i{width} @{name}(i{width} %a, i{width} %b, i{width} %c)");
        let shift = |each: &[Value<'m>]| repair.insert(call, each, &ir);
        repair.replace(call, repair.for_each_element(call, ty, &arguments, shift));
    }
}
