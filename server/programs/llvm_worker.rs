//! The worker that drives LLVM.

mod prober;

use std::{io, process::ExitCode};

use wavesmith_ir::{
    Code, Diagnostic,
    call_graph::CallGraph,
    diagnostic::any_error,
    occupancy::Model,
    settings::{Goal, Settings},
    view,
};
use wavesmith_llvm::{DeviceLibraries, Engine, Prepared, Unit};
use wavesmith_passes::{check, legality, registers, summary::summarise};
use wavesmith_worker::{
    channel::{self, Afterwards, Channel},
    protocol::{Emitted, Ir, Job, Optimised, Read, ReadModule, Startup, UnitInput},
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
        let version = engine.version().map(|number| number.to_string()).join(".");
        let libraries =
            startup.device_libraries.into_iter().map(|(name, bytes)| (name, bytes.into()));
        Ok(((engine, DeviceLibraries::new(libraries)), version))
    })?;
    let model = Model::of_llvm(engine.version()[0]);
    let mut current: Option<Unit> = None;
    loop {
        match (channel.receive()?, current.take()) {
            (Job::Read { module, libraries, settings }, _) => {
                let libraries: Vec<&[u8]> = libraries.iter().map(AsRef::as_ref).collect();
                let mut found = Vec::new();
                let mut prepared = Prepared::read(
                    &engine,
                    &module,
                    &libraries,
                    &device_libraries,
                    &settings,
                    &mut found,
                );
                drop(module);
                let dropped_debug_info = found.iter().any(|each| each.code == Code::InvalidIr);
                let lossy = dropped_debug_info || prepared.as_ref().is_some_and(Prepared::is_lossy);
                let module =
                    prepared.as_mut().and_then(|each| describe(each, &settings, model, &mut found));
                channel.send(&Read { diagnostics: found, module, lossy }, Afterwards::Reuse)?;
            }
            (Job::Optimise(input), _) => {
                let (diagnostics, as_written);
                (diagnostics, current, as_written) = match optimise(&engine, &input) {
                    Ok((mut unit, as_written)) => (unit.take_diagnostics(), Some(unit), as_written),
                    Err(error) => (vec![error], None, None),
                };
                let afterwards = after(&diagnostics);
                let goes_on = !any_error(&diagnostics) || input.settings.goal == Goal::Llvm;
                let view = current.as_ref().filter(|_| goes_on).map(Unit::view);
                channel.send(&Optimised { diagnostics, view, as_written }, afterwards)?;
            }
            (Job::Quote(sites), Some(unit)) => {
                channel.send(&unit.quote(&sites), Afterwards::Reuse)?;
                current = Some(unit);
            }
            (Job::Emit(edits), Some(mut unit)) => send(&mut channel, unit.emit(&edits))?,
            (Job::Finish(edits), Some(mut unit)) => {
                send(&mut channel, unit.finish(&edits))?;
                current = Some(unit);
            }
            (Job::Generate, Some(mut unit)) => {
                send(&mut channel, unit.generate(Default::default()))?
            }
            (Job::Probe { selector, trials }, _) if probes => {
                let answers = prober::probe(&engine, selector, &trials);
                channel.send(&answers.map_err(|error| error.to_string()), Afterwards::Reuse)?;
            }
            (Job::Blame(input), _) if probes => {
                let blamed = match optimise(&engine, &input) {
                    Ok((unit, _)) => unit.blame(|work| survives(work)),
                    Err(_) => Ok(Vec::new()),
                };
                channel.send(&blamed.map_err(|error| error.to_string()), Afterwards::Reuse)?;
            }
            _ => return Err(io::Error::other("not a job for this worker")),
        }
    }
}

/// What must see every instruction of the module runs here, so that the server gets only summaries.
fn describe(
    prepared: &mut Prepared,
    settings: &Settings,
    model: Model,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<ReadModule> {
    diagnostics.extend(check::input(&prepared.view, settings, &prepared.machine));
    let limits = registers::resolve(&prepared.view, settings, model);
    diagnostics.extend(limits.diagnostics);
    prepared.quote(diagnostics);
    let is_fatal = |error: &Diagnostic| match settings.goal {
        Goal::Analysis { .. } => false,
        // Only the code generator is troubled by these.
        Goal::Llvm => !matches!(error.code, Code::Unsupported | Code::LdsLimit),
        Goal::Hsaco | Goal::Object | Goal::Assembly => true,
    };
    if diagnostics.iter().filter(|each| each.is_error()).any(is_fatal) {
        return None;
    }
    prepared.set_attributes(limits.edits);

    let (view, machine) = (&prepared.view, prepared.machine.clone());
    let why_whole = match settings.goal {
        _ if settings.cautious => Some("the first attempt met a fault in Wavesmith"),
        _ if settings.whole_module => Some("the request asks for the module to be compiled whole"),
        Goal::Hsaco => wavesmith_units::why_whole(view),
        _ => Some("only a code object can be put together from several units"),
    };
    Some(ReadModule {
        summary: summarise(view, &CallGraph::new(view, settings), &machine),
        register_limits: limits.budgets,
        incompatible: legality::incompatible_functions(view, machine.target.gpu),
        ir: match why_whole {
            None => Ir::Text(prepared.text()),
            Some(reason) => Ir::Whole {
                bitcode: prepared.bitcode(diagnostics).into(),
                reason: (!settings.goal.is_analysis()).then(|| reason.to_owned()),
            },
        },
        machine,
    })
}

fn optimise(
    engine: &Engine,
    UnitInput { ir, stamps, settings, machine }: &UnitInput,
) -> Result<(Unit, Option<view::Module>), Diagnostic> {
    let mut unit = Unit::parse(engine, ir, settings, machine)?;
    unit.stamp(stamps)?;
    let as_written =
        (settings.goal.is_analysis() && !settings.run_optimiser).then(|| unit.view_as_written());
    unit.optimise()?;
    Ok((unit, as_written))
}

fn send(channel: &mut Channel, emitted: wavesmith_llvm::Emitted) -> io::Result<()> {
    let wavesmith_llvm::Emitted { object, text, diagnostics } = emitted;
    let afterwards = after(&diagnostics);
    channel.send(&Emitted { diagnostics, object: object.into(), text: text.into() }, afterwards)
}

fn after(diagnostics: &[Diagnostic]) -> Afterwards {
    if any_error(diagnostics) { Afterwards::Replace } else { Afterwards::Reuse }
}
