//! The matcher for `v_dot4` takes too much for a sum of products of bytes. It walks on through any
//! operation as if that were an addition, so `a * b + (c * d >> 8)` adds 8. And it takes a factor
//! for a byte if it cannot make out the second one, as in `x & 1023`, or finds that to be zero.
//!
//! A product that it may pick up has a factor hidden, unless both are truly bytes and nothing but
//! additions stand between the product and a sum. So a real dot product keeps its instruction.

use super::{Erratum, Remedy, Repair, Stage};
use crate::api::{Instruction, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "byte-dot-product",
    engines: &[22, 23],
    gpus: |gpu| gpu.has("dot7-insts") && (gpu.has("dot1-insts") || gpu.has("dot8-insts")),
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::MUL, opcode::CALL], hide_factor),
};

/// As deep as the matcher looks into a factor.
const MAX_DEPTH: u32 = 6;

/// What the matcher makes of a factor, from harmless to harmful.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Factor {
    NoByte,
    Byte,
    MistakenForByte,
}

fn hide_factor<'m>(repair: &Repair<'m>, product: Instruction<'m>) {
    let is_product = product.opcode() == opcode::MUL
        || matches!(product.intrinsic(), Some("llvm.amdgcn.mul.u24" | "llvm.amdgcn.mul.i24"));
    if !is_product {
        return;
    }
    let factors = [0, 1].map(|at| classify(product.operand(at), MAX_DEPTH));
    if factors.contains(&Factor::NoByte) {
        return;
    }
    let is_mistaken = factors.contains(&Factor::MistakenForByte);
    let is_at_risk = |user: Instruction<'m>| match user.opcode() {
        opcode::ADD => is_mistaken,
        _ => (is_mistaken && is_sum(user)) || consumers(user, MAX_DEPTH).into_iter().any(is_sum),
    };
    if consumers(product, MAX_DEPTH).into_iter().any(is_at_risk) {
        repair.hide_operand(product, 0, 1);
    }
}

fn classify(factor: Option<Value<'_>>, depth: u32) -> Factor {
    let Some(width) =
        factor.filter(|each| !each.is_constant()).and_then(|each| each.ty().integer_bits())
    else {
        return Factor::NoByte;
    };
    if width == 8 {
        return Factor::Byte;
    }
    let Some(factor) = factor.and_then(Value::as_instruction).filter(|_| depth > 0) else {
        return Factor::NoByte;
    };
    let inner = |at| classify(factor.operand(at), depth - 1);
    let constants = || {
        let elements = factor.operands().flat_map(Value::constant_elements);
        elements.filter_map(Value::as_unsigned)
    };
    let worst =
        |each: &dyn Fn(u64) -> Factor| constants().map(each).max().unwrap_or(Factor::NoByte);
    match factor.opcode() {
        opcode::AND => worst(&|mask| match mask.to_le_bytes() {
            [0xFF, 0, 0, 0, 0, 0, 0, 0] => Factor::Byte,
            [0xFF, 0xFF, ..] => inner(0),
            [0xFF, ..] => Factor::MistakenForByte,
            _ => Factor::NoByte,
        }),
        opcode::UREM => worst(&|modulus| match modulus {
            256 => Factor::Byte,
            257..=0x8000 if modulus.is_power_of_two() => Factor::MistakenForByte,
            _ => Factor::NoByte,
        }),
        opcode::LSHR | opcode::ASHR => {
            worst(&|amount| match u64::from(width).saturating_sub(amount) {
                8 => Factor::Byte,
                _ if amount % 8 == 0 && is(factor.operand(0), &[opcode::AND]) => {
                    Factor::MistakenForByte
                }
                _ => Factor::NoByte,
            })
        }
        opcode::ZEXT | opcode::SEXT => {
            match factor.operand(0).and_then(|each| each.ty().integer_bits()) {
                Some(9..16) => Factor::MistakenForByte,
                // Half of its sign's copies are lost.
                _ if factor.opcode() == opcode::ZEXT
                    && inner(0) == Factor::Byte
                    && is(factor.operand(0), &[opcode::SEXT, opcode::ASHR]) =>
                {
                    Factor::MistakenForByte
                }
                _ => inner(0),
            }
        }
        opcode::TRUNC | opcode::FREEZE | opcode::EXTRACT_ELEMENT | opcode::SHUFFLE_VECTOR => {
            inner(0)
        }
        opcode::INSERT_ELEMENT => inner(0).max(inner(1)),
        opcode::OR if inner(0).max(inner(1)) > Factor::NoByte => Factor::MistakenForByte,
        // The code generator may know that no more than 8 bits are set.
        opcode::PHI
            if (0..factor.operands().len().min(2))
                .any(|at| classify(factor.operand(at), 1) == Factor::Byte) =>
        {
            Factor::Byte
        }
        opcode::CALL
            if factor
                .intrinsic()
                .is_some_and(|name| name.starts_with("llvm.amdgcn.workitem.id")) =>
        {
            Factor::MistakenForByte
        }
        _ => Factor::NoByte,
    }
}

fn is(value: Option<Value<'_>>, opcodes: &[i32]) -> bool {
    value.and_then(Value::as_instruction).is_some_and(|each| opcodes.contains(&each.opcode()))
}

/// Whether the code generator may make an addition of it.
fn is_sum(user: Instruction<'_>) -> bool {
    matches!(user.opcode(), opcode::ADD | opcode::SUB | opcode::OR | opcode::GEP)
        || user.intrinsic() == Some("llvm.vector.reduce.add")
}

/// Its users in its own block, past those that may leave no operation behind. A truncation that is
/// extended again becomes a mask, so it counts.
fn consumers(value: Instruction<'_>, depth: u32) -> Vec<Instruction<'_>> {
    let users = value.users().filter_map(Value::as_instruction);
    let users = users.filter(|user| user.block() == value.block() && user.opcode() != opcode::PHI);
    let past = |user| match Instruction::opcode(user) {
        opcode::ZEXT | opcode::SEXT | opcode::FREEZE | opcode::EXTRACT_ELEMENT if depth > 0 => {
            consumers(user, depth - 1)
        }
        _ => vec![user],
    };
    users.flat_map(past).collect()
}
