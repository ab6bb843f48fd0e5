//! The module's triple and data layout: filled in where missing, refused where foreign.

mod meaning;

use wavesmith_ir::{
    Code, Diagnostic, Phrase,
    gpu::Gpu,
    say,
    settings::{Goal, Settings},
    view::AddressSpace,
};

use crate::api::{self, Module, OwnedLayout};

pub const HSA_TRIPLE: &str = "amdgcn-amd-amdhsa";

/// Leaves the module with a canonical triple and the target's layout. An analysis goes on after
/// an error here, as if the module were for AMDGPU; a compile ends.
pub fn settle(
    module: &mut Module,
    target_layout: &str,
    settings: &Settings,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    check_age(module, target_layout)?;
    let goal = settings.goal;
    let checked = check_processor(&module.triple(), settings)
        .and_then(|()| canonical_triple(&module.triple(), goal))
        .and_then(|triple| check_layout(module, target_layout).map(|()| triple));
    let triple = match checked {
        Ok(triple) => triple,
        Err(error) if goal.is_analysis() => {
            diagnostics.push(error);
            HSA_TRIPLE
        }
        Err(error) => return Err(error),
    };
    module.set_triple(triple);
    module.set_layout(target_layout);
    Ok(())
}

/// Refuses a module whose triple or layout is that of a later LLVM than this one.
pub fn check_age(module: &Module, target_layout: &str) -> Result<(), Diagnostic> {
    let (triple, layout) = (module.triple(), module.layout_text());
    let spaces = |layout: &str| -> Vec<u32> {
        layout
            .split('-')
            .filter_map(|part| part.strip_prefix('p')?.split(':').next()?.parse().ok())
            .collect()
    };
    let last_known = spaces(target_layout).into_iter().max().unwrap_or(0);
    let later_space =
        spaces(&layout).into_iter().find(|&space| space > last_known && triple.starts_with("amd"));
    let sign = match later_space {
        Some(space) => say::later_address_space(space),
        None if triple.starts_with("amdgpu") && api::version()[0] < 23 => {
            say::later_triple(&triple)
        }
        None => return Ok(()),
    };
    Err(Diagnostic::error(Code::TooNew, sign))
}

/// From LLVM 23 on, a triple such as `amdgpu9.42-amd-amdhsa` names a processor or a family.
fn check_processor(triple: &str, settings: &Settings) -> Result<(), Diagnostic> {
    let Some(version) = triple.split('-').next().and_then(|arch| arch.strip_prefix("amdgpu"))
    else {
        return Ok(());
    };
    let gpu = settings.target.gpu.name();
    let agrees = match Gpu::find(&format!("gfx{}", version.replace('.', ""))) {
        Some(named) => named.name() == gpu,
        // Within a family, legality decides.
        None => {
            version.is_empty()
                || version.split('.').next() == Some(&settings.target.gpu.major().to_string())
        }
    };
    if agrees || settings.retarget {
        return Ok(());
    }
    let message = say::wrong_processor_in_triple(triple, gpu);
    Err(Diagnostic::error(Code::TargetMismatch, message))
}

fn canonical_triple(triple: &str, goal: Goal) -> Result<&'static str, Diagnostic> {
    let parts: Vec<_> = triple.split('-').collect();
    let unstated = |part: &&str| matches!(*part, "" | "amd" | "unknown");
    let is_for = |system: &str| {
        let mut versions = parts.iter().filter_map(|part| part.strip_prefix(system));
        versions.any(|version| version.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.'))
    };
    let problem = match if parts[0].starts_with("amdgpu") { "amdgcn" } else { parts[0] } {
        "amdgcn" if is_for("amdhsa") => return Ok(HSA_TRIPLE),
        "amdgcn" | "" if parts[1..].iter().all(unstated) => return Ok(HSA_TRIPLE),
        "amdgcn" if goal.is_analysis() && is_for("amdpal") => {
            return Ok("amdgcn-amd-amdpal");
        }
        "amdgcn" if goal.is_analysis() && is_for("mesa3d") => {
            return Ok("amdgcn-mesa-mesa3d");
        }
        "amdgcn" => say::only_rocm_kernels(),
        "r600" => say::no_r600(),
        _ => say::compile_for_amd(),
    };
    let message = say::wrong_triple(triple, HSA_TRIPLE, &problem);
    Err(Diagnostic::error(Code::WrongTriple, message))
}

/// The layout string has grown with each LLVM, so compare what it means: for the common types,
/// which libraries and LLVM's own passes bring in, and then for all that the module has.
fn check_layout(module: &Module, target_layout: &str) -> Result<(), Diagnostic> {
    let text = module.layout_text();
    // LLVM adds these to the layout of any AMDGPU bitcode that it reads, even if it had none.
    let is_added = |part: &str| {
        ["m:", "G", "ni:", "p7:", "p8:", "p9:"].iter().any(|each| part.starts_with(each))
    };
    if text.is_empty() || text == target_layout || text.split('-').all(is_added) {
        return Ok(());
    }
    let refuse = |difference: Phrase| {
        let message = say::wrong_layout(&difference);
        Err(Diagnostic::error(Code::WrongDataLayout, message)
            .note(say::layout_of_module(&text))
            .note(say::layout_of_target(target_layout)))
    };
    let target = OwnedLayout::new(target_layout);
    let (own, target) = (module.layout(), target.get());
    if !own.is_little_endian() {
        return refuse(say::big_endian());
    }
    let pointers = (0..=6).map(|space| module.pointer_type(AddressSpace(space)));
    let integers = [8, 16, 32, 64, 128].map(|bits| module.int_type(bits));
    let vectors = [2, 3, 4, 8, 16].into_iter().flat_map(|length| {
        integers[..4].iter().map(move |element| element.vector(length)).collect::<Vec<_>>()
    });
    for ty in pointers.chain(integers).chain(module.float_types()).chain(vectors) {
        let [found, wanted] = [own, target].map(|layout| (layout.stride(ty), layout.alignment(ty)));
        if found != wanted {
            return refuse(say::type_laid_out_otherwise(
                ty.print(),
                found.0,
                found.1,
                wanted.0,
                wanted.1,
            ));
        }
    }
    meaning::difference(module, [&text, target_layout], target).map_or(Ok(()), refuse)
}
