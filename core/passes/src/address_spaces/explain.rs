//! Says why an access stays flat.

use wavesmith_ir::{
    Local, Phrase, say, source_terms,
    view::{AddressSpace, EntityRef, FunctionId, Module, Opcode},
};

use super::{
    accesses::Role,
    flow::{Cause, Edge, Flow, Link, Site},
    infer::is_from_integer,
    plan::FlatAccess,
    spaces::Spaces,
};

/// The most causes in one chain.
pub const MAX_CAUSES: usize = 8;

/// The access in a few words: `load from %p in %entry`.
pub fn subject(module: &Module, id: FunctionId, access: &FlatAccess) -> Phrase {
    let value = &module.functions[id].values[access.instruction];
    let pointer = match value.operands[access.operand as usize].value() {
        Some(pointer) => say::value(Local::value(module, id, pointer)),
        None => say::constant(),
    };
    let block = Local::block_of(module, id, access.instruction);
    match value.opcode {
        Opcode::Load(_) => say::load_from(pointer, block),
        Opcode::Store(_) => say::store_to(pointer, block),
        Opcode::Call(_) => {
            say::call_on(module.intrinsic(value).unwrap_or_default(), pointer, block)
        }
        _ => say::atomic_on(pointer, block),
    }
}

/// Nearest first, and never empty.
pub fn causes(module: &Module, flow: &Flow, access: &FlatAccess) -> Vec<Phrase> {
    let spaces = access.spaces;
    if !spaces.has_space() {
        return vec![say::pointer_never_valid()];
    }
    if !spaces.is_mixed() {
        return vec![match access.role {
            Role::Volatile => say::access_volatile(space(spaces)),
            _ => say::access_without_form(space(spaces)),
        }];
    }
    let (mut chain, mut node) = (Vec::new(), access.node);
    while chain.len() < MAX_CAUSES - 1 {
        match flow.causes[node] {
            None => chain.push(say::constant_address()),
            Some(Cause::Opaque(site)) => chain.push(opaque(module, site)),
            Some(Cause::Met(edges)) => {
                chain.push(meeting(
                    module,
                    edges.map(|(edge, set)| (&flow.edges[edge as usize], set)),
                ));
            }
            Some(Cause::Arrived(edge)) => {
                let edge = &flow.edges[edge as usize];
                let from = &module.functions[edge.site.function];
                match edge.link {
                    Link::Argument(_) => chain.push(say::comes_from(target(module, edge), from)),
                    Link::Return => chain.push(say::returned_by(from)),
                    Link::Operand | Link::Store => {}
                }
                node = edge.from;
                continue;
            }
        }
        return chain;
    }
    chain.push(say::more_calls());
    chain
}

fn space(spaces: Spaces) -> AddressSpace {
    spaces.single().unwrap_or(AddressSpace::FLAT)
}

fn meeting(module: &Module, edges: [(&Edge, Spaces); 2]) -> Phrase {
    let [first, second] = edges.map(|(edge, spaces)| match edge.link {
        Link::Argument(_) => say::space_from(space(spaces), &module.functions[edge.site.function]),
        _ => say::space(space(spaces)),
    });
    let last = edges[1].0;
    match last.link {
        Link::Argument(_) => say::spaces_passed(target(module, last), first, second),
        _ => say::spaces_chosen(target(module, last), first, second),
    }
}

/// What an edge leads to.
fn target(module: &Module, edge: &Edge) -> Phrase {
    let function = &module.functions[edge.site.function];
    let value = &function.values[edge.site.value];
    let local = |value| Local::value(module, edge.site.function, value);
    match edge.link {
        Link::Operand => say::value_in(local(edge.site.value), function),
        Link::Return => say::result(function),
        Link::Store => {
            let slot =
                value.operands[1].value().map_or_else(say::constant, |id| say::value(local(id)));
            say::pointer_kept_in(slot, function)
        }
        Link::Argument(index) => match module.callee(value) {
            Some(callee) => source_terms::argument(module, callee, index as usize),
            None => say::argument(index, ""),
        },
    }
}

fn opaque(module: &Module, site: Site) -> Phrase {
    let function = &module.functions[site.function];
    let value = &function.values[site.value];
    let origin = match value.opcode {
        Opcode::Argument(argument) => {
            let reason = if argument.by_value || argument.by_reference {
                say::points_to_copy()
            } else if function.symbol.linkage.is_local() {
                say::may_come_through_pointer()
            } else {
                say::may_come_from_outside()
            };
            return say::does(
                source_terms::argument(module, site.function, site.value.index()),
                reason,
            );
        }
        Opcode::Load(_) | Opcode::AtomicRmw(..) | Opcode::VaArg => say::is_loaded(),
        _ if is_from_integer(module, value) => say::is_made_from_integer(),
        Opcode::Gep(_) => say::may_leave_tested_space(),
        Opcode::ExtractValue(_) => say::is_extracted(),
        Opcode::Call(_) => match module.callee(value) {
            Some(callee) => say::is_returned_unseen(&module.functions[callee]),
            None => say::is_returned_indirectly(),
        },
        _ => say::is_not_followed(),
    };
    say::does(say::value_in(Local::value(module, site.function, site.value), function), origin)
}
