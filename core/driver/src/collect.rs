//! Gathers the units' findings into the report, and their objects into the linker's input.

use bytes::Bytes;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use wavesmith_ir::{
    Code, Diagnostic, Severity,
    code_object::{Member, Padding, Piece, Selection},
    fact::Topic,
    positions::Positions,
    pressure::Peak,
    say,
    settings::{Compression, Goal, Settings},
    source_terms,
};

use wavesmith_passes::call_sites;

use crate::{
    functions,
    plan::{Plan, Source},
    report::{KernelGroup, Report},
    study::{CompiledUnit, Findings},
};

/// All that the linker is told.
#[derive(Serialize, Deserialize)]
pub struct Link {
    pub objects: Objects,
    /// In the module's order.
    pub kernels: Vec<String>,
    pub compression: Option<Compression>,
}

#[derive(Serialize, Deserialize)]
pub enum Objects {
    Units(Selection),
    Whole(Bytes),
    /// Only its figures are read.
    Unlinked(Bytes),
    /// The same for another compiler's code object, with the processor that it must be for.
    Given(Bytes, String),
}

pub enum Collected {
    /// The output, for which there are no figures. It is empty after an analysis or an error.
    Done(Bytes),
    ToLink(Link),
}

/// `units` is in the plan's order. Their positions become the real ones.
pub fn collect(
    plan: &Plan,
    request: &Settings,
    units: &mut [CompiledUnit],
    report: &mut Report,
) -> Collected {
    count(plan, units, report);
    let selection = select(plan, units);
    for (index, (unit, member)) in units.iter_mut().zip(&selection.members).enumerate() {
        let later = unit.findings.listed_with.take().map(|stand_ins| {
            let mut positions = Positions::default();
            plan.restore(index, &stand_ins, &mut positions);
            let functions = std::mem::take(&mut unit.findings.functions);
            let mut listed = Findings { functions, ..Findings::default() };
            restore(&mut listed, &positions);
            listed.functions
        });
        restore(&mut unit.findings, &selection.pieces[member.piece].positions);
        unit.findings.functions.extend(later.into_iter().flatten());
    }
    for Findings { diagnostics, call_sites, functions, .. } in
        units.iter_mut().map(|it| &mut it.findings)
    {
        call_sites::lead_out(diagnostics, call_sites);
        diagnostics.iter_mut().for_each(source_terms::discount);
        let facts = functions.iter_mut().flat_map(|function| &mut function.facts);
        facts.for_each(|fact| source_terms::shorten(&mut fact.causes, fact.location.as_ref()));
    }
    report
        .diagnostics
        .extend(units.iter_mut().flat_map(|unit| unit.findings.diagnostics.drain(..)));
    note_dropped(&mut report.diagnostics, &plan.module.incompatible);
    let goal = plan.settings.goal;
    if goal.is_analysis() || plan.settings.details {
        let found = units.iter_mut().map(|unit| std::mem::take(&mut unit.findings.functions));
        functions::merge(&mut report.functions, found.collect());
    }

    let first = &units[0].output;
    let objects = match goal {
        _ if report.is_refused() => return Collected::Done(Bytes::new()),
        Goal::Analysis { .. } => match &request.code_object {
            Some(given) => Objects::Given(given.clone(), request.target.gpu.name().to_owned()),
            None => return Collected::Done(Bytes::new()),
        },
        Goal::Llvm if plan.module.has_no_code || first.object.is_empty() => {
            return Collected::Done(first.text.clone());
        }
        Goal::Hsaco if plan.is_cut() => Objects::Units(selection),
        Goal::Hsaco => Objects::Whole(first.object.clone()),
        _ => Objects::Unlinked(first.object.clone()),
    };
    let kernels = report.functions.iter().filter(|each| each.kernel).map(|each| each.name.clone());
    Collected::ToLink(Link {
        objects,
        kernels: kernels.collect(),
        compression: request.compress_debug,
    })
}

fn count(plan: &Plan, units: &[CompiledUnit], report: &mut Report) {
    let new: Vec<_> = (0..units.len()).filter(|&index| units[index].is_new).collect();
    let has_code = |&&index: &&usize| !units[index].output.object.is_empty();
    report.stats.units_total = units.len() as u32;
    report.stats.units_compiled = new.iter().filter(has_code).count() as u32;
    report.stats.functions_analyzed = plan.count_functions(&new) as u32;
    for (place, unit) in plan.units.iter().enumerate().filter(|(_, it)| it.kernels.len() > 1) {
        let group = |reason| KernelGroup { kernels: plan.kernel_names(place), reason };
        report.kept_together.extend(unit.reason.clone().map(group));
    }
}

/// The units of one batch share a piece, unless an edit has parted lines that they had in common.
fn select(plan: &Plan, units: &[CompiledUnit]) -> Selection {
    let mut selection = Selection::default();
    let Source::Cut(cut) = &plan.source else { return selection };
    selection.padding = Padding::of(plan.settings.target.gpu);
    selection.has_only_comdats = cut.has_only_comdats();
    let mut latest: FxHashMap<*const u8, usize> = FxHashMap::default();
    for (index, CompiledUnit { stand_ins, output, .. }) in units.iter().enumerate() {
        let pieces = &mut selection.pieces;
        let known = latest.get(&output.object.as_ptr()).copied();
        let known =
            known.filter(|&piece| plan.restore(index, stand_ins, &mut pieces[piece].positions));
        let piece = known.unwrap_or_else(|| {
            let mut positions = Positions::default();
            plan.restore(index, stand_ins, &mut positions);
            let (object, has_lists) = (output.object.clone(), cut.units[index].has_lists);
            pieces.push(Piece { object, positions, has_lists });
            pieces.len() - 1
        });
        latest.insert(output.object.as_ptr(), piece);
        let (kept, offered) = cut.symbols(index);
        selection.members.push(Member { piece, kept, offered });
    }
    selection
}

fn restore(findings: &mut Findings, positions: &Positions) {
    findings.diagnostics.iter_mut().for_each(|diagnostic| positions.restore_in(diagnostic));
    findings.call_sites.iter_mut().for_each(|site| positions.restore(&mut site.location));
    let (mut locations, mut phrases) = (Vec::new(), Vec::new());
    for (_, profile) in &mut findings.kernels {
        profile.phrases_mut().for_each(|phrase| positions.restore_in_phrase(phrase));
        let peaks = profile.peaks.iter_mut().flatten().flat_map(Peak::locations);
        peaks.for_each(|location| positions.restore(location));
        locations.push(&mut profile.location);
    }
    for function in &mut findings.functions {
        for fact in &mut function.facts {
            locations.push(&mut fact.location);
            phrases.extend(&mut fact.causes);
            if let Topic::Access(access) = &mut fact.subject {
                phrases.push(access);
            }
        }
        let Some(listing) = &mut function.listing else { continue };
        let lines = listing.blocks.iter_mut().flat_map(|block| &mut block.lines);
        for line in lines.chain(&mut listing.arguments) {
            locations.push(&mut line.location);
            phrases.extend(line.divergence.iter_mut().chain(&mut line.flat));
        }
    }
    phrases.into_iter().for_each(|phrase| positions.restore_in_phrase(phrase));
    locations.into_iter().flatten().for_each(|location| positions.restore(location));
}

/// An incompatible function that no unit complained of was gone before any could.
fn note_dropped(diagnostics: &mut Vec<Diagnostic>, incompatible: &[Diagnostic]) {
    let is_verdict =
        |each: &&Diagnostic| matches!(each.code, Code::IllegalFeature | Code::FunctionDropped);
    let judged: FxHashSet<_> =
        diagnostics.iter().filter(is_verdict).map(|each| &each.function).collect();
    let unjudged = incompatible.iter().filter(|remark| !judged.contains(&remark.function));
    diagnostics.extend(unjudged.cloned().collect::<Vec<_>>());
}

/// Makes warnings of errors that leave the IR intact, and says whether there were any.
pub fn demote(diagnostics: &mut [Diagnostic]) -> bool {
    let errors =
        diagnostics.iter_mut().filter(|each| each.is_error() && each.code != Code::Internal);
    let mut found = false;
    for error in errors {
        error.severity = Severity::Warning;
        error.notes.push(say::no_code());
        found = true;
    }
    found
}
