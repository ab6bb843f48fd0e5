//! Says which GPUs would do, and what they have that this one lacks.

use wavesmith_ir::gpu::{Gpu, is_feature_of};

use super::{Place, Trial};

pub fn lacks(features: &[String], gpu: &Gpu) -> String {
    format!("needs {}, which {} lacks", features.join(" and "), gpu.name())
}

pub fn gpus_with(features: &[String], llvm_major: u32) -> String {
    let accepts = |gpu: &&Gpu| features.iter().all(|feature| gpu.accepts(feature));
    let names: Vec<_> = Gpu::known_to(llvm_major).filter(accepts).map(Gpu::name).collect();
    match names.is_empty() {
        true => "no GPU has all of that".to_owned(),
        false => format!("it is legal on {}", names.join(", ")),
    }
}

pub fn place(place: &Place) -> String {
    let turned_off: Vec<_> =
        place.features.iter().filter(|each| each.starts_with('-')).cloned().collect();
    match turned_off.is_empty() {
        true => format!("{} in wave{}", place.cpu, place.wave_size),
        false => format!("{} in wave{} with {}", place.cpu, place.wave_size, turned_off.join(",")),
    }
}

/// The rest of an error about `trial`, given the `places` that pass the same call.
pub fn alternatives(trial: &Trial, gpu: &Gpu, places: &[Place], llvm_major: u32) -> String {
    let sizes_on = |gpu: &Gpu| -> Vec<u32> {
        places.iter().filter(|place| place.cpu == gpu.name()).map(|place| place.wave_size).collect()
    };
    let accepting: Vec<_> = Gpu::all().iter().filter(|gpu| !sizes_on(gpu).is_empty()).collect();
    let only_size =
        Some(places[0].wave_size).filter(|&size| places.iter().all(|each| each.wave_size == size));
    let other_size = only_size.filter(|&size| size != trial.place.wave_size);

    let advice = other_size.and_then(|size| mask_advice(trial, size));
    let cause = advice
        .or_else(|| what_is_missing(gpu, &accepting, llvm_major))
        .map(|cause| format!(": {cause}"))
        .unwrap_or_default();
    let name = |gpu: &&Gpu| match sizes_on(gpu).as_slice() {
        [size] if only_size.is_none() && gpu.wave_sizes().len() > 1 => {
            format!("{} (wave{size})", gpu.name())
        }
        _ => gpu.name().to_owned(),
    };
    let names: Vec<_> = accepting.iter().map(name).collect();
    let size = only_size.map(|size| format!(" in wave{size}")).unwrap_or_default();
    format!("{cause}; with these types and immediates it is legal{size} on {}", names.join(", "))
}

/// An intrinsic that is overloaded on its lane mask has the mask's type as its first suffix.
fn mask_advice(trial: &Trial, legal_size: u32) -> Option<String> {
    let (call, size) = (&trial.call, trial.place.wave_size);
    let (mask, suffix) = (format!("i{legal_size}"), format!(".i{legal_size}"));
    let has_mask = call.result == mask || matches!(&call.operands[..], [(ty, None)] if *ty == mask);
    (has_mask && call.name.contains(&suffix)).then(|| {
        let better = call.name.replacen(&suffix, &format!(".i{size}"), 1);
        format!("a {legal_size}-bit mask does not fit a wave of {size} lanes, so use {better}")
    })
}

/// What sets the `accepting` GPUs apart from `gpu`, if a generation does, or a feature exactly.
fn what_is_missing(gpu: &Gpu, accepting: &[&'static Gpu], llvm_major: u32) -> Option<String> {
    let first = accepting.first()?;
    let is_exactly = |holds: &dyn Fn(&Gpu) -> bool| {
        !holds(gpu)
            && Gpu::known_to(llvm_major)
                .filter(|each| holds(each))
                .map(Gpu::name)
                .eq(accepting.iter().map(|each| each.name()))
    };
    // A generation's last members may already have the next one's form.
    let is_kin = |other: &&Gpu| other.major() == first.major();
    let kin = Gpu::known_to(llvm_major).filter(is_kin).count();
    if !is_kin(&gpu) && accepting.iter().all(is_kin) && 2 * accepting.len() > kin {
        return Some(format!("with these operand types it is a gfx{} instruction", first.major()));
    }
    let mut features: Vec<_> = first
        .features()
        .iter()
        .copied()
        .filter(|feature| {
            is_feature_of(llvm_major, feature) && is_exactly(&|other| other.has(feature))
        })
        .collect();
    // Several can coincide. A family's instruction set explains most, and a hazard or tuning least.
    let rank = |feature: &str| (!feature.contains("-inst"), !feature.starts_with("gfx"));
    let best = features.iter().map(|feature| rank(feature)).min()?;
    features.retain(|feature| rank(feature) == best);
    features.truncate(4);
    Some(format!("it lacks {}, which every GPU that can has", features.join(", ")))
}
