//! The two kinds of memory whose pointers can be followed: stack slots that do not escape, and
//! global memory that a kernel reads before anything in it can have written there.
//!
//! A slot qualifies only if every use of its alloca is a load, a store, a constant offset, a cast or
//! a lifetime marker, and no write overlaps it but those of whole pointers. A first read relies on
//! the absence of data races: without synchronisation, no other work-item's write may be seen.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::{
    cfg::Cfg,
    view::{AddressSpace, CastOp, EntitySet, Function, Module, Opcode, Operand, Value, ValueId},
};

use super::spaces::pointer_space;

const POINTER_BYTES: i64 = 8;

/// An alloca, and an offset in it.
pub type Slot = (ValueId, i64);

/// The loads and stores of slots that only ever hold whole flat pointers.
pub fn slots(module: &Module, function: &Function, cfg: &Cfg) -> FxHashMap<ValueId, Slot> {
    let mut places: FxHashMap<ValueId, Slot> = FxHashMap::default();
    let body =
        || cfg.reverse_post_order().iter().flat_map(|&block| function.blocks[block].instructions());
    for id in body() {
        let value = &function.values[id];
        let base = || places.get(&value.operands[0].value()?).copied();
        let place = match &value.opcode {
            Opcode::Alloca { .. } => Some((id, 0)),
            Opcode::Cast(CastOp::AddressSpace) => base(),
            // Offsets that are equal modulo 2^32 are the same private address.
            Opcode::Gep(Some(gep)) if gep.scaled.is_empty() => {
                base().and_then(|(alloca, offset)| {
                    let offset = i32::try_from(offset.checked_add(gep.offset)?).ok()?;
                    (offset >= 0).then_some((alloca, offset.into()))
                })
            }
            _ => None,
        };
        places.extend(place.map(|place| (id, place)));
    }
    let mut found = FxHashMap::default();
    if places.is_empty() {
        return found;
    }

    let is_pointer =
        |operand| module.type_of(function, operand).space() == Some(AddressSpace::FLAT);
    let (mut escaped, mut writes) = (FxHashSet::default(), Vec::new());
    let mut clean: BTreeSet<Slot> = BTreeSet::new();
    for id in body().filter(|id| !places.contains_key(id)) {
        let value = &function.values[id];
        for (index, operand) in value.operands.iter().enumerate() {
            let Some(&slot) = operand.value().and_then(|used| places.get(&used)) else { continue };
            match value.opcode {
                Opcode::Load(access) if !access.volatile => {
                    if is_pointer(Operand::Value(id)) {
                        found.insert(id, slot);
                        clean.insert(slot);
                    }
                }
                Opcode::Store(_) if index == 1 => {
                    let stored = value.operands[0];
                    let size = module.type_of(function, stored).size.min(u32::MAX.into()) as i64;
                    writes.push((slot, size, is_pointer(stored)));
                    found.extend(is_pointer(stored).then_some((id, slot)));
                }
                _ if is_lifetime_marker(module, value) => {}
                _ => _ = escaped.insert(slot.0),
            }
        }
    }
    for (slot @ (alloca, offset), size, is_pointer) in writes {
        let overlapped = clean.range((alloca, offset - POINTER_BYTES + 1)..(alloca, offset + size));
        let spoilt = overlapped.copied().filter(|&other| !is_pointer || other != slot);
        for other in spoilt.collect::<Vec<_>>() {
            clean.remove(&other);
        }
    }
    found.retain(|_, slot| clean.contains(slot) && !escaped.contains(&slot.0));
    found
}

fn is_lifetime_marker(module: &Module, value: &Value) -> bool {
    module.intrinsic(value).is_some_and(|name| name.starts_with("llvm.lifetime."))
}

/// The plain loads of a kernel that no write to global memory, and no synchronisation with another
/// work-item, can come before. They see what was there at the launch.
pub fn first_reads(module: &Module, function: &Function, cfg: &Cfg) -> EntitySet<ValueId> {
    let mut reads = EntitySet::new();
    if !function.is_kernel() {
        return reads;
    }
    let disturbs = |id: &ValueId| disturbs(module, function, &function.values[*id]);
    let blocks = cfg.reverse_post_order().iter().copied();
    let mut pending: Vec<_> = blocks
        .clone()
        .filter(|&block| function.blocks[block].instructions().any(|id| disturbs(&id)))
        .collect();
    let mut late = EntitySet::new();
    while let Some(block) = pending.pop() {
        pending.extend(cfg.successors(block).iter().filter(|&&next| late.insert(next)));
    }
    for block in blocks.filter(|&block| !late.contains(block)) {
        for id in function.blocks[block].instructions().take_while(|id| !disturbs(id)) {
            if matches!(function.values[id].opcode, Opcode::Load(_)) {
                reads.insert(id);
            }
        }
    }
    reads
}

fn disturbs(module: &Module, function: &Function, value: &Value) -> bool {
    match value.opcode {
        Opcode::Load(access) => access.atomic || access.volatile,
        Opcode::Store(_) => !is_on_chip(module, function, value.operands[1]),
        Opcode::Call(call) => {
            let writes = call.effects.memory.accessible().writes();
            let may_wait = match module.intrinsic(value) {
                Some(name) => name.contains("barrier"),
                None => call.effects.convergent,
            };
            (writes && !is_lifetime_marker(module, value)) || may_wait
        }
        Opcode::AtomicRmw(..)
        | Opcode::CmpXchg(_)
        | Opcode::Fence
        | Opcode::VaArg
        | Opcode::Other => true,
        _ => false,
    }
}

/// Whether an address is plainly LDS or private.
fn is_on_chip(module: &Module, function: &Function, address: Operand) -> bool {
    let base = |address: &Operand| {
        let value = &function.values[address.value()?];
        matches!(value.opcode, Opcode::Gep(_) | Opcode::Cast(CastOp::AddressSpace))
            .then(|| value.operands[0])
    };
    std::iter::successors(Some(address), base).take(8).any(|each| {
        let space = pointer_space(module, module.type_of(function, each));
        matches!(space, Some(AddressSpace::LDS | AddressSpace::PRIVATE))
    })
}
