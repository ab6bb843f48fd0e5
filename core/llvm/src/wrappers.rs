//! Has small wrappers inlined before LLVM's pipeline spends time on them.
//!
//! The pipeline simplifies each function in full before it inlines it, at a fixed cost that dwarfs
//! a wrapper such as `threadIdx.x` or `max`, and that every unit pays again for its own copy. The
//! inliner would take these functions anyway, so marking them `alwaysinline` only skips that.

use crate::api::{AttributeKind, Function, Instruction, Module, Value};

/// Before any optimisation, when most of a function is loads and stores of its arguments.
const MAX_INSTRUCTIONS: usize = 40;

/// What forbids inlining, or changes what a body means in another function.
const OBSTACLES: &[&str] = &[
    "noinline",
    "optnone",
    "naked",
    "strictfp",
    "null_pointer_is_valid",
    "sanitize_address",
    "cold",
    "optsize",
    "minsize",
];

pub fn mark_for_inlining(module: &Module) {
    let obstacles: Vec<_> =
        OBSTACLES.iter().filter_map(|name| AttributeKind::named(name)).collect();
    let denormals = AttributeKind::named("denormal_fpenv");
    let is_plain =
        |function: Function<'_>| obstacles.iter().all(|&kind| function.keyword(kind).is_none());
    let is_plain_call = |call: Instruction<'_>, callee: Function<'_>| {
        call.callee().is_some_and(|called| called.value() == callee.value())
            && call.called_type() == callee.value_type()
            && obstacles.iter().all(|&kind| call.keyword(kind).is_none())
            && is_plain(call.function())
            && modes(call.function()).eq(modes(callee))
            && denormals.is_none_or(|kind| call.function().keyword(kind) == callee.keyword(kind))
    };
    for function in module.functions() {
        if function.linkage().is_local()
            && is_small(function)
            && is_plain(function)
            && (function.users().map(Value::as_instruction))
                .all(|user| user.is_some_and(|call| is_plain_call(call, function)))
        {
            function.set_attribute(module, "alwaysinline", "");
        }
    }
}

/// It calls nothing but intrinsics, so inlining it cannot recurse or grow without bound.
fn is_small(function: Function<'_>) -> bool {
    let is_leaf = |each: Instruction<'_>| {
        !each.is_call() || each.callee().is_some_and(|callee| callee.intrinsic().is_some())
    };
    function.instructions().nth(MAX_INSTRUCTIONS).is_none() && function.instructions().all(is_leaf)
}

/// Features, denormal modes and the like. `alwaysinline` overrides LLVM's own comparison of them.
fn modes(function: Function<'_>) -> impl Iterator<Item = (&[u8], &[u8])> {
    let is_inferred = |name: &[u8]| {
        name == b"uniform-work-group-size"
            || (name.starts_with(b"amdgpu-")
                && !matches!(name, b"amdgpu-ieee" | b"amdgpu-dx10-clamp"))
    };
    function.string_attributes().filter(move |(name, _)| !is_inferred(name))
}
