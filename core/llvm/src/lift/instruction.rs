//! Lifts opcodes. The numbers are the values of `LLVMOpcode` and its kin in `llvm-c/Core.h`.

use wavesmith_ir::view::{
    AtomicOp, BinaryOp, Call, CastOp, Effects, Gep, MemoryEffects, Opcode, Predicate,
};

use super::{Lifter, function::Numbering};
use crate::api::{Instruction, Value, opcode};

impl<'m> Lifter<'m> {
    pub(super) fn opcode(&mut self, each: Instruction<'m>, numbering: &Numbering<'m>) -> Opcode {
        match each.opcode() {
            1 => Opcode::Return,
            // LLVM 23 splits `br` in two.
            2 | 70 | 71 => Opcode::Branch,
            7 => Opcode::Unreachable,
            opcode::SWITCH => Opcode::Switch(
                each.switch_cases().map(|case| case.as_unsigned().unwrap_or(0)).collect(),
            ),
            opcode::PHI => {
                Opcode::Phi(each.incoming_blocks().map(|block| numbering.blocks[&block]).collect())
            }
            opcode::ALLOCA => Opcode::Alloca {
                element_size: self.stride(each.allocated_type()).unwrap_or(0),
                alignment: each.allocated_alignment(),
            },
            opcode::LOAD => Opcode::Load(each.access(self.module)),
            opcode::STORE => Opcode::Store(each.access(self.module)),
            opcode::CMPXCHG => Opcode::CmpXchg(each.access(self.module)),
            opcode::ATOMIC_RMW => {
                Opcode::AtomicRmw(atomic(each.atomic_operation()), each.access(self.module))
            }
            opcode::ICMP => predicate(each.predicate()).map_or(Opcode::Other, Opcode::Compare),
            opcode::EXTRACT_VALUE => Opcode::ExtractValue(each.indices()),
            opcode::INSERT_VALUE => Opcode::InsertValue(each.indices()),
            _ if each.is_call() => Opcode::Call(self.call(each)),
            _ if each.is_terminator() => Opcode::OtherTerminator,
            code => self.operator(*each, code),
        }
    }

    /// The opcodes that need nothing of an instruction, so that a constant may have them too.
    pub(super) fn operator(&mut self, value: Value<'m>, code: i32) -> Opcode {
        match code {
            8 => Opcode::Binary(BinaryOp::Add),
            10 => Opcode::Binary(BinaryOp::Sub),
            12 => Opcode::Binary(BinaryOp::Mul),
            14 => Opcode::Binary(BinaryOp::UDiv),
            15 => Opcode::Binary(BinaryOp::SDiv),
            17 => Opcode::Binary(BinaryOp::URem),
            18 => Opcode::Binary(BinaryOp::SRem),
            20 => Opcode::Binary(BinaryOp::Shl),
            21 => Opcode::Binary(BinaryOp::LShr),
            22 => Opcode::Binary(BinaryOp::AShr),
            23 => Opcode::Binary(BinaryOp::And),
            24 => Opcode::Binary(BinaryOp::Or),
            25 => Opcode::Binary(BinaryOp::Xor),
            9 | 13 => Opcode::Float { divides: false, commutes: true },
            11 | 43 | 66 => Opcode::Float { divides: false, commutes: false },
            16 | 19 => Opcode::Float { divides: true, commutes: false },
            opcode::GEP => Opcode::Gep(self.gep(value).map(Box::new)),
            30 => Opcode::Cast(CastOp::Trunc),
            31 => Opcode::Cast(CastOp::ZExt),
            32 => Opcode::Cast(CastOp::SExt),
            33..=38 => Opcode::Cast(CastOp::Float),
            39 | 69 => Opcode::Cast(CastOp::PtrToInt),
            40 => Opcode::Cast(CastOp::IntToPtr),
            41 => Opcode::Cast(CastOp::BitCast),
            opcode::ADDRSPACECAST => Opcode::Cast(CastOp::AddressSpace),
            46 => Opcode::Select,
            49 => Opcode::VaArg,
            50..=52 => Opcode::Vector,
            55 => Opcode::Fence,
            68 => Opcode::Freeze,
            _ => Opcode::Other,
        }
    }

    fn gep(&mut self, value: Value<'m>) -> Option<Gep> {
        self.stride(value.gep_source()?.0)?;
        value.as_gep(self.module.layout())
    }

    fn call(&mut self, call: Instruction<'m>) -> Call {
        let callee = call.callee();
        let keywords = |kind| [call.keyword(kind), callee.and_then(|callee| callee.keyword(kind))];
        let has = |kind| keywords(kind).iter().any(Option::is_some);
        let memory = keywords(self.kinds.memory).into_iter().flatten();
        let effects = Effects {
            memory: MemoryEffects(memory.fold(u32::MAX, |both, each| both & each as u32)),
            convergent: has(self.kinds.convergent),
            no_unwind: has(self.kinds.no_unwind),
            will_return: has(self.kinds.will_return),
            no_divergence_source: has(self.kinds.no_divergence_source),
        };
        Call {
            argument_count: call.argument_count(),
            calling_convention: call.calling_convention(),
            signature: self.ty(call.called_type()),
            effects,
            has_bundles: call.has_bundles(),
            is_tail: call.is_tail(),
            must_tail: call.is_must_tail(),
        }
    }
}

fn predicate(code: i32) -> Option<Predicate> {
    use Predicate::*;
    [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle].get(usize::try_from(code - 32).ok()?).copied()
}

fn atomic(code: i32) -> AtomicOp {
    use AtomicOp::*;
    let known = [Xchg, Add, Sub, And, Nand, Or, Xor, Max, Min, UMax, UMin, FAdd, FSub, FMax, FMin];
    let later = [UIncWrap, UDecWrap, USubCond, USubSat, FMaximum, FMinimum];
    let code = usize::try_from(code).ok();
    code.and_then(|code| known.into_iter().chain(later).nth(code)).unwrap_or(Other)
}
