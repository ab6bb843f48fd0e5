//! What LLVM does for a local variable in a whole module, and cannot for one that units share.

use rustc_hash::FxHashSet;
use wavesmith_ir::view::AddressSpace;

use crate::{
    api::{Instruction, Module, Value, Variable, opcode},
    read::Heeded,
};

/// Makes a constant of each local variable that is only loaded from. That is often a switch, which
/// guards code that costs registers though it never runs.
pub fn settle_unwritten(module: &Module, heeded: &Heeded) {
    let is_chosen = |variable: &Variable<'_>| {
        variable.linkage().is_local()
            && !variable.is_read_only()
            && !variable.is_externally_initialized()
            && variable.section().is_none()
            && variable.ty().space() == Some(AddressSpace::GLOBAL)
    };
    for variable in module.variables().filter(is_chosen) {
        heeded.add(*variable);
        let is_load = |&(user, _): &(Instruction<'_>, _)| is_plain(module, user, opcode::LOAD);
        if uses(variable).is_some_and(|uses| uses.iter().all(is_load)) {
            variable.initializer().into_iter().for_each(|value| variable.define_as_constant(value));
            heeded.rewrite(*variable, true);
        }
    }
}

/// Frees each kernel of LDS that it only stores to. No other code may be able to find `lds`.
pub fn drop_unread_stores<'m>(module: &'m Module, lds: Variable<'m>) {
    let uses = uses(lds).filter(|uses| uses.iter().all(|(user, _)| user.function().is_kernel()));
    let is_store = |&(user, pointer): &(Instruction<'m>, _)| {
        is_plain(module, user, opcode::STORE) && user.operand(0) != Some(pointer)
    };
    let (stores, others): (Vec<_>, Vec<_>) = uses.into_iter().flatten().partition(is_store);
    let readers: FxHashSet<_> = others.iter().map(|(user, _)| user.function().value()).collect();
    for (store, _) in stores.into_iter().filter(|(it, _)| !readers.contains(&it.function().value()))
    {
        let mut address = store.operand(1);
        store.erase();
        // LLVM gives room to any variable that a kernel names.
        while let Some(unused) = address.filter(|it| !it.is_used()).and_then(Value::as_instruction)
        {
            address = unused.operand(0);
            unused.erase();
        }
    }
}

/// Each use of a variable's address, beyond offsets and casts, with the pointer that it takes. `None`
/// if the address is in data.
fn uses(variable: Variable<'_>) -> Option<Vec<(Instruction<'_>, Value<'_>)>> {
    let (mut pointers, mut seen, mut found) =
        (vec![variable.value()], FxHashSet::default(), Vec::new());
    while let Some(pointer) = pointers.pop() {
        for user in pointer.users() {
            let instruction = user.as_instruction();
            match user.operation()? {
                opcode::GEP | opcode::ADDRSPACECAST => {
                    pointers.extend(seen.insert(user).then_some(user))
                }
                _ => found.push((instruction?, pointer)),
            }
        }
    }
    Some(found)
}

fn is_plain<'m>(module: &'m Module, instruction: Instruction<'m>, code: i32) -> bool {
    instruction.opcode() == code && {
        let access = instruction.access(module);
        !access.volatile && !access.atomic
    }
}
