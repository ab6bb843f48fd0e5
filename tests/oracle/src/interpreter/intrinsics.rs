//! The intrinsics that are more than arithmetic, and the little assembly that programs here hold.

use anyhow::{Result, bail, ensure};

use super::{
    Lanes, Machine, Value,
    arithmetic::{combine, evaluate},
    execute::Use,
    mask,
    memory::{LDS, PRIVATE, Place, space_of},
};
use crate::syntax::Instruction;

/// The result of an operation that gives all the active lanes the same. `None` for any other.
pub fn across_lanes(
    name: &str,
    instruction: &Instruction,
    inputs: &[Lanes],
    lanes: &[usize],
) -> Result<Option<Value>> {
    let first = || inputs[0][lanes[0]].clone();
    Ok(Some(match name {
        "amdgcn.readfirstlane" => first(),
        "amdgcn.ballot" => {
            let votes = lanes.iter().map(|&lane| Some(inputs[0][lane].bits().ok()? << lane));
            votes.sum::<Option<u128>>().map(|it| it & mask(instruction.ty.bits())).into()
        }
        _ => {
            let Some(name) = name.strip_prefix("amdgcn.wave.reduce.") else { return Ok(None) };
            let add = |sum, &lane: &usize| combine(name, &instruction.ty, &sum, &inputs[0][lane]);
            lanes[1..].iter().try_fold(first(), add)?
        }
    }))
}

impl Machine<'_> {
    pub(super) fn intrinsic(&mut self, name: &str, it: Use) -> Result<Value> {
        let Use { instruction, inputs, lane, .. } = it;
        let number = |number: u64| Value::Bits(number.into());
        let axis = || usize::from(name.as_bytes()[name.len() - 1] - b'x');
        let is_in = |space| {
            inputs[0]
                .bits()
                .ok()
                .map(|bits| u128::from(space_of(bits as u64) == Some(space)))
                .into()
        };
        Ok(match name {
            "amdgcn.workitem.id.x" | "amdgcn.workitem.id.y" | "amdgcn.workitem.id.z" => {
                number(self.dispatch.item_id(lane)[axis()])
            }
            "amdgcn.workgroup.id.x" | "amdgcn.workgroup.id.y" | "amdgcn.workgroup.id.z" => {
                number(self.dispatch.group_id[axis()])
            }
            "amdgcn.dispatch.ptr" => number(self.dispatch.packet),
            "amdgcn.implicitarg.ptr" => number(self.dispatch.hidden_arguments),
            "amdgcn.wavefrontsize" => number(self.hardware.wave_size as u64),
            "amdgcn.is.shared" => is_in(LDS),
            "amdgcn.is.private" => is_in(PRIVATE),
            "is.constant" => number(0),
            "expect" | "ssa.copy" => inputs[0].clone(),
            "lifetime.start" | "lifetime.end" | "donothing" | "experimental.noalias.scope.decl" => {
                Value::Poison
            }
            "assume" => {
                ensure!(inputs[0].bits()? == 1, "an assumption is false");
                Value::Poison
            }
            "trap" => bail!("the kernel traps"),
            "memcpy" | "memmove" | "memset" => {
                let size = inputs[2].bits()? as u64;
                let bytes = match name {
                    _ if size == 0 => return Ok(Value::Poison),
                    "memset" => vec![inputs[1].bits().ok().map(|it| it as u8); size as usize],
                    _ => self.memory.read(it.place(1)?, size)?.to_vec(),
                };
                self.write(it.place(0)?, bytes)?;
                Value::Poison
            }
            "vp.load" | "vp.gather" | "masked.load" | "masked.gather" => {
                self.masked_load(name, it)?
            }
            _ => evaluate(name, instruction, inputs)?,
        })
    }

    /// An empty statement passes its operand on, and a load from LDS is done behind LLVM's back.
    pub(super) fn assembly(&mut self, text: &str, it: Use) -> Result<Value> {
        match text.split(r"\0A").collect::<Vec<_>>()[..] {
            ["" | ";" | "s_nop 0"] => {
                Ok(it.inputs.first().map_or(Value::Poison, |&input| input.clone()))
            }
            ["ds_read_b32 $0, $1", "s_waitcnt lgkmcnt(0)"] => {
                let place =
                    Place { pointer: it.inputs[0].bits()? as u64, space: LDS, lane: it.lane };
                self.load_from(it.unit, place, &it.instruction.ty)
            }
            _ => bail!("the interpreter lacks the assembly {text}"),
        }
    }

    /// The operands are the address or addresses, a mask, and a length or the other elements.
    fn masked_load(&mut self, name: &str, it: Use) -> Result<Value> {
        let (ty, inputs) = (&it.instruction.ty, it.inputs);
        let (has_length, step) = (name.starts_with("vp."), ty.scalar().bits() as usize / 8);
        let space = it.instruction.operands[0].ty.space().unwrap_or_default();
        let element = |index: usize| {
            if inputs[1].element(index).bits()? == 0
                || has_length && index as u128 >= inputs[2].bits()?
            {
                return Ok(if has_length {
                    Value::Poison
                } else {
                    inputs[2].element(index).clone()
                });
            }
            let offset = if name.ends_with("gather") { 0 } else { index * step };
            let pointer = inputs[0].element(index).bits()? as u64 + offset as u64;
            self.load_from(it.unit, Place { pointer, space, lane: it.lane }, ty.scalar())
        };
        (0..ty.count().unwrap_or(0)).map(element).collect()
    }
}
