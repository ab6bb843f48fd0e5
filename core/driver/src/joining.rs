//! Finds the units that lose by not telling a shared callee of its calls.
//!
//! Only the optimiser can show which shared functions stay out of line, and with what they are called.
//! Where LLVM would have made more of that in the whole module, the callers become one unit, with all
//! its functions to itself, and are compiled again. That follows from the module alone, since each
//! unit's calls do.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wavesmith_ir::{
    diagnostic::any_error,
    edit::Role,
    view::{AddressSpace, EntityRef, Function, Module, Opcode, Operand, ValueId},
};

use crate::study::CompiledUnit;

/// LLVM passes a variable in registers if the callee reads no more parts of it than this.
const MAX_PROMOTED_LOADS: usize = 4;
/// A function with no more values than this is taken to do without the registers that it must save.
const FEW_VALUES: usize = 200;

/// A call of a shared function that the optimiser has left.
#[derive(Clone, Serialize, Deserialize)]
pub struct Call {
    pub caller: String,
    callee: String,
    /// Which of the caller's instructions it is.
    place: ValueId,
    can_be_inlined: bool,
    /// Whether it passes the address of a variable that could be passed in registers.
    lends_stack: bool,
    /// Whether it passes a pointer into LDS as a flat one.
    lends_lds: bool,
    /// Whether the callee would not have to save registers that it has need of, if all calls were so.
    spares_saving: bool,
    /// Its integer arguments, if the callee has a variable that might leave the stack once they are known.
    numbers: Vec<Option<u64>>,
}

/// Calls on the way to a trap are left out: stubs and assertions are everywhere, and never run.
pub(crate) fn calls(module: &Module) -> Vec<Call> {
    let may_return = |function: &Function| !function.attributes.has("noreturn");
    let mut calls = Vec::new();
    for (_, caller) in module.definitions().filter(|(_, function)| may_return(function)) {
        let is_uninformed = |callee: &Function| match callee.shared_as {
            // LLVM knew of the calls in the function that owns it.
            Some(Role::Inner) => caller.shared_as.is_none(),
            role => role.is_some(),
        };
        for (place, call) in caller.instructions() {
            let callee = module.callee(call).map(|callee| &module.functions[callee]);
            let Some(callee) = callee.filter(|it| is_uninformed(it) && may_return(it)) else {
                continue;
            };
            let arguments = || call.call_arguments().iter().zip(callee.arguments());
            let borrowers = |space| {
                let lent = arguments()
                    .filter(move |(it, _)| module.near_memory(caller, **it) == Some(space));
                lent.map(|(_, parameter)| parameter)
            };
            let has_stack =
                callee.instructions().any(|(_, it)| matches!(it.opcode, Opcode::Alloca { .. }));
            let numbers = call.call_arguments().iter().map(|&argument| module.integer(argument));
            calls.push(Call {
                caller: caller.name().to_owned(),
                callee: callee.name().to_owned(),
                place,
                can_be_inlined: !callee.attributes.has("noinline"),
                lends_stack: borrowers(AddressSpace::PRIVATE).any(|it| is_only_read(callee, it)),
                lends_lds: borrowers(AddressSpace::LDS).any(|it| is_flat(module, callee, it)),
                spares_saving: matches!(call.opcode, Opcode::Call(it) if !it.is_tail)
                    && callee.values.len() > FEW_VALUES,
                numbers: numbers.filter(|_| has_stack).collect(),
            });
        }
    }
    calls
}

/// The sets of units that are to be joined, each with the callee that is the cause. They may overlap.
pub(crate) fn wanted(units: &[CompiledUnit], optimises: bool) -> Vec<(Vec<usize>, &str)> {
    let mut joins = Vec::new();
    let mut by_callee: BTreeMap<&str, Vec<(usize, &Call)>> = BTreeMap::new();
    for (index, CompiledUnit { findings, .. }) in units.iter().enumerate() {
        // The error may be in code that no call can reach.
        let excuse = findings.calls.first().filter(|_| any_error(&findings.diagnostics));
        joins.extend(excuse.map(|call| (vec![index], &call.callee[..])));
        for call in findings.calls.iter().filter(|_| optimises) {
            by_callee.entry(&call.callee).or_default().push((index, call));
        }
    }
    for (callee, calls) in by_callee {
        let (first, all) = (calls[0].1, || calls.iter().map(|(_, call)| *call));
        let is_only_call =
            all().all(|call| (&call.caller, call.place) == (&first.caller, first.place));
        let is_always = |(at, number): (usize, &Option<u64>)| {
            number.is_some() && all().all(|call| call.numbers.get(at) == Some(number))
        };
        if (is_only_call && first.can_be_inlined)
            || all().any(|call| call.lends_stack)
            || all().all(|call| call.lends_lds)
            || all().all(|call| call.spares_saving)
            || first.numbers.iter().enumerate().any(is_always)
        {
            joins.push((calls.iter().map(|(unit, _)| *unit).collect(), callee));
        }
    }
    joins
}

fn is_flat(module: &Module, function: &Function, parameter: ValueId) -> bool {
    module.type_of(function, Operand::Value(parameter)).space() == Some(AddressSpace::FLAT)
}

/// Whether a function only loads a few values at fixed offsets from a parameter, or passes it on.
fn is_only_read(function: &Function, parameter: ValueId) -> bool {
    let mut derived = vec![false; function.values.len()];
    derived[parameter.index()] = true;
    let mut loads = 0;
    for (id, value) in function.instructions() {
        if !value.operands.iter().filter_map(|it| it.value()).any(|it| derived[it.index()]) {
            continue;
        }
        match &value.opcode {
            Opcode::Load(_) | Opcode::Call(_) => loads += 1,
            Opcode::Gep(Some(gep)) if gep.scaled.is_empty() => derived[id.index()] = true,
            Opcode::Cast(_) => derived[id.index()] = true,
            _ => return false,
        }
    }
    loads <= MAX_PROMOTED_LOADS
}
