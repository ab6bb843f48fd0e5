//! Findings on the atomics that become compare-and-swap loops: one for each cause in a function.

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::{
    Code, Diagnostic, Phrase,
    pointer_edit::UseEdit,
    say,
    view::{AddressSpace, AtomicOp, FunctionId, Module, Opcode, ValueId},
};

use super::{
    AddressSpaces,
    atomics::{Atomic, Data, Reason},
};
use crate::weight::{Group, group, keep_heaviest, weight};

/// The instructions that a loop is taken to waste, with its retries.
const WASTE: u64 = 100;

/// What Clang calls each promise, in `[[clang::atomic(...)]]`.
const PROMISES: [(&str, &str); 3] = [
    ("!amdgpu.no.fine.grained.memory", "no_fine_grained_memory"),
    ("!amdgpu.no.remote.memory", "no_remote_memory"),
    ("!amdgpu.ignore.denormal.mode", "ignore_denormal_mode"),
];

pub fn findings(module: &Module, found: &AddressSpaces) -> Vec<Diagnostic> {
    let key = |(atomic, reason): &(Atomic, Reason)| (atomic.operation, atomic.space, *reason);
    let groups = module.definitions().map(|(id, _)| (id, loops_in(module, found, id)));
    let mut groups: Vec<_> = groups.flat_map(|(id, loops)| group(module, id, loops, key)).collect();
    keep_heaviest(module, &mut groups, |group| (group.function, group.runs));
    groups.iter().map(|group| finding(module, group)).collect()
}

fn finding(module: &Module, group: &Group<(Atomic, Reason)>) -> Diagnostic {
    let (atomic, reason) = group.detail;
    let Atomic { gpu, space, function, .. } = atomic;
    let why = match reason {
        Reason::NoInstruction => say::no_atomic_instruction(space),
        Reason::Denormals => say::atomic_flushes_denormals(),
        Reason::FineGrained => say::atomic_needs_coarse_memory(),
    };
    let operation = operation_name(atomic.operation);
    let message = say::atomic_loops(group.count, space, operation, function, gpu, why);
    let finding = Diagnostic::remark(Code::AtomicLoop, message)
        .at_instruction(module, group.function, group.hottest)
        .weighing(weight(WASTE * group.runs));
    advice(atomic).into_iter().fold(finding, Diagnostic::note)
}

/// Never empty.
fn advice(atomic: Atomic) -> Vec<Phrase> {
    let mut advice = Vec::new();
    let mut narrower = atomic;
    narrower.hints.system_scope = false;
    if narrower.loop_reason().is_none() {
        advice.push(say::narrow_scope());
    }
    let remedies = atomic.remedies();
    if let Some(first) = remedies.first() {
        let promises = PROMISES.iter().filter(|(metadata, _)| first.contains(metadata));
        let promises: Vec<_> = promises.map(|&(_, name)| name).collect();
        advice.push(say::promise_memory(promises, &remedies));
    }
    let global = Atomic { space: AddressSpace::GLOBAL, ..atomic };
    if atomic.space == AddressSpace::FLAT && global.loop_reason().is_none() {
        advice.push(say::use_global_pointer());
    }
    if advice.is_empty() {
        advice.push(say::use_native_atomic());
    }
    advice
}

fn loops_in<'a>(
    module: &'a Module,
    found: &AddressSpaces,
    id: FunctionId,
) -> Vec<(ValueId, (Atomic<'a>, Reason))> {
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
        loops.extend(atomic.loop_reason().map(|reason| (id, (atomic, reason))));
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
