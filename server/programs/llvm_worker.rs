//! The worker that drives LLVM.

use std::{io, process::ExitCode};

use wavesmith_ir::call_graph::CallGraph;
use wavesmith_ir::{Diagnostic, diagnostic::any_error, settings::Settings};
use wavesmith_llvm::{DeviceLibraries, Engine, Prepared, Unit};
use wavesmith_passes::{check, summary::summarise};
use wavesmith_worker::{
    channel::{self, Afterwards, Channel},
    protocol::{Emitted, Job, Optimised, Read, ReadModule},
    sandbox::Profile,
};

/// It replaces `malloc` for the whole process, so LLVM allocates from it too.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    channel::run(serve)
}

/// Modules are freed after the reply has gone, while the server is busy with it.
fn serve(mut channel: Channel) -> io::Result<()> {
    let (engine, device_libraries) = channel.start(Profile::Compiler, |startup| {
        let engine = Engine::load(&startup.library)?;
        let version = engine.version().map(|number| number.to_string()).join(".");
        let libraries =
            startup.device_libraries.into_iter().map(|(name, bytes)| (name, bytes.into()));
        Ok(((engine, DeviceLibraries::new(libraries)), version))
    })?;
    let mut current = None;
    loop {
        match (channel.receive()?, current.take()) {
            (Job::Read { module, libraries, settings }, _) => {
                let libraries: Vec<&[u8]> = libraries.iter().map(AsRef::as_ref).collect();
                let mut found = Vec::new();
                let prepared = Prepared::read(
                    &engine,
                    &module,
                    &libraries,
                    &device_libraries,
                    &settings,
                    &mut found,
                );
                drop(module);
                let module =
                    prepared.as_ref().and_then(|each| describe(each, &settings, &mut found));
                channel.send(&Read { diagnostics: found, module }, Afterwards::Reuse)?;
            }
            (Job::Optimise { ir, settings, machine }, _) => {
                let unit = Unit::parse(&engine, &ir, &settings, &machine)
                    .and_then(|mut unit| unit.optimise().map(|()| unit));
                let diagnostics = match &unit {
                    Ok(unit) => unit.take_diagnostics(),
                    Err(error) => vec![error.clone()],
                };
                current = unit.ok().filter(|_| !any_error(&diagnostics));
                let afterwards = after(&diagnostics);
                let view = current.as_ref().map(Unit::view);
                channel.send(&Optimised { diagnostics, view }, afterwards)?;
            }
            (Job::Emit, Some(mut unit)) => {
                let wavesmith_llvm::Emitted { object, text, diagnostics } = unit.emit();
                let afterwards = after(&diagnostics);
                let reply = Emitted { diagnostics, object: object.into(), text: text.into() };
                channel.send(&reply, afterwards)?;
            }
            _ => return Err(io::Error::other("not a job for this worker")),
        }
    }
}

fn describe(
    prepared: &Prepared,
    settings: &Settings,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<ReadModule> {
    diagnostics.extend(check::input(&prepared.view, settings, &prepared.machine));
    if any_error(diagnostics) && !settings.goal.is_analysis() {
        return None;
    }
    Some(ReadModule {
        machine: prepared.machine.clone(),
        summary: summarise(
            &prepared.view,
            &CallGraph::new(&prepared.view, settings),
            &prepared.machine,
        ),
        ir: prepared.bitcode(diagnostics).into(),
    })
}

fn after(diagnostics: &[Diagnostic]) -> Afterwards {
    if any_error(diagnostics) { Afterwards::Replace } else { Afterwards::Reuse }
}
