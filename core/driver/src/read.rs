//! The read step. What must see every instruction of the module runs here, beside LLVM, so that the
//! later steps need only summaries.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wavesmith_ir::{
    Code, Diagnostic, Phrase,
    call_graph::CallGraph,
    code_object::MAX_LOADED_BYTES,
    language::Language,
    occupancy::Model,
    say,
    settings::{Goal, MAX_OUTPUT_BYTES, Machine, Settings},
    specialization::Specialization,
    view::{Linkage, Module},
};
use wavesmith_llvm::{DeviceLibraries, Engine, Prepared};
use wavesmith_passes::{
    call_sites, check, legality,
    registers::{self, Budget},
    summary::{ModuleSummary, summarise},
};
use wavesmith_units::{Graph, data_bytes, outline::Printed, why_whole};

use crate::select::Selection;

/// Printing more would take a notable part of the time that a whole module takes to compile.
const MAX_PRINTED_DATA_BYTES: u64 = 256 << 10;

#[derive(Clone, Serialize, Deserialize)]
pub struct Input {
    pub module: Bytes,
    pub libraries: Vec<Bytes>,
    pub settings: Settings,
}

#[derive(Serialize, Deserialize)]
pub struct Read {
    pub diagnostics: Vec<Diagnostic>,
    /// `None` if LLVM does not accept the module, or if a compile has been refused.
    pub module: Option<ReadModule>,
    /// Whether a later LLVM might make more of it.
    pub lossy: bool,
}

#[derive(Serialize, Deserialize)]
pub struct ReadModule<I = Ir> {
    pub machine: Machine,
    pub language: Language,
    pub summary: ModuleSummary,
    pub register_limits: Vec<Budget>,
    pub assumed: Vec<Specialization>,
    /// A remark for each function whose features the GPU lacks.
    pub incompatible: Vec<Diagnostic>,
    /// Whether all that was found of a function would be the same with unrelated functions left out.
    pub is_revisable: bool,
    pub ir: I,
}

#[derive(Serialize, Deserialize)]
pub enum Ir {
    /// To be cut into units.
    Text { graph: Graph, text: String },
    /// One unit. An analysis needs no `reason` for that. It is `printed` only to explain misses.
    Whole { bitcode: Bytes, reason: Option<Phrase>, printed: Option<Printed> },
}

/// Also returns LLVM's module, which takes a while to free: a caller can pass the result on first.
pub fn read(
    engine: &Engine,
    device_libraries: &DeviceLibraries,
    input: Input,
) -> (Read, Option<Prepared>) {
    let Input { module, libraries, settings } = input;
    let libraries: Vec<&[u8]> = libraries.iter().map(AsRef::as_ref).collect();
    let mut found = Vec::new();
    let prepared =
        Prepared::read(engine, &module, &libraries, device_libraries, &settings, &mut found);
    drop(module);
    conclude(engine, prepared, &settings, found)
}

/// The same for a module that this engine has reduced to some kernels.
pub fn read_selection(
    engine: &Engine,
    selection: Selection,
    settings: &Settings,
) -> (Read, Option<Prepared>) {
    let Selection { diagnostics: mut found, bitcode } = selection;
    let read = |bitcode: Bytes| Prepared::read_selection(engine, &bitcode, settings, &mut found);
    let prepared = bitcode.and_then(read);
    conclude(engine, prepared, settings, found)
}

fn conclude(
    engine: &Engine,
    mut prepared: Option<Prepared>,
    settings: &Settings,
    mut found: Vec<Diagnostic>,
) -> (Read, Option<Prepared>) {
    let dropped_debug_info = found.iter().any(|each| each.code == Code::InvalidIr);
    let lossy = dropped_debug_info || prepared.as_ref().is_some_and(Prepared::is_lossy);
    let model = Model::of_llvm(engine.version()[0]);
    let module = prepared.as_mut().and_then(|each| describe(each, settings, model, &mut found));
    (Read { diagnostics: found, module, lossy }, prepared)
}

fn describe(
    prepared: &mut Prepared,
    settings: &Settings,
    model: Model,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<ReadModule> {
    diagnostics.extend(check::input(&prepared.view, settings, &prepared.machine));
    let limits = registers::resolve(&prepared.view, settings, model);
    diagnostics.extend(limits.diagnostics);
    if diagnostics.iter().any(call_sites::is_outside) {
        call_sites::lead_out(diagnostics, &call_sites::list(&prepared.view));
    }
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
    // A register limit is also written on the kernel's callees.
    let has_limits = !limits.edits.is_empty() || !limits.budgets.is_empty();
    prepared.set_attributes(limits.edits);

    let (view, machine) = (&prepared.view, prepared.machine.clone());
    let whole = match settings.goal {
        _ if settings.cautious => Some(say::whole_after_fault()),
        _ if settings.whole_module => Some(say::whole_on_request()),
        _ if settings.kernels_optional && view.kernels().next().is_none() => {
            Some(say::whole_without_kernel())
        }
        Goal::Hsaco => why_whole(view),
        _ => Some(say::whole_for_output()),
    };
    let summary = summarise(view, &CallGraph::new(view, settings), &machine);
    let ir = match whole {
        None => text(prepared, &summary, settings),
        Some(reason) => Ir::Whole {
            bitcode: prepared.bitcode(diagnostics).into(),
            reason: (!settings.goal.is_analysis()).then_some(reason),
            printed: (settings.is_recorded && data_bytes(view) <= MAX_PRINTED_DATA_BYTES)
                .then(|| printed(prepared)),
        },
    };
    Some(ReadModule {
        is_revisable: !has_limits && is_revisable(view, &summary, diagnostics),
        language: prepared.language,
        register_limits: limits.budgets,
        assumed: prepared.assumed.clone(),
        incompatible: legality::incompatible_functions(view, machine.target.gpu),
        summary,
        ir,
        machine,
    })
}

fn text(prepared: &Prepared, summary: &ModuleSummary, settings: &Settings) -> Ir {
    let (mut graph, text) = (Graph::of(&prepared.view), prepared.text(settings));
    let mut heeded = prepared.heeded();
    for function in summary.functions.iter().filter(|each| each.heeds_users) {
        heeded.entry(prepared.view.functions[function.id].symbol.raw_name().to_vec()).or_default();
    }
    graph.heed(&heeded);
    prepared.missed.iter().for_each(|name| graph.awaited.add(name.as_bytes()));
    Ir::Text { graph, text }
}

fn printed(prepared: &Prepared) -> Printed {
    let mut graph = Graph::of(&prepared.view);
    graph.heed(&prepared.heeded());
    Printed { graph, text: prepared.print() }
}

fn is_revisable(view: &Module, summary: &ModuleSummary, diagnostics: &[Diagnostic]) -> bool {
    let data = view.variables.values().fold(0, |sum: u64, each| sum.saturating_add(each.size));
    let mut wave_sizes = view.definitions().map(|(_, function)| function.wave_size());
    // Only these warnings follow from the attributes alone, which a hollow function keeps.
    diagnostics.iter().all(|each| each.code == Code::UnknownFeature)
        // Where they differ, the checks look at what all functions use.
        && wave_sizes.next().is_none_or(|first| wave_sizes.all(|other| other == first))
        && !summary.has_faults()
        && !summary.is_strained
        // What becomes of a weak declaration depends on all its callers.
        && view.functions.values().all(|each| each.symbol.linkage != Linkage::ExternalWeak)
        && view.variables.values().all(|each| each.symbol.linkage != Linkage::ExternalWeak)
        // The limits on data are for all that the functions use together.
        && data <= MAX_OUTPUT_BYTES.min(MAX_LOADED_BYTES)
}
