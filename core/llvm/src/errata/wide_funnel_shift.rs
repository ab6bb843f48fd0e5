//! A funnel shift takes its amount modulo its width. Above 64 bits the code generator wants a
//! library for that, unless the width is a power of two.
//!
//! The shift is written out, since a `urem` in the IR is expanded in place.

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Instruction, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "wide-funnel-shift",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::CALL], expand),
};

fn expand<'m>(repair: &Repair<'m>, call: Instruction<'m>) {
    // The other half moves in two steps, since a shift by the whole width is poison.
    let (near, own, far, other) = match call.intrinsic() {
        Some("llvm.fshl") => ("shl", "%a", "lshr", "%b"),
        Some("llvm.fshr") => ("lshr", "%b", "shl", "%a"),
        _ => return,
    };
    let Some(width) = call.ty().integer_bits().filter(|&bits| bits > 64 && !bits.is_power_of_two())
    else {
        return;
    };
    let ir = format!(
        "%amount = urem i{width} %c, {width}
         %rest = sub i{width} {}, %amount
         %kept = {near} i{width} {own}, %amount
         %step = {far} i{width} {other}, 1
         %gained = {far} i{width} %step, %rest
         %funnel = or i{width} %kept, %gained",
        width - 1
    );
    let arguments: Vec<_> = call.arguments().collect();
    let shift = |each: &[Value<'m>]| repair.insert(call, each, &ir);
    repair.replace(call, repair.for_each_element(call, call.ty(), &arguments, shift));
}
