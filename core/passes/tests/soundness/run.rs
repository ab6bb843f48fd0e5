//! Runs a program on the interpreter, and records what every value of the view was seen to do.

use std::collections::BTreeMap;

use fastrand::Rng;
use rustc_hash::FxHashMap;
use wavesmith_ir::view::{AddressSpace, FunctionId};
use wavesmith_oracle::{
    generate::functions::Program,
    interpreter::{Byte, Hardware, Launch, Machine, Step, Value, space_of},
    syntax::{Type, parse},
};

use crate::support::Loaded;

/// Room for two words for each place in a work-group.
const BUFFER_BYTES: usize = 8192;

pub struct Run {
    /// By the index of the value.
    pub seen: BTreeMap<FunctionId, Vec<Seen>>,
    pub irreducible: Vec<FunctionId>,
    pub writes: Vec<(usize, u64, Vec<Byte>)>,
}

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

/// The seed picks the kernels' arguments and the headers of irreducible cycles.
pub fn run(loaded: &Loaded, program: &Program, seed: u64) -> Run {
    let (module, units) = (&loaded.view, [parse(&loaded.text()).unwrap()]);
    let hardware =
        Hardware { wave_size: program.wave_size as usize, has_aperture_registers: true, seed };
    let (mut machine, mut rng) = (Machine::load(&units, hardware).unwrap(), Rng::with_seed(seed));
    let mut seen: BTreeMap<_, _> =
        module.definitions().map(|(id, it)| (id, vec![Seen::default(); it.values.len()])).collect();
    // What the first wave to get there computed, by execution of the block.
    let mut first_results = FxHashMap::default();
    for (kernel, shape) in &program.launches {
        let function = &module.functions[loaded.function(kernel)];
        let argument = |id| match module.types[function.values[id].ty].space() {
            Some(_) => machine.buffer(&[(); BUFFER_BYTES].map(|()| rng.u8(..))).unwrap(),
            None => rng.u64(..128),
        };
        let arguments: Vec<_> = function.arguments().map(argument).collect();
        let launch = Launch { kernel: kernel.clone(), grid: *shape, group: *shape };
        let mut observe = |step: Step| {
            let result = &step.output[step.lanes[0]];
            let first =
                first_results.entry((step.instance, step.position)).or_insert(result.clone());
            let seen = &mut seen.get_mut(&loaded.function(step.function)).unwrap()[step.position];
            seen.note(&step);
            seen.differed_across_waves |= seen.differed || first != result;
        };
        machine.launch_observed(&launch, &arguments, &mut observe).unwrap();
    }
    let irreducible = module.definitions().filter(|(_, it)| machine.is_irreducible(it.name()));
    Run { seen, irreducible: irreducible.map(|(id, _)| id).collect(), writes: machine.writes }
}

impl Seen {
    fn note(&mut self, step: &Step) {
        let lanes = step.lanes;
        let differs = |values: &[Value]| lanes.iter().any(|&lane| values[lane] != values[lanes[0]]);
        self.together |= lanes.len() > 1;
        self.differed = self.differed || differs(step.output);
        for (index, input) in step.inputs.iter().enumerate() {
            self.differing_operands |= u32::from(differs(input)) << index;
        }
        if *step.ty == Type::Pointer(0) {
            let addresses = lanes.iter().filter_map(|&lane| step.output[lane].bits().ok());
            for space in addresses.filter_map(|it| space_of(it as u64)).map(AddressSpace) {
                if !self.spaces.contains(&space) {
                    self.spaces.push(space);
                }
            }
        }
    }
}
