//! Counts the AGPRs that inline assembly needs at once.

use wavesmith_ir::view::{ConstantKind, Function, Module, Value, ValueId};

const AGPRS: u64 = 256;

/// Those of inline assembly, or of an intrinsic that takes a register's name. 0 for anything else.
pub(crate) fn named_agprs(module: &Module, function: &Function, call: ValueId) -> u16 {
    let value = &function.values[call];
    if let Some(code) = module.assembly(value) {
        return agprs(module, function, value, &code.constraints);
    }
    if !module.intrinsic(value).is_some_and(|name| name.ends_with("_register")) {
        return 0;
    }
    match value.call_arguments().first().and_then(|&name| module.constant(name)) {
        Some(ConstantKind::Metadata(Some(name))) => agprs_up_to(name),
        _ => 0,
    }
}

/// Outputs may reuse the registers of inputs. Tuples are aligned, and come after named registers.
fn agprs(module: &Module, function: &Function, call: &Value, constraints: &str) -> u16 {
    let result = &module.types[call.ty];
    let whole = [result.size];
    let mut results = if result.fields.is_empty() { &whole[..] } else { &result.fields }.iter();
    let mut arguments = call.call_arguments().iter();
    let (mut inputs, mut outputs, mut named) = (0u64, 0u64, 0);
    for constraint in constraints.split(',') {
        let codes = constraint.trim_start_matches(['=', '~', '!', '&', '*', '%']);
        let flags = &constraint[..constraint.len() - codes.len()];
        let is_output = flags.contains('=') && !flags.contains('*');
        let bytes = match () {
            () if flags.contains(['~', '!']) => None,
            () if is_output => results.next().copied(),
            () => arguments.next().map(|&argument| module.type_of(function, argument).size),
        };
        // Register names are in braces, and every other letter is a class.
        for (index, piece) in codes.split(['{', '}']).enumerate() {
            if index % 2 == 1 {
                named = named.max(agprs_up_to(piece));
            } else if let Some(bytes) = bytes.filter(|_| piece.contains('a')) {
                let size = bytes.div_ceil(4).clamp(1, AGPRS);
                if is_output {
                    outputs = outputs.next_multiple_of(size) + size;
                }
                if !is_output || flags.contains('&') {
                    inputs = inputs.next_multiple_of(size) + size;
                }
            }
        }
    }
    (inputs.max(outputs) + u64::from(named)).min(AGPRS) as u16
}

/// How many AGPRs there must be for `a7` or `a[4:7]` to exist. 0 for any other register.
fn agprs_up_to(register: &str) -> u16 {
    let last = register.strip_prefix('a').and_then(|numbers| {
        numbers.trim_matches(['[', ']']).rsplit(':').next()?.parse::<u32>().ok()
    });
    last.map_or(0, |last| (u64::from(last) + 1).min(AGPRS) as u16)
}
