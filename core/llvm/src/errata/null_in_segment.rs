//! LLVM infers that a flat pointer which is either null or in LDS is in LDS, and likewise for the
//! stack. It then folds `is.shared` or `is.private` of it to true, and does `llvm.ptrmask` in that
//! space, where null is all ones and does not survive a mask.
//!
//! The operand of such a call goes through empty assembly if a constant null can be traced to it:
//! through choices, offsets, calls and stack slots. The inference is part of the optimiser and of
//! the code generator, so that is done before each. In between the assembly is taken out, so our own
//! analyses lose nothing. A null that comes through other memory is found only the second time.
//! Where a request states values, any pointer may turn out to be null.

use rustc_hash::FxHashSet;
use wavesmith_ir::view::AddressSpace;

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Function, Instruction, Value, opcode};

pub const BEFORE_OPTIMISER: Erratum = Erratum {
    name: "null-in-segment",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Linked,
    remedy: Remedy::Instruction(&[opcode::CALL], |repair, call| {
        if repair.settings.optimises() {
            veil(repair, call, Reach::Module);
        }
    }),
};

pub const AFTER_OPTIMISER: Erratum = Erratum {
    stage: Stage::Optimised,
    remedy: Remedy::Instruction(&[opcode::CALL], unveil),
    ..BEFORE_OPTIMISER
};

pub const BEFORE_CODE_GENERATOR: Erratum = Erratum {
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::CALL], |repair, call| {
        if repair.settings.opt_level > 0 {
            veil(repair, call, Reach::Function);
        }
    }),
    ..BEFORE_OPTIMISER
};

/// An empty comment, by which the assembly is known again.
const VEIL: &str = ";";
/// A pointer with more sources than this is taken to have null among them.
const MAX_SOURCES: usize = 256;

/// How far LLVM may still see, by inlining and by keeping stack slots in registers.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Module,
    Function,
}

fn veil<'m>(repair: &Repair<'m>, call: Instruction<'m>, reach: Reach) {
    let is_at_risk = matches!(
        call.intrinsic(),
        Some("llvm.amdgcn.is.shared" | "llvm.amdgcn.is.private" | "llvm.ptrmask")
    );
    let Some(pointer) = call.operand(0).filter(|_| is_at_risk) else { return };
    if pointer.ty().space() == Some(AddressSpace::FLAT)
        && may_be_null(repair, pointer, call.function(), reach)
    {
        let ir = format!(
            "%veiled = call ptr asm \"{VEIL}\", \"=v,0\"(ptr %a) nounwind willreturn memory(none)"
        );
        let hide = |each: &[Value<'m>]| repair.insert(call, each, &ir);
        call.set_operand(0, repair.for_each_element(call, pointer.ty(), &[pointer], hide));
    }
}

fn unveil<'m>(repair: &Repair<'m>, call: Instruction<'m>) {
    behind_veil(call).into_iter().for_each(|pointer| repair.replace(call, pointer));
}

fn behind_veil(call: Instruction<'_>) -> Option<Value<'_>> {
    let assembly = call.operands().next_back()?.as_assembly()?;
    let is_veil = assembly.text == VEIL && assembly.constraints == "=v,0";
    call.arguments().next().filter(|each| is_veil && each.ty() == call.ty())
}

/// Whether it is a constant null on some paths and something else on others.
fn may_be_null<'m>(
    repair: &Repair<'m>,
    pointer: Value<'m>,
    function: Function<'m>,
    reach: Reach,
) -> bool {
    let (mut seen, mut pending) = (FxHashSet::default(), vec![(pointer, function)]);
    let mut has_null = reach == Reach::Module && repair.settings.states_values();
    let mut has_segment = false;
    while let Some((value, function)) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        match value.ty().space() {
            Some(AddressSpace::FLAT) => has_null |= value.is_zero(),
            Some(AddressSpace::LDS | AddressSpace::PRIVATE) => has_segment = true,
            _ => continue,
        }
        if has_null && has_segment || seen.len() > MAX_SOURCES {
            return true;
        }
        pending.extend(sources(repair, value, function, reach));
    }
    false
}

/// The values that a pointer is made from, each with its function.
fn sources<'m>(
    repair: &Repair<'m>,
    value: Value<'m>,
    function: Function<'m>,
    reach: Reach,
) -> Vec<(Value<'m>, Function<'m>)> {
    let users = |value: Value<'m>| value.users().filter_map(Value::as_instruction);
    let operand = |user: Instruction<'m>, index| Some((user.operand(index)?, user.function()));
    let own = || value.operands().map(|each| (each, function)).collect();
    let Some(instruction) = value.as_instruction() else {
        return match function.parameters().position(|each| each == value) {
            Some(index) if reach == Reach::Module => {
                (repair.heed)(*function);
                let calls = users(function.value()).filter(|call| call.callee() == Some(function));
                calls.filter_map(|call| operand(call, index)).collect()
            }
            None if value.expression_opcode().is_some() => own(),
            _ => Vec::new(),
        };
    };
    match instruction.opcode() {
        opcode::LOAD if reach == Reach::Module => {
            let slot = instruction.operand(0).filter(|slot| slot.as_instruction().is_some());
            let stores = slot.into_iter().flat_map(users);
            let stores =
                stores.filter(|each| each.opcode() == opcode::STORE && each.operand(1) == slot);
            stores.filter_map(|store| operand(store, 0)).collect()
        }
        opcode::CALL if instruction.intrinsic().is_none() && reach == Reach::Module => {
            let ends = instruction
                .callee()
                .into_iter()
                .flat_map(Function::blocks)
                .map(|each| each.terminator());
            let returns = ends.filter(|end| end.successors().next().is_none());
            // A veil hides nothing here, or the order of the functions would matter.
            let veiled = behind_veil(instruction).map(|pointer| (pointer, function));
            returns.filter_map(|end| operand(end, 0)).chain(veiled).collect()
        }
        opcode::CALL if instruction.intrinsic().is_some() => {
            operand(instruction, 0).into_iter().collect()
        }
        opcode::PHI | opcode::SELECT | opcode::GEP | opcode::ADDRSPACECAST | opcode::FREEZE => {
            own()
        }
        _ => Vec::new(),
    }
}
