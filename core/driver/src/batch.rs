//! The steps that LLVM takes with a batch of units, or with a whole module.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wavesmith_ir::{
    Diagnostic,
    code_object::CalleeSpills,
    diagnostic::any_error,
    edit::{Edits, Role, Stamp},
    settings::{Goal, Machine, Settings},
    view,
};
use wavesmith_llvm::{Engine, Unit};

/// All that LLVM is told.
#[derive(Clone, Serialize, Deserialize)]
pub struct Batch {
    pub ir: Bytes,
    pub stamps: Vec<Stamp>,
    /// `None` for a whole module.
    pub roles: Option<Vec<(Vec<u8>, Role)>>,
    /// How many units it has.
    pub units: usize,
    pub start: Start,
    pub settings: Settings,
    pub machine: Machine,
}

/// Where the work on a batch begins.
#[derive(Clone, Serialize, Deserialize)]
pub enum Start {
    /// With the optimiser.
    Source { gives_bitcode: bool },
    /// After it: the IR is the [`Optimised::bitcode`] of a batch that held these units, and perhaps
    /// others. The names are those of what the units give the code object.
    Optimised { roots: Vec<Vec<u8>> },
}

#[derive(Serialize, Deserialize)]
pub struct Optimised {
    pub diagnostics: Vec<Diagnostic>,
    /// `None` after an error, unless the goal is IR and there still is some.
    pub view: Option<view::Module>,
    /// For an analysis without the optimiser, the view before constants were folded.
    pub as_written: Option<view::Module>,
    /// What the view shows, if that was asked for.
    pub bitcode: Option<Bytes>,
}

/// How far [`emit`] goes.
#[derive(Serialize, Deserialize)]
pub enum Emit {
    Code(Edits),
    /// Gives no object, so that the IR is safe before the code generator can crash.
    Ir(Edits),
    /// Follows [`Emit::Ir`], and gives no text.
    CodeOfIr,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Emitted {
    pub diagnostics: Vec<Diagnostic>,
    pub output: Output,
    pub spills: Vec<CalleeSpills>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Output {
    pub object: Bytes,
    /// Assembly or IR, where that is the goal.
    pub text: Bytes,
}

/// Also returns the module, for [`emit`].
pub fn optimise(engine: &Engine, batch: &Batch) -> (Optimised, Option<Unit>) {
    let (diagnostics, unit, as_written) = match run_optimiser(engine, batch) {
        Ok((mut unit, as_written)) => (unit.take_diagnostics(), Some(unit), as_written),
        Err(error) => (vec![error], None, None),
    };
    let goes_on = !any_error(&diagnostics) || batch.settings.goal == Goal::Llvm;
    let view = unit.as_ref().filter(|_| goes_on).map(Unit::view);
    let gives_bitcode = goes_on && matches!(batch.start, Start::Source { gives_bitcode: true });
    let bitcode = unit.as_ref().filter(|_| gives_bitcode).map(|unit| unit.bitcode().into());
    (Optimised { diagnostics, view, as_written, bitcode }, unit)
}

pub fn emit(unit: &mut Unit, wanted: &Emit) -> Emitted {
    let wavesmith_llvm::Emitted { object, text, spills, diagnostics } = match wanted {
        Emit::Code(edits) => unit.emit(edits),
        Emit::Ir(edits) => unit.finish(edits),
        Emit::CodeOfIr => unit.generate(Default::default()),
    };
    Emitted { diagnostics, output: Output { object: object.into(), text: text.into() }, spills }
}

/// An error for each kind of instruction that the code generator fails on. `survives` runs work that
/// may crash, and says whether that returned true.
pub fn blame<E>(
    engine: &Engine,
    batch: &Batch,
    survives: impl Fn(&dyn Fn() -> bool) -> Result<bool, E>,
) -> Result<Vec<Diagnostic>, E> {
    run_optimiser(engine, batch).map_or(Ok(Vec::new()), |(unit, _)| unit.blame(survives))
}

fn run_optimiser(
    engine: &Engine,
    batch: &Batch,
) -> Result<(Unit, Option<view::Module>), Diagnostic> {
    let Batch { ir, stamps, roles, units, start, settings, machine } = batch;
    let parse = || Unit::parse(engine, ir, settings, machine);
    if let Start::Optimised { roots } = start {
        let mut unit = parse()?;
        roles.iter().try_for_each(|roles| unit.narrow(roles, roots))?;
        return Ok((unit, None));
    }
    let prepare = || {
        let mut unit = parse()?;
        roles.iter().try_for_each(|roles| unit.cast(roles, *units))?;
        unit.stamp(stamps)?;
        Ok(unit)
    };
    let mut unit = prepare()?;
    let as_written =
        (settings.goal.is_analysis() && !settings.run_optimiser).then(|| unit.view_as_written());
    unit.optimise(prepare)?;
    Ok((unit, as_written))
}
