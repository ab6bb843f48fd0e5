//! Remarks on the accesses that stay flat and the atomics that become loops.

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::{
    Code, Diagnostic,
    pointer_edit::UseEdit,
    view::{AddressSpace, AtomicOp, FunctionId, Module, Opcode, Value},
};

use super::{
    AddressSpaces,
    atomics::{Atomic, Data, Reason},
    explain,
};

/// The most remarks of one kind in a module. One more says how many were left out.
const MAX_REMARKS: usize = 32;

pub fn flat_accesses(module: &Module, found: &AddressSpaces) -> Vec<Diagnostic> {
    let all = found.flat.iter().flat_map(|(id, list)| list.iter().map(move |access| (id, access)));
    let remark = |(id, access)| {
        let fact = found.fact(module, id, access);
        let function = &module.functions[id];
        let message = format!(
            "the {} of {} stays flat: {}",
            fact.subject,
            explain::symbol(function),
            fact.causes[0]
        );
        let remark = Diagnostic::remark(Code::FlatAccess, message).in_function(function.name());
        fact.causes.into_iter().skip(1).fold(remark.at(fact.location), Diagnostic::note)
    };
    capped(all, remark, Code::FlatAccess, "accesses stay flat")
}

pub fn atomic_loops(module: &Module, found: &AddressSpaces) -> Vec<Diagnostic> {
    let all = module.definitions().flat_map(|(id, _)| loops_in(module, found, id));
    let remark = |(value, atomic, reason): (&Value, Atomic<'_>, Reason)| {
        let Atomic { gpu, space, function, .. } = atomic;
        let why = match reason {
            Reason::NoInstruction => {
                format!("{gpu} has no such instruction for this type in {space} memory")
            }
            Reason::Denormals => {
                "the instruction flushes denormals, and the function keeps them".to_owned()
            }
            Reason::FineGrained => {
                "the instruction may not work on fine-grained or remote memory".to_owned()
            }
        };
        let message = format!(
            "the {space} atomic {} in {} of {} becomes a compare-and-swap loop on {gpu}: {why}",
            operation_name(atomic.operation),
            wavesmith_ir::diagnostic::excerpt(&function.block_name(value.block)),
            explain::symbol(function),
        );
        let mut remark = Diagnostic::remark(Code::AtomicLoop, message)
            .in_function(function.name())
            .at(module.location(value.position));
        let remedies = atomic.remedies();
        if !remedies.is_empty() {
            remark = remark.note(format!(
                "{} on the atomicrmw avoids the loop; that is a promise about the memory or its values, which only you can make",
                remedies.join(", or ")
            ));
        }
        let global = Atomic { space: AddressSpace::GLOBAL, ..atomic };
        if space == AddressSpace::FLAT && global.loop_reason().is_none() {
            remark = remark.note("through a global pointer it would be one instruction");
        }
        remark
    };
    capped(all, remark, Code::AtomicLoop, "atomics become compare-and-swap loops")
}

fn loops_in<'a>(
    module: &'a Module,
    found: &AddressSpaces,
    id: FunctionId,
) -> Vec<(&'a Value, Atomic<'a>, Reason)> {
    let function = &module.functions[id];
    if !function.values.values().any(|value| matches!(value.opcode, Opcode::AtomicRmw(..))) {
        return Vec::new();
    }
    let operands = function.values.values().flat_map(|value| &value.operands);
    let used: FxHashSet<_> = operands.filter_map(|operand| operand.value()).collect();
    let edits = found.edits.binary_search_by_key(&id, |edits| edits.function).ok();
    let edits: FxHashMap<_, _> = edits
        .iter()
        .flat_map(|&index| &found.edits[index].uses)
        .map(|(id, edit)| (*id, edit))
        .collect();
    let mut loops = Vec::new();
    for (id, value) in function.instructions() {
        let Opcode::AtomicRmw(operation, access) = value.opcode else { continue };
        let space = match edits.get(&id) {
            Some(UseEdit::Address { space, .. }) => *space,
            _ => module.type_of(function, value.operands[0]).space().unwrap_or(AddressSpace::FLAT),
        };
        let atomic = Atomic {
            gpu: found.gpu,
            function,
            operation,
            data: Data::of(module, &module.types[value.ty]),
            space,
            hints: access.hints,
            operand_is_zero: module.integer(value.operands[1]) == Some(0),
            result_is_used: used.contains(&id),
        };
        loops.extend(atomic.loop_reason().map(|reason| (value, atomic, reason)));
    }
    loops
}

fn operation_name(operation: AtomicOp) -> String {
    match operation {
        AtomicOp::UIncWrap => "uinc_wrap".to_owned(),
        AtomicOp::UDecWrap => "udec_wrap".to_owned(),
        AtomicOp::USubCond => "usub_cond".to_owned(),
        AtomicOp::USubSat => "usub_sat".to_owned(),
        AtomicOp::Other => "update".to_owned(),
        other => format!("{other:?}").to_lowercase(),
    }
}

fn capped<T>(
    mut all: impl Iterator<Item = T>,
    remark: impl Fn(T) -> Diagnostic,
    code: Code,
    what: &str,
) -> Vec<Diagnostic> {
    let mut remarks: Vec<_> = all.by_ref().take(MAX_REMARKS).map(remark).collect();
    let more = all.count();
    remarks.extend((more > 0).then(|| Diagnostic::remark(code, format!("{more} more {what}"))));
    remarks
}
