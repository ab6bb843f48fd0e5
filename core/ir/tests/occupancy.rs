//! The occupancy model against `llc`, on generated kernels.

mod generated;
mod tool;

use std::collections::BTreeMap;
use std::process::Command;

use fastrand::Rng;
use generated::{Case, subtargets};
use wavesmith_ir::code_object::KernelResources;
use wavesmith_ir::gpu::Gpu;
use wavesmith_ir::occupancy::{Limits, Model, Occupancy, Resource, Subtarget, Usage};

const KERNELS_PER_SUBTARGET: usize = 30;

#[test]
fn agrees_with_llc_on_every_gpu() {
    let mut rng = Rng::with_seed(1);
    let mut disagreements = Vec::new();
    for gpu in Gpu::known_to(22) {
        let cases: Vec<_> = subtargets(gpu)
            .flat_map(|subtarget| [subtarget; KERNELS_PER_SUBTARGET])
            .map(|subtarget| Case::random(subtarget, &mut rng))
            .collect();
        for (case, (kernel, expected)) in cases.iter().zip(compile(gpu, &cases)) {
            let occupancy = case.subtarget.occupancy(&kernel, case.work_group, case.waves_per_eu);
            assert_eq!(occupancy.waves, least_limit(occupancy), "{case:?}");
            let allocated = kernel.lds_bytes.next_multiple_of(case.subtarget.lds_block());
            let with_blocks = case.subtarget.waves_with_work_groups(case.work_group, allocated);
            if occupancy.waves != expected.min(with_blocks) {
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
fn lds_counts_in_the_gpus_blocks_and_budgets_in_llvms() {
    // The most LDS with which one more group of four waves fits, and the waves with a byte more.
    for (gpu, edge, waves) in [
        ("gfx942", 42 * 512, 2),
        ("gfx950", 42 * 1280, 2),
        ("gfx1010", 51 * 512, 4),
        ("gfx1030", 25 * 1024, 4),
        ("gfx1100", 25 * 1024, 4),
        ("gfx11-generic", 25 * 1024, 4),
        ("gfx1201", 25 * 1024, 4),
        ("gfx1250", 53 * 2048, 2),
    ] {
        for model in [Model::Llvm22, Model::Llvm23] {
            let subtarget = Subtarget { model, ..Subtarget::new(Gpu::find(gpu).unwrap()) };
            let size = 4 * subtarget.wave_size;
            let with = |lds_bytes| {
                let kernel = KernelResources { lds_bytes, ..Default::default() };
                subtarget.occupancy(&kernel, (size, size), None).waves
            };
            assert_eq!((with(edge), with(edge + 1)), (waves + 1, waves), "{gpu} {model:?}");
            if subtarget.lds_block() == 1024 {
                let budget = subtarget.effective_waves_per_eu(None, (size, size), edge + 1);
                assert_eq!(budget.1, waves + 1, "{gpu} {model:?}");
            }
        }
    }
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
fn lds_added_at_launch_costs_no_spare_registers() {
    let subtarget =
        Subtarget { model: Model::Llvm23, ..Subtarget::new(Gpu::find("gfx906").unwrap()) };
    let waves = |static_lds_bytes| {
        let (work_group, waves_per_eu) = ((256, 256), None);
        let (vgprs, agprs, sgprs, lds_bytes) = (4, 0, 10, 7168);
        let usage =
            Usage { vgprs, agprs, sgprs, lds_bytes, static_lds_bytes, work_group, waves_per_eu };
        usage.occupancy(&subtarget).waves
    };
    // Nine groups fit in the LDS, and each puts one wave on every SIMD.
    assert_eq!((waves(Some(0)), waves(None)), (9, 8));
}

#[test]
fn odd_inputs_give_a_possible_answer() {
    let mut rng = Rng::with_seed(2);
    let mut odd = || rng.choice([0, 1, 2, 32, 64, 1024, 1025, 1 << 31, u32::MAX]).unwrap();
    for gpu in Gpu::all().iter().cycle().take(20_000) {
        let model = Model::of_llvm(22 + odd() % 2);
        let subtarget = Subtarget { gpu, wave_size: odd(), cu_mode: odd() % 2 == 0, model };
        let kernel =
            KernelResources { vgprs: odd(), sgprs: odd(), lds_bytes: odd(), ..Default::default() };
        let occupancy = subtarget.occupancy(&kernel, (odd(), odd()), Some((odd(), odd())));
        assert!((1..=subtarget.max_waves_per_eu()).contains(&occupancy.waves));
        assert_eq!(occupancy.waves, least_limit(occupancy));
        let KernelResources { vgprs, sgprs, lds_bytes, .. } = kernel;
        let (agprs, work_group, waves_per_eu) = (odd(), (odd(), odd()), Some((odd(), odd())));
        let usage = Usage {
            vgprs,
            agprs,
            sgprs,
            lds_bytes,
            static_lds_bytes: None,
            work_group,
            waves_per_eu,
        };
        let limits = Limits::new(&subtarget, usage);
        assert!(limits.next_waves.is_none_or(|next| next <= limits.max_waves));
        let waves = odd();
        assert!(subtarget.min_vgprs(waves) <= subtarget.max_vgprs(waves));
        assert!(subtarget.min_sgprs(waves) <= subtarget.max_sgprs(waves));
    }
}

#[test]
fn what_is_needed_gives_the_next_occupancy_and_nothing_less_does() {
    let mut rng = Rng::with_seed(3);
    let mut seen = BTreeMap::<Resource, u32>::new();
    let mut ties = 0;
    let gpus = "gfx600 gfx803 gfx908 gfx90a gfx950 gfx1010 gfx1030 gfx1100 gfx1250".split(' ');
    let gpus = gpus.map(|name| Gpu::find(name).unwrap());
    for subtarget in gpus.flat_map(subtargets).flat_map(|each| [each; 150]) {
        let subtarget = Subtarget { model: Model::of_llvm(rng.u32(22..=23)), ..subtarget };
        let usage = random_usage(subtarget, &mut rng);
        let found = Limits::new(&subtarget, usage);
        let context = format!("{} {subtarget:?} {usage:?} {found:?}", subtarget.gpu);
        assert_eq!(found.limits.iter().map(|limit| limit.waves).min(), Some(found.waves));
        // Steps are slow to work out in a debug build.
        let stepped = (rng.u32(..10) == 0).then(|| found.clone().with_steps(&subtarget, usage));
        for limit in stepped.iter().flat_map(|stepped| &stepped.limits) {
            let step = limit.steps.iter().find(|step| limit.used <= step.up_to);
            let is_ignored = limit.resource == Resource::WavesPerEu;
            assert!(is_ignored || step.is_some_and(|it| it.waves == limit.waves), "{context}");
        }
        let Some(next) = found.next_waves else {
            assert_eq!(found.waves, found.max_waves, "{context}");
            assert_eq!(found.limiting().count(), 0, "{context}");
            continue;
        };

        // In a shared file, the AGPRs' figure is another way to meet that of the VGPRs.
        let (alone, all): (Vec<_>, Vec<_>) = found
            .limiting()
            .partition(|it| it.resource == Resource::Agprs && subtarget.agprs_share_file());
        let mut ways = vec![all.clone()];
        for agprs in alone.into_iter().filter(|limit| limit.needed.is_some()) {
            let others = all.iter().copied().filter(|it| it.resource != Resource::Vgprs);
            ways.push(others.chain([agprs]).collect());
        }
        for way in &ways {
            let occupancy = |short: Option<Resource>| {
                let changed = way.iter().fold(usage, |usage, limit| {
                    let needed = limit.needed.expect(&context);
                    let amount = match limit.resource {
                        resource if short != Some(resource) => needed,
                        Resource::WavesPerEu => needed - 1,
                        _ => needed + 1,
                    };
                    usage.with(&subtarget, limit.resource, amount)
                });
                changed.occupancy(&subtarget).waves
            };
            assert_eq!(occupancy(None), next, "{context}");
            for limit in way {
                assert!(occupancy(Some(limit.resource)) < next, "{:?}: {context}", limit.resource);
                *seen.entry(limit.resource).or_default() += 1;
            }
        }
        ties += u32::from(all.len() > 1);
    }
    assert!(seen.len() == 6 && seen.values().all(|&times| times > 30), "{seen:?}");
    assert!(ties > 30, "{ties}");
}

fn random_usage(subtarget: Subtarget, rng: &mut Rng) -> Usage {
    let Case { work_group, waves_per_eu, .. } = Case::random(subtarget, rng);
    let mut some = |most: u32| rng.u32(..=most) >> rng.u32(..4);
    let agprs = if subtarget.gpu.has("mai-insts") { some(256) * some(4).min(1) } else { 0 };
    let vgprs = match subtarget.agprs_share_file() && agprs > 0 {
        true => some(256).next_multiple_of(4) + agprs,
        false => some(256),
    };
    let (sgprs, lds_bytes) = (some(104), some(subtarget.gpu.lds_bytes()) * some(4).min(1));
    Usage { vgprs, agprs, sgprs, lds_bytes, static_lds_bytes: None, work_group, waves_per_eu }
}

fn least_limit(found: Occupancy) -> u32 {
    let by_registers = found.by_vgprs.min(found.by_sgprs).min(found.by_attribute);
    by_registers.min(found.by_lds).min(found.by_work_group)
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
