//! LLVM's optimiser, as clang or lld would run it for a request.

use wavesmith_ir::settings::{Lto, Settings, Tuning};

use crate::api::{Module, TargetMachine, Watcher};

/// Where the optimiser is not wanted, only dead code goes.
pub fn run(
    machine: &TargetMachine,
    module: &mut Module,
    settings: &Settings,
    watcher: &mut Watcher<'_>,
) -> Result<(), String> {
    if !settings.optimises() {
        return machine.run_passes(module, "globaldce");
    }
    let mut run = |name: &str, tuning| {
        let pipeline = format!("{name}<O{}>", settings.opt_level);
        machine.run_watched_passes(module, &pipeline, tuning, watcher)
    };
    let Some(lto) = settings.lto else { return run("default", settings.tuning) };
    if lto == Lto::Full {
        run("lto-pre-link", settings.tuning)?;
    }
    // lld unrolls at any level.
    run("lto", Tuning { unroll_loops: Some(true), ..Tuning::default() })
}
