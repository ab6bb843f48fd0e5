//! Says which GPUs would do, and what they have that this one lacks.

use wavesmith_ir::{
    Phrase,
    gpu::{Gpu, is_feature_of},
    say,
};

use super::{Place, Trial};

pub fn lacks(features: &[String], gpu: &Gpu) -> Phrase {
    say::needs_features(features, gpu)
}

pub fn gpus_with(features: &[String], llvm_major: u32) -> Phrase {
    let accepts = |gpu: &&Gpu| features.iter().all(|feature| gpu.accepts(feature));
    let names: Vec<_> = Gpu::known_to(llvm_major).filter(accepts).map(Gpu::name).collect();
    match names.is_empty() {
        true => say::no_gpu_has_all(),
        false => say::legal_on(names),
    }
}

pub fn place(place: &Place) -> Phrase {
    let turned_off: Vec<_> =
        place.features.iter().filter(|each| each.starts_with('-')).cloned().collect();
    match turned_off.is_empty() {
        true => say::in_wave(&place.cpu, place.wave_size),
        false => say::in_wave_with(&place.cpu, place.wave_size, turned_off.join(",")),
    }
}

/// The rest of an error about `trial`, given the `places` that pass the same call.
pub fn alternatives(trial: &Trial, gpu: &Gpu, places: &[Place], llvm_major: u32) -> Phrase {
    let sizes_on = |gpu: &Gpu| -> Vec<u32> {
        places.iter().filter(|place| place.cpu == gpu.name()).map(|place| place.wave_size).collect()
    };
    let accepting: Vec<_> = Gpu::all().iter().filter(|gpu| !sizes_on(gpu).is_empty()).collect();
    let only_size =
        Some(places[0].wave_size).filter(|&size| places.iter().all(|each| each.wave_size == size));
    let other_size = only_size.filter(|&size| size != trial.place.wave_size);

    let advice = other_size.and_then(|size| mask_advice(trial, size));
    let cause = advice.or_else(|| what_is_missing(gpu, &accepting, llvm_major)).map(say::because);
    let name = |gpu: &&Gpu| match sizes_on(gpu).as_slice() {
        [size] if only_size.is_none() && gpu.wave_sizes().len() > 1 => {
            say::gpu_in_one_wave_size(gpu.name(), size)
        }
        _ => say::gpu(gpu),
    };
    let names: Vec<_> = accepting.iter().map(name).collect();
    let size = only_size.map(say::only_in_wave);
    say::legal_elsewhere(&cause, &size, names)
}

/// An intrinsic that is overloaded on its lane mask has the mask's type as its first suffix.
fn mask_advice(trial: &Trial, legal_size: u32) -> Option<Phrase> {
    let (call, size) = (&trial.call, trial.place.wave_size);
    let (mask, suffix) = (format!("i{legal_size}"), format!(".i{legal_size}"));
    let has_mask = call.result == mask || matches!(&call.operands[..], [(ty, None)] if *ty == mask);
    (has_mask && call.name.contains(&suffix)).then(|| {
        let better = call.name.replacen(&suffix, &format!(".i{size}"), 1);
        say::wrong_mask_width(legal_size, size, &better)
    })
}

/// What sets the `accepting` GPUs apart from `gpu`, if a generation does, or a feature exactly.
fn what_is_missing(gpu: &Gpu, accepting: &[&'static Gpu], llvm_major: u32) -> Option<Phrase> {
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
        return Some(say::of_other_generation(first.major()));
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
    Some(say::lacks_common_features(features))
}
