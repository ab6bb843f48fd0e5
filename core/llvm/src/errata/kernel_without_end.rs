//! A function that always has undefined behaviour gets no code, so a launch runs whatever is next.
//!
//! Such a function leads straight to `unreachable`. It traps there, and for a kernel that is a
//! warning, unless a call on the way may never return.

use wavesmith_ir::{Code, Diagnostic, say};

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::{
    api::{Function, Instruction, opcode},
    quote,
};

pub const ERRATUM: Erratum = Erratum {
    name: "kernel-without-end",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Optimised,
    remedy: Remedy::Function(trap),
};

fn trap<'m>(repair: &Repair<'m>, function: Function<'m>) {
    let way = std::iter::successors(function.blocks().next(), |block| {
        let mut successors = block.terminator().successors();
        successors.next().filter(|_| successors.next().is_none())
    });
    let way: Vec<_> = way.take(function.blocks().count()).collect();
    let Some(end) = way.last().map(|block| block.terminator()) else { return };
    if end.opcode() != opcode::UNREACHABLE || function.has("naked") {
        return;
    }
    let instructions = way.iter().flat_map(|block| block.instructions());
    let calls: Vec<_> = instructions.filter(|each| each.is_call()).collect();
    let has = |call: &Instruction<'_>, name| call.callee().is_some_and(|callee| callee.has(name));
    if calls.iter().any(|call| call.intrinsic().is_some() && has(call, "noreturn")) {
        return;
    }
    // Without a handler, a trap does nothing.
    repair.insert(end, &[], "call void @llvm.trap()\ncall void @llvm.amdgcn.endpgm()");
    if function.is_kernel() && calls.iter().all(|call| has(call, "willreturn")) {
        let message = say::kernel_without_end(String::from_utf8_lossy(function.name()));
        let advice = say::look_for_undefined_behaviour();
        repair.report(
            quote::place(Diagnostic::warning(Code::UndefinedBehaviour, message), end).note(advice),
        );
    }
}
