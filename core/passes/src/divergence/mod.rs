//! Which values may differ between the lanes that compute them together.
//!
//! Each function becomes a graph of what depends on what ([`graph`]): through operands, through
//! the joins of branches ([`joins`]) and through the exits of cycles. Along it flows a [`Mask`] of
//! the reasons for which a node may vary: a source in the function, or one of its arguments. The
//! mask of the result is thus a summary, which each call applies to its own arguments. A second
//! step, from callers to callees, finds which arguments do vary.
//!
//! Memory is not followed: whatever is loaded from private memory diverges.
//!
//! A report takes the liberties that LLVM's own analysis takes. A transform may not, and asks
//! [`Divergence::trusted`] for answers without them. A finding takes one more: that the result of a
//! [reduction](reductions) over the wave is uniform.

mod barriers;
mod bits;
mod constraints;
mod explain;
mod findings;
mod graph;
mod joins;
mod mask;
mod misjudged;
mod post_dominators;
mod reductions;
mod rules;
mod scalar_operands;
mod shape;
mod solve;

use wavesmith_ir::{
    Code, Diagnostic, Local, Phrase,
    call_graph::CallGraph,
    cancel::{Cancel, Cancelled},
    cfg::Cfg,
    cycles::Cycles,
    fact::Fact,
    repair::Repair,
    say,
    settings::Settings,
    view::{AddressSpace, EntityRef, FunctionId, Module, Operand, ValueId},
};

pub use self::misjudged::Exposure;
use self::{explain::Explainer, graph::Graph, mask::Mask, reductions::Reduced};

/// The most warnings of one kind for a function.
const MAX_WARNINGS: usize = 20;

/// The threads over which a value may be uniform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Wave,
    WorkGroup,
}

/// `space_of` gives the address space that a flat pointer is known to point into.
pub fn analyse(
    module: &Module,
    graph: &CallGraph,
    settings: &Settings,
    space_of: &dyn Fn(FunctionId, Operand) -> Option<AddressSpace>,
    cancel: &Cancel,
) -> Result<Divergence, Cancelled> {
    analyse_for(Purpose::Report, &Reduced::default(), module, graph, settings, space_of, cancel)
}

/// What the answers are for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Report,
    Transform,
}

fn analyse_for(
    purpose: Purpose,
    reduced: &Reduced,
    module: &Module,
    graph: &CallGraph,
    settings: &Settings,
    space_of: &dyn Fn(FunctionId, Operand) -> Option<AddressSpace>,
    cancel: &Cancel,
) -> Result<Divergence, Cancelled> {
    let shapes = shape::of_functions(module, graph, purpose, cancel)?;
    let mut graphs = Vec::with_capacity(module.functions.len());
    let table = rules::Table::new(module, settings, purpose);
    for (id, function) in &module.functions {
        let space_of = &|pointer| space_of(id, pointer);
        let context =
            rules::Context { module, function, table: &table, space_of, reduced: reduced.get(&id) };
        let build = || Graph::new(&context, shapes[id.index()], cancel).map(Box::new);
        graphs.push(function.is_defined().then(build).transpose()?);
    }
    let mut divergence =
        Divergence { graphs, assumed: settings.assume_divergent, settings: settings.clone() };
    solve::summarise(&mut divergence, module, cancel)?;
    solve::bind_arguments(&mut divergence, module, graph, cancel)?;
    Ok(divergence)
}

#[derive(Debug, Default)]
pub struct Repairs {
    pub edits: Vec<Repair>,
    /// Among them, an error for each function that cannot be repaired.
    pub diagnostics: Vec<Diagnostic>,
}

/// The answers hold under every caller. Ask only about functions that have a body.
pub struct Divergence {
    graphs: Vec<Option<Box<Graph>>>,
    assumed: bool,
    settings: Settings,
}

impl Divergence {
    /// The answers that hold in every execution, whatever `--assume-divergent` says. They cost a
    /// second analysis, so ask only once there is something to transform.
    pub fn trusted(
        &self,
        module: &Module,
        space_of: &dyn Fn(FunctionId, Operand) -> Option<AddressSpace>,
        cancel: &Cancel,
    ) -> Result<Self, Cancelled> {
        let settings = Settings { assume_divergent: false, ..self.settings.clone() };
        let graph = CallGraph::new(module, &settings);
        analyse_for(
            Purpose::Transform,
            &Reduced::default(),
            module,
            &graph,
            &settings,
            space_of,
            cancel,
        )
    }

    /// Within a wave. For a terminator, whether the branch diverges.
    pub fn is_divergent(&self, function: FunctionId, value: ValueId) -> bool {
        self.varies_over(Scope::Wave, function, value)
    }

    pub fn varies_over(&self, scope: Scope, function: FunctionId, value: ValueId) -> bool {
        let graph = self.graph(function);
        graph.holds(graph.masks[value.index()] & Mask::of_scope(scope))
    }

    /// Whether it diverges even where all of its function's arguments are uniform.
    pub(crate) fn diverges_under_any_caller(&self, function: FunctionId, value: ValueId) -> bool {
        (self.graph(function).masks[value.index()].opaque() & Mask::SOURCE & Mask::LANES).any()
    }

    /// Also true of a uniform value that lanes bring from different iterations of a cycle.
    pub fn is_divergent_use(&self, function: FunctionId, user: ValueId, operand: usize) -> bool {
        let graph = self.graph(function);
        graph.holds(graph.mask_of_use(user, operand) & Mask::LANES)
    }

    /// The arguments and the instructions with a result that diverge, as LLVM prints them.
    pub fn divergent_values(&self, module: &Module, id: FunctionId) -> Vec<String> {
        let function = &module.functions[id];
        if !function.is_defined() {
            return Vec::new();
        }
        let divergent = function.values.keys().filter(|&value| self.is_divergent(id, value));
        divergent.filter_map(|value| function.value_name(value)).collect()
    }

    pub fn facts(&self, module: &Module, function: FunctionId, with_values: bool) -> Vec<Fact> {
        if !module.functions[function].is_defined() {
            return Vec::new();
        }
        Explainer::new(self, module).facts(function, with_values)
    }

    /// Why a value or a branch diverges, nearest cause first.
    pub fn causes(&self, module: &Module, function: FunctionId, value: ValueId) -> Vec<Phrase> {
        Explainer::new(self, module).chain_in_ir(function, value)
    }

    /// Both [`Self::diagnostics`] and [`Self::findings`], without those that a reduction explains.
    pub fn worth_telling(
        &self,
        module: &Module,
        graph: &CallGraph,
        space_of: &dyn Fn(FunctionId, Operand) -> Option<AddressSpace>,
        cancel: &Cancel,
    ) -> Result<Vec<Diagnostic>, Cancelled> {
        let tell = |it: &Self| Ok([it.diagnostics(module), it.findings(module, cancel)?].concat());
        let found = tell(self)?;
        if found.is_empty() {
            return Ok(found);
        }
        let reduced = reductions::find(self, module, cancel)?;
        if reduced.is_empty() {
            return Ok(found);
        }
        tell(&analyse_for(
            Purpose::Report,
            &reduced,
            module,
            graph,
            &self.settings,
            space_of,
            cancel,
        )?)
    }

    pub fn diagnostics(&self, module: &Module) -> Vec<Diagnostic> {
        if self.assumed {
            return Vec::new();
        }
        barriers::warnings(self, module, &Explainer::new(self, module))
    }

    /// What LLVM needs in order to give each lane its own values.
    pub fn repairs(
        &self,
        module: &Module,
        space_of: &dyn Fn(FunctionId, Operand) -> Option<AddressSpace>,
        cancel: &Cancel,
    ) -> Result<Repairs, Cancelled> {
        let has_assembly = |function| scalar_operands::has_any(module, function);
        let needs_trust =
            |(_, function)| shape::may_have_short_rows(function) || has_assembly(function);
        let trusted = (self.assumed || module.definitions().any(needs_trust))
            .then(|| self.trusted(module, space_of, cancel))
            .transpose()?;
        let (divergence, mut found) = (trusted.as_ref().unwrap_or(self), Repairs::default());
        let exposure = Exposure::of_callees(module.definitions().map(|it| it.1), &self.settings);
        for (id, function) in module.definitions() {
            cancel.check()?;
            let most = found.diagnostics.len() + MAX_WARNINGS;
            let exposure = exposure.narrowed_to(function, &self.settings);
            for each in misjudged::find(module, function, divergence.graph(id), exposure, cancel)? {
                found.edits.push(Repair {
                    function: id,
                    instruction: each.value,
                    remedy: each.remedy,
                });
                let Some(reason) = each.reason.filter(|_| found.diagnostics.len() < most) else {
                    continue;
                };
                let message = say::kept_in_vector_register(
                    Local::value(module, id, each.value),
                    function.name(),
                );
                let remark = Diagnostic::remark(Code::UnsoundUniformity, message).note(reason);
                found.diagnostics.push(remark.at_instruction(module, id, each.value));
            }
            if trusted.is_some() && has_assembly(function) {
                scalar_operands::check(divergence, module, id, &mut found);
            }
        }
        Ok(found)
    }

    /// The few divergent branches, loops and calls that cost enough to tell the author of.
    pub fn findings(&self, module: &Module, cancel: &Cancel) -> Result<Vec<Diagnostic>, Cancelled> {
        if self.assumed {
            return Ok(Vec::new());
        }
        findings::findings(self, module, cancel)
    }

    pub(crate) fn is_assumed(&self) -> bool {
        self.assumed
    }

    pub(crate) fn control_flow(&self, function: FunctionId) -> (&Cfg, &Cycles) {
        let graph = self.graph(function);
        (&graph.cfg, &graph.cycles)
    }

    fn graph(&self, function: FunctionId) -> &Graph {
        self.graphs[function.index()].as_ref().expect("the function has a body")
    }

    fn graph_mut(&mut self, function: FunctionId) -> &mut Graph {
        self.graphs[function.index()].as_mut().expect("the function has a body")
    }
}
