//! Finds the few constants that a value can be: the targets of an indirect call, or an index.
//!
//! It looks through selects, phis, stack slots, constant tables, arguments and results, without
//! regard to order or calling context.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::{
    call_graph::{CallGraph, direct_callee},
    view::{
        CastOp, ConstantId, ConstantKind, FunctionId, Module, Opcode, Operand, TypeKind, Value,
        ValueId,
    },
};

use crate::solver::Edges;

/// The most steps for one question, which keeps the whole scan linear.
const BUDGET: usize = 512;

pub(super) struct Values<'m> {
    module: &'m Module,
    graph: &'m CallGraph,
    users: FxHashMap<FunctionId, Rc<Edges>>,
}

struct Search {
    work: Vec<(FunctionId, Operand)>,
    steps: usize,
}

impl Search {
    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps += steps;
        (self.steps <= BUDGET).then_some(())
    }
}

impl<'m> Values<'m> {
    pub fn new(module: &'m Module, graph: &'m CallGraph) -> Self {
        Self { module, graph, users: FxHashMap::default() }
    }

    /// The edges from each value of a function to the instructions that use it.
    pub fn users(&mut self, id: FunctionId) -> Rc<Edges> {
        let function = &self.module.functions[id];
        let build = || {
            let uses = function.instructions().flat_map(|(user, value)| {
                let used = value.operands.iter().filter_map(|operand| operand.value());
                used.map(move |used| (used.as_u32(), user.as_u32()))
            });
            let mut uses: Vec<_> = uses.collect();
            uses.dedup();
            Rc::new(Edges::new(function.values.len(), uses.into_iter()))
        };
        self.users.entry(id).or_insert_with(build).clone()
    }

    pub fn functions(&mut self, owner: FunctionId, operand: Operand) -> Option<Vec<FunctionId>> {
        let module = self.module;
        if let Some(ConstantKind::Function(function)) = module.constant(operand) {
            return Some(vec![*function]);
        }
        let mut functions = Vec::new();
        for constant in self.constants(owner, operand)? {
            match module.constants[constant].kind {
                ConstantKind::Function(function) => functions.push(function),
                // Calling it is undefined.
                ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison => {}
                _ => return None,
            }
        }
        Some(functions)
    }

    /// Sign-extended.
    pub fn integers(&mut self, owner: FunctionId, operand: Operand) -> Option<Vec<i64>> {
        let module = self.module;
        let ty = module.type_of(&module.functions[owner], operand).kind;
        let TypeKind::Int { bits: bits @ 1..=64 } = ty else { return None };
        let integers = self.constants(owner, operand)?.into_iter().map(|constant| {
            let value = module.integer(Operand::Constant(constant))?;
            Some((value << (64 - bits)) as i64 >> (64 - bits))
        });
        integers.collect()
    }

    fn constants(&mut self, owner: FunctionId, operand: Operand) -> Option<Vec<ConstantId>> {
        let module = self.module;
        let mut search = Search { work: vec![(owner, operand)], steps: 0 };
        let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
        while let Some((owner, operand)) = search.work.pop() {
            search.spend(1)?;
            if !seen.insert((owner, operand)) {
                continue;
            }
            let constant = match operand {
                Operand::Value(value) => {
                    self.sources(owner, value, &mut search)?;
                    continue;
                }
                Operand::Constant(constant) => constant,
            };
            let behind = match &module.constants[constant].kind {
                ConstantKind::Alias(alias) => Some(&module.aliases[*alias as usize])
                    .filter(|alias| alias.symbol.linkage.is_exact())
                    .map(|alias| alias.target),
                ConstantKind::Expression {
                    opcode: Opcode::Cast(CastOp::AddressSpace),
                    operands,
                } => operands.first().copied(),
                _ => None,
            };
            match behind {
                Some(behind) => search.work.push((owner, Operand::Constant(behind))),
                None => found.push(constant),
            }
        }
        Some(found)
    }

    /// Queues all that `id` can be a copy of.
    fn sources(&mut self, owner: FunctionId, id: ValueId, search: &mut Search) -> Option<()> {
        let module = self.module;
        let value = &module.functions[owner].values[id];
        let copied = match &value.opcode {
            Opcode::Select => &value.operands[1..],
            Opcode::Phi(_) | Opcode::Cast(CastOp::AddressSpace) => &value.operands[..],
            Opcode::Load(access) if !access.volatile => return self.stored(owner, value, search),
            Opcode::Argument(argument) if !self.graph.has_unknown_callers(module, owner) => {
                let sites = self.graph.callers(owner);
                search.spend(sites.len()).filter(|()| !argument.by_value && !sites.is_empty())?;
                for site in sites {
                    let call = &module.functions[site.caller].values[site.call];
                    let passed = call.call_arguments().get(id.as_u32() as usize)?;
                    search.work.push((site.caller, *passed));
                }
                &[]
            }
            Opcode::Call(_) => {
                let id = direct_callee(module, value)?;
                let callee = Some(&module.functions[id]).filter(|f| super::has_exact_body(f))?;
                search.spend(callee.blocks.len()).filter(|()| !callee.attributes.has("naked"))?;
                let ends = callee.blocks.values().map(|block| &callee.values[block.terminator()]);
                for end in ends.filter(|end| end.opcode == Opcode::Return) {
                    search.work.push((id, *end.operands.first()?));
                }
                &[]
            }
            _ => return None,
        };
        search.spend(copied.len())?;
        search.work.extend(copied.iter().map(|&operand| (owner, operand)));
        Some(())
    }

    /// Queues all that `load` can read, from a constant or a stack slot that does not escape.
    fn stored(&mut self, owner: FunctionId, load: &Value, search: &mut Search) -> Option<()> {
        let module = self.module;
        let values = &module.functions[owner].values;
        let is_cast = |value: &Value| value.opcode == Opcode::Cast(CastOp::AddressSpace);
        let mut address = load.operands[0];
        while let Some(cast) = address.value().map(|id| &values[id]).filter(|each| is_cast(each)) {
            search.spend(1)?;
            address = cast.operands[0];
        }
        if let Some(ConstantKind::Variable(variable)) = module.constant(address) {
            let variable = &module.variables[*variable];
            let is_fixed = variable.constant
                && !variable.externally_initialized
                && !variable.symbol.linkage.is_interposable();
            let content = variable.initializer.filter(|&c| module.constants[c].ty == load.ty);
            search.work.push((owner, Operand::Constant(content.filter(|_| is_fixed)?)));
            return Some(());
        }

        let slot = address.value().filter(|&id| matches!(values[id].opcode, Opcode::Alloca { .. }));
        let (users, mut pointers) = (self.users(owner), vec![slot?]);
        while let Some(pointer) = pointers.pop() {
            for id in users.of(pointer.as_u32()).iter().map(|&id| ValueId::from_u32(id)) {
                search.spend(1)?;
                let user = &values[id];
                match user.opcode {
                    Opcode::Load(_) => {}
                    Opcode::Store(_) if user.operands[0] != Operand::Value(pointer) => {
                        let stored = user.operands[0];
                        let ty = module.type_of(&module.functions[owner], stored);
                        (ty.kind == module.types[load.ty].kind).then_some(())?;
                        search.work.push((owner, stored));
                    }
                    _ if is_cast(user) => pointers.push(id),
                    _ => module.intrinsic(user)?.starts_with("llvm.lifetime.").then_some(())?,
                }
            }
        }
        Some(())
    }
}
