//! LLVM's optimiser, as clang or lld would run it for a request.

use wavesmith_ir::settings::{Lto, Settings, Tuning};

use crate::api::{Module, TargetMachine};

/// Where the optimiser is not wanted, only dead code goes.
pub fn run(
    machine: &TargetMachine,
    module: &mut Module,
    settings: &Settings,
) -> Result<(), String> {
    let (level, tuning) = (settings.opt_level, settings.tuning);
    match settings.lto {
        _ if !settings.optimises() => machine.run_passes(module, "globaldce"),
        None => machine.run_tuned_passes(module, &format!("default<O{level}>"), tuning),
        Some(lto) => {
            if lto == Lto::Full {
                machine.run_tuned_passes(module, &format!("lto-pre-link<O{level}>"), tuning)?;
            }
            // lld unrolls at any level.
            let tuning = Tuning { unroll_loops: Some(true), ..Tuning::default() };
            machine.run_tuned_passes(module, &format!("lto<O{level}>"), tuning)
        }
    }
}
