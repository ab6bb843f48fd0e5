//! Numbers that LLVM cannot take for narrow ones, so that no remedy need hide them.

use crate::api::{AttributeKind, Instruction, Module, TypeShape, Value, opcode};

const CONSTANT_SPACE: u32 = 4;

/// Whether LLVM can know nothing of the high bits of `value`: it is an argument of `user`'s
/// function, or is read from a kernel's arguments, and nothing is stated of it.
pub fn is_unbounded<'m>(module: &'m Module, user: Instruction<'m>, value: Value<'m>) -> bool {
    let function = user.function();
    let position = |value| function.parameters().position(|each| each == value);
    let is_free = match value.as_instruction() {
        None => position(value)
            .zip(AttributeKind::named("range"))
            .is_some_and(|(index, range)| !function.parameter_has(index as u32, range)),
        Some(load) if load.opcode() == opcode::LOAD && !load.has_range(module) => {
            load.operand(0).map(base).is_some_and(|base| {
                let intrinsic = base.as_instruction().and_then(Instruction::intrinsic);
                matches!(base.ty().shape(), TypeShape::Pointer(space) if space.0 == CONSTANT_SPACE)
                    && (position(base).is_some()
                        || intrinsic == Some("llvm.amdgcn.implicitarg.ptr"))
            })
        }
        Some(_) => false,
    };
    let is_assumption = |user: Value<'_>| {
        user.as_instruction().and_then(Instruction::intrinsic) == Some("llvm.assume")
    };
    is_free && !value.users().flat_map(Value::users).any(is_assumption)
}

fn base(address: Value<'_>) -> Value<'_> {
    let inner =
        |each: &Value<'_>| each.as_instruction().is_some_and(|it| it.opcode() == opcode::GEP);
    let steps =
        std::iter::successors(Some(address), |each| inner(each).then(|| each.operand(0))?);
    // Code that cannot run may hold an address that is made from itself.
    steps.take(8).last().unwrap_or(address)
}
