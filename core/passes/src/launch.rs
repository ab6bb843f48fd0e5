//! What a kernel's attributes say about how it is launched.

use serde::{Deserialize, Serialize};
use wavesmith_ir::{
    code_object::KernelResources,
    gpu::Gpu,
    occupancy::{DEFAULT_WORK_GROUP, Occupancy, Subtarget, Usage},
    view::{Function, parse_numbers},
};

/// What occupancy depends on, besides the figures in the code object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    pub subtarget: Subtarget,
    pub work_group: (u32, u32),
    pub waves_per_eu: Option<(u32, u32)>,
}

impl Launch {
    pub fn of(kernel: &Function, gpu: &'static Gpu) -> Self {
        let subtarget = subtarget_of(kernel, gpu);
        let numbers = |name| kernel.attributes.get(name).and_then(parse_numbers);
        let work_group = match numbers("amdgpu-flat-work-group-size").as_deref() {
            Some(&[min, max]) => (min, max),
            _ => DEFAULT_WORK_GROUP,
        };
        let waves_per_eu = match numbers("amdgpu-waves-per-eu").as_deref() {
            Some(&[min]) => Some((min, subtarget.max_waves_per_eu())),
            Some(&[min, max]) => Some((min, max)),
            _ => None,
        };
        Self { subtarget, work_group, waves_per_eu }
    }

    pub fn occupancy(&self, resources: &KernelResources) -> Occupancy {
        self.subtarget.occupancy(resources, self.work_group, self.waves_per_eu)
    }

    pub fn usage(&self, resources: &KernelResources) -> Usage {
        let &KernelResources { vgprs, agprs, sgprs, lds_bytes, .. } = resources;
        let Self { work_group, waves_per_eu, .. } = *self;
        Usage { vgprs, agprs, sgprs, lds_bytes, static_lds_bytes: None, work_group, waves_per_eu }
    }
}

/// The GPU as a function's features set it up.
pub fn subtarget_of(function: &Function, gpu: &'static Gpu) -> Subtarget {
    let default = Subtarget::new(gpu);
    Subtarget {
        wave_size: function.wave_size().unwrap_or(default.wave_size),
        cu_mode: function.attributes.feature("cumode").unwrap_or(default.cu_mode),
        ..default
    }
}
