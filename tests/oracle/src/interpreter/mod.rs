//! Runs kernels lane by lane, one after another, on one memory.
//!
//! Undefined behaviour that it can see is an error: a stray access, poison that decides a branch or
//! an address, a broken promise. So is anything that it does not know. Waves run in turn, each to
//! its end, so there are no barriers.

mod arithmetic;
mod convergence;
mod execute;
mod intrinsics;
mod launch;
mod link;
mod memory;
mod promises;
mod value;
mod wave;

use anyhow::Result;
use fastrand::Rng;
use rustc_hash::FxHashMap;

pub use self::{
    arithmetic::float::{float_bits, float_value},
    launch::Launch,
    memory::{Byte, encode, space_of},
    value::{Value, mask, signed},
};
use self::{
    convergence::Time,
    launch::Dispatch,
    link::Program,
    memory::{GLOBAL, LDS, Memory, Place},
};
use crate::syntax::{Definition, Module, Type};

/// What the IR leaves to the GPU and to chance.
#[derive(Clone, Copy)]
pub struct Hardware {
    pub wave_size: usize,
    /// From gfx9 on. Before, a function finds the apertures among the hidden arguments.
    pub has_aperture_registers: bool,
    /// Decides `undef`, unwritten memory and the headers of irreducible cycles.
    pub seed: u64,
}

/// One parameter or instruction, as some lanes have just executed it together.
pub struct Step<'a> {
    pub function: &'a str,
    /// Its place in the function, which counts the parameters too.
    pub position: usize,
    pub name: Option<&'a str>,
    pub ty: &'a Type,
    /// The same in every wave that is at this point of the program's progress.
    pub instance: usize,
    /// The index in the launch of the work-item in lane 0.
    pub first_item: usize,
    pub lanes: &'a [usize],
    /// By operand, then by lane. A phi has none.
    pub inputs: &'a [Lanes],
    /// For a branch, the block that each lane goes to.
    pub output: &'a [Value],
}

/// A value for each lane. Those of lanes that do not take part mean nothing.
pub type Lanes = std::rc::Rc<[Value]>;

pub struct Machine<'m> {
    program: Program<'m>,
    memory: Memory,
    hardware: Hardware,
    rng: Rng,
    dispatch: Dispatch,
    /// The addresses of the functions that are running, the kernel first.
    stack: Vec<u64>,
    /// Numbers the executions of blocks and calls alike in every wave: by the execution that they
    /// are part of, their function, and their time or the position of the call.
    instances: FxHashMap<(usize, u64, Time, usize), usize>,
    /// Every write in order: the work-item, the flat address and the bytes.
    pub writes: Vec<(usize, u64, Vec<Byte>)>,
}

impl<'m> Machine<'m> {
    /// Links the units, in that order, and loads them.
    pub fn load(units: &'m [Module], hardware: Hardware) -> Result<Self> {
        let mut memory = Memory::default();
        memory.salt = hardware.seed;
        let program = Program::link(units, &mut memory, hardware.seed)?;
        let (dispatch, stack, instances, writes) = Default::default();
        let rng = Rng::with_seed(hardware.seed);
        let mut machine =
            Self { program, memory, hardware, rng, dispatch, stack, instances, writes };
        for (key @ (unit, _), symbol) in link::symbols(units) {
            let (layout, address) = (&units[unit].layout, machine.program.own_address(key));
            let (data, address, is_constant) = match (&symbol.definition, address) {
                (Definition::Variable(it), Some(address)) if it.space != LDS => {
                    (&it.initialiser, address, it.is_constant && it.section.is_none())
                }
                (Definition::Function(function), Some(address)) => {
                    let Some(prefix) = &function.prefix else { continue };
                    (prefix, address - layout.size(&prefix.ty), true)
                }
                _ => continue,
            };
            let value = machine.constant(unit, data)?;
            machine.memory.store(Place::flat(address), &value, &data.ty, layout)?;
            if is_constant {
                machine.memory.protect(address);
            }
        }
        Ok(machine)
    }

    /// The address of new global memory.
    pub fn buffer(&mut self, bytes: &[u8]) -> Result<u64> {
        self.filled(GLOBAL, bytes)
    }

    pub fn read(&mut self, address: u64, size: usize) -> Result<Vec<Byte>> {
        Ok(self.memory.read(Place::flat(address), size as u64)?.to_vec())
    }

    /// The address of an exported variable, as the host looks it up.
    pub fn variable(&self, name: &str) -> Result<u64> {
        self.program.address(self.program.exported(name)?)
    }

    pub fn is_irreducible(&self, function: &str) -> bool {
        self.program.code.values().any(|code| code.key.1 == function && code.cycles.is_irreducible)
    }

    fn filled(&mut self, space: u32, bytes: &[u8]) -> Result<u64> {
        let address = self.memory.allocate(space, bytes.len() as u64, 256, &[0]);
        let bytes: Vec<_> = bytes.iter().copied().map(Some).collect();
        self.memory.write(Place::flat(address), &bytes)?;
        Ok(address)
    }
}
