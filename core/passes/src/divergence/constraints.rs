//! Which operands and results of inline assembly are in scalar registers.

use wavesmith_ir::view::{Function, Module, TypeKind, Value};

pub fn outputs(constraints: &str) -> impl Iterator<Item = &str> {
    let outputs = constraints.split(',').filter_map(|constraint| constraint.strip_prefix('='));
    outputs.map(|output| output.trim_start_matches('&'))
}

/// Of several register classes, LLVM takes the first. For a value that is no constant, `X` means `r`.
pub fn is_scalar_register(constraint: &str) -> bool {
    match constraint.strip_prefix('{') {
        Some(name) => {
            let name = name.to_ascii_lowercase();
            ["s", "vcc", "exec", "m0", "ttmp", "flat_scr", "xnack", "tba", "tma"]
                .iter()
                .any(|file| name.starts_with(file))
        }
        None => constraint
            .chars()
            .find(|code| "srXva*".contains(*code))
            .is_some_and(|code| "srX".contains(code)),
    }
}

/// The arguments that a call of inline assembly wants in scalar registers, with their constraints.
/// An `i1` is left out, since a scalar register holds one for each lane.
pub fn scalar_inputs<'m>(
    module: &'m Module,
    function: &Function,
    call: &Value,
) -> Vec<(u32, &'m str)> {
    let Some(assembly) = module.assembly(call) else { return Vec::new() };
    let all: Vec<_> = assembly.constraints.split(',').collect();
    let takes_argument = |constraint: &&str| match constraint.strip_prefix('=') {
        Some(output) => output.contains('*'),
        None => !constraint.starts_with(['~', '!']),
    };
    let is_scalar = |constraint: &str| {
        let constraint = constraint.trim_start_matches('%');
        let tied = constraint.parse().ok().and_then(|output: usize| all.get(output));
        is_scalar_register(tied.map_or(constraint, |output| output.trim_start_matches(['=', '&'])))
    };
    let inputs = all.iter().copied().filter(takes_argument).zip(call.call_arguments()).zip(0..);
    inputs
        .filter(|&((constraint, &argument), _)| {
            is_scalar(constraint)
                && argument.value().is_some()
                && module.type_of(function, argument).kind != TypeKind::Int { bits: 1 }
        })
        .map(|((constraint, _), index)| (index, constraint))
        .collect()
}
