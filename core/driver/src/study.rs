//! Our analyses of an optimised batch, and the sharing out of its results among its units.
//!
//! What a unit is, is what it gives alone. A batch is only a quicker way to the same result, so a unit
//! is compiled again by itself wherever that is in doubt.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use wavesmith_ir::{
    Diagnostic,
    cancel::{Cancel, Cancelled},
    code_object::CalleeSpills,
    edit::Edits,
    positions::StandIn,
    references::Reach,
    view::{self, AddressSpace},
};
use wavesmith_passes::{
    call_sites::{self, CallSite},
    divergence::Exposure,
    kernel_findings::{Callees, Profile},
    legality::Survey,
    unit::{Analysed, FunctionFacts, analyse},
};

use crate::{
    batch::{Optimised, Output},
    joining::{self, Call},
    plan::{Plan, Source},
};

/// What was found in a batch or a unit.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Findings {
    pub diagnostics: Vec<Diagnostic>,
    /// Its kernels by name, with what their occupancy depends on besides the metadata.
    pub kernels: Vec<(String, Profile)>,
    pub functions: Vec<FunctionFacts>,
    /// The stand-ins of `functions`, if those were found later than the rest.
    pub listed_with: Option<Vec<StandIn>>,
    /// The digest of its batch's optimised bitcode, from which `functions` can be found later.
    pub bitcode: Option<[u8; 32]>,
    pub calls: Vec<Call>,
    pub call_sites: Vec<CallSite>,
}

#[derive(Clone, Default)]
pub struct CompiledUnit {
    pub findings: Findings,
    /// Those that its findings and its object have in place of positions.
    pub stand_ins: Vec<StandIn>,
    /// That of its whole batch.
    pub output: Output,
    /// Whether it was compiled for this request.
    pub is_new: bool,
}

/// What becomes of a unit of a batch.
#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "nearly every unit is compiled")]
pub enum Fate {
    Compiled(CompiledUnit),
    /// It must be compiled again by itself.
    Alone,
    /// It must be compiled again, without those that go alone.
    Together,
}

/// A batch so far.
#[derive(Default)]
pub struct Study {
    pub findings: Findings,
    /// For each function, the units that still reach it, by their place in the batch.
    users: FxHashMap<String, Vec<usize>>,
    /// The places of the units whose code could depend on their neighbours.
    entangled: FxHashSet<usize>,
    callees: Callees,
}

/// What is left to do before a batch's code is generated.
pub struct Pending {
    pub view: view::Module,
    pub survey: Survey,
    pub edits: Edits,
}

/// There is nothing pending for a batch that goes no further.
pub fn study(
    plan: &Plan,
    units: &[usize],
    Optimised { diagnostics, view, as_written, .. }: Optimised,
    cancel: &Cancel,
) -> Result<(Study, Option<Pending>), Cancelled> {
    let mut study = Study::default();
    study.findings.diagnostics = diagnostics;
    let Some(view) = view else { return Ok((study, None)) };
    study.trace(plan, units, &view, cancel)?;
    if !study.entangled.is_empty() {
        return Ok((study, None));
    }
    let Analysed { diagnostics, edits, survey, kernels, functions } =
        analyse(&view, as_written.as_ref(), &plan.settings, &plan.machine, cancel)?;
    study.findings.diagnostics.extend(diagnostics);
    study.findings.calls = joining::calls(&view);
    study.callees = Callees::of(&view, &plan.settings);
    study.findings.call_sites = call_sites::list(&view);
    (study.findings.kernels, study.findings.functions) = (kernels, functions);
    Ok((study, Some(Pending { view, survey, edits })))
}

impl Study {
    /// `all` is what the code generator said of the batch.
    pub fn add_spills(&mut self, all: &[CalleeSpills]) {
        for (kernel, profile) in &mut self.findings.kernels {
            profile.callee_spills = Some(self.callees.spills(kernel, all));
        }
    }

    fn trace(
        &mut self,
        plan: &Plan,
        units: &[usize],
        view: &view::Module,
        cancel: &Cancel,
    ) -> Result<(), Cancelled> {
        let (Source::Cut(cut), 2..) = (&plan.source, units.len()) else { return Ok(()) };
        let by_name: FxHashMap<_, _> =
            view.definitions().map(|(id, it)| (it.symbol.raw_name(), id)).collect();
        let exposure = Exposure::of_callees(view.definitions().map(|it| it.1), &plan.settings);
        for (place, &unit) in units.iter().enumerate() {
            cancel.check()?;
            let roots =
                cut.symbols(unit).0.into_iter().filter_map(|name| by_name.get(&name[..]).copied());
            let reach = Reach::from_functions(view, roots);
            let defined = reach.functions.iter().filter(|&id| view.functions[id].is_defined());
            let defined: Vec<_> = defined.collect();
            for &id in &defined {
                self.users.entry(view.functions[id].name().to_owned()).or_default().push(place);
            }
            let functions = defined.iter().map(|&id| &view.functions[id]);
            let is_exposed = Exposure::of_callees(functions, &plan.settings) != exposure;
            let callees: Vec<_> =
                defined.into_iter().filter(|&id| !view.functions[id].is_kernel()).collect();
            if callees.is_empty() {
                continue;
            }
            // LLVM numbers the functions that it makes, and lays out callees' LDS, for a whole module.
            let own: FxHashSet<_> =
                cut.functions(unit).map(|id| &plan.module.summary.function(id).name[..]).collect();
            let has_new = callees.iter().any(|&id| !own.contains(view.functions[id].name()));
            let variables = Reach::from_functions(view, callees).variables;
            let has_lds = variables.iter().any(|id| view.variables[id].space == AddressSpace::LDS);
            if has_new || has_lds || is_exposed {
                self.entangled.insert(place);
            }
        }
        Ok(())
    }
}

/// The fate of each of `units`, in order.
pub fn share_out(plan: &Plan, units: &[usize], study: Study, output: Output) -> Vec<Fate> {
    let Study { findings, users, entangled, .. } = study;
    let compiled = |(&unit, findings)| {
        Fate::Compiled(CompiledUnit {
            findings,
            stand_ins: plan.stand_ins(unit),
            output: output.clone(),
            is_new: true,
        })
    };
    if let [unit] = units {
        return vec![compiled((unit, findings))];
    }
    if !entangled.is_empty() {
        let fate = |place| if entangled.contains(&place) { Fate::Alone } else { Fate::Together };
        return (0..units.len()).map(fate).collect();
    }

    let mut shares =
        vec![Findings { bitcode: findings.bitcode, ..Findings::default() }; units.len()];
    let users_of = |function: &str| users.get(function).map_or(&[][..], Vec::as_slice);
    for diagnostic in findings.diagnostics {
        let places = diagnostic.function.as_deref().map(users_of).unwrap_or_default();
        // An error leaves no code for the others, and LLVM does not say whom a warning is about.
        if diagnostic.is_error() || places.is_empty() {
            return vec![Fate::Alone; units.len()];
        }
        places.iter().for_each(|&place| shares[place].diagnostics.push(diagnostic.clone()));
    }
    for kernel in findings.kernels {
        users_of(&kernel.0).iter().for_each(|&place| shares[place].kernels.push(kernel.clone()));
    }
    for call in findings.calls {
        users_of(&call.caller).iter().for_each(|&place| shares[place].calls.push(call.clone()));
    }
    for site in findings.call_sites {
        users_of(&site.caller)
            .iter()
            .for_each(|&place| shares[place].call_sites.push(site.clone()));
    }
    for function in findings.functions {
        users_of(&function.name)
            .iter()
            .for_each(|&place| shares[place].functions.push(function.clone()));
    }
    units.iter().zip(shares).map(compiled).collect()
}
