//! The instructions that leave control flow alone, and constants.

use anyhow::{Context, Result, bail};

use super::{
    Lanes, Machine, Value,
    arithmetic::{combine, evaluate, replace},
    mask,
    memory::{Byte, FLAT, PRIVATE, Place, cast, encode},
    signed,
};
use crate::syntax::{Instruction, Kind, Opcode, Operand, Type};

/// An instruction, as one lane executes it.
#[derive(Clone, Copy)]
pub struct Use<'a> {
    pub unit: usize,
    pub instruction: &'a Instruction,
    pub inputs: &'a [&'a Value],
    pub lane: usize,
}

impl Use<'_> {
    pub fn place(&self, operand: usize) -> Result<Place> {
        let space = self.instruction.operands[operand].ty.space().context("no pointer")?;
        Ok(Place { pointer: self.inputs[operand].bits()? as u64, space, lane: self.lane })
    }
}

impl<'m> Machine<'m> {
    pub(super) fn execute(
        &mut self,
        unit: usize,
        instruction: &Instruction,
        inputs: &[Lanes],
        lanes: &[usize],
        output: &mut [Value],
    ) -> Result<()> {
        self.check_needs(instruction)?;
        let shared = match &instruction.opcode {
            Opcode::Alloca(ty) => {
                let count = inputs.first().map_or(Ok(1), |input| input[lanes[0]].bits())? as u64;
                let size = count * self.program.layout(unit).size(ty);
                let align = instruction.attributes.numbers("align").map_or(16, |it| it[0] as u64);
                let address = self.memory.allocate(PRIVATE, size, align, lanes);
                Some(Value::Bits(cast(address, FLAT, PRIVATE).into()))
            }
            Opcode::Intrinsic(name) => {
                super::intrinsics::across_lanes(name, instruction, inputs, lanes)?
            }
            _ => None,
        };
        let mut own = Vec::new();
        for &lane in lanes {
            own.clear();
            own.extend(inputs.iter().map(|input| &input[lane]));
            output[lane] = match &shared {
                Some(value) => value.clone(),
                None => self.in_lane(Use { unit, instruction, inputs: &own, lane })?,
            };
        }
        Ok(())
    }

    pub(super) fn constant(&mut self, unit: usize, operand: &'m Operand) -> Result<Value> {
        let ty = &operand.ty;
        Ok(match &operand.kind {
            Kind::Slot(_) => bail!("a constant names a register"),
            Kind::Bits(bits) => Value::Bits(*bits),
            Kind::Zero => Value::filled(ty, &mut |_| Value::Bits(0)),
            Kind::Undef => self.freeze(&Value::poison(ty), ty),
            Kind::Poison => Value::poison(ty),
            Kind::Symbol(name) => {
                let address = self.program.address((unit, name))?;
                Value::Bits(cast(address, FLAT, ty.space().context("no pointer")?).into())
            }
            Kind::Parts(parts) => {
                parts.iter().map(|it| self.constant(unit, it)).collect::<Result<_>>()?
            }
            Kind::Expression(instruction) => {
                self.check_needs(instruction)?;
                let inputs = instruction.operands.iter().map(|it| self.constant(unit, it));
                let inputs = inputs.collect::<Result<Vec<_>>>()?;
                let inputs = &inputs.iter().collect::<Vec<_>>();
                self.in_lane(Use { unit, instruction, inputs, lane: 0 })?
            }
        })
    }

    pub(super) fn load_from(&mut self, unit: usize, place: Place, ty: &Type) -> Result<Value> {
        let layout = self.program.layout(unit);
        self.check_read(place.address(), layout.stored_size(ty))?;
        self.memory.load(place, ty, layout)
    }

    pub(super) fn store_to(
        &mut self,
        unit: usize,
        place: Place,
        value: &Value,
        ty: &Type,
    ) -> Result<()> {
        self.write(place, encode(value, ty, self.program.layout(unit)))
    }

    pub(super) fn write(&mut self, place: Place, bytes: Vec<Byte>) -> Result<()> {
        self.memory.write(place, &bytes)?;
        self.writes.push((self.dispatch.first_item + place.lane, place.address(), bytes));
        Ok(())
    }

    fn in_lane(&mut self, it: Use) -> Result<Value> {
        let Use { unit, instruction, inputs, .. } = it;
        let (ty, operands) = (&instruction.ty, &instruction.operands);
        Ok(match &instruction.opcode {
            Opcode::Pure(name) => evaluate(name, instruction, inputs)?,
            Opcode::ExtractValue(path) => {
                path.iter().fold(inputs[0], |it, &at| it.element(at)).clone()
            }
            Opcode::InsertValue(path) => replace(inputs[0], path, inputs[1]),
            Opcode::Freeze => self.freeze(inputs[0], ty),
            Opcode::Gep(element) => match ty.count() {
                Some(count) => (0..count).map(|index| self.gep(it, element, index)).collect(),
                None => self.gep(it, element, 0),
            },
            Opcode::Load => self.load_from(unit, it.place(0)?, ty)?,
            Opcode::Store => {
                self.store_to(unit, it.place(1)?, inputs[0], &operands[0].ty)?;
                Value::Poison
            }
            Opcode::AtomicRmw(name) => {
                let old = self.load_from(unit, it.place(0)?, ty)?;
                self.store_to(unit, it.place(0)?, &combine(name, ty, &old, inputs[1])?, ty)?;
                old
            }
            Opcode::CmpXchg => {
                let old = self.load_from(unit, it.place(0)?, ty.part(0))?;
                let is_equal = old.bits()? == inputs[1].bits()?;
                if is_equal {
                    self.store_to(unit, it.place(0)?, inputs[2], ty.part(0))?;
                }
                [old, Value::Bits(is_equal.into())].into_iter().collect()
            }
            Opcode::Fence => Value::Poison,
            Opcode::Intrinsic(name) => self.intrinsic(name, it)?,
            Opcode::Assembly(text) => self.assembly(text, it)?,
            other => bail!("{other:?} is out of place"),
        })
    }

    /// Zero is likelier than other bits, since programs test for it.
    fn freeze(&mut self, value: &Value, ty: &Type) -> Value {
        match value {
            Value::Bits(_) => value.clone(),
            Value::Poison if self.rng.u8(..4) == 0 => Value::Bits(0),
            Value::Poison => Value::Bits(self.rng.u128(..) & mask(ty.bits())),
            Value::Parts(parts) => parts
                .iter()
                .enumerate()
                .map(|(index, it)| self.freeze(it, ty.part(index)))
                .collect(),
        }
    }

    fn gep(&self, it: Use, mut ty: &Type, element: usize) -> Value {
        let (layout, instruction) = (self.program.layout(it.unit), it.instruction);
        let bits = it.inputs.iter().map(|input| input.element(element).bits().ok());
        let Some(bits) = bits.collect::<Option<Vec<_>>>() else { return Value::Poison };
        let (width, mut offset) = (instruction.ty.scalar().bits(), 0i128);
        for (position, operand) in instruction.operands.iter().enumerate().skip(1) {
            let index = signed(bits[position], operand.ty.scalar().bits().min(width));
            if position > 1 && matches!(ty, Type::Struct { .. }) {
                offset += i128::from(layout.offset(ty, index as usize));
                ty = ty.part(index as usize);
            } else {
                ty = if position > 1 { ty.part(0) } else { ty };
                offset += index * i128::from(layout.size(ty));
            }
        }
        let result = bits[0].wrapping_add(offset as u128) & mask(width);
        let space = instruction.ty.space().unwrap_or(FLAT);
        let object = |pointer| {
            self.memory.object_at(Place { pointer: pointer as u64, space, lane: it.lane })
        };
        let leaves =
            || offset != 0 && (object(bits[0]).is_none() || object(bits[0]) != object(result));
        let has = |flag| instruction.attributes.has(flag);
        let is_poison = has("inbounds") && leaves()
            || has("nuw") && result < bits[0]
            || has("nusw") && result as i128 != bits[0] as i128 + offset;
        (!is_poison).then_some(result).into()
    }
}
