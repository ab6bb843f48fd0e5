//! Writes into a long function the numbers that all its callers pass.
//!
//! LLVM does that in a whole module, but cannot in a batch, which lacks some of the callers. A count
//! of trips that is known decides whether a loop unrolls, and so whether its arrays need scratch.
//! Short functions are left alone: they are inlined, and their keys should not depend on their callers.

use crate::api::{Function, Instruction, Module, Symbol, TypeShape, Value};

const MIN_INSTRUCTIONS: usize = 150;

pub fn propagate(module: &Module, heed: impl Fn(Symbol<'_>)) {
    let passes_number =
        |user: Value<'_>| user.as_instruction().is_some() && user.operands().any(is_number);
    let is_chosen = |function: &Function<'_>| {
        function.linkage().is_local()
            && function.users().any(passes_number)
            && !function.has("optnone")
            && !function.has("alwaysinline")
            && (function.has("noinline") || function.instructions().nth(MIN_INSTRUCTIONS).is_some())
    };
    // One function may pass a number on to another, and the module's own order is in no key.
    let mut functions: Vec<_> = module.functions().collect();
    functions.sort_by_key(|function| function.name());
    for function in functions.into_iter().filter(is_chosen) {
        heed(*function);
        let calls = function
            .users()
            .map(|user| user.as_instruction().filter(|&it| only_calls(it, function)));
        let Some(calls) = calls.collect::<Option<Vec<_>>>() else { continue };
        if calls.iter().all(|call| call.function() == calls[0].function()) {
            continue;
        }
        for (index, parameter) in function.parameters().enumerate() {
            let passed = calls[0].operand(index).filter(|&value| is_number(value));
            if let Some(number) =
                passed.filter(|_| calls.iter().all(|call| call.operand(index) == passed))
            {
                parameter.replace_uses_with(number);
            }
        }
    }
}

/// Whether `user` calls `function` with its own type, and does not pass it on.
fn only_calls<'m>(user: Instruction<'m>, function: Function<'m>) -> bool {
    user.callee() == Some(function)
        && user.called_type() == function.value_type()
        && user.operands().filter(|&operand| operand == function.value()).count() == 1
}

fn is_number(value: Value<'_>) -> bool {
    let is_float = matches!(value.ty().shape(), TypeShape::Float(_)) && value.is_constant();
    value.as_unsigned().is_some() || (is_float && !value.is_undef() && value.operands().len() == 0)
}
