//! The GPU table against LLVM and clang.

mod tool;

use std::process::Command;

use wavesmith_ir::gpu::{Gpu, is_feature};

fn gpu(name: &str) -> &'static Gpu {
    Gpu::find(name).unwrap()
}

fn clang(target: &str) -> Command {
    let mut command = Command::new("clang-22");
    command.args([
        "--target=amdgcn-amd-amdhsa",
        "-nogpulib",
        "-xc",
        "-S",
        "-emit-llvm",
        "-o-",
        "-",
    ]);
    command.arg(format!("-mcpu={target}"));
    command
}

#[test]
fn the_table_is_what_the_generator_gives() {
    let generator = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tools/gpu-facts/generate");
    assert!(
        tool::output(&mut Command::new(generator), "") == include_str!("../data/gpus.txt"),
        "run tools/gpu-facts/generate > core/ir/data/gpus.txt"
    );
}

#[test]
fn what_llvm_23_adds_is_what_the_generator_gives_needs_conda() {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
    let mut generator = Command::new(format!("{root}/tools/gpu-facts/later.py"));
    generator.arg(format!("{root}/.tools/llvm23/lib/libLLVM.so.23.1"));
    assert!(
        tool::output(&mut generator, "") == include_str!("../data/gpus-23.txt"),
        "run tools/gpu-facts/later.py LIBLLVM > core/ir/data/gpus-23.txt"
    );
}

#[test]
fn every_feature_that_clang_enables_is_accepted() {
    for gpu in Gpu::known_to(22) {
        let module = tool::output(&mut clang(gpu.name()), "void f(void) {}");
        let (_, rest) = module.split_once("\"target-features\"=\"").unwrap();
        let (features, _) = rest.split_once('"').unwrap();
        let enabled: Vec<_> = features.split(',').filter_map(|f| f.strip_prefix('+')).collect();
        for feature in &enabled {
            assert!(is_feature(feature) && gpu.accepts(feature), "{gpu} refuses {feature}");
        }
        let default_wave_size = format!("wavefrontsize{}", gpu.wave_sizes()[0]);
        assert!(enabled.contains(&default_wave_size.as_str()), "{gpu}: {features}");
    }
}

#[test]
fn hardware_switches_and_modes() {
    for (name, feature, accepted) in [
        ("gfx908", "mai-insts", true),
        ("gfx906", "mai-insts", false),
        ("gfx950", "permlane32-swap", true),
        ("gfx942", "promote-alloca", true),
        ("gfx942", "turbo", false),
        ("gfx942", "cumode", true),
        ("gfx942", "tgsplit", true),
        ("gfx1100", "tgsplit", false),
        ("gfx942", "wavefrontsize32", false),
        ("gfx1100", "wavefrontsize64", true),
        ("gfx1250", "wavefrontsize64", false),
        ("gfx1100", "wavefrontsize16", false),
        ("gfx90a", "xnack", true),
        ("gfx1100", "xnack", false),
        ("gfx900", "sramecc", false),
        ("gfx1201", "real-true16", true),
        ("gfx1030", "real-true16", false),
        ("gfx1170", "wmma-128b-insts", true),
        ("gfx1100", "wmma-128b-insts", false),
    ] {
        assert_eq!(gpu(name).accepts(feature), accepted, "{feature} on {name}");
    }
}

#[test]
fn known_facts() {
    assert_eq!(gpu("fiji"), gpu("gfx803"));
    assert_eq!(gpu("gfx942").target_id_features(), ["sramecc", "xnack"]);
    for (name, isa_version, lds_kib) in [
        ("gfx600", 6000, 32),
        ("gfx90a", 9010, 64),
        ("gfx942", 9402, 64),
        ("gfx950", 9500, 160),
        ("gfx1030", 10300, 64),
        ("gfx1250", 12500, 320),
        ("gfx1310", 13100, 64),
        ("gfx9-generic", 9000, 64),
        ("gfx9-4-generic", 9402, 64),
        ("gfx10-1-generic", 10100, 64),
        ("gfx11-generic", 11003, 64),
    ] {
        assert_eq!((gpu(name).isa_version(), gpu(name).lds_bytes()), (isa_version, lds_kib * 1024));
    }
    for gpu in Gpu::all() {
        assert_eq!(gpu.is_generic(), gpu.has("requires-cov6"), "{gpu}");
        assert!(gpu.target_id_features().iter().all(|feature| gpu.accepts(feature)), "{gpu}");
    }
}
