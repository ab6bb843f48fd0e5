//! The instructions and intrinsics whose result depends on their operands alone.

pub mod float;
mod integer;

use anyhow::{Result, bail};

use super::{memory, value::Value};
use crate::syntax::{Attributes, Instruction, Type};

/// One operation on scalars, none of which is poison.
pub struct Operation<'a> {
    name: &'a str,
    flags: &'a Attributes,
    /// The types of the first operand and of the result.
    from: &'a Type,
    to: &'a Type,
}

pub fn evaluate(name: &str, instruction: &Instruction, inputs: &[&Value]) -> Result<Value> {
    let Some(first) = instruction.operands.first() else { bail!("the interpreter lacks {name}") };
    let (ty, flags) = (&instruction.ty, &instruction.attributes);
    let elementwise = |name: &str, ty: &Type| {
        let operation = Operation { name, flags, from: first.ty.scalar(), to: ty.scalar() };
        let at = |index| operation.apply(inputs.iter().map(move |it| it.element(index)));
        ty.count().map_or_else(|| at(0), |count| (0..count).map(at).collect())
    };
    let index = |value: &Value| value.bits().ok().and_then(|bits| usize::try_from(bits).ok());
    Ok(match name {
        "select" => select(ty, inputs[0], inputs[1], inputs[2]),
        "bitcast" => Value::from_bits(&inputs[0].to_bits(&first.ty), ty),
        "extractelement" => {
            let element = index(inputs[1]).and_then(|index| inputs[0].parts().get(index));
            element.cloned().unwrap_or(Value::Poison)
        }
        "insertelement" => match index(inputs[2]).filter(|&index| Some(index) < ty.count()) {
            Some(index) => replace(inputs[0], &[index], inputs[1]),
            None => Value::poison(ty),
        },
        "shufflevector" => {
            let both = [inputs[0].parts(), inputs[1].parts()].concat();
            let choose = |choice| index(choice).and_then(|index| both.get(index)).cloned();
            inputs[2].parts().iter().map(|it| choose(it).unwrap_or(Value::Poison)).collect()
        }
        _ if name.ends_with(".with.overflow") => {
            let value = elementwise(&name[1..4], ty.part(0))?;
            [value, elementwise(name, ty.part(1))?].into_iter().collect()
        }
        _ => match name.strip_prefix("vector.reduce.") {
            Some(name) => {
                let mut parts = inputs.iter().flat_map(|input| input.parts());
                let start = parts.next().cloned().unwrap_or(Value::Poison);
                parts.try_fold(start, |sum, part| combine(name, ty, &sum, part))?
            }
            None => elementwise(name, ty)?,
        },
    })
}

/// A binary operation without flags, as a reduction or an atomic update does it.
pub fn combine(name: &str, ty: &Type, left: &Value, right: &Value) -> Result<Value> {
    let name = match name {
        "xchg" => return Ok(right.clone()),
        "min" => "smin",
        "max" => "smax",
        "fmin" => "minnum",
        "fmax" => "maxnum",
        "fminimum" | "fmaximum" => &name[1..],
        _ => name,
    };
    Operation { name, flags: &Attributes::default(), from: ty, to: ty }
        .apply([left, right].into_iter())
}

/// `whole`, with another part at the end of `path`.
pub fn replace(whole: &Value, path: &[usize], part: &Value) -> Value {
    let Some((&first, rest)) = path.split_first() else { return part.clone() };
    let parts = whole.parts().iter().enumerate();
    parts
        .map(|(index, it)| if index == first { replace(it, rest, part) } else { it.clone() })
        .collect()
}

fn select(ty: &Type, condition: &Value, yes: &Value, no: &Value) -> Value {
    match condition {
        Value::Bits(0) => no.clone(),
        Value::Bits(_) => yes.clone(),
        Value::Poison => Value::poison(ty),
        Value::Parts(parts) => (parts.iter().enumerate())
            .map(|(index, it)| select(ty.scalar(), it, yes.element(index), no.element(index)))
            .collect(),
    }
}

impl Operation<'_> {
    fn apply<'v>(&self, inputs: impl Iterator<Item = &'v Value>) -> Result<Value> {
        let (mut operands, mut is_poison) = ([0; 3], false);
        for (index, (operand, input)) in operands.iter_mut().zip(inputs).enumerate() {
            let is_divisor = index == 1 && matches!(self.name, "udiv" | "sdiv" | "urem" | "srem");
            match input {
                Value::Poison if !is_divisor => is_poison = true,
                _ => *operand = input.bits()?,
            }
        }
        Ok(match (self.from, self.to) {
            _ if is_poison => Value::Poison,
            (&Type::Pointer(from), &Type::Pointer(to)) if self.name == "addrspacecast" => {
                Value::Bits(memory::cast(operands[0] as u64, from, to).into())
            }
            (Type::Float(_), _) | (_, Type::Float(_)) => self.on_floats(operands)?.into(),
            _ => self.on_integers(operands)?.into(),
        })
    }

    fn predicate(&self) -> &str {
        self.flags.names().filter(|name| !name.starts_with('!')).last().unwrap_or_default()
    }
}
