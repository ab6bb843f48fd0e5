//! Makes the trials that the table of common calls spares the server. LLVM aborts on one that fails.

use std::collections::HashSet;

use wavesmith_ir::gpu::Gpu;
use wavesmith_llvm::TrialTarget;
use wavesmith_passes::legality::{COMMON_CALLS, Operands, Survey};

use crate::support::{as_written, load, with_engine};

#[test]
fn every_common_call_passes_its_trial_wherever_that_is_spared() {
    crate::load_engine();
    let loaded = load(include_str!("calls.ll"), &as_written("gfx942"));
    let calls = Survey::of(&loaded.view, loaded.machine.target.gpu).trials;
    let names: HashSet<_> = calls.iter().map(|trial| &trial.call.name).collect();
    assert!(names.len() == COMMON_CALLS.len() && calls.iter().all(|trial| trial.is_common()));

    let everywhere: Vec<_> = calls.iter().map(|it| it.everywhere(loaded.view.llvm_major)).collect();
    let mut kinds = HashSet::new();
    for (at, first) in everywhere[0].iter().enumerate() {
        let (place, gpu) = (&first.place, Gpu::find(&first.place.cpu).unwrap());
        if !kinds.insert((gpu.features(), place.wave_size)) {
            continue;
        }
        let spared = everywhere.iter().map(|trials| &trials[at]).filter(|trial| trial.is_common());
        let text = place.module_text(spared.map(|trial| &trial.call), Operands::Uniform);
        for opt_level in [0, 3] {
            let (triple, features) = (place.triple(), &place.feature_string());
            let target = TrialTarget { triple, gpu, features, opt_level, global_isel: false };
            assert!(with_engine(|engine| engine.compiles(target, &text)), "{place:?}");
        }
    }
    assert!(kinds.len() > 20);
}
