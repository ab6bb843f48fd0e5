//! The plan step: solve the attributes, cut the module into units, and give each its digest.

use std::{cell::LazyCell, sync::Arc};

use bytes::Bytes;
use rustc_hash::FxHashSet;
use serde::Serialize;
use wavesmith_ir::{
    Code, Diagnostic, Phrase,
    cancel::{Cancel, Cancelled},
    diagnostic::any_error,
    edit::Stamp,
    language::Language,
    positions::{Positions, StandIn},
    settings::{Goal, Machine, Settings},
    view::{Attributes, EntityRef, FunctionId},
};
use wavesmith_passes::{
    attributes::{self, Solution},
    summary::ModuleSummary,
};
use wavesmith_units::{Cut, Whole, outline::Printed};

use crate::{
    batch::{Batch, Start},
    collect::demote,
    joining,
    read::{Ir, ReadModule},
    report::{Function, Report},
    study::CompiledUnit,
};

/// In bitcode.
const BYTES_FOR_EACH_INSTRUCTION: u64 = 8;

pub struct Plan {
    /// Without what reading has already applied, which would only split the cache.
    pub settings: Settings,
    pub machine: Machine,
    pub units: Vec<PlannedUnit>,
    pub(crate) source: Source,
    /// For the record of a module that is not cut.
    pub(crate) printed: Option<Printed>,
    pub(crate) module: Arc<Module>,
}

/// What stays the same when units are joined.
pub(crate) struct Module {
    pub summary: ModuleSummary,
    pub language: Language,
    /// The remarks that hold for the functions which no unit complains of.
    pub incompatible: Vec<Diagnostic>,
    /// Whether IR is wanted that no code can be made from.
    pub has_no_code: bool,
    /// What reading said, if this plan can be the baseline of an edit.
    pub baseline_diagnostics: Option<Vec<Diagnostic>>,
    /// For each function, the facts that are written on it before the optimiser sees it.
    pub stamps: Vec<Vec<Stamp>>,
}

/// What comes of [`Plan::join`].
pub enum Joined {
    Needless,
    /// A second plan, with the units that it has in common with the first, in its own order.
    Planned(Box<Plan>, Vec<Option<CompiledUnit>>),
    /// It needs functions that were not read after an edit. The plan of a whole read has the same units.
    Unread,
}

pub struct PlannedUnit {
    /// Of all that the [`Batch`] of this unit alone holds, but for its numbering, its positions
    /// and whether details are wanted.
    pub digest: [u8; 32],
    pub(crate) kernels: Vec<FunctionId>,
    /// Why it has more than one kernel.
    pub(crate) reason: Option<Phrase>,
}

pub(crate) enum Source {
    Whole(Bytes),
    Cut(Box<Cut>),
}

impl Plan {
    /// Adds to `report` what is known of the module as a whole.
    pub fn new(
        module: ReadModule,
        request: &Settings,
        report: &mut Report,
        cancel: &Cancel,
    ) -> Result<Self, Cancelled> {
        Self::with(module, |ir| cut(ir, request.optimises(), cancel), request, report, cancel)
    }

    pub(crate) fn with<I: Send>(
        module: ReadModule<I>,
        cut: impl FnOnce(I) -> Result<Cutting, Cancelled> + Send,
        request: &Settings,
        report: &mut Report,
        cancel: &Cancel,
    ) -> Result<Self, Cancelled> {
        let ReadModule {
            machine,
            language,
            summary,
            register_limits,
            assumed,
            incompatible,
            is_revisable,
            ir,
        } = module;
        // An edit is read by the first engine, so a module that went to another is no baseline.
        let is_first = !report.has(Code::OlderEngine);
        let baseline_diagnostics = (is_revisable && is_first).then(|| report.diagnostics.clone());
        let has_no_code = request.goal == Goal::Llvm && demote(&mut report.diagnostics);
        report.target = Some(machine.target);
        report.code_object_version = machine.code_object_version;
        report.language = language;
        report.register_limits = register_limits;
        report.assumed = assumed;
        let solve = || {
            let solution = attributes::solve(&summary, cancel)?;
            describe(request, &summary, &solution, report);
            let required = solution.required_edits(&summary);
            let lasting = (!request.cautious).then(|| solution.edits_before_optimiser(&summary));
            Ok((required, lasting))
        };
        let (cut, edits) = rayon::join(|| cut(ir), solve);
        let (cut, (required, lasting)) = (cut?, edits?);

        // Bounds follow from all callers. On a wrapper that every kernel inlines they would gain
        // nothing, and tie each kernel's key to the launch bounds of all others.
        let fleeting: FxHashSet<_> = cut.iter().flat_map(Cut::fleeting).collect();
        let is_sparing = |function| request.cautious || fleeting.contains(&function);
        let mut stamps = vec![Vec::new(); summary.functions.len()];
        let required = required.into_iter().filter(|edit| is_sparing(edit.function));
        for edit in
            required.chain(lasting.into_iter().flatten().filter(|it| !is_sparing(it.function)))
        {
            stamps[edit.function.index()].extend(summary.stamp(edit));
        }

        let mut settings = request.for_units();
        // An analysis gives facts beside its errors, but LLVM's optimiser would stop at them.
        settings.run_optimiser &= !any_error(&report.diagnostics);
        let module = Arc::new(Module {
            summary,
            language,
            incompatible,
            has_no_code,
            baseline_diagnostics,
            stamps,
        });
        Ok(Self::with_digests(settings, machine, module, cut))
    }

    /// A plan in which the units are joined that lose by sharing a callee, if `units` shows any.
    pub fn join(&self, units: &[CompiledUnit], cancel: &Cancel) -> Result<Joined, Cancelled> {
        let sets = joining::wanted(units, self.settings.optimises());
        let (Source::Cut(cut), false) = (&self.source, sets.is_empty()) else {
            return Ok(Joined::Needless);
        };
        let Some((cut, origins)) = cut.join(&sets, cancel)? else { return Ok(Joined::Unread) };
        let (settings, machine) = (self.settings.clone(), self.machine.clone());
        let plan = Self::with_digests(settings, machine, Arc::clone(&self.module), Ok(cut));
        let unchanged = origins.into_iter().map(|origin| Some(units[origin?].clone()));
        Ok(Joined::Planned(Box::new(plan), unchanged.collect()))
    }

    fn with_digests(
        settings: Settings,
        machine: Machine,
        module: Arc<Module>,
        cut: Cutting,
    ) -> Self {
        // Details change no code.
        let recipe = digest(&(Settings { details: false, ..settings.clone() }, &machine));
        let planned = |contents: [u8; 32], kernels, reason| PlannedUnit {
            digest: digest(&(recipe, contents)),
            kernels,
            reason,
        };
        let (units, source, printed) = match cut {
            Ok(cut) => {
                let facts = [false, true].map(|is_limited| {
                    let of = move |own: &Vec<Stamp>| digest(&Vec::from_iter(due(own, is_limited)));
                    let stamps = &module.stamps;
                    LazyCell::new(move || Vec::from_iter(stamps.iter().map(of)))
                });
                let units = cut.units.iter().enumerate().map(|(place, unit)| {
                    let facts = &facts[usize::from(unit.has_register_limit)];
                    let contents = cut.fingerprint(place, |id| facts[id.index()]);
                    planned(contents, unit.kernels.clone(), unit.reason.clone())
                });
                (units.collect(), Source::Cut(Box::new(cut)), None)
            }
            Err(Uncut { ir, reason, printed }) => {
                let kernels =
                    module.summary.definitions().filter(|each| each.kernel).map(|each| each.id);
                let contents = digest(&(blake3::hash(&ir).as_bytes(), &module.stamps));
                (vec![planned(contents, kernels.collect(), reason)], Source::Whole(ir), printed)
            }
        };
        Self { settings, machine, units, source, printed, module }
    }

    pub fn is_cut(&self) -> bool {
        matches!(self.source, Source::Cut(..))
    }

    /// Shares `units` out for this many workers, the longest batch first.
    pub fn batches(&self, units: &[usize], workers: usize) -> Vec<Vec<usize>> {
        match &self.source {
            // The IR that is kept must be each unit's own.
            Source::Cut(cut) if !self.settings.keep_ir => cut.batches(units, workers),
            _ => units.iter().map(|&unit| vec![unit]).collect(),
        }
    }

    /// A guess at the work of a batch, in instructions.
    pub fn cost(&self, units: &[usize]) -> u64 {
        match &self.source {
            Source::Whole(ir) => ir.len() as u64 / BYTES_FOR_EACH_INSTRUCTION,
            Source::Cut(cut) => cut.cost(units),
        }
    }

    /// `units` is one of [`Self::batches`], or a part of one.
    pub fn batch(&self, units: &[usize]) -> Batch {
        let (ir, stamps, roles) = match &self.source {
            Source::Whole(ir) => (ir.clone(), self.module.stamps.concat(), None),
            Source::Cut(cut) => {
                let rendered = cut.render(units);
                let is_limited = cut.units[units[0]].has_register_limit;
                let stamps = rendered
                    .functions
                    .iter()
                    .flat_map(|id| due(&self.module.stamps[id.index()], is_limited));
                (rendered.text.into(), stamps.cloned().collect(), Some(rendered.roles))
            }
        };
        let (settings, machine) = (self.settings.clone(), self.machine.clone());
        let start = Start::Source { gives_bitcode: false };
        Batch { ir, stamps, roles, units: units.len(), start, settings, machine }
    }

    /// The same from the `bitcode` that the optimiser once made of a batch with these units.
    pub fn optimised_batch(&self, units: &[usize], bitcode: Bytes) -> Batch {
        let roots = match &self.source {
            Source::Whole(_) => Vec::new(),
            Source::Cut(cut) => {
                let symbols = units.iter().map(|&unit| cut.symbols(unit));
                symbols.flat_map(|(kept, offered)| [kept, offered].concat()).collect()
            }
        };
        let start = Start::Optimised { roots };
        Batch { ir: bitcode, stamps: Vec::new(), start, ..self.batch(units) }
    }

    pub(crate) fn kernel_names(&self, unit: usize) -> Vec<String> {
        let kernels = self.units[unit].kernels.iter();
        kernels.map(|&id| self.module.summary.function(id).name.clone()).collect()
    }

    /// How many functions these units define.
    pub(crate) fn count_functions(&self, units: &[usize]) -> usize {
        match &self.source {
            Source::Whole(_) => units.len() * self.module.summary.definitions().count(),
            Source::Cut(cut) => {
                units.iter().flat_map(|&unit| cut.functions(unit)).collect::<FxHashSet<_>>().len()
            }
        }
    }

    /// Names the unit's kernel in what a worker said of it.
    pub fn blame(&self, unit: usize, mut diagnostic: Diagnostic) -> Diagnostic {
        if let (None, &[kernel]) = (&diagnostic.function, &self.units[unit].kernels[..]) {
            diagnostic.function = Some(self.module.summary.function(kernel).name.clone());
        }
        diagnostic
    }

    /// The same, with the real positions, for a failure that ends the request.
    pub fn attribute(&self, unit: usize, mut diagnostic: Diagnostic) -> Diagnostic {
        let mut positions = Positions::default();
        self.restore(unit, &self.stand_ins(unit), &mut positions);
        positions.restore_in(&mut diagnostic);
        self.blame(unit, diagnostic)
    }

    pub(crate) fn stand_ins(&self, unit: usize) -> Vec<StandIn> {
        match &self.source {
            Source::Whole(_) => Vec::new(),
            Source::Cut(cut) => cut.stand_ins(unit),
        }
    }

    /// See [`Cut::restore`].
    pub(crate) fn restore(&self, unit: usize, then: &[StandIn], positions: &mut Positions) -> bool {
        match &self.source {
            Source::Whole(_) => true,
            Source::Cut(cut) => cut.restore(unit, then, positions),
        }
    }
}

/// Those of a function's stamps that hold in a unit. One kernel's limit on registers should cost
/// the others neither registers nor their keys.
fn due(stamps: &[Stamp], is_limited: bool) -> impl Iterator<Item = &Stamp> {
    stamps
        .iter()
        .filter(move |stamp| is_limited || !Attributes::REGISTER_LIMITS.contains(&&*stamp.name))
}

pub(crate) fn digest(value: &impl Serialize) -> [u8; 32] {
    blake3::hash(&postcard::to_stdvec(value).expect("postcard can encode all that is planned"))
        .into()
}

pub(crate) type Cutting = Result<Cut, Uncut>;

/// A module that stays whole.
pub(crate) struct Uncut {
    ir: Bytes,
    reason: Option<Phrase>,
    printed: Option<Printed>,
}

fn cut(ir: Ir, inlines: bool, cancel: &Cancel) -> Result<Cutting, Cancelled> {
    Ok(match ir {
        Ir::Whole { bitcode, reason, printed } => Err(Uncut { ir: bitcode, reason, printed }),
        Ir::Text { graph, text } => Cut::new(graph, text, inlines, cancel)?.map_err(stays_whole),
    })
}

fn stays_whole(Whole { printed, reason }: Whole) -> Uncut {
    Uncut { ir: printed.text.clone().into(), reason: Some(reason), printed: Some(printed) }
}

/// Reports the facts as they merge over the whole module.
fn describe(
    settings: &Settings,
    summary: &ModuleSummary,
    solution: &Solution,
    report: &mut Report,
) {
    report.diagnostics.extend(solution.diagnostics(summary));
    let functions = summary.definitions().map(|function| Function {
        name: function.name.clone(),
        kernel: function.kernel,
        attributes: solution.attributes(summary, function.id),
        divergent_values: Vec::new(),
        callees: match settings.details {
            true => summary.callees(function.id).map(|callee| callee.name.clone()).collect(),
            false => Vec::new(),
        },
        has_untraced_call: settings.details && function.has_untraced_call,
        location: function.location.clone(),
        listings: Vec::new(),
        facts: match settings.goal.is_analysis() || settings.details {
            true => solution.facts(summary, function.id),
            false => Vec::new(),
        },
    });
    report.functions = functions.collect();
    report.stats.functions_total = report.functions.len() as u32;
}
