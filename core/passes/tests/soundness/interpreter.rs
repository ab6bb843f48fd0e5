//! Runs a work-group wave by wave, and records what every value was seen to do.

use std::collections::BTreeMap;

use fastrand::Rng;
use rustc_hash::FxHashMap;
use wavesmith_ir::view::{
    AddressSpace, AtomicOp, BlockId, ConstantKind, EntityRef, Function, FunctionId, Module, Opcode,
    Operand, Value, ValueId,
};

use crate::{
    convergence::{Cycles, Time},
    memory::{self, Memory},
    scalar,
};

/// One value of each lane. Those of lanes that do not take part mean nothing.
type Lanes = [u64; 64];

/// What the executions of one argument or instruction showed.
#[derive(Clone, Default)]
pub struct Seen {
    /// Whether several lanes ever executed it together.
    pub together: bool,
    /// Whether such lanes ever got different results or, at a branch, went different ways.
    pub differed: bool,
    /// The same, for lanes of different waves at one point of the program's progress.
    pub differed_across_waves: bool,
    /// A bit for each operand that such lanes of one wave saw different values of.
    pub differing_operands: u32,
    /// The memory that it pointed to, if it is a flat pointer.
    pub spaces: Vec<AddressSpace>,
}

pub struct Interpreter<'m> {
    module: &'m Module,
    cycles: BTreeMap<FunctionId, Cycles>,
    constants: Vec<u64>,
    rng: Rng,
    pub memory: Memory,
    pub seen: BTreeMap<FunctionId, Vec<Seen>>,
    shape: [u64; 3],
    /// The index in its work-group of the running wave's first lane.
    first_item: usize,
    stack_top: u64,
    /// Numbers the executions of blocks and calls alike in every wave: by the execution that they
    /// are part of, their function, and their time or the instruction that calls.
    instances: FxHashMap<(usize, FunctionId, Time, Option<ValueId>), usize>,
    /// What the first wave to get there computed, by execution of the block.
    first_results: FxHashMap<(usize, ValueId), u64>,
    instance: usize,
}

impl<'m> Interpreter<'m> {
    /// The seed picks the kernels' arguments and the headers of irreducible cycles.
    pub fn new(module: &'m Module, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let cycles = module.definitions().map(|(id, it)| (id, Cycles::new(it, &mut rng))).collect();
        let unseen = |function: &Function| vec![Seen::default(); function.values.len()];
        Self {
            module,
            cycles,
            constants: constants(module),
            rng,
            memory: Memory::default(),
            seen: module.definitions().map(|(id, function)| (id, unseen(function))).collect(),
            shape: [1; 3],
            first_item: 0,
            stack_top: 0,
            instances: FxHashMap::default(),
            first_results: FxHashMap::default(),
            instance: 0,
        }
    }

    pub fn is_irreducible(&self, function: FunctionId) -> bool {
        self.cycles[&function].is_irreducible
    }

    /// Each pointer argument gets global memory of its own.
    pub fn launch(&mut self, kernel: FunctionId, shape: [u64; 3]) {
        let function = &self.module.functions[kernel];
        let argument = |id: ValueId| match self.module.types[function.values[id].ty].space() {
            Some(_) => [memory::pointer(AddressSpace::GLOBAL, (id.index() as u64 + 1) << 24); 64],
            None => [self.rng.u64(..128); 64],
        };
        let arguments: Vec<_> = function.arguments().map(argument).collect();
        let wave_size = function.wave_size().unwrap() as usize;
        let items = shape.iter().product::<u64>() as usize;
        self.shape = shape;
        for first in (0..items).step_by(wave_size) {
            self.first_item = first;
            let lanes: Vec<_> = (0..wave_size.min(items - first)).collect();
            self.call(kernel, &arguments, &lanes, &mut [0; 64]);
        }
    }

    fn call(&mut self, id: FunctionId, arguments: &[Lanes], lanes: &[usize], result: &mut Lanes) {
        let function = &self.module.functions[id];
        let (stack_top, caller) = (self.stack_top, self.instance);
        self.enter(caller, id, Time::new(), None);
        let mut frame = vec![[0; 64]; function.values.len()];
        for (argument, passed) in function.arguments().zip(arguments) {
            self.observe(id, argument, passed, lanes);
            frame[argument.index()] = *passed;
        }
        let entry = BlockId::new(0);
        let mut came_from = [entry; 64];
        let mut waiting = BTreeMap::from([(Time::new(), (entry, lanes.to_vec()))]);
        while let Some((now, (block, mut lanes))) = waiting.pop_first() {
            lanes.sort_unstable();
            let instance = self.enter(caller, id, now.clone(), None);
            let body = &function.blocks[block];
            // Phis take effect together, as one may read another's last value.
            let mut phis: Vec<(ValueId, Lanes)> = Vec::new();
            for value_id in body.instructions() {
                let value = &function.values[value_id];
                if !matches!(value.opcode, Opcode::Phi(_)) {
                    phis.drain(..).for_each(|(phi, chosen)| frame[phi.index()] = chosen);
                }
                let read = |operand: &Operand| match *operand {
                    Operand::Value(value) => frame[value.index()],
                    Operand::Constant(constant) => [self.constants[constant.index()]; 64],
                };
                let inputs: Vec<_> = value.operands.iter().map(read).collect();
                if !matches!(value.opcode, Opcode::Phi(_)) {
                    self.observe_operands(id, value_id, &inputs, &lanes);
                }
                // Lanes that wait elsewhere keep what they computed last.
                let mut output = frame[value_id.index()];
                match &value.opcode {
                    Opcode::Phi(blocks) => {
                        for &lane in &lanes {
                            let edge = blocks.iter().position(|&from| from == came_from[lane]);
                            output[lane] = inputs[edge.unwrap()][lane];
                        }
                    }
                    Opcode::Return => {
                        let Some(returned) = inputs.first() else { continue };
                        lanes.iter().for_each(|&lane| result[lane] = returned[lane]);
                    }
                    Opcode::Branch | Opcode::Switch(_) => {
                        let mut targets: BTreeMap<_, Vec<_>> = BTreeMap::new();
                        for &lane in &lanes {
                            let to = body.successors[successor(&value.opcode, &inputs, lane)];
                            (output[lane], came_from[lane]) = (to.index() as u64, block);
                            targets.entry(to).or_default().push(lane);
                        }
                        for (to, lanes) in targets {
                            let time = self.cycles[&id].step(&now, to);
                            waiting.entry(time).or_insert((to, Vec::new())).1.extend(lanes);
                        }
                    }
                    Opcode::Call(_) if self.module.intrinsic(value).is_none() => {
                        self.enter(instance, id, Time::new(), Some(value_id));
                        self.dispatch(&inputs, &lanes, &mut output);
                        self.instance = instance;
                    }
                    _ => self.execute(function, value, &inputs, &lanes, &mut output),
                }
                self.observe(id, value_id, &output, &lanes);
                match value.opcode {
                    Opcode::Phi(_) => phis.push((value_id, output)),
                    _ => frame[value_id.index()] = output,
                }
            }
        }
        (self.stack_top, self.instance) = (stack_top, caller);
    }

    fn enter(&mut self, within: usize, id: FunctionId, time: Time, call: Option<ValueId>) -> usize {
        let fresh = self.instances.len() + 1;
        self.instance = *self.instances.entry((within, id, time, call)).or_insert(fresh);
        self.instance
    }

    /// Lanes enter a function together only if they call the same one.
    fn dispatch(&mut self, inputs: &[Lanes], lanes: &[usize], output: &mut Lanes) {
        let (targets, arguments) = inputs.split_last().unwrap();
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        lanes.iter().for_each(|&lane| groups.entry(targets[lane]).or_default().push(lane));
        for (target, lanes) in groups {
            self.call(FunctionId::new(target as usize - 1), arguments, &lanes, output);
        }
    }

    fn execute(
        &mut self,
        function: &Function,
        value: &Value,
        inputs: &[Lanes],
        lanes: &[usize],
        output: &mut Lanes,
    ) {
        let module = self.module;
        let intrinsic = module.intrinsic(value);
        let types: Vec<_> = value.operands.iter().map(|&it| module.type_of(function, it)).collect();
        let ty = &module.types[value.ty];
        let mut operands = vec![0; inputs.len()];
        for &lane in lanes {
            for index in 0..inputs.len() {
                operands[index] = inputs[index][lane];
            }
            let item = self.first_item + lane;
            let address = |index: usize| (operands[index], types[index].space().unwrap());
            output[lane] = match (&value.opcode, intrinsic) {
                (Opcode::Alloca { .. }, _) => self.stack_top,
                (Opcode::Load(_), _) => self.memory.read(item, address(0)),
                (Opcode::Store(_), _) => {
                    self.memory.write(item, address(1), operands[0]);
                    0
                }
                (Opcode::AtomicRmw(AtomicOp::Add, _), _) => {
                    let old = self.memory.read(item, address(0));
                    self.memory.write(item, address(0), u64::from((old + operands[1]) as u32));
                    old
                }
                (_, Some("llvm.memmove")) => {
                    self.memory.write(item, address(0), self.memory.read(item, address(1)));
                    0
                }
                (_, Some(name)) => self.intrinsic(name, inputs, lanes, lane),
                (opcode, None) => scalar::evaluate(opcode, ty, &operands, &types),
            };
        }
        if let Opcode::Alloca { element_size, .. } = value.opcode {
            self.stack_top += element_size;
        }
    }

    fn intrinsic(&self, name: &str, inputs: &[Lanes], lanes: &[usize], lane: usize) -> u64 {
        let (item, [width, height, _]) = ((self.first_item + lane) as u64, self.shape);
        let input = &inputs[0];
        let points_to = |space| u64::from(memory::space_of(input[lane]) == Some(space));
        match name {
            "llvm.amdgcn.workitem.id.x" => item % width,
            "llvm.amdgcn.workitem.id.y" => item / width % height,
            "llvm.amdgcn.workitem.id.z" => item / width / height,
            "llvm.amdgcn.is.shared" => points_to(AddressSpace::LDS),
            "llvm.amdgcn.is.private" => points_to(AddressSpace::PRIVATE),
            "llvm.amdgcn.readfirstlane" => input[lanes[0]],
            "llvm.amdgcn.ballot" => lanes.iter().map(|&other| input[other] << other).sum(),
            "llvm.amdgcn.wave.reduce.add" => {
                u64::from(lanes.iter().map(|&other| input[other]).sum::<u64>() as u32)
            }
            _ => panic!("the interpreter lacks {name}"),
        }
    }

    fn observe_operands(
        &mut self,
        id: FunctionId,
        user: ValueId,
        inputs: &[Lanes],
        lanes: &[usize],
    ) {
        let seen = &mut self.seen.get_mut(&id).unwrap()[user.index()];
        for (index, input) in inputs.iter().enumerate() {
            seen.differing_operands |= u32::from(differs(input, lanes)) << index;
        }
    }

    fn observe(&mut self, function: FunctionId, value: ValueId, results: &Lanes, lanes: &[usize]) {
        let seen = &mut self.seen.get_mut(&function).unwrap()[value.index()];
        seen.together |= lanes.len() > 1;
        seen.differed = seen.differed || differs(results, lanes);
        let first = self.first_results.entry((self.instance, value)).or_insert(results[lanes[0]]);
        seen.differed_across_waves |= seen.differed || *first != results[lanes[0]];
        let ty = &self.module.types[self.module.functions[function].values[value].ty];
        if ty.space() == Some(AddressSpace::FLAT) {
            for space in lanes.iter().filter_map(|&lane| memory::space_of(results[lane])) {
                if !seen.spaces.contains(&space) {
                    seen.spaces.push(space);
                }
            }
        }
    }
}

fn differs(values: &Lanes, lanes: &[usize]) -> bool {
    lanes.iter().any(|&lane| values[lane] != values[lanes[0]])
}

fn successor(opcode: &Opcode, inputs: &[Lanes], lane: usize) -> usize {
    let Some(key) = inputs.first().map(|input| input[lane]) else { return 0 };
    match opcode {
        Opcode::Switch(cases) => cases.iter().position(|&case| case == key).map_or(0, |i| i + 1),
        _ => usize::from(key == 0),
    }
}

/// The first variable of LDS is at offset 0, where mistaking it for null shows.
fn constants(module: &Module) -> Vec<u64> {
    let mut values: Vec<u64> = Vec::new();
    for constant in module.constants.values() {
        values.push(match &constant.kind {
            ConstantKind::Int(value) => *value,
            ConstantKind::Zero => 0,
            ConstantKind::Function(function) => function.index() as u64 + 1,
            ConstantKind::Variable(id) => {
                memory::pointer(module.variables[*id].space, (id.index() as u64) << 16)
            }
            ConstantKind::Expression { opcode, operands } => {
                let inputs: Vec<_> = operands.iter().map(|id| values[id.index()]).collect();
                let type_of = |&id| &module.types[module.constants[id].ty];
                let types: Vec<_> = operands.iter().map(type_of).collect();
                scalar::evaluate(opcode, &module.types[constant.ty], &inputs, &types)
            }
            _ => 0xdead_beef,
        });
    }
    values
}
