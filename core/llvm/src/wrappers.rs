//! Has small wrappers inlined before LLVM's pipeline spends time on them.
//!
//! The pipeline simplifies each function in full before it inlines it, at a fixed cost that dwarfs
//! a wrapper such as `threadIdx.x` or `max`, and that every unit pays again for its own copy. The
//! inliner would take these functions anyway, so marking them `alwaysinline` only skips that.
//!
//! The mark overrides the inliner's own objections, so a function gets it only if:
//!
//! - it is local, has no personality, prefix or prologue, and calls nothing but intrinsics
//! - every use of it is a plain call with its own type
//! - it, its callers, those calls and its intrinsics have only keywords known to be harmless
//! - it agrees with each caller in the string attributes that are not inferred, and in denormals.

use crate::api::{AttributeKind, Function, Instruction, Module, Value, opcode};

/// Before any optimisation, when most of a function is loads and stores of its arguments.
const MAX_INSTRUCTIONS: usize = 40;

/// The keywords that are known neither to forbid inlining nor to change what a body means in
/// another function. Not all are in every LLVM.
const HARMLESS: &str = "alwaysinline builtin convergent denormal_fpenv hot inlinehint memory \
    mustprogress nocallback nocreateundeforpoison nofree norecurse noreturn nosync nounwind \
    speculatable uwtable willreturn";

pub fn mark_for_inlining(module: &Module) {
    let harmless: Vec<_> = HARMLESS.split(' ').filter_map(AttributeKind::named).collect();
    let denormals = AttributeKind::named("denormal_fpenv");
    let is_plain =
        |function: Function<'_>| function.keywords().all(|kind| harmless.contains(&kind));
    let is_plain_call = |call: Instruction<'_>| {
        call.opcode() == opcode::CALL && call.keywords().all(|kind| harmless.contains(&kind))
    };
    // It calls nothing but intrinsics, so inlining it cannot recurse or grow without bound.
    let is_leaf = |each: Instruction<'_>| {
        let is_intrinsic = |callee: Function<'_>| callee.intrinsic().is_some() && is_plain(callee);
        !each.is_call() || (each.callee().is_some_and(is_intrinsic) && is_plain_call(each))
    };
    let can_inline = |call: Instruction<'_>, callee: Function<'_>| {
        call.callee().is_some_and(|called| called.value() == callee.value())
            && call.called_type() == callee.value_type()
            && is_plain_call(call)
            && is_plain(call.function())
            && modes(call.function()).eq(modes(callee))
            && denormals.is_none_or(|kind| call.function().keyword(kind) == callee.keyword(kind))
    };
    for function in module.functions() {
        if function.linkage().is_local()
            && !function.calling_convention().is_entry()
            && function.operands().len() == 0
            && function.instructions().nth(MAX_INSTRUCTIONS).is_none()
            && function.instructions().all(is_leaf)
            && is_plain(function)
            && (function.users().map(Value::as_instruction))
                .all(|user| user.is_some_and(|call| can_inline(call, function)))
        {
            function.set_attribute(module, "alwaysinline", "");
        }
    }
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
