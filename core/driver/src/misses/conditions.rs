//! All that a request brings beside its module's symbols, and how two requests differ in that.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wavesmith_ir::{
    miss::{Kind, Reason},
    settings::{Goal, MathControls, Settings, Tuning, World},
    specialization::{Constant, Specialization},
};
use wavesmith_units::outline::Property;

use super::{Inputs, about, differing};
use crate::{plan::Plan, report::Identity};

const OWN_BUILD: &str = "wavesmith";

/// A change to its fields needs a new [`Record::FORMAT`](super::Record::FORMAT).
#[derive(Serialize, Deserialize)]
pub(super) struct Conditions {
    engine: Vec<Property>,
    target: Property,
    /// The options that are in every unit's key, or that reading writes into all the code.
    sweeping: Vec<Property>,
    /// Those that reach only the kernels which call the device libraries.
    math: Vec<Property>,
    /// The kernels that the request names.
    selection: Property,
    /// For each kernel.
    specializations: BTreeMap<String, Vec<Property>>,
    module: [u8; 32],
    /// The device libraries have no name.
    libraries: Vec<Property>,
}

pub(super) struct Differences {
    /// Those that explain every miss, and would make every function look edited.
    pub sweeping: Vec<Reason>,
    math: Vec<Reason>,
    selection: Vec<Reason>,
    specializations: BTreeMap<String, Vec<Reason>>,
    libraries: Vec<Reason>,
    has_same_sources: bool,
}

impl Conditions {
    pub fn new(plan: &Plan, inputs: &Inputs) -> Self {
        let Inputs { settings, compiler, assumed, .. } = inputs;
        let engine = [
            (OWN_BUILD, &compiler.wavesmith),
            ("llvm", &compiler.llvm),
            ("linker", &compiler.linker),
        ];
        let library = |name: &str, digest: &[u8; 32]| {
            Property::with_hash(name, "", u64::from_le_bytes(std::array::from_fn(|at| digest[at])))
        };
        let mut libraries = vec![library("", &inputs.device_libraries)];
        for (number, (name, digest)) in (1..).zip(&inputs.libraries) {
            let is_distinct = !name.is_empty() && libraries.iter().all(|it| it.name != *name);
            let name = if is_distinct { name.clone() } else { format!("{name}#{number}") };
            libraries.push(library(&name, digest));
        }
        let MathControls { unsafe_math, finite_only, denormals_are_zero, approximate_sqrt } =
            settings.math;
        let math = [
            ("math.unsafe_math", unsafe_math),
            ("math.finite_only", finite_only),
            ("math.denormals_are_zero", denormals_are_zero),
            ("math.approximate_sqrt", approximate_sqrt),
        ];
        Self {
            engine: engine.map(|(name, value)| Property::new(name, value)).into(),
            target: Property::new("", &plan.machine.target.to_string()),
            sweeping: sweeping(plan, settings),
            math: switches(math).collect(),
            selection: Property::new("kernels", &settings.kernels.join(",")),
            specializations: assumed.iter().map(|it| (it.kernel.clone(), facts(it))).collect(),
            module: inputs.module,
            libraries,
        }
    }

    pub fn is_of_build(&self, compiler: &Identity) -> bool {
        self.engine.contains(&Property::new(OWN_BUILD, &compiler.wavesmith))
    }
}

impl Differences {
    pub fn new(before: &Conditions, after: &Conditions) -> Self {
        let named = |kind| move |name: &str| Reason::new(kind, name);
        let single = |before: &Property, after: &Property, kind| {
            differing(std::slice::from_ref(before), std::slice::from_ref(after), named(kind))
        };
        // A wave size or a feature mostly changes along with the target.
        let mut sweeping = single(&before.target, &after.target, Kind::Target);
        let options = differing(&before.sweeping, &after.sweeping, named(Kind::Option));
        let options = if sweeping.is_empty() { options } else { Vec::new() };
        sweeping.extend(differing(&before.engine, &after.engine, named(Kind::Engine)));
        sweeping.extend(options);

        let kernels = before.specializations.keys().chain(after.specializations.keys());
        let specializations = kernels.map(|kernel| {
            let [old, new] = [before, after]
                .map(|it| it.specializations.get(kernel).map_or(&[][..], Vec::as_slice));
            (kernel.clone(), differing(old, new, |part| about(Kind::Specialization, kernel, part)))
        });
        let libraries = differing(&before.libraries, &after.libraries, named(Kind::Library));
        Self {
            sweeping,
            math: differing(&before.math, &after.math, named(Kind::Option)),
            selection: single(&before.selection, &after.selection, Kind::Option),
            specializations: specializations.collect(),
            has_same_sources: before.module == after.module && libraries.is_empty(),
            libraries,
        }
    }

    /// For a unit none of whose kernels the earlier request compiled.
    pub fn of_absent_kernel(&self) -> Vec<Reason> {
        match self.selection.is_empty() {
            true => vec![Reason::new(Kind::New, "")],
            false => self.selection.clone(),
        }
    }

    /// For a unit whose digest has changed. It is never empty.
    pub fn of_unit(
        &self,
        kernels: &[String],
        is_regrouped: bool,
        of_symbols: impl FnOnce() -> Vec<Reason>,
    ) -> Vec<Reason> {
        let own = kernels.iter().filter_map(|kernel| self.specializations.get(kernel));
        let mut reasons: Vec<_> = own.flatten().cloned().collect();
        // Values are written into a kernel and its callees, which would then look edited.
        if !reasons.is_empty() {
            return reasons;
        }
        if self.has_same_sources {
            let others = self.specializations.values().flatten().take(super::MAX_REASONS);
            reasons.extend(self.math.iter().chain(&self.selection).chain(others).cloned());
            if !reasons.is_empty() {
                return reasons;
            }
        }
        reasons = of_symbols();
        reasons.extend(self.libraries.iter().chain(&self.math).cloned());
        reasons.extend(is_regrouped.then(|| Reason::new(Kind::Grouping, "")));
        reasons.extend(reasons.is_empty().then(|| Reason::new(Kind::Other, "")));
        reasons
    }
}

/// Under the names of the interface. Every field is listed, so that a new one is not overlooked.
fn sweeping(plan: &Plan, settings: &Settings) -> Vec<Property> {
    let Settings {
        goal,
        opt_level,
        run_optimiser,
        strip_debug,
        world,
        features,
        global_isel,
        assume_divergent,
        retarget,
        whole_module,
        fuse_fp,
        inline_all,
        lto,
        tuning: Tuning { no_loop_vectoriser, no_slp_vectoriser, unroll_loops },
        llvm_flags,
        details,
        keep_ir,
        // The module has a say in these, so the plan's count.
        target: _,
        wave_size: _,
        code_object_version: _,
        // These reach only some kernels. A register limit shows as an attribute.
        math: _,
        kernels: _,
        specializations: _,
        register_limits: _,
        // These are in no unit's key, or in no request that is recorded.
        compress_debug: _,
        kernels_optional: _,
        code_object: _,
        dynamic_lds_bytes: _,
        cautious: _,
        is_recorded: _,
    } = settings;
    let emit = match goal {
        Goal::Hsaco => "hsaco",
        Goal::Object => "object",
        Goal::Assembly => "assembly",
        Goal::Llvm => "llvm",
        Goal::Analysis { .. } => "analysis",
    };
    let list = |items: &[String]| (!items.is_empty()).then(|| items.join(","));
    let values = [
        ("emit", Some(emit.to_owned())),
        ("opt_level", Some(opt_level.to_string())),
        ("wavefront_size", Some(plan.machine.wave_size.to_string())),
        ("code_object_version", Some(plan.machine.code_object_version.to_string())),
        ("features", list(features)),
        ("llvm_flags", list(llvm_flags)),
        ("lto", lto.map(|lto| format!("{lto:?}").to_lowercase())),
        ("unroll_loops", unroll_loops.map(|is_on| is_on.to_string())),
    ];
    let switches = switches([
        ("values", *goal == Goal::Analysis { values: true }),
        ("no_opt", !run_optimiser),
        ("strip_debug", *strip_debug),
        ("open_world", *world == World::Open && *goal != Goal::Object),
        ("global_isel", *global_isel),
        ("assume_divergent", *assume_divergent),
        ("more_targets", *retarget),
        ("whole_module", *whole_module),
        ("fuse_fp", *fuse_fp),
        ("inline_all", *inline_all),
        ("no_vectorize_loops", *no_loop_vectoriser),
        ("no_vectorize_slp", *no_slp_vectoriser),
        // They cost no code, but an analysis is made again for them.
        ("details", *details && goal.is_analysis()),
        ("keep_ir", *keep_ir),
    ]);
    let values = values.into_iter().filter_map(|(name, value)| Some(Property::new(name, &value?)));
    values.chain(switches).collect()
}

fn switches<const N: usize>(all: [(&str, bool); N]) -> impl Iterator<Item = Property> {
    all.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| Property::new(name, ""))
}

/// Each under its path in the interface's `Specialization`.
fn facts(specialization: &Specialization) -> Vec<Property> {
    let Specialization { kernel: _, arguments, work_group_size, group_count, variables } =
        specialization;
    let mut facts = Vec::new();
    let mut add = |name: String, value: Option<String>| {
        facts.extend(value.map(|value| Property::new(&name, &value)));
    };
    for fact in arguments {
        let path = |field| format!("arguments[{}].{field}", fact.argument);
        add(path("value"), fact.value.as_ref().map(constant));
        add(path("alignment"), fact.alignment.map(|bytes| bytes.to_string()));
        add(path("no_alias"), fact.no_alias.then(String::new));
    }
    for (name, extent) in [("work_group_size", work_group_size), ("group_count", group_count)] {
        add(name.to_owned(), extent.map(|[x, y, z]| format!("{x},{y},{z}")));
    }
    for fact in variables {
        add(format!("variables[{}]", fact.variable), Some(constant(&fact.value)));
    }
    facts
}

/// Bytes are shown as the number that they are in memory.
fn constant(value: &Constant) -> String {
    match value {
        Constant::Text(text) => text.clone(),
        Constant::Data(bytes) => {
            bytes.iter().rev().fold("0x".to_owned(), |text, byte| text + &format!("{byte:02x}"))
        }
    }
}
