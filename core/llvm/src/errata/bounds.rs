//! What can and cannot be known of a number's size, so that no remedy need hide it.

use wavesmith_ir::view::AddressSpace;

use crate::api::{AttributeKind, Instruction, Module, Value, opcode};

/// Code that cannot run may hold a value that is made from itself.
const MAX_STEPS: usize = 8;

/// Of how many of a number's lowest bits LLVM can know nothing, at least.
pub fn free_bits<'m>(module: &'m Module, user: Instruction<'m>, mut value: Value<'m>) -> u32 {
    // What is left of the operand that has been reached is its `kept` bits above the lowest `lost`.
    let (mut kept, mut lost) = (u32::MAX, 0);
    for _ in 0..MAX_STEPS {
        let Some(width) = value.ty().integer_bits() else { break };
        kept = kept.min(width.saturating_sub(lost));
        if is_unbounded(module, user, value) {
            return kept;
        }
        let Some(step) = value.as_instruction().filter(|_| !is_assumed(value)) else { break };
        let constant = step.operand(1).and_then(Value::as_unsigned);
        match (step.opcode(), constant) {
            (opcode::ZEXT | opcode::SEXT | opcode::TRUNC, _) => {}
            (opcode::LSHR | opcode::ASHR, Some(amount @ ..64)) => lost += amount as u32,
            (opcode::AND, Some(mask)) => kept = kept.min(mask.trailing_ones().saturating_sub(lost)),
            _ => break,
        }
        value = step.operand(0).expect("each of those has an operand");
    }
    0
}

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
                base.ty().space() == Some(AddressSpace::CONSTANT)
                    && (position(base).is_some()
                        || intrinsic == Some("llvm.amdgcn.implicitarg.ptr"))
            })
        }
        Some(_) => false,
    };
    is_free && !is_assumed(value)
}

/// The most that a number can be, if it is plainly small and not negative.
pub fn most(value: Value<'_>) -> Option<u64> {
    most_within(value, MAX_STEPS)
}

fn most_within(value: Value<'_>, steps: usize) -> Option<u64> {
    const MAX_WORKITEM_ID: u64 = 1023;
    let Some(made) = value.as_instruction() else { return value.as_signed()?.try_into().ok() };
    let operand = |index| most_within(made.operand(index)?, steps.checked_sub(1)?);
    let largest = |bits: u32| 1u64.checked_shl(bits).map(|end| end - 1);
    let most = match made.opcode() {
        opcode::ZEXT => operand(0).or_else(|| largest(made.operand(0)?.ty().integer_bits()?))?,
        opcode::SEXT | opcode::LSHR | opcode::UDIV => operand(0)?,
        opcode::AND => operand(0).into_iter().chain(operand(1)).min()?,
        opcode::UREM => operand(1)?,
        opcode::ADD | opcode::OR => operand(0)?.checked_add(operand(1)?)?,
        opcode::MUL => operand(0)?.checked_mul(operand(1)?)?,
        opcode::SHL => operand(0)?.checked_mul(largest(operand(1)?.try_into().ok()?)? + 1)?,
        _ => {
            made.intrinsic()?.starts_with("llvm.amdgcn.workitem.id.").then_some(MAX_WORKITEM_ID)?
        }
    };
    (most <= largest(value.ty().integer_bits()? - 1)?).then_some(most)
}

/// Whether an `llvm.assume` may speak of it, or of it after one cast, mask, shift or offset.
fn is_assumed(value: Value<'_>) -> bool {
    let is_assumption = |user: Value<'_>| {
        user.as_instruction().and_then(Instruction::intrinsic) == Some("llvm.assume")
    };
    let is_simple = |user: &Value<'_>| user.operands().skip(1).all(Value::is_constant);
    let forms = value.users().filter(is_simple).chain([value]);
    forms.flat_map(Value::users).flat_map(Value::users).any(is_assumption)
}

fn base(address: Value<'_>) -> Value<'_> {
    let inner =
        |each: &Value<'_>| each.as_instruction().is_some_and(|it| it.opcode() == opcode::GEP);
    let steps =
        std::iter::successors(Some(address), |each| inner(each).then(|| each.operand(0))?);
    steps.take(MAX_STEPS).last().unwrap_or(address)
}
