//! Finds the address space behind each flat pointer, and moves its accesses there.
//!
//! Every flat pointer of the module is a node of one graph, whose edges follow arithmetic, calls,
//! returns and stack slots. Each node gets the set of spaces that can reach it. An access through a
//! pointer with just one space is rewritten, with the arithmetic that leads to it.
//!
//! A function has one set of facts for all its callers, and a stack slot one for all its stores.
//! Pointers in other memory, in aggregates and in integer arithmetic are not followed.
//!
//! Anything that is not known to yield a pointer from its operands yields an unknown one. An edit
//! may rely on two things only. An access stays within the object that its pointer is based on, so
//! it needs no more than one space. A use that reads the pointer's bits (a comparison, a test, a cast
//! back) also needs the flags of [`spaces::Spaces`] to show that the twin has the same ones.

mod accesses;
mod atomic_findings;
mod atomics;
mod explain;
mod flat_findings;
mod flow;
mod guards;
mod infer;
mod memory;
mod plan;
mod spaces;

use wavesmith_ir::{
    Diagnostic, Phrase,
    call_graph::CallGraph,
    cancel::{Cancel, Cancelled},
    fact::{Fact, FactKind, Topic},
    gpu::Gpu,
    pointer_edit::PointerEdits,
    settings::Settings,
    view::{AddressSpace, EntityRef, FunctionId, Module, Operand, SecondaryMap, ValueId},
};

use infer::Inferred;
use plan::FlatAccess;
pub(crate) use spaces::pointer_space;

pub fn analyse(
    module: &Module,
    graph: &CallGraph,
    settings: &Settings,
    cancel: &Cancel,
) -> Result<AddressSpaces, Cancelled> {
    let gpu = settings.target.gpu;
    if settings.cautious && !settings.goal.is_analysis() {
        // The inference may be what failed, and right code needs none of it.
        let (inferred, edits, flat) = Default::default();
        return Ok(AddressSpaces { gpu, inferred, edits, flat });
    }
    let inferred = infer::infer(module, graph, gpu, cancel)?;
    let has_flat_atomics = module.functions.values().any(|function| {
        function.intrinsic.as_ref().is_some_and(|name| name.starts_with("llvm.amdgcn.flat.atomic."))
    });
    let (mut edits, mut flat) = (Vec::new(), SecondaryMap::new());
    for (id, _) in module.definitions() {
        cancel.check()?;
        if has_flat_atomics || inferred.bodies[id].is_some() {
            let (planned, left) = plan::plan(module, &inferred, gpu, id);
            edits.extend((!planned.uses.is_empty()).then_some(planned));
            flat[id] = left;
        }
    }
    Ok(AddressSpaces { gpu, inferred, edits, flat })
}

/// Its methods take the module that was analysed.
pub struct AddressSpaces {
    gpu: &'static Gpu,
    inferred: Inferred,
    /// Sorted by function.
    edits: Vec<PointerEdits>,
    flat: SecondaryMap<FunctionId, Vec<FlatAccess>>,
}

impl AddressSpaces {
    /// The one space that a flat pointer is in, wherever it is neither null nor undefined. A pointer
    /// that may be global or constant counts as global.
    pub fn space_of(&self, function: FunctionId, pointer: Operand) -> Option<AddressSpace> {
        let node = match pointer {
            Operand::Constant(constant) => constant.index(),
            Operand::Value(_) => self.inferred.bodies[function].as_ref()?.node(pointer),
        };
        self.inferred.flow.sets.get(node).copied().filter(|set| set.keeps_aperture())?.single()
    }

    pub fn edits(&self, _: &Module) -> Vec<PointerEdits> {
        self.edits.clone()
    }

    /// How many reachable instructions still access memory through a flat pointer after the edits.
    pub fn flat_accesses(&self, function: FunctionId) -> u32 {
        self.flat[function].len() as u32
    }

    /// Why each of those accesses is flat.
    pub fn facts(&self, module: &Module, function: FunctionId) -> Vec<Fact> {
        self.flat[function].iter().map(|access| self.fact(module, function, access)).collect()
    }

    /// The same by instruction.
    pub fn flat_causes(&self, module: &Module, id: FunctionId) -> Vec<(ValueId, Vec<Phrase>)> {
        let causes = |access| self.causes(module, id, access);
        self.flat[id].iter().map(|access| (access.instruction, causes(access))).collect()
    }

    pub fn diagnostics(&self, module: &Module) -> Vec<Diagnostic> {
        [flat_findings::findings(module, self), atomic_findings::findings(module, self)].concat()
    }

    fn causes(&self, module: &Module, id: FunctionId, access: &FlatAccess) -> Vec<Phrase> {
        let causes = explain::causes(module, &self.inferred.flow, access).into_iter();
        causes.map(|cause| cause.within(module.functions[id].name())).collect()
    }

    fn fact(&self, module: &Module, id: FunctionId, access: &FlatAccess) -> Fact {
        let function = &module.functions[id];
        Fact {
            kind: FactKind::FlatAccess,
            subject: Topic::Access(explain::subject(module, id, access).within(function.name())),
            causes: self.causes(module, id, access),
            location: module.place(function.values[access.instruction].position),
            sources: Vec::new(),
        }
    }
}
