//! The operations that need neither memory nor other lanes. Values are zero-extended to 64 bits.

use wavesmith_ir::view::{BinaryOp, CastOp, Opcode, Predicate, Type, TypeKind};

use crate::memory;

pub fn evaluate(opcode: &Opcode, ty: &Type, operands: &[u64], types: &[&Type]) -> u64 {
    let signed = |index: usize| {
        let unused = 64 - bits(types[index]);
        (operands[index] << unused) as i64 >> unused
    };
    let result = match opcode {
        Opcode::Select => operands[if operands[0] == 1 { 1 } else { 2 }],
        Opcode::Binary(operation) => {
            let (left, right) = (operands[0], operands[1]);
            match operation {
                BinaryOp::Add => left.wrapping_add(right),
                BinaryOp::Sub => left.wrapping_sub(right),
                BinaryOp::Mul => left.wrapping_mul(right),
                BinaryOp::UDiv => left / right,
                BinaryOp::SDiv => (signed(0) / signed(1)) as u64,
                BinaryOp::URem => left % right,
                BinaryOp::SRem => (signed(0) % signed(1)) as u64,
                BinaryOp::Shl => left << right,
                BinaryOp::LShr => left >> right,
                BinaryOp::AShr => (signed(0) >> right) as u64,
                BinaryOp::And => left & right,
                BinaryOp::Or => left | right,
                BinaryOp::Xor => left ^ right,
            }
        }
        Opcode::Compare(predicate) => u64::from(match predicate {
            Predicate::Eq => operands[0] == operands[1],
            Predicate::Ne => operands[0] != operands[1],
            Predicate::Ugt => operands[0] > operands[1],
            Predicate::Uge => operands[0] >= operands[1],
            Predicate::Ult => operands[0] < operands[1],
            Predicate::Ule => operands[0] <= operands[1],
            Predicate::Sgt => signed(0) > signed(1),
            Predicate::Sge => signed(0) >= signed(1),
            Predicate::Slt => signed(0) < signed(1),
            Predicate::Sle => signed(0) <= signed(1),
        }),
        Opcode::Cast(CastOp::SExt) => signed(0) as u64,
        Opcode::Cast(CastOp::AddressSpace) => {
            memory::cast(operands[0], types[0].space().unwrap(), ty.space().unwrap())
        }
        Opcode::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::PtrToInt | CastOp::IntToPtr) => {
            operands[0]
        }
        Opcode::Gep(Some(gep)) => {
            let steps =
                gep.scaled.iter().map(|&(index, size)| signed(index as usize) * size as i64);
            operands[0].wrapping_add_signed(gep.offset + steps.sum::<i64>())
        }
        other => panic!("the interpreter lacks {other:?}"),
    };
    result & u64::MAX >> (64 - bits(ty))
}

fn bits(ty: &Type) -> u32 {
    match ty.kind {
        TypeKind::Int { bits } => bits,
        _ => 8 * ty.size as u32,
    }
}
