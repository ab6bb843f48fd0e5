//! Tells a module's language by the marks on its kernels.
//!
//! Named metadata and `llvm.ident` say little, since every language links ROCm's device libraries,
//! which Clang compiled from OpenCL. Debug information may be absent.

use wavesmith_ir::language::Language;

use crate::api::{Function, Module};

pub fn detect(module: &Module) -> Language {
    let any_kernel = |is_marked: &dyn Fn(Function<'_>) -> bool| {
        module.functions().any(|each| each.is_kernel() && !each.is_declaration() && is_marked(each))
    };
    let has = |kernel: Function<'_>, name| kernel.string_attribute(name).is_some();
    // Clang gives it to every function, and no other front end does.
    let is_clangs = |kernel: Function<'_>| has(kernel, "stack-protector-buffer-size");
    let is_opencl = |kernel: Function<'_>| {
        let mut kinds = ["kernel_arg_addr_space", "kernel_arg_access_qual"].into_iter();
        kinds.all(|kind| kernel.metadata(module, kind).is_some())
    };
    // Triton sets these even where they ask for nothing. LLVM 23 turns the first into a keyword.
    let is_tritons = |kernel: Function<'_>| {
        let waves = kernel.string_attribute("amdgpu-waves-per-eu");
        let is_needless = has(kernel, "denormal-fp-math-f32")
            || kernel.string_attribute("amdgpu-cluster-dims") == Some(b"1,1,1");
        (is_needless && has(kernel, "amdgpu-flat-work-group-size"))
            || waves.is_some_and(|waves| waves.contains(&b' '))
    };
    if any_kernel(&is_opencl) {
        Language::OpenCl
    } else if module.flag("openmp-device").is_some() {
        Language::Ir
    } else if any_kernel(&is_clangs)
        || module.variables().any(|each| each.name().starts_with(b"__hip_cuid_"))
    {
        Language::Hip
    } else if any_kernel(&is_tritons) || module.variable(b"global_smem").is_some() {
        Language::Triton
    } else {
        Language::Ir
    }
}
