//! Finds the few constants that a value can be: the targets of an indirect call, or an index.
//!
//! It looks through selects, phis, stack slots, constant tables, arguments and results, without
//! regard to order or calling context.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::{
    call_graph::{CallGraph, direct_callee},
    view::{
        BinaryOp, CastOp, ConstantId, ConstantKind, FunctionId, Module, Opcode, Operand, TypeKind,
        Value, ValueId,
    },
};

use crate::solver::Edges;

/// The steps for each question. With a reserve that all share, it keeps the whole scan linear.
const BUDGET: usize = 512;
/// The most levels of arithmetic in an index.
const MAX_DEPTH: u32 = 3;
const MAX_INTEGERS: usize = 32;

pub(super) struct Values<'m> {
    module: &'m Module,
    graph: &'m CallGraph,
    users: FxHashMap<FunctionId, Rc<Edges>>,
    reserve: usize,
    /// The functions whose callers a search has asked for.
    pub climbed: FxHashSet<FunctionId>,
    /// Whether a search has drawn on the reserve.
    pub is_strained: bool,
}

#[derive(Default)]
pub(super) struct Slot {
    pub loads: Vec<ValueId>,
    stored: Vec<Operand>,
}

struct Search {
    work: Vec<(FunctionId, Operand)>,
    /// How many are left.
    steps: usize,
    is_spent: bool,
}

impl Search {
    fn spend(&mut self, steps: usize) -> Option<()> {
        self.is_spent |= steps > self.steps;
        self.steps = self.steps.checked_sub(steps)?;
        Some(())
    }
}

impl<'m> Values<'m> {
    pub fn new(module: &'m Module, graph: &'m CallGraph) -> Self {
        let size: usize = module.functions.values().map(|function| function.values.len()).sum();
        let (users, climbed) = Default::default();
        Self { module, graph, users, reserve: 4 * size, climbed, is_strained: false }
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
                ConstantKind::Undef | ConstantKind::Poison => {}
                _ => return None,
            }
        }
        Some(functions)
    }

    /// Sign-extended, sorted and few.
    pub fn integers(&mut self, owner: FunctionId, operand: Operand) -> Option<Vec<i64>> {
        self.evaluate(owner, operand, MAX_DEPTH)
    }

    fn evaluate(&mut self, owner: FunctionId, operand: Operand, depth: u32) -> Option<Vec<i64>> {
        let (module, function) = (self.module, &self.module.functions[owner]);
        let spare_bits = |operand| Some(64 - module.type_of(function, operand).integer_bits()?);
        let value = operand.value().map(|id| &function.values[id]);
        let mut input =
            |index: usize| self.evaluate(owner, value?.operands[index], depth.checked_sub(1)?);
        let mut integers: Vec<i64> = match value.map(|value| &value.opcode) {
            Some(Opcode::Cast(CastOp::SExt | CastOp::Trunc)) => input(0)?,
            Some(Opcode::Cast(CastOp::ZExt)) => {
                let mask = (u64::MAX >> spare_bits(value?.operands[0])?) as i64;
                input(0)?.into_iter().map(|narrow| narrow & mask).collect()
            }
            Some(Opcode::Binary(operation)) => {
                let apply: fn(i64, i64) -> i64 = match operation {
                    BinaryOp::Add => i64::wrapping_add,
                    BinaryOp::Sub => i64::wrapping_sub,
                    BinaryOp::Mul => i64::wrapping_mul,
                    BinaryOp::Shl => |a, b| a.wrapping_shl(b as u32),
                    BinaryOp::And => |a, b| a & b,
                    BinaryOp::Or => |a, b| a | b,
                    _ => return None,
                };
                let (left, right) = (input(0)?, input(1)?);
                left.iter().flat_map(|&a| right.iter().map(move |&b| apply(a, b))).collect()
            }
            _ => {
                let constants = self.constants(owner, operand)?.into_iter();
                let integers =
                    constants.map(|id| Some(module.integer(Operand::Constant(id))? as i64));
                integers.collect::<Option<_>>()?
            }
        };
        let spare = spare_bits(operand)?;
        integers.iter_mut().for_each(|integer| *integer = *integer << spare >> spare);
        integers.sort_unstable();
        integers.dedup();
        (integers.len() <= MAX_INTEGERS).then_some(integers)
    }

    fn constants(&mut self, owner: FunctionId, operand: Operand) -> Option<Vec<ConstantId>> {
        let mut search =
            Search { work: vec![(owner, operand)], steps: BUDGET + self.reserve, is_spent: false };
        let found = self.search(&mut search);
        self.is_strained |= search.is_spent || search.steps < self.reserve;
        self.reserve = self.reserve.min(search.steps);
        found
    }

    fn search(&mut self, search: &mut Search) -> Option<Vec<ConstantId>> {
        let module = self.module;
        let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
        while let Some((owner, operand)) = search.work.pop() {
            search.spend(1)?;
            if !seen.insert((owner, operand)) {
                continue;
            }
            let constant = match operand {
                Operand::Value(value) => {
                    self.sources(owner, value, search)?;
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
                self.climbed.insert(owner);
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

    /// Queues all that `load` can read, from a constant or a stack slot.
    fn stored(&mut self, owner: FunctionId, load: &Value, search: &mut Search) -> Option<()> {
        let module = self.module;
        if let Some(ConstantKind::Variable(variable)) = module.constant(load.operands[0]) {
            let variable = &module.variables[*variable];
            let is_fixed = variable.constant
                && !variable.externally_initialized
                && !variable.symbol.linkage.is_interposable();
            let content = variable.initializer.filter(|&c| module.constants[c].ty == load.ty);
            search.work.push((owner, Operand::Constant(content.filter(|_| is_fixed)?)));
            return Some(());
        }
        let slot = self.slot(owner, load.operands[0], module.types[load.ty].kind)?;
        search.spend(slot.loads.len() + slot.stored.len())?;
        search.work.extend(slot.stored.into_iter().map(|stored| (owner, stored)));
        Some(())
    }

    /// The stack slot at `address`, if it does not escape and is only accessed whole, as a `kind`.
    pub fn slot(&mut self, owner: FunctionId, address: Operand, kind: TypeKind) -> Option<Slot> {
        let (module, function) = (self.module, &self.module.functions[owner]);
        let values = &function.values;
        let is_cast = |id: ValueId| values[id].opcode == Opcode::Cast(CastOp::AddressSpace);
        let source = |&id: &ValueId| is_cast(id).then(|| values[id].operands[0].value())?;
        let base = std::iter::successors(address.value(), source).take(8).last()?;
        matches!(values[base].opcode, Opcode::Alloca { .. }).then_some(())?;

        let has_kind = |operand| module.type_of(function, operand).kind == kind;
        let (users, mut pointers) = (self.users(owner), vec![base]);
        let (mut slot, mut steps) = (Slot::default(), 0..BUDGET);
        while let Some(pointer) = pointers.pop() {
            for id in users.of(pointer.as_u32()).iter().map(|&id| ValueId::from_u32(id)) {
                steps.next()?;
                let user = &values[id];
                match (&user.opcode, &user.operands[..]) {
                    (Opcode::Load(_), _) if has_kind(Operand::Value(id)) => slot.loads.push(id),
                    (Opcode::Store(_), &[stored, _])
                        if stored != Operand::Value(pointer) && has_kind(stored) =>
                    {
                        slot.stored.push(stored);
                    }
                    _ if is_cast(id) => pointers.push(id),
                    _ => module.intrinsic(user)?.starts_with("llvm.lifetime.").then_some(())?,
                }
            }
        }
        Some(slot)
    }
}
