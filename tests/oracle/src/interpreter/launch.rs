//! Stands in for the runtime: cuts a grid into groups and waves, and fills in the hidden arguments.

use anyhow::{Context, Result, ensure};

use super::{Lanes, Machine, Step, Value, memory::CONSTANT};

/// The most blocks that the waves of one launch may run, which ends a loop that never does.
const FUEL: usize = 200_000;

#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub kernel: String,
    /// In work-items. Where the group's size does not divide it, the last group is smaller.
    pub grid: [u64; 3],
    pub group: [u64; 3],
}

impl Launch {
    pub fn groups(&self) -> [u64; 3] {
        [0, 1, 2].map(|axis| self.grid[axis].div_ceil(self.group[axis]))
    }

    pub fn is_uniform(&self) -> bool {
        (0..3).all(|axis| self.grid[axis].is_multiple_of(self.group[axis]))
    }
}

/// Where the running wave is.
#[derive(Default)]
pub struct Dispatch {
    pub launch: Launch,
    pub group_id: [u64; 3],
    /// The size that this group really has.
    pub shape: [u64; 3],
    /// The index of lane 0, in its group and in the launch.
    pub first_in_group: usize,
    pub first_item: usize,
    pub packet: u64,
    pub hidden_arguments: u64,
    pub fuel: usize,
}

impl Dispatch {
    pub fn item_id(&self, lane: usize) -> [u64; 3] {
        coordinates((self.first_in_group + lane) as u64, self.shape)
    }
}

impl Machine<'_> {
    pub fn launch(&mut self, launch: &Launch, arguments: &[u64]) -> Result<()> {
        self.launch_observed(launch, arguments, &mut |_| {})
    }

    pub fn launch_observed(
        &mut self,
        launch: &Launch,
        arguments: &[u64],
        observe: &mut dyn FnMut(Step),
    ) -> Result<()> {
        let key = self.program.exported(&launch.kernel)?;
        let (kernel, wave_size) = (self.program.address(key)?, self.hardware.wave_size);
        let code = self.program.code.get(&kernel);
        ensure!(code.is_some_and(|it| it.function.attributes.has("amdgpu_kernel")), "no kernel");
        let lanes = |&bits: &u64| vec![Value::Bits(bits.into()); wave_size].into();
        let arguments: Vec<Lanes> = arguments.iter().map(lanes).collect();
        self.stack.clear();
        self.dispatch = Dispatch {
            launch: launch.clone(),
            packet: self.filled(CONSTANT, &packet(launch))?,
            hidden_arguments: self.filled(CONSTANT, &hidden_arguments(launch))?,
            fuel: FUEL,
            ..Dispatch::default()
        };
        for group in 0..launch.groups().iter().product() {
            let id = coordinates(group, launch.groups());
            let left = |axis: usize| launch.grid[axis] - id[axis] * launch.group[axis];
            let shape = [0, 1, 2].map(|axis| left(axis).min(launch.group[axis]));
            (self.dispatch.group_id, self.dispatch.shape) = (id, shape);
            self.program.place_lds(key, &mut self.memory);
            let instance = self.instance(0, kernel, Vec::new(), self.instances.len());
            let items = shape.iter().product::<u64>() as usize;
            for first in (0..items).step_by(wave_size) {
                let lanes: Vec<_> = (0..wave_size.min(items - first)).collect();
                self.dispatch.first_in_group = first;
                self.call(kernel, &arguments, &lanes, instance, observe)
                    .with_context(|| format!("in group {id:?} of {launch:?}"))?;
                self.dispatch.first_item += lanes.len();
            }
        }
        Ok(())
    }
}

fn coordinates(index: u64, [width, height, _]: [u64; 3]) -> [u64; 3] {
    [index % width, index / width % height, index / width / height]
}

fn packet(launch: &Launch) -> [u8; 64] {
    let mut bytes = [0; 64];
    put(&mut bytes[4..], 2, launch.group);
    put(&mut bytes[12..], 4, launch.grid);
    bytes
}

/// As from code object version 5: the count of whole groups, their size and the last one's.
fn hidden_arguments(launch: &Launch) -> [u8; 256] {
    let mut bytes = [0; 256];
    put(&mut bytes, 4, [0, 1, 2].map(|axis| launch.grid[axis] / launch.group[axis]));
    put(&mut bytes[12..], 2, launch.group);
    put(&mut bytes[18..], 2, [0, 1, 2].map(|axis| launch.grid[axis] % launch.group[axis]));
    bytes
}

fn put(bytes: &mut [u8], size: usize, numbers: [u64; 3]) {
    for (field, number) in bytes.chunks_mut(size).zip(numbers) {
        field.copy_from_slice(&number.to_le_bytes()[..size]);
    }
}
