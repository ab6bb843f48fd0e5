//! Builds the graph from the view of a module.

use rustc_hash::FxHashSet;
use wavesmith_ir::{
    cfg::Cfg,
    cycles::{CycleId, Cycles},
    view::{
        self, BlockId, ConstantId, ConstantKind, EntityRef, EntitySet, Module, Opcode, Operand,
        SecondaryMap, USED_LISTS, Value, ValueId,
    },
};

use super::{Edge, Function, Graph, Inlining, Kind, Symbol, SymbolId, Variable};

/// The most copies of a block that unrolling is taken to make.
const MAX_COPIES: u32 = 64;

impl Graph {
    pub fn of(module: &Module) -> Self {
        let mut lifter = Lifter::new(module);
        let mut symbols = view::PrimaryMap::new();
        for (id, function) in &module.functions {
            let kind = Kind::Function(lifter.function(id, function));
            symbols.push(lifter.finish(&function.symbol, function.is_defined(), kind));
        }
        for variable in module.variables.values() {
            variable.initializer.into_iter().for_each(|value| lifter.refer(value, true));
            let kind = Kind::Variable(Variable {
                space: variable.space,
                size: variable.size,
                alignment: match variable.alignment {
                    0 => variable.natural_alignment,
                    stated => stated,
                },
                is_constant: variable.constant,
                is_set_by_host: variable.externally_initialized,
                address_matters: !variable.symbol.unnamed_address,
                has_section: variable.symbol.section.is_some(),
            });
            let is_defined = variable.initializer.is_some() && !variable.is_used_list();
            symbols.push(lifter.finish(&variable.symbol, is_defined, kind));
        }
        for (list, name) in USED_LISTS.iter().enumerate() {
            let found = symbols.values_mut().find(|symbol| symbol.name == name.as_bytes());
            for edge in found.map(|list| std::mem::take(&mut list.edges)).unwrap_or_default() {
                symbols[edge.to].used[list] = true;
            }
        }
        let mut graph = Self { symbols, awaited: crate::whole::words_of_assembly(module) };
        graph.add_implied();
        graph
    }
}

struct Lifter<'m> {
    module: &'m Module,
    /// The constants that lead to a symbol.
    symbolic: EntitySet<ConstantId>,
    /// Of the symbol in hand.
    edges: Vec<Edge>,
    seen: FxHashSet<(ConstantId, bool)>,
}

impl<'m> Lifter<'m> {
    fn new(module: &'m Module) -> Self {
        let mut symbolic = EntitySet::new();
        for (id, constant) in &module.constants {
            if matches!(constant.kind, ConstantKind::Function(_) | ConstantKind::Variable(_))
                || constant.kind.operands().iter().any(|&operand| symbolic.contains(operand))
            {
                symbolic.insert(id);
            }
        }
        Self { module, symbolic, edges: Vec::new(), seen: FxHashSet::default() }
    }

    fn function(&mut self, id: view::FunctionId, function: &view::Function) -> Function {
        let module = self.module;
        let copies = copies_of_blocks(module, function);
        let unread = std::cell::LazyCell::new(|| unread_slots(module, function));
        let (mut calls_indirectly, mut work) = (false, 0);
        function.attached.iter().for_each(|&constant| self.refer(constant, true));
        for (_, value) in function.instructions() {
            let (copies, mut operands) = (copies[value.block].max(1), &value.operands[..]);
            work += if is_work(module, function, value) { u64::from(copies) } else { 0 };
            if let Some(callee) = module.callee(value) {
                operands = &operands[..operands.len() - 1];
                let to = SymbolId::new(callee.index());
                let lends =
                    operands.iter().any(|&operand| module.near_memory(function, operand).is_some());
                self.edges.push(Edge { to, calls: copies, escapes: false, lends });
            } else if value.called_operand().is_some() && module.assembly(value).is_none() {
                calls_indirectly = true;
            }
            for operand in operands {
                let Operand::Constant(constant) = *operand else { continue };
                // A front end gives even a `constexpr` pointer a slot on the stack.
                let is_idle = matches!(module.constants[constant].kind, ConstantKind::Function(_))
                    && matches!(value.opcode, Opcode::Store(_))
                    && slot(function, value.operands[1]).is_some_and(|slot| unread.contains(&slot));
                self.refer(constant, !is_idle);
            }
        }
        let updates_buffer = function.instructions().any(|(_, value)| match value.opcode {
            Opcode::AtomicRmw(_, access) | Opcode::CmpXchg(access) => {
                let space = module.type_of(function, value.operands[0]).space();
                access.hints.system_scope && space == Some(view::AddressSpace::BUFFER_FAT_POINTER)
            }
            _ => false,
        });
        let has = |name| function.attributes.has(name);
        let inlining = match (has("alwaysinline"), has("noinline") || has("optnone")) {
            (true, _) => Inlining::Always,
            (_, true) => Inlining::Never,
            _ => Inlining::ByCost,
        };
        let (is_kernel, instructions) =
            (function.is_kernel(), function.instructions().count() as u64);
        let has_register_limit = view::Attributes::REGISTER_LIMITS.into_iter().any(has);
        Function {
            id,
            is_kernel,
            inlining,
            calls_indirectly,
            has_register_limit,
            has_unwind_table: has("uwtable"),
            updates_buffer,
            has_comdat: function.symbol.has_comdat,
            is_implied: false,
            instructions,
            work,
        }
    }

    fn refer(&mut self, constant: ConstantId, escapes: bool) {
        if !self.symbolic.contains(constant) {
            return;
        }
        let mut pending = vec![constant];
        while let Some(constant) = pending.pop() {
            if !self.seen.insert((constant, escapes)) {
                continue;
            }
            let index = match &self.module.constants[constant].kind {
                ConstantKind::Function(function) => function.index(),
                ConstantKind::Variable(variable) => self.module.functions.len() + variable.index(),
                kind => {
                    pending.extend(kind.operands());
                    continue;
                }
            };
            self.edges.push(Edge { to: SymbolId::new(index), calls: 0, escapes, lends: false });
        }
    }

    fn finish(&mut self, symbol: &view::Symbol, is_defined: bool, kind: Kind) -> Symbol {
        self.seen = FxHashSet::default();
        let mut edges = std::mem::take(&mut self.edges);
        edges.sort_unstable_by_key(|edge| edge.to);
        edges.dedup_by(|edge, kept| {
            if edge.to == kept.to {
                kept.calls = kept.calls.saturating_add(edge.calls);
                kept.escapes |= edge.escapes;
                kept.lends |= edge.lends;
            }
            edge.to == kept.to
        });
        let (name, linkage) = (symbol.raw_name().to_vec(), symbol.linkage);
        Symbol {
            name,
            linkage,
            is_defined,
            used: [false; 2],
            heeds_users: false,
            suited: 0,
            edges,
            kind,
        }
    }
}

/// Whether an instruction is likely to outlast the optimiser, which keeps variables in registers and
/// inlines calls.
fn is_work(module: &Module, function: &view::Function, value: &Value) -> bool {
    let is_in_slot = |pointer| slot(function, base(function, pointer)).is_some();
    match value.opcode {
        Opcode::Alloca { .. } | Opcode::Return | Opcode::Gep(_) | Opcode::Cast(_) => false,
        Opcode::ExtractValue(_) | Opcode::InsertValue(_) => false,
        Opcode::Branch => !value.operands.is_empty(),
        Opcode::Load(_) => !is_in_slot(value.operands[0]),
        Opcode::Store(_) => !is_in_slot(value.operands[1]),
        Opcode::Call(_) => match module.intrinsic(value) {
            Some(name) => !name.starts_with("llvm.lifetime.") && name != "llvm.memcpy",
            None => module.callee(value).is_none(),
        },
        _ => true,
    }
}

/// What a `getelementptr` starts from, or else the pointer itself.
fn base(function: &view::Function, pointer: Operand) -> Operand {
    match pointer.value().map(|id| &function.values[id]) {
        Some(Value { opcode: Opcode::Gep(_), operands, .. }) => operands[0],
        _ => pointer,
    }
}

/// The alloca that `pointer` is, or is a cast of.
fn slot(function: &view::Function, pointer: Operand) -> Option<ValueId> {
    let id = match &function.values[pointer.value()?] {
        Value { opcode: Opcode::Cast(view::CastOp::AddressSpace), operands, .. } => {
            operands[0].value()?
        }
        _ => pointer.value()?,
    };
    matches!(function.values[id].opcode, Opcode::Alloca { .. }).then_some(id)
}

/// The allocas that are only ever stored to.
fn unread_slots(module: &Module, function: &view::Function) -> FxHashSet<ValueId> {
    let values = || function.instructions();
    let mut unread: FxHashSet<_> =
        values().filter_map(|(id, _)| slot(function, Operand::Value(id))).collect();
    for (id, value) in values() {
        let marks_lifetime =
            module.intrinsic(value).is_some_and(|it| it.starts_with("llvm.lifetime."));
        let reads = match value.opcode {
            _ if marks_lifetime || slot(function, Operand::Value(id)).is_some() => &[][..],
            Opcode::Store(_) => &value.operands[..1],
            _ => &value.operands[..],
        };
        reads
            .iter()
            .filter_map(|&each| slot(function, each))
            .for_each(|slot| _ = unread.remove(&slot));
    }
    unread
}

/// How many copies of each block in a loop there may be after unrolling. A front end's loop compares
/// its counter with the bound in its header.
fn copies_of_blocks(module: &Module, function: &view::Function) -> SecondaryMap<BlockId, u32> {
    let mut copies = SecondaryMap::new();
    let leads_back =
        |(id, block): (BlockId, &view::Block)| block.successors.iter().any(|&to| to <= id);
    if !function.blocks.iter().any(leads_back) {
        return copies;
    }
    let cycles = Cycles::new(&Cfg::new(function));
    let mut of_cycles: SecondaryMap<CycleId, u32> = SecondaryMap::new();
    for (id, cycle) in cycles.all.iter().rev() {
        let condition =
            function.terminator(cycle.header).operands.first().and_then(|it| it.value());
        let bound = condition.map(|it| &function.values[it]).and_then(|value| match value.opcode {
            Opcode::Compare(_) => module.integer(value.operands[1]),
            _ => None,
        });
        let trips = bound.filter(|bound| (2..=MAX_COPIES.into()).contains(bound)).unwrap_or(1);
        of_cycles[id] = MAX_COPIES.min(trips as u32 * cycle.parent.map_or(1, |it| of_cycles[it]));
    }
    for block in function.blocks.keys() {
        copies[block] = cycles.innermost(block).map_or(1, |cycle| of_cycles[cycle]);
    }
    copies
}
