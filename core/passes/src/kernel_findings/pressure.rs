//! Finds where a function holds the most in registers, and what it holds there.
//!
//! This is liveness on the IR: a divergent value takes VGPRs, and a uniform one or a mask takes
//! SGPRs. Each value is followed from its uses back to its definition, so the work is the total
//! length of the live ranges in blocks, and is bounded. The code generator's own moves are unknown.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    Local, Location,
    cfg::{Cfg, Lists},
    origin::Origin,
    pressure::{Live, Peak},
    references::Reach,
    view::{
        BlockId, CastOp, ConstantKind, EntityRef, Function, FunctionId, Module, Opcode, Operand,
        Position, TypeKind, Value, ValueId,
    },
};

use crate::divergence::Divergence;

/// No estimate is made for a function with more pairs of a block and a value that outlives it.
const MAX_LIVE_OUT: usize = 2 << 20;
/// The files that will join these groups into a few are not known yet.
const MAX_GROUPS: usize = 40;
/// How far a value is followed to what it is made from.
const MAX_STEPS: usize = 24;
/// A lower peak explains neither a spill nor a loss of waves, so it has only its figure.
pub(super) const FEW_REGISTERS: u32 = 16;

/// For VGPRs, then for SGPRs. `None` where no estimate is made.
pub type Peaks = [Option<Peak>; 2];

/// Each function is measured once, however many kernels reach it.
#[derive(Default)]
pub struct Pressures(FxHashMap<FunctionId, Peaks>);

impl Pressures {
    /// The highest among a kernel and its callees. Of equals, the kernel's own or the first by name.
    pub fn of_kernel(
        &mut self,
        module: &Module,
        kernel: FunctionId,
        divergence: &Divergence,
    ) -> Peaks {
        let reach = Reach::from_functions(module, [kernel]).functions;
        let mut reached: Vec<_> =
            reach.iter().filter(|&id| module.functions[id].is_defined()).collect();
        reached.sort_by_key(|&id| (id != kernel, module.functions[id].name()));
        for &id in &reached {
            self.0.entry(id).or_insert_with(|| peaks(module, id, divergence));
        }
        [0, 1].map(|file| {
            let all = reached.iter().filter_map(|id| self.0[id][file].as_ref());
            all.min_by_key(|peak| Reverse(peak.registers)).cloned()
        })
    }
}

fn peaks(module: &Module, id: FunctionId, divergence: &Divergence) -> Peaks {
    let function = &module.functions[id];
    let is_scalar =
        |value| !divergence.is_divergent(id, value) || is_mask(module, &function.values[value]);
    let mut sizes = Vec::<[u64; 2]>::with_capacity(function.values.len());
    for (value, each) in function.values.iter() {
        let whole = bytes(module, function, each, divergence.is_divergent(id, value));
        let bytes = filled_bytes(module, each, &sizes).map_or(whole, |filled| filled.min(whole));
        sizes.push(if is_scalar(value) { [0, bytes] } else { [bytes, 0] });
    }
    let Some(liveness) = Liveness::new(module, function, divergence.control_flow(id).0) else {
        return Peaks::default();
    };
    let fullest = liveness.fullest(&sizes);
    [0, 1].map(|file| {
        let (bytes, at) = fullest[file];
        let registers = u32::try_from(bytes.div_ceil(4)).ok()?;
        if registers < FEW_REGISTERS {
            let (function, live) = Default::default();
            return Some(Peak { is_scalar: file == 1, registers, function, location: None, live });
        }
        let live = liveness.after(at).into_iter().map(|value| (value, sizes[value.index()][file]));
        Some(Peak {
            is_scalar: file == 1,
            registers,
            function: function.name().to_owned(),
            location: module.location(position_near(function, at)),
            live: groups(module, id, live.filter(|&(_, bytes)| bytes > 0)),
        })
    })
}

fn is_mask(module: &Module, value: &Value) -> bool {
    module.types[value.ty].kind == TypeKind::Int { bits: 1 }
}

fn bytes(module: &Module, function: &Function, value: &Value, is_divergent: bool) -> u64 {
    let size = module.types[value.ty].size.min(u32::MAX.into());
    match value.opcode {
        Opcode::Alloca { .. } => 0,
        _ if is_mask(module, value) && is_divergent => {
            (function.wave_size().unwrap_or(64) / 8).into()
        }
        // An element stays where it is, beside its neighbours.
        Opcode::Vector => size,
        _ if matches!(module.types[value.ty].kind, TypeKind::Vector { .. }) => size,
        _ => size.next_multiple_of(4),
    }
}

/// A vector that is put together takes no more than its parts, since its blank elements are nowhere.
fn filled_bytes(module: &Module, value: &Value, sizes: &[[u64; 2]]) -> Option<u64> {
    let bytes = |part: &Operand| match *part {
        Operand::Value(id) => Some(sizes.get(id.index())?.iter().sum()),
        Operand::Constant(id) => {
            matches!(module.constants[id].kind, ConstantKind::Undef | ConstantKind::Poison)
                .then_some(0)
        }
    };
    let is_built = value.opcode == Opcode::Vector
        && matches!(module.types[value.ty].kind, TypeKind::Vector { .. });
    is_built.then(|| value.operands.iter().take(2).map(bytes).sum())?
}

struct Liveness<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    /// For each value, the one whose registers serve for it.
    holders: Vec<ValueId>,
    live_out: Lists<ValueId>,
}

impl<'a> Liveness<'a> {
    fn new(module: &Module, function: &'a Function, cfg: &'a Cfg) -> Option<Self> {
        let instructions =
            || cfg.reverse_post_order().iter().flat_map(|&it| function.blocks[it].instructions());
        let mut holders: Vec<_> = function.values.keys().collect();
        for id in instructions() {
            if let Some(base) = same_registers(module, &function.values[id]) {
                holders[id.index()] = holders[base.index()];
            }
        }

        // A value is needed at the end of the block that a phi takes it from, and of those before a use.
        let mut needs = Vec::new();
        for user in instructions().map(|id| &function.values[id]) {
            for (at, operand) in user.operands.iter().enumerate() {
                let Some(value) = operand.value().map(|it| holders[it.index()]) else { continue };
                match &user.opcode {
                    Opcode::Phi(blocks) => needs.push((value, blocks[at], true)),
                    _ if function.values[value].block != user.block => {
                        needs.push((value, user.block, false))
                    }
                    _ => {}
                }
            }
        }
        needs.sort_unstable();
        needs.dedup();
        let (mut live_out, mut pending) = (Vec::new(), Vec::<BlockId>::new());
        let mut latest = vec![None; function.blocks.len()];
        for (value, block, is_at_end) in needs {
            match is_at_end {
                true => pending.push(block),
                false => pending.extend(cfg.predecessors(block)),
            }
            while let Some(block) = pending.pop() {
                if latest[block.index()].replace(value) != Some(value) {
                    live_out.push((block.index(), value));
                    if function.values[value].block != block {
                        pending.extend(cfg.predecessors(block));
                    }
                }
            }
            if live_out.len() > MAX_LIVE_OUT {
                return None;
            }
        }
        Some(Self { function, cfg, holders, live_out: Lists::new(latest.len(), &live_out) })
    }

    /// For each of the two register files, the most bytes and an instruction after which they are live.
    fn fullest(&self, sizes: &[[u64; 2]]) -> [(u64, ValueId); 2] {
        let mut fullest = [(0, ValueId::new(0)); 2];
        let mut seen_in = vec![None; sizes.len()];
        for &block in self.cfg.reverse_post_order() {
            let mut totals = [0, 0];
            let mut change = |value: ValueId, is_live: bool, totals: &mut [u64; 2]| {
                let was_live =
                    std::mem::replace(&mut seen_in[value.index()], is_live.then_some(block))
                        == Some(block);
                for (total, size) in totals.iter_mut().zip(sizes[value.index()]) {
                    *total = *total + u64::from(is_live) * size - u64::from(was_live) * size;
                }
            };
            self.live_out.get(block.index()).iter().for_each(|&it| change(it, true, &mut totals));
            for id in self.function.blocks[block].instructions().rev() {
                for (most, total) in
                    fullest.iter_mut().zip(totals).filter(|(most, it)| *it > most.0)
                {
                    *most = (total, id);
                }
                change(id, false, &mut totals);
                self.uses(id).for_each(|value| change(value, true, &mut totals));
            }
        }
        fullest
    }

    /// In the order of the text.
    fn after(&self, instruction: ValueId) -> Vec<ValueId> {
        let block = self.function.values[instruction].block;
        let later = instruction.as_u32() + 1..self.function.blocks[block].range.end;
        let mut live = self.live_out.get(block.index()).to_vec();
        live.extend(later.clone().flat_map(|id| self.uses(ValueId::from_u32(id))));
        live.retain(|value| !later.contains(&value.as_u32()));
        live.sort_unstable();
        live.dedup();
        live
    }

    fn uses(&self, user: ValueId) -> impl Iterator<Item = ValueId> {
        let user = &self.function.values[user];
        let operands = if matches!(user.opcode, Opcode::Phi(_)) { &[] } else { &user.operands[..] };
        operands.iter().filter_map(|operand| Some(self.holders[operand.value()?.index()]))
    }
}

/// A constant offset goes into the instruction that uses the address.
fn same_registers(module: &Module, value: &Value) -> Option<ValueId> {
    match &value.opcode {
        Opcode::Gep(Some(gep)) if gep.scaled.is_empty() => value.operands[0].value(),
        Opcode::Cast(CastOp::BitCast) | Opcode::Freeze if !is_mask(module, value) => {
            value.operands[0].value()
        }
        _ => None,
    }
}

fn groups(
    module: &Module,
    id: FunctionId,
    live: impl Iterator<Item = (ValueId, u64)>,
) -> Vec<Live> {
    let function = &module.functions[id];
    let (mut groups, mut places) = (Vec::<(Local, u64)>::new(), FxHashMap::default());
    let mut users = None;
    for (value, bytes) in live {
        let mut origin = origin(module, function, value);
        if origin.location.is_none() && function.position.is_some() {
            // What is hoisted out of a loop loses its line.
            let users = users.get_or_insert_with(|| positions_of_users(function));
            origin.location = module.place(users[value.index()]);
        }
        origin.location = origin.location.map(Location::without_columns);
        let place = *places.entry(origin.clone()).or_insert(groups.len());
        match groups.get_mut(place) {
            Some((_, total)) => *total += bytes,
            None => groups.push((Local { origin, ..Local::value(module, id, value) }, bytes)),
        }
    }
    groups.sort_by_key(|&(_, bytes)| Reverse(bytes));
    let group = |(value, bytes): (_, u64)| Live { value, registers: bytes.div_ceil(4) as u32 };
    groups.into_iter().take(MAX_GROUPS).map(group).collect()
}

/// That of what it only repacks or carries, such as the product that a loop adds up.
fn origin(module: &Module, function: &Function, value: ValueId) -> Origin {
    let made_from = |&id: &ValueId| {
        let value = &function.values[id];
        let mut operands = value.operands.iter().copied().filter_map(Operand::value);
        match value.opcode {
            // The latest is the one from within a loop.
            Opcode::Phi(_) => operands.filter(|&operand| operand != id).max(),
            Opcode::Vector
            | Opcode::ExtractValue(_)
            | Opcode::InsertValue(_)
            | Opcode::Freeze
            | Opcode::Cast(CastOp::BitCast | CastOp::AddressSpace) => operands.next(),
            _ => None,
        }
    };
    let way: Vec<_> = std::iter::successors(Some(value), made_from).take(MAX_STEPS).collect();
    let mut origin = Origin::of(module, function, way[way.len() - 1]);
    let named = way.iter().find(|&&id| function.values[id].variable.is_some());
    origin.variable = named.and_then(|&id| Origin::of(module, function, id).variable);
    let position = || way.iter().rev().find_map(|&id| function.values[id].position);
    origin.location = origin.location.or_else(|| module.place(position()));
    origin
}

/// For each value, that of the first instruction that uses it, directly or through others without one.
fn positions_of_users(function: &Function) -> Vec<Option<Position>> {
    let mut positions = vec![None; function.values.len()];
    for (id, user) in function.instructions().rev() {
        let Some(position) = user.position.or(positions[id.index()]) else { continue };
        for operand in user.operands.iter().filter_map(|operand| operand.value()) {
            positions[operand.index()] = Some(position);
        }
    }
    positions
}

fn position_near(function: &Function, at: ValueId) -> Option<Position> {
    let range = &function.blocks[function.values[at].block].range;
    let mut near = (at.as_u32()..range.end).chain((range.start..at.as_u32()).rev());
    near.find_map(|id| function.values[ValueId::from_u32(id)].position)
}
