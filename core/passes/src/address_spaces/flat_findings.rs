//! Findings on the accesses that stay flat: one for each cause in a function.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    Code, Diagnostic, Local, Phrase,
    phrase::Subject,
    say,
    view::{Module, Opcode},
};

use super::{
    AddressSpaces,
    accesses::Role,
    explain::{self, MAX_CAUSES},
    flow::{Cause, Flow, Link, Site},
    infer::is_from_integer,
    plan::FlatAccess,
};
use crate::weight::{Group, group, keep_heaviest, rivals, weight};

/// The instructions that a flat access is taken to waste, in 64-bit addresses and longer waits.
const WASTE: u64 = 3;
/// Of the functions with fewer accesses than this, trips counted in, one speaks for all with its cause.
const SLIGHT: u64 = 8;

/// Causes that call for the same change.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reason {
    Volatile,
    NoForm,
    Callers,
    Choice,
    Exported,
    AddressTaken,
    Loaded,
    Integer,
    Offset,
    Untraced,
}

pub fn findings(module: &Module, found: &AddressSpaces) -> Vec<Diagnostic> {
    let flow = &found.inferred.flow;
    let mut groups = Vec::new();
    for (id, accesses) in found.flat.iter() {
        // An access with no space at all never runs.
        let live = accesses.iter().filter(|access| access.spaces.has_space());
        let live = live.map(|access| (access.instruction, (access, reason(module, flow, access))));
        groups.extend(group(module, id, live.collect(), |&(_, reason)| reason));
    }
    // The instances of a template would all say the same.
    let kind = |group: &Group<(_, Reason)>| (rivals(module, group.function), group.detail.1);
    let is_slight = |group: &Group<_>| group.runs < SLIGHT;
    let mut slight: FxHashMap<_, usize> = FxHashMap::default();
    groups.sort_by_key(|group| Reverse(group.runs));
    groups.retain(|group| {
        let count = slight.entry(kind(group)).or_default();
        *count += usize::from(is_slight(group));
        *count <= 1
    });
    keep_heaviest(module, &mut groups, |group| (group.function, group.runs));
    let findings = groups.iter().map(|group| {
        let finding = finding(module, flow, group);
        match slight[&kind(group)] {
            _ if !is_slight(group) => finding,
            ..=1 => finding,
            all => finding.note(say::more_flat_functions(all - 1)),
        }
    });
    findings.collect()
}

fn finding(module: &Module, flow: &Flow, group: &Group<(&FlatAccess, Reason)>) -> Diagnostic {
    let (function, (access, reason)) = (&module.functions[group.function], group.detail);
    let (why, advice) = explained(reason);
    let message = say::flat_accesses(group.count, function, why);
    let pointer = function.values[access.instruction].operands[access.operand as usize].value();
    let mut chain = explain::causes(module, flow, access);
    // The first cause may name the pointer itself.
    let pointer = pointer.filter(|&id| !matches!(function.values[id].opcode, Opcode::Argument(_)));
    if let Some(pointer) = pointer.map(|pointer| Local::value(module, group.function, pointer)) {
        let mut is_named = false;
        chain[0].visit(&mut |it| is_named |= matches!(it, Subject::Local(it) if **it == pointer));
        if !is_named {
            chain.insert(0, say::value(pointer));
        }
    }
    Diagnostic::remark(Code::FlatAccess, message)
        .at_instruction(module, group.function, group.hottest)
        .weighing(weight(WASTE * group.runs))
        .because(chain)
        .note(advice)
}

fn reason(module: &Module, flow: &Flow, access: &FlatAccess) -> Reason {
    if !access.spaces.is_mixed() {
        return if access.role == Role::Volatile { Reason::Volatile } else { Reason::NoForm };
    }
    let mut node = access.node;
    for _ in 0..MAX_CAUSES {
        match flow.causes[node] {
            None => return Reason::Integer,
            Some(Cause::Opaque(site)) => return of_opaque(module, site),
            Some(Cause::Arrived(edge)) => node = flow.edges[edge as usize].from,
            Some(Cause::Met([_, (edge, _)])) => {
                let is_argument = matches!(flow.edges[edge as usize].link, Link::Argument(_));
                return if is_argument { Reason::Callers } else { Reason::Choice };
            }
        }
    }
    Reason::Untraced
}

fn of_opaque(module: &Module, site: Site) -> Reason {
    let function = &module.functions[site.function];
    let value = &function.values[site.value];
    match value.opcode {
        Opcode::Argument(argument) if argument.by_value || argument.by_reference => {
            Reason::Untraced
        }
        Opcode::Argument(_) if function.symbol.linkage.is_local() => Reason::AddressTaken,
        Opcode::Argument(_) => Reason::Exported,
        Opcode::Load(_) | Opcode::AtomicRmw(..) | Opcode::VaArg => Reason::Loaded,
        _ if is_from_integer(module, value) => Reason::Integer,
        Opcode::Gep(_) => Reason::Offset,
        _ => Reason::Untraced,
    }
}

/// What is the matter, and what to change.
fn explained(reason: Reason) -> (Phrase, Phrase) {
    let or_declare = say::or_declare_space;
    match reason {
        Reason::Volatile => (say::flat_as_volatile(), or_declare(say::use_relaxed_atomic())),
        Reason::NoForm => (say::flat_without_form(), say::keep_in_global_memory()),
        Reason::Callers => (say::flat_for_callers(), say::inline_or_copy()),
        Reason::Choice => (say::flat_by_choice(), say::keep_one_space()),
        Reason::Exported => (say::flat_from_outside(), or_declare(say::make_internal())),
        Reason::AddressTaken => (say::flat_through_pointer(), or_declare(say::call_directly())),
        Reason::Loaded => (say::flat_as_loaded(), or_declare(say::store_index())),
        Reason::Integer => (say::flat_from_integer(), or_declare(say::offset_pointer())),
        Reason::Offset => (say::flat_after_offset(), or_declare(say::test_after_offset())),
        Reason::Untraced => (say::flat_untraced(), or_declare(say::pass_pointer_down())),
    }
}
