//! Says why an access stays flat.

use wavesmith_ir::{
    diagnostic::excerpt,
    view::{CastOp, EntityRef, Function, Module, Opcode, ValueId},
};

use super::{
    accesses::Role,
    flow::{Cause, Edge, Flow, Link, Site},
    plan::FlatAccess,
    spaces::Spaces,
};

/// The most causes in one chain.
pub const MAX_CAUSES: usize = 8;

/// The access in a few words: `load %x from %p`.
pub fn subject(module: &Module, function: &Function, access: &FlatAccess) -> String {
    let value = &function.values[access.instruction];
    let what = match value.opcode {
        Opcode::Load(_) => "load from".to_owned(),
        Opcode::Store(_) => "store to".to_owned(),
        Opcode::Call(_) => format!("{} on", module.intrinsic(value).unwrap_or_default()),
        _ => "atomic on".to_owned(),
    };
    let pointer = value.operands[access.operand as usize].value();
    let pointer = pointer.map_or("a constant".to_owned(), |id| name(function, id));
    format!("{what} {pointer} in {}", excerpt(&function.block_name(value.block)))
}

/// Nearest first, and never empty.
pub fn causes(module: &Module, flow: &Flow, access: &FlatAccess) -> Vec<String> {
    let spaces = access.spaces;
    if !spaces.has_space() {
        return vec!["the pointer is null or undefined, or the code never runs".to_owned()];
    }
    if !spaces.is_mixed() {
        return vec![match access.role {
            Role::Volatile => format!("the pointer is {spaces}, but the access is volatile"),
            _ => format!("the pointer is {spaces}, but the operation has no form for that space"),
        }];
    }
    let (mut chain, mut node) = (Vec::new(), access.node);
    while chain.len() < MAX_CAUSES - 1 {
        match flow.causes[node] {
            None => chain.push("it is a constant address in no known space".to_owned()),
            Some(Cause::Opaque(site)) => chain.push(opaque(module, site)),
            Some(Cause::Met(edges)) => {
                chain.push(meeting(
                    module,
                    edges.map(|(edge, set)| (&flow.edges[edge as usize], set)),
                ));
            }
            Some(Cause::Arrived(edge)) => {
                let edge = &flow.edges[edge as usize];
                let from = symbol(&module.functions[edge.site.function]);
                match edge.link {
                    Link::Argument(_) => {
                        chain.push(format!("{} comes from {from}", target(module, edge)))
                    }
                    Link::Return => chain.push(format!("it is returned by {from}")),
                    Link::Operand | Link::Store => {}
                }
                node = edge.from;
                continue;
            }
        }
        return chain;
    }
    chain.push("and so on, through more calls".to_owned());
    chain
}

fn meeting(module: &Module, [(one, first), (other, second)]: [(&Edge, Spaces); 2]) -> String {
    let from = |edge: &Edge| match edge.link {
        Link::Argument(_) => format!(" from {}", symbol(&module.functions[edge.site.function])),
        _ => String::new(),
    };
    let word = if matches!(other.link, Link::Argument(_)) { "and" } else { "or" };
    format!("{} is {first}{} {word} {second}{}", target(module, other), from(one), from(other))
}

/// What an edge leads to.
fn target(module: &Module, edge: &Edge) -> String {
    let function = &module.functions[edge.site.function];
    let value = &function.values[edge.site.value];
    match edge.link {
        Link::Operand => format!("{} in {}", name(function, edge.site.value), symbol(function)),
        Link::Return => format!("the result of {}", symbol(function)),
        Link::Store => {
            let slot = value.operands[1].value().map(|id| name(function, id)).unwrap_or_default();
            format!("the pointer kept in {slot} in {}", symbol(function))
        }
        Link::Argument(index) => {
            let callee = module.callee(value).map(|callee| symbol(&module.functions[callee]));
            format!("argument {index} of {}", callee.unwrap_or_default())
        }
    }
}

fn opaque(module: &Module, site: Site) -> String {
    let function = &module.functions[site.function];
    let value = &function.values[site.value];
    let origin = match value.opcode {
        Opcode::Argument(argument) => {
            let reason = if argument.by_value || argument.by_reference {
                "points to a copy that the call makes"
            } else if function.symbol.linkage.is_local() {
                "may come from a call through a pointer"
            } else {
                "may come from outside the module"
            };
            return format!("argument {} of {} {reason}", site.value.index(), symbol(function));
        }
        Opcode::Load(_) | Opcode::AtomicRmw(..) | Opcode::VaArg => {
            "is loaded from memory".to_owned()
        }
        Opcode::Cast(CastOp::IntToPtr) | Opcode::Gep(_) => "is made from an integer".to_owned(),
        Opcode::ExtractValue(_) => "is taken out of an aggregate".to_owned(),
        Opcode::Call(_) => match module.callee(value) {
            Some(callee) => format!(
                "is returned by {}, whose body is absent or replaceable",
                symbol(&module.functions[callee])
            ),
            None => "is returned by an indirect call or by assembly".to_owned(),
        },
        _ => "comes from an operation that is not followed".to_owned(),
    };
    format!("{} in {} {origin}", name(function, site.value), symbol(function))
}

pub fn name(function: &Function, value: ValueId) -> String {
    excerpt(&function.value_name(value).unwrap_or_default())
}

pub fn symbol(function: &Function) -> String {
    format!("@{}", excerpt(function.name()))
}
