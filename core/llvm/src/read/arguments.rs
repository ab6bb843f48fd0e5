//! Writes into a long function the numbers that all its callers pass.
//!
//! LLVM does that in a whole module, but cannot in a batch, which lacks some of the callers. A count
//! of trips that is known decides whether a loop unrolls, and so whether its arrays need scratch.
//! Short functions are left alone: they are inlined, and their keys should not depend on their callers.
//! The exception is a loop behind one `alwaysinline` wrapper, as HIP's `memcpy` often is: the wrapper
//! is in every unit that has the function.

use wavesmith_ir::cycles::Cycles;

use super::Heeded;
use crate::{
    api::{Function, Instruction, Module, TypeShape, Value},
    errata::cfg,
};

const MIN_INSTRUCTIONS: usize = 150;

pub fn propagate(module: &Module, heeded: &Heeded) {
    let is_long = |function: Function<'_>| {
        function.has("noinline") || function.instructions().nth(MIN_INSTRUCTIONS).is_some()
    };
    let is_wrapper = |call: Instruction<'_>| call.function().has("alwaysinline");
    let is_chosen = |&function: &Function<'_>| {
        let users = || function.users().filter_map(Value::as_instruction);
        let with_number = || users().filter(|user| user.operands().any(is_number));
        function.linkage().is_local()
            && with_number().next().is_some()
            && !function.has("optnone")
            && !function.has("alwaysinline")
            && (is_long(function) || (with_number().any(is_wrapper) && is_at_loop(function)))
    };
    // One function may pass a number on to another, and the module's own order is in no key.
    let mut functions: Vec<_> = module.functions().collect();
    functions.sort_by_key(|function| function.name());
    for function in functions.into_iter().filter(is_chosen) {
        heeded.add(*function);
        let calls = function
            .users()
            .map(|user| user.as_instruction().filter(|&it| only_calls(it, function)));
        let Some(calls) = calls.collect::<Option<Vec<_>>>() else { continue };
        // The only caller keeps the function to itself, and so to LLVM, unless it is inlined first.
        let has_one_caller = calls.iter().all(|call| call.function() == calls[0].function());
        if !(if has_one_caller { is_wrapper(calls[0]) } else { is_long(function) }) {
            continue;
        }
        for (index, parameter) in function.parameters().enumerate() {
            let passed = calls[0].operand(index).filter(|&value| is_number(value));
            if let Some(number) =
                passed.filter(|_| calls.iter().all(|call| call.operand(index) == passed))
            {
                parameter.replace_uses_with(number);
                heeded.rewrite(*function, (index, number.print()));
            }
        }
    }
}

/// Whether it has a loop, or calls a function that has.
fn is_at_loop(function: Function<'_>) -> bool {
    let has_loop =
        |each: Function<'_>| !each.is_declaration() && !Cycles::new(&cfg(each)).all.is_empty();
    has_loop(function) || function.instructions().filter_map(Instruction::callee).any(has_loop)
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
