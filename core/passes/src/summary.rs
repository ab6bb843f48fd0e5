//! What the server keeps of a module once a worker has read it: all that the attribute solver needs.

use serde::{Deserialize, Serialize};
use wavesmith_ir::{
    Diagnostic, Location, Phrase,
    call_graph::CallGraph,
    edit::{AttributeEdit, Stamp},
    occupancy::Subtarget,
    settings::Machine,
    view::{EntityRef, FunctionId, Module},
};

use crate::attributes::{Named, Scanner, Seeds};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ModuleSummary {
    /// Every function, declarations included, at the index of its id.
    pub functions: Vec<FunctionSummary>,
    /// Whether a search was so long that its result may depend on the size of the module.
    pub is_strained: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FunctionSummary {
    pub id: FunctionId,
    pub name: String,
    raw_name: Option<Vec<u8>>,
    pub kernel: bool,
    pub defined: bool,
    /// A kernel or a shader.
    pub(crate) entry: bool,
    /// Each function that it may call, once, without intrinsics.
    pub(crate) calls: Vec<Call>,
    /// Whether a call through a pointer may reach other functions too.
    pub has_untraced_call: bool,
    /// Whether any summary depends on the code that uses this function.
    pub heeds_users: bool,
    pub(crate) seeds: Seeds,
    /// The attributes that it has, of those that the solver infers.
    pub(crate) written: Named,
    /// What in its own body counts against an attribute, such as "calls llvm.trap".
    pub(crate) reasons: Named<Phrase>,
    /// Why not all that it runs can be seen.
    pub(crate) opaque: Option<Phrase>,
    pub(crate) subtarget: Subtarget,
    /// Its malformed and impossible attributes.
    pub(crate) faults: Vec<Diagnostic>,
    pub location: Option<Location>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Call {
    pub callee: FunctionId,
    /// Whether the caller's facts pass to the callee. See [`CallGraph::counts_as_caller`].
    pub binds_callee: bool,
}

pub fn summarise(module: &Module, graph: &CallGraph, machine: &Machine) -> ModuleSummary {
    let mut scanner = Scanner::new(module, graph, machine);
    let functions = module.functions.iter().map(|(id, function)| {
        let mut scan = scanner.scan(id);
        let seeds = Seeds::of(&mut scan);
        let calls = scan.body.callees.iter().map(|&callee| Call {
            callee,
            binds_callee: graph.counts_as_caller(id, callee)
                && !module.functions[callee].calling_convention.is_entry()
                && module.functions[callee].shared_as.is_none(),
        });
        FunctionSummary {
            id,
            name: function.name().to_owned(),
            raw_name: function.symbol.raw_name.clone(),
            kernel: function.is_kernel(),
            defined: function.is_defined(),
            entry: scan.is_entry(),
            calls: calls.collect(),
            has_untraced_call: scan.body.has_untraced_call,
            heeds_users: false,
            seeds,
            written: Named::written_on(function),
            subtarget: scan.subtarget,
            reasons: scan.reasons,
            opaque: scan.body.opaque,
            faults: scan.faults,
            location: module.location(function.position),
        }
    });
    let mut functions: Vec<_> = functions.collect();
    functions.iter_mut().for_each(|each| each.heeds_users = scanner.heeds_users(each.id));
    ModuleSummary { functions, is_strained: scanner.is_strained() }
}

impl FunctionSummary {
    /// The same, in a version of the module that has its functions at other ids.
    pub fn renumbered(&self, new_id: impl Fn(FunctionId) -> Option<FunctionId>) -> Option<Self> {
        let mut summary = Self { id: new_id(self.id)?, ..self.clone() };
        for call in &mut summary.calls {
            call.callee = new_id(call.callee)?;
        }
        summary.calls.sort_unstable_by_key(|call| call.callee);
        Some(summary)
    }
}

impl ModuleSummary {
    pub fn function(&self, id: FunctionId) -> &FunctionSummary {
        &self.functions[id.index()]
    }

    /// The same edit, by name. Only a kernel can lack one, and it is then refused.
    pub fn stamp(&self, AttributeEdit { function, name, value }: AttributeEdit) -> Option<Stamp> {
        let own = self.function(function);
        let function = own.raw_name.clone().unwrap_or_else(|| own.name.clone().into_bytes());
        (!function.is_empty()).then_some(Stamp { function, name, value })
    }

    /// The functions that it may call, without intrinsics.
    pub fn callees(&self, id: FunctionId) -> impl Iterator<Item = &FunctionSummary> {
        self.function(id).calls.iter().map(|call| self.function(call.callee))
    }

    pub fn has_faults(&self) -> bool {
        self.functions.iter().any(|function| !function.faults.is_empty())
    }

    pub fn definitions(&self) -> impl Iterator<Item = &FunctionSummary> {
        self.functions.iter().filter(|function| function.defined)
    }
}
