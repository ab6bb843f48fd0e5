//! Takes the lanes of one wave through a function.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

use super::{Lanes, Machine, Step, Value, convergence::Time, memory::PRIVATE, promises::restrict};
use crate::syntax::{Instruction, Kind, Opcode, Operand};

const MAX_DEPTH: usize = 32;

/// One call that is under way.
struct Frame {
    unit: usize,
    slots: Vec<Lanes>,
    /// The block that each lane ran last.
    came_from: Vec<usize>,
    returned: Vec<Value>,
}

impl<'m> Machine<'m> {
    /// Returns what each lane returned.
    pub(super) fn call(
        &mut self,
        address: u64,
        arguments: &[Lanes],
        lanes: &[usize],
        caller: usize,
        observe: &mut dyn FnMut(Step),
    ) -> Result<Vec<Value>> {
        let code = self.program.code.get(&address).context("a call of what is no function")?;
        let ((unit, name), function) = (code.key, code.function);
        ensure!(arguments.len() == function.parameters.len(), "@{name} takes other arguments");
        ensure!(self.stack.len() < MAX_DEPTH, "the stack overflows");
        self.check_entry(address).with_context(|| format!("on entry to @{name}"))?;
        self.stack.push(address);
        let (stack_top, first_item) = (self.memory.top(PRIVATE), self.dispatch.first_item);
        let nothing = vec![Value::Poison; self.hardware.wave_size];
        let mut frame = Frame {
            unit,
            slots: vec![nothing.clone().into(); function.slots.len()],
            came_from: vec![0; nothing.len()],
            returned: nothing,
        };

        let instance = self.instance(caller, address, Time::new(), 0);
        for (position, (ty, attributes)) in function.parameters.iter().enumerate() {
            let mut output = arguments[position].to_vec();
            restrict(attributes, ty, &mut output, lanes)?;
            let (function, name) = (name, Some(function.slots[position].as_str()));
            let (inputs, passed) = (&[][..], &output[..]);
            observe(Step {
                function,
                position,
                name,
                ty,
                instance,
                first_item,
                lanes,
                inputs,
                output: passed,
            });
            frame.slots[position] = output.into();
        }

        let mut waiting = BTreeMap::from([(Time::new(), (0, lanes.to_vec()))]);
        while let Some((now, (block, mut lanes))) = waiting.pop_first() {
            self.dispatch.fuel = self.dispatch.fuel.checked_sub(1).context("it never ends")?;
            lanes.sort_unstable();
            let instance = self.instance(caller, address, now.clone(), 0);
            // Phis take effect together, as one may read another's last value.
            let mut pending: Vec<(usize, Lanes)> = Vec::new();
            for instruction in &function.blocks[block] {
                if !matches!(instruction.opcode, Opcode::Phi(_)) {
                    pending.drain(..).for_each(|(slot, values)| frame.slots[slot] = values);
                }
                let (inputs, output) =
                    self.step(&mut frame, instruction, &lanes, instance, observe).with_context(
                        || format!("in @{name}, line {} of unit {unit}", instruction.line),
                    )?;
                observe(Step {
                    function: name,
                    position: instruction.position,
                    name: instruction.slot.map(|slot| function.slots[slot].as_str()),
                    ty: &instruction.ty,
                    instance,
                    first_item,
                    lanes: &lanes,
                    inputs: &inputs,
                    output: &output,
                });
                if matches!(instruction.opcode, Opcode::Branch { .. }) {
                    for &lane in &lanes {
                        let to = output[lane].bits()? as usize;
                        let time = self.program.code[&address].cycles.step(&now, to);
                        waiting.entry(time).or_insert((to, Vec::new())).1.push(lane);
                        frame.came_from[lane] = block;
                    }
                }
                pending.extend(instruction.slot.map(|slot| (slot, output.into())));
            }
        }
        self.memory.release(PRIVATE, stack_top);
        self.stack.pop();
        Ok(frame.returned)
    }

    pub(super) fn instance(
        &mut self,
        within: usize,
        function: u64,
        time: Time,
        call: usize,
    ) -> usize {
        let fresh = self.instances.len() + 1;
        *self.instances.entry((within, function, time, call)).or_insert(fresh)
    }

    /// Returns the instruction's inputs and its output.
    fn step(
        &mut self,
        frame: &mut Frame,
        instruction: &'m Instruction,
        lanes: &[usize],
        instance: usize,
        observe: &mut dyn FnMut(Step),
    ) -> Result<(Vec<Lanes>, Vec<Value>)> {
        let operands = instruction.operands.iter().map(|operand| self.operand(frame, operand));
        let mut inputs = operands.collect::<Result<Vec<_>>>()?;
        // Lanes that wait elsewhere keep what they computed last.
        let mut output = match instruction.slot {
            Some(slot) => frame.slots[slot].to_vec(),
            None => vec![Value::Poison; self.hardware.wave_size],
        };
        match &instruction.opcode {
            Opcode::Phi(blocks) => {
                for &lane in lanes {
                    let edge = blocks.iter().position(|&from| from == frame.came_from[lane]);
                    output[lane] = inputs[edge.context("a phi lacks an edge")?][lane].clone();
                }
                inputs.clear();
            }
            Opcode::Branch { targets, cases } => {
                for &lane in lanes {
                    let key = inputs.first().map(|input| input[lane].bits()).transpose()?;
                    let choice = cases.iter().position(|&case| Some(case) == key);
                    output[lane] = Value::Bits(targets[choice.map_or(0, |it| it + 1)] as u128);
                }
            }
            Opcode::Return => {
                for input in &inputs {
                    lanes.iter().for_each(|&lane| frame.returned[lane] = input[lane].clone());
                }
            }
            Opcode::Unreachable => bail!("`unreachable` is reached"),
            Opcode::Call => {
                let (targets, arguments) = inputs.split_last().context("no callee")?;
                let instance = self.instance(instance, 0, Time::new(), instruction.position);
                // Lanes enter a function together only if they call the same one.
                let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
                for &lane in lanes {
                    groups.entry(targets[lane].bits()? as u64).or_default().push(lane);
                }
                for (target, lanes) in groups {
                    let returned = self.call(target, arguments, &lanes, instance, observe)?;
                    lanes.iter().for_each(|&lane| output[lane] = returned[lane].clone());
                }
            }
            _ => self.execute(frame.unit, instruction, &inputs, lanes, &mut output)?,
        }
        restrict(&instruction.attributes, &instruction.ty, &mut output, lanes)?;
        Ok((inputs, output))
    }

    fn operand(&mut self, frame: &Frame, operand: &'m Operand) -> Result<Lanes> {
        let mut is_open = false;
        operand.walk(&mut |part| is_open |= matches!(part.kind, Kind::Undef));
        let width = self.hardware.wave_size;
        match operand.kind {
            Kind::Slot(slot) => Ok(frame.slots[slot].clone()),
            _ if is_open => (0..width).map(|_| self.constant(frame.unit, operand)).collect(),
            _ => Ok(vec![self.constant(frame.unit, operand)?; width].into()),
        }
    }
}
