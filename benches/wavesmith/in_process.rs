//! The server's way from a module to its optimised units, on one thread, with the passes timed.

use std::{hint::black_box, path::Path, time::Instant};

use anyhow::{Context, Result, anyhow, ensure};
use wavesmith_ir::{
    call_graph::CallGraph,
    cancel::{Cancel, Cancelled},
    diagnostic::any_error,
    edit::Stamp,
    occupancy::Model,
    settings::{Machine, Settings},
    target::Target,
    view::FunctionId,
};
use wavesmith_llvm::{DeviceLibraries, Engine, Prepared, Unit};
use wavesmith_passes::{
    attributes::{self, NoMemo},
    check, registers,
    summary::{ModuleSummary, summarise},
    unit,
};
use wavesmith_units::{Cut, why_whole};

use crate::peers::Peers;

pub struct Llvm(Engine);

/// Seconds in each step, added up over modules.
#[derive(Default)]
pub struct Times {
    pub check: f64,
    pub registers: f64,
    pub summarise: f64,
    pub solve_module: f64,
    pub solve_units: f64,
    pub analyse_units: f64,
    /// Not a pass: it copies LLVM's module into a view.
    pub lift: f64,
}

impl Times {
    pub fn passes(&self) -> f64 {
        let solves = self.solve_module + self.solve_units;
        self.check + self.registers + self.summarise + solves + self.analyse_units
    }
}

pub fn settings(gpu: &str, run_optimiser: bool) -> Result<Settings> {
    let target = Target::parse(gpu).map_err(|error| anyhow!("{error:?}"))?;
    Ok(Settings { run_optimiser, ..Settings::new(target) })
}

pub fn timed<T>(total: &mut f64, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = black_box(work());
    *total += start.elapsed().as_secs_f64();
    result
}

pub fn uncancelled<T>(work: impl FnOnce(&Cancel) -> Result<T, Cancelled>) -> T {
    work(&Cancel::default()).expect("nothing else holds the flag")
}

pub fn summary(module: &Prepared, settings: &Settings) -> ModuleSummary {
    summarise(&module.view, &CallGraph::new(&module.view, settings), &module.machine)
}

impl Llvm {
    pub fn load(peers: &Peers) -> Result<Self> {
        let library = Path::new(&peers.library_folder()?).join("libLLVM.so.22.1");
        Ok(Self(Engine::load(&library).map_err(|error| anyhow!(error))?))
    }

    pub fn read(&self, ir: &[u8], settings: &Settings) -> Result<Prepared> {
        let (mut found, none) = (Vec::new(), DeviceLibraries::default());
        let module = Prepared::read(&self.0, ir, &[], &none, settings, &mut found);
        module.filter(|_| !any_error(&found)).with_context(|| format!("refused: {found:?}"))
    }

    pub fn run_passes(&self, ir: &[u8], settings: &Settings, times: &mut Times) -> Result<()> {
        let mut module = self.read(ir, settings)?;
        let machine = module.machine.clone();
        let found = timed(&mut times.check, || check::input(&module.view, settings, &machine));
        ensure!(!any_error(&found), "refused: {found:?}");
        let limits = timed(&mut times.registers, || {
            registers::resolve(&module.view, settings, Model::Llvm22)
        });
        module.set_attributes(limits.edits);
        let summary = timed(&mut times.summarise, || summary(&module, settings));
        let stamps = timed(&mut times.solve_module, || {
            let solution = uncancelled(|cancel| attributes::solve(&summary, &NoMemo, cancel));
            summary.stamps(solution.edits_before_optimiser(&summary))
        });

        // Reading lifts a view in passing. Lifting the same module again tells what that cost.
        let (text, for_units) = (module.text(), settings.for_units());
        let whole = self.parse(text.as_bytes(), &for_units, &machine)?;
        timed(&mut times.lift, || whole.view());

        let may_cut = !settings.whole_module && why_whole(&module.view).is_none();
        let cut = || uncancelled(|cancel| Cut::new(text, settings.optimises(), cancel)).ok();
        let Some(cut) = may_cut.then(cut).flatten() else {
            return analyse(whole, stamps, &for_units, &machine, times);
        };
        for index in 0..cut.units.len() {
            let rendered = cut.render(index);
            let stamps =
                timed(&mut times.solve_units, || unit_stamps(&summary, &rendered.functions));
            let unit = self.parse(rendered.text.as_bytes(), &for_units, &machine)?;
            analyse(unit, stamps, &for_units, &machine, times)?;
        }
        Ok(())
    }

    fn parse(&self, ir: &[u8], settings: &Settings, machine: &Machine) -> Result<Unit> {
        Unit::parse(&self.0, ir, settings, machine).map_err(|error| anyhow!("{error}"))
    }
}

fn unit_stamps(summary: &ModuleSummary, functions: &[FunctionId]) -> Vec<Stamp> {
    let solution =
        uncancelled(|cancel| attributes::solve_part(summary, functions, &NoMemo, cancel));
    summary.stamps(solution.edits_before_optimiser(summary))
}

fn analyse(
    mut unit: Unit,
    stamps: Vec<Stamp>,
    settings: &Settings,
    machine: &Machine,
    times: &mut Times,
) -> Result<()> {
    let stamped = unit.stamp(&stamps);
    stamped.and_then(|()| unit.optimise()).map_err(|error| anyhow!("{error}"))?;
    let view = timed(&mut times.lift, || unit.view());
    let analysed = timed(&mut times.analyse_units, || {
        uncancelled(|cancel| unit::analyse(&view, None, settings, machine, cancel))
    });
    ensure!(!any_error(&analysed.diagnostics), "refused: {:?}", analysed.diagnostics);
    Ok(())
}
