//! Runs the analyses that come after the optimiser over one unit.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use wavesmith_ir::{
    Diagnostic, Severity,
    call_graph::CallGraph,
    cancel::{Cancel, Cancelled},
    edit::{AttributeEdit, Edits},
    fact::Fact,
    listing::Listing,
    settings::{Goal, Machine, Settings},
    view::Module,
};

use crate::{
    address_spaces, advice, attributes, check, divergence,
    kernel_findings::{Pressures, Profile, is_stub},
    legality::Survey,
    listing, sinking,
    summary::summarise,
};

pub struct Analysed {
    pub diagnostics: Vec<Diagnostic>,
    /// Empty for an analysis.
    pub edits: Edits,
    /// The questions that legality needs answered before any code is generated.
    pub survey: Survey,
    /// Each kernel by name, as it will be once the edits are made.
    pub kernels: Vec<(String, Profile)>,
    /// Empty for a compile without details.
    pub functions: Vec<FunctionFacts>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FunctionFacts {
    pub name: String,
    pub facts: Vec<Fact>,
    pub divergent_values: Vec<String>,
    pub listing: Option<Listing>,
}

/// `module` is what would go to the code generator. An analysis without the optimiser also has it
/// `as_written`, before constants were folded, so that its facts name the user's own values.
pub fn analyse(
    module: &Module,
    as_written: Option<&Module>,
    settings: &Settings,
    machine: &Machine,
    cancel: &Cancel,
) -> Result<Analysed, Cancelled> {
    let gpu = machine.target.gpu;
    let kernels = module
        .kernels()
        .map(|(id, kernel)| (kernel.name().to_owned(), Profile::of(module, id, gpu)));
    let mut analysed = Analysed {
        diagnostics: check::survivors(module, settings, machine),
        edits: Edits::default(),
        survey: Survey::of(module, gpu),
        kernels: kernels.collect(),
        functions: Vec::new(),
    };

    let module = as_written.unwrap_or(module);
    let graph = CallGraph::new(module, settings);
    let spaces = address_spaces::analyse(module, &graph, settings, cancel)?;
    let space_of = |function, pointer| spaces.space_of(function, pointer);
    let divergence = divergence::analyse(module, &graph, settings, &space_of, cancel)?;
    let sinking = match settings.cautious {
        true => Default::default(),
        false => sinking::plan(module, &divergence, cancel)?,
    };
    let mut found = divergence.worth_telling(module, &graph, &space_of, cancel)?;
    found.extend(spaces.diagnostics(module));
    drop_idle_advice(module, &mut found);
    analysed.diagnostics.extend(found);
    analysed.diagnostics.extend(sinking.diagnostics);

    let advice = advice::analyse(module, &graph, &divergence, cancel)?;
    let ids: FxHashMap<_, _> = module.kernels().map(|(id, kernel)| (kernel.name(), id)).collect();
    let mut pressures = Pressures::default();
    for (name, profile) in &mut analysed.kernels {
        if let Some(&id) = ids.get(name.as_str()) {
            profile.worth_specializing = advice.of_kernel(module, id);
            cancel.check()?;
            profile.peaks = pressures.of_kernel(module, id, &divergence);
        }
    }

    if settings.goal.is_analysis() || settings.details {
        let values = settings.goal == Goal::Analysis { values: true };
        for (id, function) in module.definitions() {
            cancel.check()?;
            let mut facts = divergence.facts(module, id, values);
            facts.extend(spaces.facts(module, id));
            let divergent_values =
                if values { divergence.divergent_values(module, id) } else { Vec::new() };
            analysed.functions.push(FunctionFacts {
                name: function.name().to_owned(),
                facts,
                divergent_values,
                listing: settings.details.then(|| listing::list(module, id, &divergence, &spaces)),
            });
        }
    }
    if settings.goal.is_analysis() {
        // Nearly every kernel has some, so a compile gives it only as data.
        analysed.diagnostics.extend(advice.findings(module));
        return Ok(analysed);
    }

    // The optimiser has changed which inputs each function uses.
    let summary = summarise(module, &graph, machine);
    let solution = attributes::solve(&summary, cancel)?;
    let (attributes, pointers) = match settings.cautious {
        true => (solution.required_edits(&summary), Vec::new()),
        false => (solution.edits_after_optimiser(&summary), spaces.edits(module)),
    };
    let repairs = divergence.repairs(module, &space_of, cancel)?;
    analysed.diagnostics.extend(repairs.diagnostics);
    analysed.edits = Edits {
        attributes,
        moves: sinking.moves,
        repairs: repairs.edits,
        pointers,
        dropped: Vec::new(),
    };
    if gpu.has("architected-sgprs") {
        keep_work_group_ids(module, &mut analysed.edits.attributes);
    }
    Ok(analysed)
}

/// Nobody tunes a function that always traps, or the library functions that print for it.
fn drop_idle_advice(module: &Module, found: &mut Vec<Diagnostic>) {
    fn advised(each: &Diagnostic) -> Option<&str> {
        each.function.as_deref().filter(|_| each.severity == Severity::Remark)
    }
    let all: FxHashSet<_> = found.iter().filter_map(advised).collect();
    let functions = module.definitions().map(|(_, it)| it).filter(|it| all.contains(it.name()));
    let idle = functions.filter(|it| it.is_of_device_library() || is_stub(module, it));
    let idle: FxHashSet<_> = idle.map(|function| function.name()).collect();
    found.retain(|each| !advised(each).is_some_and(|name| idle.contains(name)));
}

/// The ids cost nothing on these GPUs, and Y shares a register with Z. LLVM masks Z off only in a
/// kernel that may need it, so one launched on a deeper grid than it reads would get a wrong Y. No
/// function may therefore disclaim them, whoever wrote the attribute.
fn keep_work_group_ids(module: &Module, edits: &mut Vec<AttributeEdit>) {
    let is_risky = |name: &str| name.starts_with("amdgpu-no-workgroup-id-");
    edits.retain(|edit| !is_risky(&edit.name));
    for (id, function) in module.definitions() {
        let written = function.attributes.0.keys().filter(|name| is_risky(name));
        edits.extend(written.map(|name| AttributeEdit {
            function: id,
            name: name.clone(),
            value: None,
        }));
    }
}
