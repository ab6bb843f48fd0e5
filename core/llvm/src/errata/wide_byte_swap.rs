//! At `-O0`, on a GPU with 16-bit registers, the code for a 64-bit `llvm.bswap` copies only 16 bits
//! of each half.
//!
//! A swap of more than 32 bits is made of swaps of 32.

use super::{Erratum, Remedy, Repair, Stage};
use crate::api::{Instruction, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "wide-byte-swap",
    engines: &[22, 23],
    gpus: |gpu| gpu.major() >= 11,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::CALL], split),
};

fn split<'m>(repair: &Repair<'m>, call: Instruction<'m>) {
    let is_optimised = || repair.settings.opt_level > 0 && !call.function().has("optnone");
    if call.intrinsic() != Some("llvm.bswap") || is_optimised() {
        return;
    }
    let Some(width) = call.ty().integer_bits().filter(|&bits| bits > 32) else { return };
    let (count, padded) = (width.div_ceil(32), width.next_multiple_of(32));
    let (widen, narrow) = if padded == width { ("bitcast", "bitcast") } else { ("zext", "trunc") };
    let words = format!("<{count} x i32>");
    let backwards: Vec<_> = (0..count).rev().map(|index| format!("i32 {index}")).collect();
    let ir = format!(
        "%padded = {widen} i{width} %a to i{padded}
         %words = bitcast i{padded} %padded to {words}
         %swapped = call {words} @llvm.bswap({words} %words)
         %turned = shufflevector {words} %swapped, {words} poison, {words} <{}>
         %joined = bitcast {words} %turned to i{padded}
         %low = lshr i{padded} %joined, {}
         %result = {narrow} i{padded} %low to i{width}",
        backwards.join(", "),
        padded - width
    );
    let arguments: Vec<_> = call.arguments().collect();
    let swap = |each: &[Value<'m>]| repair.insert(call, each, &ir);
    repair.replace(call, repair.for_each_element(call, call.ty(), &arguments, swap));
}
