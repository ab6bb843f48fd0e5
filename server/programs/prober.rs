//! The LLVM worker in its other role: answering which intrinsic calls a GPU can run.

use std::io;

use wavesmith_ir::gpu::Gpu;
use wavesmith_llvm::{Engine, TrialTarget};
use wavesmith_passes::legality::{Operands, Trial};
use wavesmith_worker::{protocol::Selector, trial::survives};

/// Whether each trial compiles.
pub fn probe(engine: &Engine, selector: Selector, trials: &[Trial]) -> io::Result<Vec<bool>> {
    let mut answers = Vec::new();
    for group in trials.chunk_by(|one, other| one.place == other.place) {
        let place = &group[0].place;
        let target = TrialTarget {
            triple: place.triple(),
            gpu: Gpu::find(&place.cpu).ok_or(io::ErrorKind::InvalidInput)?,
            features: &place.feature_string(),
            opt_level: selector.opt_level,
            global_isel: selector.global_isel,
        };
        let passes = |trials: &[Trial], operands| {
            let calls = trials.iter().map(|trial| &trial.call);
            survives(|| engine.compiles(target, &place.module_text(calls, operands)))
        };
        // Builds the subtarget here, once, and not in every child.
        if group.len() > 2 && place.calling_convention.is_kernel() {
            engine.compiles(target, "define amdgpu_kernel void @warm() { ret void }");
        }
        // Nearly always they all pass.
        for batch in group.chunks(32) {
            let all = batch.len() > 1 && passes(batch, Operands::Uniform)?;
            for trial in batch.chunks(1) {
                answers.push(
                    all || passes(trial, Operands::Uniform)?
                        || (selector.thorough
                            && (passes(trial, Operands::Divergent)?
                                || passes(trial, Operands::FirstOnly)?)),
                );
            }
        }
    }
    Ok(answers)
}
