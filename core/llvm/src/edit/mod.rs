//! Applies the passes' edits to the module that their view was lifted from.

mod pointers;
mod repairs;

pub use repairs::reads_lane_for_assembly;
use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::{
    edit::Edits,
    view::{EntityRef, FunctionId, USED_LISTS},
};

use crate::api::{Function, Module, Value};

pub fn apply(module: &mut Module, edits: &Edits) {
    let functions: Vec<_> = module.functions().collect();
    for edit in &edits.attributes {
        set_attribute(module, functions[edit.function.index()], &edit.name, edit.value.as_deref());
    }

    // Ids are positions, so every body is numbered before any is changed.
    let edited = (edits.pointers.iter().map(|each| each.function))
        .chain(edits.repairs.iter().map(|each| each.function))
        .chain(edits.moves.iter().map(|each| each.function));
    let mut bodies: FxHashMap<FunctionId, Vec<Value<'_>>> = FxHashMap::default();
    for id in edited {
        let function = functions[id.index()];
        let values = || function.parameters().chain(function.instructions().map(|each| *each));
        bodies.entry(id).or_insert_with(|| values().collect());
    }
    for each in &edits.moves {
        let body = &bodies[&each.function];
        let [instruction, before] = [each.instruction, each.before]
            .map(|id| body[id.index()].as_instruction().expect("moves name instructions"));
        instruction.move_before(module, before);
    }
    for each in &edits.repairs {
        let body = &bodies[&each.function];
        let at =
            body[each.instruction.index()].as_instruction().expect("repairs name instructions");
        repairs::apply(module, body, at, &each.remedy);
    }
    for each in &edits.pointers {
        pointers::apply(module, functions[each.function.index()], &bodies[&each.function], each);
    }

    // Once it is internal, the `globaldce` that follows takes it, with all that only it used.
    let dropped: FxHashSet<_> =
        edits.dropped.iter().map(|id| functions[id.index()].value()).collect();
    edits.dropped.iter().for_each(|id| functions[id.index()].internalise());
    let lists = USED_LISTS.iter().filter(|_| !dropped.is_empty());
    for list in lists.filter_map(|name| module.variable(name.as_bytes())) {
        list.retain_elements(module, |element| !dropped.contains(&element));
    }
}

/// `None` removes it, from the function and from the calls of it.
pub fn set_attribute<'m>(
    module: &'m Module,
    function: Function<'m>,
    name: &str,
    value: Option<&str>,
) {
    if let Some(value) = value {
        return crate::dialect::set_attribute(module, function, name, value);
    }
    function.remove_attribute(name);
    let users = function.users().filter_map(Value::as_instruction);
    for call in users.filter(|user| user.callee() == Some(function)) {
        call.remove_attribute(name);
    }
}
