//! Counts the AGPRs that inline assembly needs at once.

use wavesmith_ir::view::{Function, Module, Value};

const AGPRS: u64 = 256;

/// Outputs may reuse the registers of inputs. Tuples are aligned, and come after named registers.
pub(super) fn agprs(module: &Module, function: &Function, call: &Value, constraints: &str) -> u16 {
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
pub(super) fn agprs_up_to(register: &str) -> u16 {
    let last = register.strip_prefix('a').and_then(|numbers| {
        numbers.trim_matches(['[', ']']).rsplit(':').next()?.parse::<u32>().ok()
    });
    last.map_or(0, |last| (u64::from(last) + 1).min(AGPRS) as u16)
}
