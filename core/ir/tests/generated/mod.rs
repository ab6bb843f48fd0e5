//! Kernels that are spread over registers, LDS and work-group sizes. `tests/e2e` uses them too.

use fastrand::Rng;
use wavesmith_ir::gpu::Gpu;
use wavesmith_ir::occupancy::{DEFAULT_WORK_GROUP, Subtarget};

pub fn subtargets(gpu: &'static Gpu) -> impl Iterator<Item = Subtarget> {
    let modes = move |&wave_size| {
        [false, true].map(|cu_mode| Subtarget { wave_size, cu_mode, ..Subtarget::new(gpu) })
    };
    gpu.wave_sizes().iter().flat_map(modes)
}

#[derive(Debug)]
pub struct Case {
    pub subtarget: Subtarget,
    /// The highest register that it names in each file.
    pub clobbers: Vec<(char, u32)>,
    pub lds_bytes: u32,
    pub work_group: (u32, u32),
    pub waves_per_eu: Option<(u32, u32)>,
}

impl Case {
    /// Most resources are left light, since only the tightest limit shows in the result.
    pub fn random(subtarget: Subtarget, rng: &mut Rng) -> Self {
        let gpu = subtarget.gpu;
        let max_waves = subtarget.max_waves_per_eu();

        let vgprs = if gpu.has("1024-addressable-vgprs") { 1024 } else { 256 };
        let agprs = if gpu.has("mai-insts") { 256 } else { 0 };
        let sgprs = subtarget.addressable_sgprs() - 6;
        let mut clobbers = Vec::new();
        for (file, count) in [('v', vgprs), ('a', agprs), ('s', sgprs)] {
            if count > 0 && rng.u32(..3) == 0 {
                let shift = if file == 's' { 0 } else { rng.u32(..3) };
                clobbers.push((file, rng.u32(..count) >> shift));
            }
        }

        let lds_bytes = match rng.u32(..4) {
            0 => rng.u32(1..=gpu.lds_bytes()),
            // Near the size at which one more work-group fits, where any rounding would show.
            1 => gpu.lds_bytes() / rng.u32(1..=32) - rng.u32(..300),
            _ => 0,
        };
        let size = rng.u32(1..=1024) >> rng.u32(..4);
        let work_group = match rng.u32(..8) {
            0 => DEFAULT_WORK_GROUP,
            1 => (rng.u32(..1100), rng.u32(..1100)),
            2..5 => (rng.u32(..=size), size),
            _ => (size, size),
        };
        let min_waves = rng.u32(..=max_waves) >> rng.u32(..2);
        let waves_per_eu = match rng.u32(..6) {
            0 => Some((min_waves, max_waves)),
            1 => Some((min_waves, rng.u32(..max_waves + 3))),
            2..4 => Some((min_waves, min_waves + rng.u32(..3))),
            _ => None,
        };
        Self { subtarget, clobbers, lds_bytes, work_group, waves_per_eu }
    }

    pub fn to_ir(&self, index: usize) -> String {
        let Self { subtarget, clobbers, lds_bytes, work_group: (min, max), .. } = self;
        let clobbers: String =
            clobbers.iter().map(|(file, at)| format!(",~{{{file}{at}}}")).collect();
        let mut attributes = format!(
            r#""amdgpu-flat-work-group-size"="{min},{max}" "target-features"="+wavefrontsize{}{}""#,
            subtarget.wave_size,
            if subtarget.cu_mode { ",+cumode" } else { "" },
        );
        attributes += &match self.waves_per_eu {
            Some((min, max)) if max == subtarget.max_waves_per_eu() => {
                format!(r#" "amdgpu-waves-per-eu"="{min}""#)
            }
            Some((min, max)) => format!(r#" "amdgpu-waves-per-eu"="{min},{max}""#),
            None => String::new(),
        };
        let lds_use = match lds_bytes {
            0 => String::new(),
            _ => format!("store volatile i8 0, ptr addrspace(3) @lds{index}"),
        };
        format!(
            r#"@lds{index} = internal addrspace(3) global [{lds_bytes} x i8] poison
            define amdgpu_kernel void @kernel{index}() {attributes} {{
              {lds_use}
              call void asm sideeffect "", "~{{memory}}{clobbers}"()
              ret void
            }}
            "#
        )
    }
}
