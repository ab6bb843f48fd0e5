//! The worker that drives LLVM.

use std::{io, process::ExitCode};

use wavesmith_driver::{
    batch::{self, Emit},
    probe::probe,
    read::{read, read_selection},
    select::select,
};
use wavesmith_ir::{Diagnostic, diagnostic::any_error};
use wavesmith_llvm::{DeviceLibraries, Engine, Unit};
use wavesmith_worker::{
    channel::{self, Afterwards, Channel},
    protocol::{Job, ROCM, Startup},
    sandbox::Profile,
    trial::survives,
};

/// It replaces `malloc` for the whole process, so LLVM allocates from it too.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    channel::run(serve)
}

/// Modules are freed after the reply has gone, while the server is busy with it.
fn serve(mut channel: Channel) -> io::Result<()> {
    let startup: Startup = channel.receive()?;
    let probes = startup.probes;
    let profile = if probes { Profile::Prober } else { Profile::Compiler };
    let (engine, device_libraries) = channel.start(startup, profile, |startup| {
        let engine = match probes {
            true => Engine::load_for_trials(&startup.library)?,
            false => Engine::load_with(&startup.library, &startup.flags)?,
        };
        let mut version = engine.version().map(|number| number.to_string()).join(".");
        if engine.is_rocm() {
            version = format!("{version} {ROCM}");
        }
        let libraries =
            startup.device_libraries.into_iter().map(|(name, bytes)| (name, bytes.into()));
        Ok(((engine, DeviceLibraries::new(libraries)), version))
    })?;
    let mut current: Option<Unit> = None;
    loop {
        match (channel.receive()?, current.take()) {
            (Job::Read(input), _) => {
                let (read, _module) = read(&engine, &device_libraries, input);
                channel.send(&read, Afterwards::Reuse)?;
            }
            (Job::Select(input), _) => {
                channel.send(&select(&engine, &device_libraries, &input), Afterwards::Reuse)?;
            }
            (Job::ReadSelection(selection, settings), _) => {
                let (read, _module) = read_selection(&engine, selection, &settings);
                channel.send(&read, Afterwards::Reuse)?;
            }
            (Job::Optimise(input), _) => {
                let optimised;
                (optimised, current) = batch::optimise(&engine, &input);
                channel.send(&optimised, after(&optimised.diagnostics))?;
            }
            (Job::Quote(sites), Some(unit)) => {
                channel.send(&unit.quote(&sites), Afterwards::Reuse)?;
                current = Some(unit);
            }
            (Job::Emit(wanted), Some(mut unit)) => {
                let emitted = batch::emit(&mut unit, &wanted);
                channel.send(&emitted, after(&emitted.diagnostics))?;
                current = matches!(wanted, Emit::Ir(_)).then_some(unit);
            }
            (Job::Probe { selector, trials }, _) if probes => {
                let answers = probe(&engine, selector, &trials, |work| survives(work));
                channel.send(&answers.map_err(|error| error.to_string()), Afterwards::Reuse)?;
            }
            (Job::Blame(input), _) if probes => {
                let blamed = batch::blame(&engine, &input, |work| survives(work));
                channel.send(&blamed.map_err(|error| error.to_string()), Afterwards::Reuse)?;
            }
            _ => return Err(io::Error::other("not a job for this worker")),
        }
    }
}

fn after(diagnostics: &[Diagnostic]) -> Afterwards {
    if any_error(diagnostics) { Afterwards::Replace } else { Afterwards::Reuse }
}
