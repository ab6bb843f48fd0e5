//! The occupancy model against `llc`, on generated kernels.

mod tool;

use std::fmt::Write;
use std::process::Command;

use fastrand::Rng;
use wavesmith_ir::code_object::KernelResources;
use wavesmith_ir::gpu::Gpu;
use wavesmith_ir::occupancy::{DEFAULT_WORK_GROUP, Occupancy, Subtarget};

const KERNELS_PER_SUBTARGET: usize = 30;

#[test]
fn agrees_with_llc_on_every_gpu() {
    let mut rng = Rng::with_seed(1);
    let mut disagreements = Vec::new();
    for gpu in Gpu::all() {
        let cases: Vec<_> = subtargets(gpu)
            .flat_map(|subtarget| [subtarget; KERNELS_PER_SUBTARGET])
            .map(|subtarget| Case::random(subtarget, &mut rng))
            .collect();
        for (case, (kernel, expected)) in cases.iter().zip(compile(gpu, &cases)) {
            let occupancy = case.subtarget.occupancy(&kernel, case.work_group, case.waves_per_eu);
            assert_eq!(occupancy.waves, least_limit(occupancy), "{case:?}");
            if occupancy.waves != expected {
                disagreements.push(format!("{case:?}: llc says {expected}, not {occupancy:?}"));
            }
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

#[test]
fn each_limit_is_laid_to_its_own_cause() {
    let subtarget = Subtarget::new(Gpu::find("gfx942").unwrap());
    let limits = |vgprs, sgprs, lds_bytes, size, waves_per_eu| {
        let kernel = KernelResources { vgprs, sgprs, lds_bytes, ..Default::default() };
        let found = subtarget.occupancy(&kernel, (size, size), waves_per_eu);
        [found.by_vgprs, found.by_sgprs, found.by_lds, found.by_work_group, found.by_attribute]
    };
    assert_eq!(limits(129, 16, 0, 256, None), [3, 8, 8, 8, 8]);
    assert_eq!(limits(8, 104, 0, 256, None), [8, 7, 8, 8, 8]);
    assert_eq!(limits(8, 16, 32_768, 256, None), [8, 8, 2, 8, 8]);
    assert_eq!(limits(8, 16, 64, 768, None), [8, 8, 8, 6, 8]);
    assert_eq!(limits(8, 16, 0, 256, Some((1, 2))), [8, 8, 8, 8, 2]);
}

#[test]
fn register_budgets_are_the_most_that_fit() {
    for subtarget in Gpu::all().iter().flat_map(subtargets) {
        for waves in 1..=subtarget.max_waves_per_eu() {
            let vgprs = subtarget.max_vgprs(waves);
            assert!(subtarget.waves_with_vgprs(vgprs) >= waves);
            let is_all = vgprs == subtarget.addressable_vgprs();
            assert!(is_all || subtarget.waves_with_vgprs(vgprs + 1) < waves);
            assert!(subtarget.min_vgprs(waves) <= vgprs);
            assert!(subtarget.waves_with_sgprs(subtarget.max_sgprs(waves)) >= waves);
        }
    }
}

#[test]
fn odd_inputs_give_a_possible_answer() {
    let mut rng = Rng::with_seed(2);
    let mut odd = || rng.choice([0, 1, 2, 32, 64, 1024, 1025, 1 << 31, u32::MAX]).unwrap();
    for gpu in Gpu::all().iter().cycle().take(20_000) {
        let subtarget = Subtarget { gpu, wave_size: odd(), cu_mode: odd() % 2 == 0 };
        let kernel =
            KernelResources { vgprs: odd(), sgprs: odd(), lds_bytes: odd(), ..Default::default() };
        let occupancy = subtarget.occupancy(&kernel, (odd(), odd()), Some((odd(), odd())));
        assert!((1..=subtarget.max_waves_per_eu()).contains(&occupancy.waves));
        assert_eq!(occupancy.waves, least_limit(occupancy));
        let waves = odd();
        assert!(subtarget.min_vgprs(waves) <= subtarget.max_vgprs(waves));
        assert!(subtarget.min_sgprs(waves) <= subtarget.max_sgprs(waves));
    }
}

fn least_limit(found: Occupancy) -> u32 {
    let by_registers = found.by_vgprs.min(found.by_sgprs).min(found.by_attribute);
    by_registers.min(found.by_lds).min(found.by_work_group)
}

fn subtargets(gpu: &'static Gpu) -> impl Iterator<Item = Subtarget> {
    let modes =
        move |&wave_size| [false, true].map(|cu_mode| Subtarget { gpu, wave_size, cu_mode });
    gpu.wave_sizes().iter().flat_map(modes)
}

#[derive(Debug)]
struct Case {
    subtarget: Subtarget,
    clobbers: String,
    lds_bytes: u32,
    work_group: (u32, u32),
    waves_per_eu: Option<(u32, u32)>,
}

impl Case {
    /// Most resources are left light, since only the tightest limit shows in the result.
    fn random(subtarget: Subtarget, rng: &mut Rng) -> Self {
        let gpu = subtarget.gpu;
        let max_waves = subtarget.max_waves_per_eu();

        let vgprs = if gpu.has("1024-addressable-vgprs") { 1024 } else { 256 };
        let agprs = if gpu.has("mai-insts") { 256 } else { 0 };
        let sgprs = subtarget.addressable_sgprs() - 6;
        let mut clobbers = "~{memory}".to_owned();
        for (file, count) in [('v', vgprs), ('a', agprs), ('s', sgprs)] {
            if count > 0 && rng.u32(..3) == 0 {
                let shift = if file == 's' { 0 } else { rng.u32(..3) };
                write!(clobbers, ",~{{{file}{}}}", rng.u32(..count) >> shift).unwrap();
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

    fn to_ir(&self, index: usize) -> String {
        let Self { subtarget, clobbers, lds_bytes, work_group: (min, max), .. } = self;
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
              call void asm sideeffect "", "{clobbers}"()
              ret void
            }}
            "#
        )
    }
}

/// Each kernel's figures from the metadata, with the occupancy from LLVM's comment.
fn compile(gpu: &Gpu, cases: &[Case]) -> Vec<(KernelResources, u32)> {
    let module: String = cases.iter().enumerate().map(|(index, case)| case.to_ir(index)).collect();
    let mut llc = Command::new("llc-22");
    llc.args(["-mtriple=amdgcn-amd-amdhsa", "-O1", &format!("-mcpu={gpu}")]);
    let assembly = tool::output(&mut llc, &module);
    let [vgprs, sgprs, lds_bytes, waves] =
        [".vgpr_count:", ".sgpr_count:", ".group_segment_fixed_size:", "; Occupancy:"].map(
            |label| {
                let values = assembly.lines().filter_map(|line| line.split_once(label));
                let values: Vec<u32> =
                    values.map(|(_, value)| value.trim().parse().unwrap()).collect();
                assert_eq!(values.len(), cases.len(), "{label} on {gpu}");
                values
            },
        );
    let kernel = |index: usize| KernelResources {
        vgprs: vgprs[index],
        sgprs: sgprs[index],
        lds_bytes: lds_bytes[index],
        ..Default::default()
    };
    (0..cases.len()).map(|index| (kernel(index), waves[index])).collect()
}
