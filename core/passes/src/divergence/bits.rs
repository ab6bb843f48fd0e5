//! Follows the bits of work-item ids through integer arithmetic, to see where the ones that differ
//! within a wave are discarded: `id.x / 64`, `id.x < 64`, `(group * 256 + id.x) >> 6`.

use wavesmith_ir::view::{
    BinaryOp, CastOp, EntityRef, Function, Module, Opcode, Operand, Predicate, Value,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bits {
    /// The bits that may be set.
    pub ones: u64,
    /// The bits that may differ within a wave, provided that whatever is not followed is uniform.
    pub varying: u64,
}

impl Bits {
    pub const OPAQUE: Self = Self { ones: u64::MAX, varying: 0 };

    fn map(self, change: impl Fn(u64) -> u64) -> Self {
        Self { ones: change(self.ones), varying: change(self.varying) }
    }
}

/// Every bit from the lowest up to the highest that is set.
pub fn up_to_highest(bits: u64) -> u64 {
    u64::MAX.checked_shr(bits.leading_zeros()).unwrap_or(0)
}

fn all_from(bit: u32) -> u64 {
    u64::MAX.checked_shl(bit).unwrap_or(0)
}

/// `None` for an instruction that is not followed.
pub fn of(module: &Module, function: &Function, value: &Value, known: &[Bits]) -> Option<Bits> {
    if !matches!(value.opcode, Opcode::Binary(_) | Opcode::Cast(_) | Opcode::Compare(_)) {
        return None;
    }
    let result = !all_from(module.types[value.ty].integer_bits()?);
    let width = !all_from(module.type_of(function, *value.operands.first()?).integer_bits()?);
    let sign = width ^ (width >> 1);
    let constant = |index: usize| module.integer(value.operands[index]);
    let operand = |index: usize| {
        let bits = match value.operands[index] {
            Operand::Value(value) => known[value.index()],
            Operand::Constant(_) => Bits { ones: constant(index).unwrap_or(width), varying: 0 },
        };
        bits.map(|bits| bits & width)
    };
    let left = operand(0);
    let bits = match value.opcode {
        Opcode::Cast(CastOp::Trunc | CastOp::ZExt) => left,
        Opcode::Cast(CastOp::SExt) => left.map(|bits| sign_extend(bits, sign)),
        Opcode::Binary(op) => binary(op, left, operand(1), constant(1), sign)?,
        Opcode::Compare(predicate) => {
            use Predicate::{Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
            let right = operand(1);
            let (varying, bound) =
                if right.varying == 0 { (left.varying, 1) } else { (right.varying, 0) };
            // A wave's values lie in one aligned run, which a bound at its edge does not split.
            let run = up_to_highest(varying);
            let at_start = (operand(bound).ones | operand(bound).varying) & run == 0;
            let at_end = constant(bound).is_some_and(|bound| bound & run == run);
            let unsplit = match (predicate, bound) {
                (Ult | Uge | Slt | Sge, 1) | (Ugt | Ule | Sgt | Sle, 0) => at_start,
                (Ult | Uge | Slt | Sge, _) | (Ugt | Ule | Sgt | Sle, _) => at_end,
                _ => false,
            };
            let one_side = left.varying == 0 || right.varying == 0;
            let uniform = varying == 0 || (one_side && unsplit && run & sign == 0);
            Bits { ones: 1, varying: u64::from(!uniform) }
        }
        _ => return None,
    };
    Some(Bits { ones: bits.ones & result, varying: bits.varying & bits.ones & result })
}

fn sign_extend(bits: u64, sign: u64) -> u64 {
    if bits & sign == 0 { bits } else { bits | !(sign - 1) }
}

fn binary(op: BinaryOp, left: Bits, right: Bits, constant: Option<u64>, sign: u64) -> Option<Bits> {
    let (ones, varying) = (left.ones | right.ones, left.varying | right.varying);
    let shift = constant.filter(|&shift| shift <= sign.trailing_zeros().into());
    let divisor = constant.filter(|&divisor| divisor != 0);
    let unsigned = ones & sign == 0;
    let carried = all_from(varying.trailing_zeros());
    Some(match op {
        BinaryOp::And => Bits { ones: left.ones & right.ones, varying },
        BinaryOp::Or | BinaryOp::Xor => Bits { ones, varying },
        BinaryOp::Add => {
            let carries = left.ones & right.ones;
            let varying = if carries & up_to_highest(varying) == 0 { varying } else { carried };
            let highest = up_to_highest(left.ones.saturating_add(right.ones));
            Bits { ones: ones | (all_from(carries.trailing_zeros()) & highest), varying }
        }
        BinaryOp::Sub => Bits { ones: all_from(ones.trailing_zeros()), varying: carried },
        BinaryOp::Mul => match constant.filter(|factor| factor.is_power_of_two()) {
            Some(factor) => left.map(|bits| bits << factor.trailing_zeros()),
            None => {
                let zeros = left.ones.trailing_zeros() + right.ones.trailing_zeros();
                Bits { ones: all_from(zeros), varying: carried }
            }
        },
        BinaryOp::Shl => match shift {
            Some(shift) => left.map(|bits| bits << shift),
            None if varying == 0 => Bits { ones: all_from(left.ones.trailing_zeros()), varying },
            None => return None,
        },
        BinaryOp::LShr => shift.map(|shift| left.map(|bits| bits >> shift))?,
        BinaryOp::AShr => {
            shift.map(|shift| left.map(|bits| (sign_extend(bits, sign) as i64 >> shift) as u64))?
        }
        BinaryOp::SDiv | BinaryOp::SRem if !unsigned => return None,
        BinaryOp::UDiv | BinaryOp::SDiv => {
            let divisor = divisor?;
            let shifted = left.map(|bits| bits >> divisor.trailing_zeros());
            let ones = up_to_highest(shifted.ones);
            match (divisor.is_power_of_two(), shifted.varying) {
                (true, _) => shifted,
                (false, 0) => Bits { ones, varying: 0 },
                (false, _) => Bits { ones, varying: ones },
            }
        }
        BinaryOp::URem | BinaryOp::SRem => {
            let divisor = divisor.filter(|divisor| divisor.is_power_of_two())?;
            left.map(|bits| bits & (divisor - 1))
        }
    })
}
