//! Feature legality: is this feature, or this intrinsic call, legal on this target?
//!
//! A feature is answered from the table of GPUs ([`Gpu::accepts`]). For intrinsics no table exists,
//! and none could: the answer depends on the types, the immediates, the wave size and the
//! instruction selector. So each distinct call becomes a [`Trial`], a function that makes that one
//! call, and whoever drives this pass has LLVM try to compile it.
//!
//! [`Survey::of`] gathers the questions of a unit whose constants have been folded, and
//! [`Survey::judge`] turns the answers into errors for what kernels reach and drops the rest.
//!
//! A trial has none of the code around the real call. If no GPU at all passes one, the fault may
//! be the trial's, so that is only a warning and the code generator has the last word.

mod common;
mod judge;
mod trial;
mod wording;

pub use common::COMMON_CALLS;
pub use judge::{Answers, Judgement};
pub use trial::{IntrinsicCall, Operands, Place, Trial};

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    Code, Diagnostic, Phrase,
    gpu::{Gpu, is_feature},
    say,
    view::{Function, FunctionId, Module, ValueId},
};

/// What a unit asks of its GPU.
pub struct Survey {
    gpu: &'static Gpu,
    /// Each distinct call.
    pub trials: Vec<Trial>,
    /// The first use of each trial in each function.
    uses: Vec<Use>,
    /// The functions that turn on features which the GPU lacks.
    incompatible: Vec<(FunctionId, Vec<String>)>,
}

struct Use {
    function: FunctionId,
    call: ValueId,
    trial: usize,
}

impl Survey {
    pub fn of(module: &Module, gpu: &'static Gpu) -> Self {
        let mut survey =
            Self { gpu, trials: Vec::new(), uses: Vec::new(), incompatible: Vec::new() };
        let mut known = FxHashMap::default();
        for (id, function) in module.definitions() {
            let lacking = lacking_features(function, gpu);
            if !lacking.is_empty() {
                survey.incompatible.push((id, lacking));
                continue;
            }
            let place = Place::of(function, gpu);
            for (call, asked) in IntrinsicCall::distinct_in(module, function) {
                let next = survey.trials.len();
                let trial = *known
                    .entry(Trial { place: place.clone(), call: asked })
                    .or_insert_with_key(|trial| {
                        survey.trials.push(trial.clone());
                        next
                    });
                survey.uses.push(Use { function: id, call, trial });
            }
        }
        survey
    }
}

/// A remark for each function of a module, as it was read, whose features the GPU lacks. They hold
/// once the module has compiled, since by then each such function is gone.
pub fn incompatible_functions(module: &Module, gpu: &'static Gpu) -> Vec<Diagnostic> {
    let mut known = FxHashMap::default();
    let remarks = module.definitions().filter_map(|(_, function)| {
        let features = known.entry(function.attributes.get("target-features"));
        let lacking = features.or_insert_with(|| lacking_features(function, gpu));
        (!lacking.is_empty()).then(|| dropped(function, &wording::lacks(lacking, gpu)))
    });
    remarks.collect()
}

fn lacking_features(function: &Function, gpu: &Gpu) -> Vec<String> {
    let is_lacking =
        |&(feature, on): &(&str, bool)| on && !gpu.accepts(feature) && is_feature(feature);
    function
        .attributes
        .features()
        .filter(is_lacking)
        .map(|(feature, _)| feature.to_owned())
        .collect()
}

fn dropped(function: &Function, reason: &Phrase) -> Diagnostic {
    let message = say::function_dropped(function.name(), reason);
    Diagnostic::remark(Code::FunctionDropped, message).in_function(function.name())
}
