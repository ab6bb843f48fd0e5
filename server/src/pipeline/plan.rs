//! The plan step: solve the attributes, cut the module into units, and give each its key.

use std::sync::Arc;

use bytes::Bytes;
use rayon::prelude::*;
use wavesmith_ir::{
    cancel::{Cancel, Cancelled},
    diagnostic::any_error,
    edit::Stamp,
    settings::{Machine, Settings},
    view::FunctionId,
};
use wavesmith_passes::{
    attributes::{self, Memo, NoMemo, Solution},
    summary::ModuleSummary,
};
use wavesmith_units::Cut;
use wavesmith_worker::protocol::{Ir, ReadModule};

use super::Run;
use crate::{
    cache::Key,
    progress::Step,
    report::{Function, KernelGroup, Report},
    request::CacheUse,
    workers::Failure,
};

pub struct Plan {
    /// Without what reading has already applied, which would only split the cache.
    pub settings: Settings,
    pub machine: Machine,
    pub units: Vec<PlannedUnit>,
    source: Source,
}

pub struct PlannedUnit {
    /// The digest of all that a worker is given for it, and of the compiler's identity.
    pub key: Key,
    /// The facts that are written on its functions before the optimiser sees them.
    pub stamps: Vec<Stamp>,
    pub cost: u64,
    pub bytes: usize,
    /// The name of its kernel, if it has just one.
    pub kernel: Option<String>,
}

enum Source {
    Whole(Bytes),
    Cut(Box<Cut>),
}

impl Plan {
    pub fn is_cut(&self) -> bool {
        matches!(self.source, Source::Cut(_))
    }

    /// A unit's text is written again when it is needed: kept, the copies of shared callees could
    /// take far more memory than the module does.
    pub fn ir(&self, unit: usize) -> Bytes {
        match &self.source {
            Source::Whole(ir) => ir.clone(),
            Source::Cut(cut) => cut.render(unit).text.into(),
        }
    }
}

/// Adds the functions, their attributes and the groups of kernels to `report`.
pub async fn plan(
    run: &Arc<Run>,
    module: ReadModule,
    report: &mut Report,
) -> Result<Arc<Plan>, Failure> {
    let (shared, mut copy) = (Arc::clone(run), report.clone());
    let work = move |cancel: &Cancel| Ok((make(&shared, module, &mut copy, cancel)?, copy));
    let plan;
    (plan, *report) = run.on_pool(Step::Plan, work).await?;
    Ok(Arc::new(plan))
}

fn make(
    run: &Run,
    module: ReadModule,
    report: &mut Report,
    cancel: &Cancel,
) -> Result<Plan, Cancelled> {
    let ReadModule { machine, summary, ir, .. } = module;
    let memo = run.compiler.memo.of(run.caller.tenant.0);
    let memo: &dyn Memo = if run.cache_use == CacheUse::Full { &memo } else { &NoMemo };
    let (solution, source) = rayon::join(
        || {
            attributes::solve(&summary, memo, cancel)
                .map(|solution| describe(run, &summary, solution, report))
        },
        || cut(ir, run.settings.optimises(), cancel),
    );
    let (solution, (source, why_whole)) = (solution?, source?);

    let mut settings = run.settings.for_units();
    // An analysis gives facts beside its errors, but LLVM's optimiser would stop at them.
    settings.run_optimiser &= !any_error(&report.diagnostics);
    let name = |id: &FunctionId| summary.function(*id).name.clone();
    let planned = |ir: &[u8], stamps: Vec<Stamp>, kernels: &[FunctionId], cost| PlannedUnit {
        key: run.tenant().key(
            "unit",
            &(&run.engine().identity, &settings, &machine, blake3::hash(ir).as_bytes(), &stamps),
        ),
        stamps,
        cost,
        bytes: ir.len(),
        kernel: kernels.first().filter(|_| kernels.len() == 1).map(name),
    };
    let mut group = |kernels: &[FunctionId], reason: Option<&String>| {
        let reason = reason.filter(|_| kernels.len() > 1).cloned();
        report.kept_together.extend(
            reason
                .map(|reason| KernelGroup { kernels: kernels.iter().map(name).collect(), reason }),
        );
    };
    let units = match &source {
        Source::Whole(ir) => {
            let kernels: Vec<_> =
                summary.definitions().filter(|each| each.kernel).map(|each| each.id).collect();
            group(&kernels, why_whole.as_ref());
            let edits = match settings.cautious {
                true => solution.required_edits(&summary),
                false => solution.edits_before_optimiser(&summary),
            };
            vec![planned(ir, summary.stamps(edits), &kernels, ir.len() as u64)]
        }
        Source::Cut(cut) => {
            cut.units.iter().for_each(|unit| group(&unit.kernels, unit.reason.as_ref()));
            let plan_unit = |(index, unit): (usize, &wavesmith_units::Unit)| {
                let rendered = cut.render(index);
                let stamps = stamps(&summary, &rendered.functions, cancel)?;
                Ok(planned(rendered.text.as_bytes(), stamps, &unit.kernels, unit.cost))
            };
            cut.units.par_iter().enumerate().map(plan_unit).collect::<Result<_, _>>()?
        }
    };
    Ok(Plan { settings, machine, units, source })
}

/// The source of the units, and the reason if the module stays whole.
fn cut(ir: Ir, inlines: bool, cancel: &Cancel) -> Result<(Source, Option<String>), Cancelled> {
    Ok(match ir {
        Ir::Whole { bitcode, reason } => (Source::Whole(bitcode), reason),
        Ir::Text(text) => match Cut::new(text, inlines, cancel)? {
            Ok(cut) => (Source::Cut(Box::new(cut)), None),
            Err(whole) => (Source::Whole(whole.text.into()), Some(whole.reason)),
        },
    })
}

/// Solves a unit as a module of its own, so that its callees get its kernels' bounds alone. A unit
/// has so few functions that solving them is quicker than looking them up.
fn stamps(
    summary: &ModuleSummary,
    functions: &[FunctionId],
    cancel: &Cancel,
) -> Result<Vec<Stamp>, Cancelled> {
    let solution = attributes::solve_part(summary, functions, &NoMemo, cancel)?;
    Ok(summary.stamps(solution.edits_before_optimiser(summary)))
}

/// Reports the facts as they merge over the whole module.
fn describe(
    run: &Run,
    summary: &ModuleSummary,
    solution: Solution,
    report: &mut Report,
) -> Solution {
    report.diagnostics.extend(solution.diagnostics(summary));
    let functions = summary.definitions().map(|function| Function {
        name: function.name.clone(),
        kernel: function.kernel,
        attributes: solution.attributes(summary, function.id),
        divergent_values: Vec::new(),
        callees: match run.settings.details {
            true => summary.callees(function.id).map(|callee| callee.name.clone()).collect(),
            false => Vec::new(),
        },
        has_untraced_call: run.settings.details && function.has_untraced_call,
        location: function.location.clone(),
        listings: Vec::new(),
        facts: match run.settings.goal.is_analysis() || run.settings.details {
            true => solution.facts(summary, function.id),
            false => Vec::new(),
        },
    });
    report.functions = functions.collect();
    report.stats.functions_total = report.functions.len() as u32;
    report.stats.functions_analyzed = solution.functions_analyzed;
    solution
}
