//! What each kind of instruction does to uniformity, apart from control flow.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    call_graph::direct_callee,
    settings::Settings,
    view::{
        AddressSpace, Call, CastOp, ConstantKind, EntityRef, EntitySet, Function, FunctionId,
        MemoryEffects, Module, Opcode, Operand, TypeKind, Value, ValueId,
    },
};

use super::{
    Purpose,
    constraints::{is_scalar_register, outputs},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// Varies only where an operand does.
    Operands,
    /// The same within a wave, but it may also differ between waves.
    OperandsInWave,
    /// Uniform in a wave, whatever its operands.
    WaveUniform,
    WorkItemId(usize),
    /// As the callee's summary says.
    Summary(FunctionId),
    Diverges(Source),
}

impl Rule {
    /// Whether it is a source by its nature, and not by a cautious assumption.
    pub fn is_evident(self) -> bool {
        matches!(self, Self::WorkItemId(_) | Self::Diverges(Source::Atomic | Source::Intrinsic))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Assumed,
    PrivateLoad,
    FlatLoad,
    Atomic,
    Intrinsic,
    /// An intrinsic that LLVM takes for uniform when its operands are.
    MisjudgedIntrinsic,
    Assembly,
    UnknownCallee,
    PrivateAddress,
    Unknown,
}

/// What holds for the whole module.
pub struct Table {
    /// For each function that is an intrinsic.
    intrinsics: Vec<Option<Rule>>,
    pub assume_divergent: bool,
    pub(super) purpose: Purpose,
    /// Whether the flat address of private memory has the lane's number in it.
    lanes_in_addresses: bool,
}

impl Table {
    pub(super) fn new(module: &Module, settings: &Settings, purpose: Purpose) -> Self {
        let names = module.functions.values().map(|function| function.intrinsic.as_deref());
        Self {
            intrinsics: names.map(|name| name.map(intrinsic_rule)).collect(),
            assume_divergent: settings.assume_divergent,
            purpose,
            lanes_in_addresses: settings.target.gpu.has("globally-addressable-scratch"),
        }
    }
}

/// The AMDGPU intrinsics that LLVM does not take for sources of divergence.
static LISTED: LazyLock<FxHashMap<&str, Rule>> = LazyLock::new(|| {
    let rows = include_str!("intrinsics.tsv").lines().filter_map(|row| row.split_once('\t'));
    let rule = |kind| if kind == "uniform" { Rule::WaveUniform } else { Rule::Operands };
    rows.map(|(name, kind)| (name, rule(kind))).collect()
});

fn intrinsic_rule(name: &str) -> Rule {
    let Some(name) = name.strip_prefix("llvm.amdgcn.") else {
        let diverges = name.starts_with("llvm.r600.read.tidig");
        return if diverges { Rule::Diverges(Source::Intrinsic) } else { Rule::Operands };
    };
    let changes_memory_by_lane = name.contains("buffer.atomic.")
        || name.starts_with("ds.atomic.")
        || name.ends_with(".gs.reg.rtn")
        || name.starts_with("ds.bvh.stack.");
    match (name, LISTED.get(name)) {
        ("workitem.id.x", _) => Rule::WorkItemId(0),
        ("workitem.id.y", _) => Rule::WorkItemId(1),
        ("workitem.id.z", _) => Rule::WorkItemId(2),
        // It came with LLVM 23, after the table.
        ("av.load.b128", _) => Rule::Operands,
        (_, None) => Rule::Diverges(Source::Intrinsic),
        ("set.inactive" | "set.inactive.chain.arg" | "permlane64" | "ds.permute", _) => {
            Rule::Diverges(Source::MisjudgedIntrinsic)
        }
        _ if changes_memory_by_lane => Rule::Diverges(Source::MisjudgedIntrinsic),
        ("wave.id" | "s.get.waveid.in.workgroup" | "pops.exiting.wave.id", _) => Rule::WaveUniform,
        _ if name.starts_with("wave.reduce.") => Rule::WaveUniform,
        _ if name.contains("workgroup.") => Rule::Operands,
        (_, Some(&rule)) => rule,
    }
}

pub struct Context<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub table: &'a Table,
    pub space_of: &'a dyn Fn(Operand) -> Option<AddressSpace>,
    /// The values that are taken for the same in all lanes, as results of reductions.
    pub reduced: Option<&'a EntitySet<ValueId>>,
}

impl Context<'_> {
    pub fn is_for_transform(&self) -> bool {
        self.table.purpose == Purpose::Transform
    }

    /// For an instruction that has a result or several successors.
    pub fn rule(&self, value: &Value) -> Rule {
        match &value.opcode {
            _ if self.table.assume_divergent => Rule::Diverges(Source::Assumed),
            Opcode::Load(_) => self.load(value.operands[0]),
            Opcode::AtomicRmw(..) | Opcode::CmpXchg(_) => Rule::Diverges(Source::Atomic),
            Opcode::VaArg => Rule::Diverges(Source::PrivateLoad),
            Opcode::Other => Rule::Diverges(Source::Unknown),
            Opcode::Freeze if self.is_for_transform() && !self.is_defined(value.operands[0]) => {
                Rule::Diverges(Source::Unknown)
            }
            Opcode::Call(call) => self.call(value, call),
            Opcode::ExtractValue(indices) if self.is_scalar_part(value.operands[0], indices) => {
                Rule::WaveUniform
            }
            Opcode::Cast(CastOp::AddressSpace) => self.cast(value.operands[0]),
            _ => Rule::Operands,
        }
    }

    /// Whether no `undef` or `poison` can reach a value. Each lane may freeze those differently.
    fn is_defined(&self, operand: Operand) -> bool {
        const MAX_VALUES: usize = 64;
        let (mut found, mut visited) = (vec![operand], 0);
        while let Some(&operand) = found.get(visited) {
            visited += 1;
            let Some(value) = operand.value().map(|id| &self.function.values[id]) else {
                use ConstantKind::{Aggregate, Poison, Undef};
                match self.module.constant(operand) {
                    Some(Undef | Poison | Aggregate(_)) => return false,
                    _ => continue,
                }
            };
            let inputs = match value.opcode {
                Opcode::Argument(_) if self.function.is_kernel() => continue,
                // One address holds one value, and another `freeze` answers for itself.
                Opcode::Load(_) | Opcode::Freeze => continue,
                Opcode::Call(_) if self.module.intrinsic(value).is_some() => value.call_arguments(),
                Opcode::Argument(_) | Opcode::Call(_) => return false,
                _ => &value.operands,
            };
            for input in inputs {
                if found.len() == MAX_VALUES {
                    return false;
                }
                if !found.contains(input) {
                    found.push(*input);
                }
            }
        }
        true
    }

    fn space(&self, pointer: Operand) -> Option<AddressSpace> {
        let ty = self.module.type_of(self.function, pointer);
        match ty.kind {
            TypeKind::Vector { element, .. } => self.module.types[element].space(),
            _ => ty.space(),
        }
    }

    fn cast(&self, pointer: Operand) -> Rule {
        if self.table.lanes_in_addresses && self.space(pointer) == Some(AddressSpace::PRIVATE) {
            return Rule::Diverges(Source::PrivateAddress);
        }
        Rule::Operands
    }

    fn load(&self, pointer: Operand) -> Rule {
        let space = match self.space(pointer) {
            Some(AddressSpace::FLAT) => (self.space_of)(pointer),
            space => space,
        };
        match space {
            None | Some(AddressSpace::FLAT) => Rule::Diverges(Source::FlatLoad),
            Some(AddressSpace::PRIVATE) => Rule::Diverges(Source::PrivateLoad),
            Some(AddressSpace::CONSTANT | AddressSpace::CONSTANT_32) => Rule::Operands,
            Some(space) if space > AddressSpace::CONSTANT_32 && self.is_for_transform() => {
                Rule::Diverges(Source::Unknown)
            }
            // Waves load at different times, and a store may come between.
            Some(_) => Rule::OperandsInWave,
        }
    }

    fn call(&self, value: &Value, call: &Call) -> Rule {
        let module = self.module;
        if let Some(assembly) = module.assembly(value) {
            let scalar = outputs(&assembly.constraints).all(is_scalar_register);
            let is_lane_mask = module.types[value.ty].kind == TypeKind::Int { bits: 1 };
            return match scalar && !is_lane_mask && value.has_result {
                true => Rule::WaveUniform,
                false => Rule::Diverges(Source::Assembly),
            };
        }
        let callee = direct_callee(module, value);
        match callee.and_then(|callee| self.table.intrinsics[callee.index()]) {
            Some(Rule::WaveUniform) => return Rule::WaveUniform,
            _ if call.effects.no_divergence_source => return Rule::OperandsInWave,
            Some(Rule::Operands) => return self.plain_intrinsic(value, call),
            Some(rule) => return rule,
            None => {}
        }
        let is_known = |&callee: &FunctionId| {
            let callee = &module.functions[callee];
            callee.is_defined()
                && !callee.symbol.linkage.is_interposable()
                && !callee.attributes.has("naked")
        };
        let is_invoke = self.function.blocks[value.block].successors.len() > 1
            && std::ptr::eq(value, self.function.terminator(value.block));
        match callee.filter(is_known) {
            Some(callee) if !is_invoke => Rule::Summary(callee),
            _ => Rule::Diverges(Source::UnknownCallee),
        }
    }

    fn plain_intrinsic(&self, value: &Value, call: &Call) -> Rule {
        let name = self.module.intrinsic(value).unwrap_or_default();
        let arguments = value.call_arguments();
        if matches!(name, "llvm.read_register" | "llvm.read_volatile_register") {
            let is_vector = match arguments.first().and_then(|&name| self.module.constant(name)) {
                Some(ConstantKind::Metadata(Some(name))) => {
                    name.starts_with(['v', 'a']) && !name.starts_with("vcc")
                }
                _ => true,
            };
            let is_lane_mask = self.module.types[value.ty].kind == TypeKind::Int { bits: 1 };
            return match is_vector || is_lane_mask {
                true => Rule::Diverges(Source::Intrinsic),
                false => Rule::WaveUniform,
            };
        }
        if let ("llvm.amdgcn.addrspacecast.nonnull", &[pointer]) = (name, arguments) {
            return self.cast(pointer);
        }
        if call.effects.memory == MemoryEffects::NONE && !call.effects.convergent {
            return Rule::Operands;
        }
        let is_private = |&pointer: &Operand| {
            self.space(pointer).is_some()
                && matches!(
                    self.load(pointer),
                    Rule::Diverges(Source::PrivateLoad | Source::FlatLoad)
                )
        };
        if call.effects.memory.accessible().reads() && arguments.iter().any(is_private) {
            return Rule::Diverges(Source::MisjudgedIntrinsic);
        }
        // The rest reach other lanes, or memory through a descriptor that may add the lane's number.
        let is_scalar = name.starts_with("llvm.amdgcn.s.")
            || matches!(name, "llvm.readcyclecounter" | "llvm.readsteadycounter");
        if self.is_for_transform() && !is_scalar {
            return Rule::Diverges(Source::Unknown);
        }
        Rule::OperandsInWave
    }

    /// Whether this part of a call's result is in a scalar register.
    fn is_scalar_part(&self, aggregate: Operand, indices: &[u32]) -> bool {
        let (Some(call), &[index]) = (aggregate.value(), indices) else { return false };
        let call = &self.function.values[call];
        match self.module.assembly(call) {
            Some(assembly) => outputs(&assembly.constraints)
                .filter(|output| !output.starts_with('*'))
                .nth(index as usize)
                .is_some_and(is_scalar_register),
            None => {
                let name = self.module.intrinsic(call);
                index == 1 && matches!(name, Some("llvm.amdgcn.if" | "llvm.amdgcn.else"))
            }
        }
    }
}
