//! Works out, for each lane, the integers that follow from its number in the wave.

use rustc_hash::FxHashMap;
use wavesmith_ir::view::{
    BinaryOp, CastOp, ConstantKind, Function, FunctionId, Module, Opcode, Operand, Predicate,
    Value, ValueId,
};

use crate::divergence::Divergence;

/// The most operands that one question looks at.
const MAX_STEPS: usize = 96;

#[derive(Clone)]
pub enum Number {
    /// Zero-extended, for each lane.
    Known(Vec<u64>),
    /// Unknown, but the same in all lanes.
    Same,
}

impl Number {
    fn is_uniform(&self) -> bool {
        match self {
            Self::Known(lanes) => lanes.iter().all(|lane| *lane == lanes[0]),
            Self::Same => true,
        }
    }
}

pub struct Numbers<'a> {
    pub divergence: &'a Divergence,
    pub module: &'a Module,
    pub id: FunctionId,
    pub function: &'a Function,
    pub wave_size: usize,
    /// The phis of a loop, on the trip that is being followed.
    pub counters: FxHashMap<ValueId, Option<Number>>,
}

impl<'a> Numbers<'a> {
    pub fn new(divergence: &'a Divergence, module: &'a Module, id: FunctionId) -> Self {
        let function = &module.functions[id];
        let wave_size = function.wave_size().unwrap_or(64) as usize;
        Self { divergence, module, id, function, wave_size, counters: FxHashMap::default() }
    }

    pub fn of(&self, operand: Operand) -> Option<Number> {
        self.within(operand, &mut { MAX_STEPS })
    }

    fn within(&self, operand: Operand, steps: &mut usize) -> Option<Number> {
        *steps = steps.checked_sub(1)?;
        let Some(id) = operand.value() else {
            return match self.module.constant(operand)? {
                &ConstantKind::Int(number) => Some(Number::Known(vec![number; self.wave_size])),
                _ => Some(Number::Same),
            };
        };
        if let Some(counter) = self.counters.get(&id) {
            return counter.clone();
        }
        let computed = self.computed(&self.function.values[id], steps);
        computed.or_else(|| (!self.divergence.is_divergent(self.id, id)).then_some(Number::Same))
    }

    fn computed(&self, value: &Value, steps: &mut usize) -> Option<Number> {
        let intrinsic = self.module.intrinsic(value);
        let operands = match value.opcode {
            Opcode::Call(_) if intrinsic.is_some() => value.call_arguments(),
            Opcode::Binary(_) | Opcode::Compare(_) | Opcode::Cast(_) => &value.operands,
            Opcode::Select | Opcode::Freeze => &value.operands,
            _ => return None,
        };
        let bits = self.module.types[value.ty].integer_bits()?;
        let operand_bits = match operands.first() {
            Some(&first) => self.module.type_of(self.function, first).integer_bits()?,
            None => bits,
        };
        let numbers: Vec<_> =
            operands.iter().map(|&it| self.within(it, steps)).collect::<Option<_>>()?;
        let mut known = Vec::new();
        for number in &numbers {
            let Number::Known(lanes) = number else {
                let is_same = intrinsic.is_none() && numbers.iter().all(Number::is_uniform);
                return is_same.then_some(Number::Same);
            };
            known.push(lanes);
        }
        let result = |lane: usize| {
            let operands: Vec<_> = known.iter().map(|lanes| lanes[lane]).collect();
            let number = match intrinsic {
                Some(name) => call(name, &operands, lane),
                None => instruction(&value.opcode, &operands, operand_bits),
            };
            Some(number? & (u64::MAX >> (64 - bits)))
        };
        (0..self.wave_size).map(result).collect::<Option<_>>().map(Number::Known)
    }
}

fn call(name: &str, operands: &[u64], lane: usize) -> Option<u64> {
    let below = (1u64 << lane) - 1;
    Some(match (name, operands) {
        // Whoever takes a lane's number from its id has rows of whole waves.
        ("llvm.amdgcn.workitem.id.x", []) => lane as u64,
        ("llvm.amdgcn.mbcnt.lo", &[mask, more]) => more + u64::from((mask & below).count_ones()),
        ("llvm.amdgcn.mbcnt.hi", &[mask, more]) => {
            more + u64::from((mask & below >> 32).count_ones())
        }
        ("llvm.umin", &[left, right]) => left.min(right),
        ("llvm.umax", &[left, right]) => left.max(right),
        _ => return None,
    })
}

fn instruction(opcode: &Opcode, operands: &[u64], bits: u32) -> Option<u64> {
    let signed = |number: u64| (number << (64 - bits)) as i64 >> (64 - bits);
    Some(match (opcode, operands) {
        (Opcode::Cast(CastOp::Trunc | CastOp::ZExt) | Opcode::Freeze, &[only]) => only,
        (Opcode::Cast(CastOp::SExt), &[only]) => signed(only) as u64,
        (Opcode::Select, &[condition, yes, no]) => {
            if condition != 0 {
                yes
            } else {
                no
            }
        }
        (Opcode::Binary(op), &[left, right]) => match op {
            BinaryOp::Add => left.wrapping_add(right),
            BinaryOp::Sub => left.wrapping_sub(right),
            BinaryOp::Mul => left.wrapping_mul(right),
            BinaryOp::UDiv => left.checked_div(right)?,
            BinaryOp::URem => left.checked_rem(right)?,
            BinaryOp::SDiv => signed(left).checked_div(signed(right))? as u64,
            BinaryOp::SRem => signed(left).checked_rem(signed(right))? as u64,
            BinaryOp::Shl => left.checked_shl(right.try_into().ok()?)?,
            BinaryOp::LShr => left.checked_shr(right.try_into().ok()?)?,
            BinaryOp::AShr => signed(left).checked_shr(right.try_into().ok()?)? as u64,
            BinaryOp::And => left & right,
            BinaryOp::Or => left | right,
            BinaryOp::Xor => left ^ right,
        },
        (Opcode::Compare(predicate), &[left, right]) => u64::from(match predicate {
            Predicate::Eq => left == right,
            Predicate::Ne => left != right,
            Predicate::Ugt => left > right,
            Predicate::Uge => left >= right,
            Predicate::Ult => left < right,
            Predicate::Ule => left <= right,
            Predicate::Sgt => signed(left) > signed(right),
            Predicate::Sge => signed(left) >= signed(right),
            Predicate::Slt => signed(left) < signed(right),
            Predicate::Sle => signed(left) <= signed(right),
        }),
        _ => return None,
    })
}
