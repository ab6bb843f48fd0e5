//! The code that runs only on the way to a trap: a failed assertion, or a stub that prints why the
//! kernel is missing. What it costs is nothing to tune.

use wavesmith_ir::{
    cfg::Cfg,
    view::{BlockId, EntityRef, EntitySet, Function, Module, Opcode, ValueId},
};

use super::profile::needs_frame;

/// Whether every run of it ends in a trap.
pub fn is_stub(module: &Module, function: &Function) -> bool {
    fatal_blocks(module, function).contains(BlockId::new(0))
}

/// Whether `kernel` can trap, and has arrays and makes calls only on the way there.
pub fn has_frame_only_to_trap(module: &Module, kernel: &Function) -> bool {
    let fatal = fatal_blocks(module, kernel);
    if fatal.is_empty() {
        return false;
    }
    // An array is used by more than working out its addresses and marking its lifetime.
    let is_use = |&id: &ValueId| {
        let value = &kernel.values[id];
        !fatal.contains(value.block)
            && !matches!(value.opcode, Opcode::Alloca { .. } | Opcode::Cast(_) | Opcode::Gep(_))
            && !module.intrinsic(value).is_some_and(|name| name.starts_with("llvm.lifetime."))
    };
    let mut pending: Vec<_> = kernel.values.keys().filter(is_use).collect();
    let mut seen = EntitySet::new();
    while let Some(id) = pending.pop() {
        let value = &kernel.values[id];
        if matches!(value.opcode, Opcode::Alloca { .. }) || needs_frame(module, value) {
            return false;
        }
        if seen.insert(id) {
            pending.extend(value.operands.iter().filter_map(|operand| operand.value()));
        }
    }
    true
}

/// Those that lead to a trap, and neither to a return nor to a loop that has no way to one.
fn fatal_blocks(module: &Module, function: &Function) -> EntitySet<BlockId> {
    let is_end = |&block: &BlockId| {
        let calls = |name| {
            let mut values = function.blocks[block].instructions().map(|id| &function.values[id]);
            values.any(|value| module.intrinsic(value) == Some(name))
        };
        let stops = function.terminator(block).opcode == Opcode::Unreachable;
        calls("llvm.trap") || (stops && !calls("llvm.amdgcn.endpgm"))
    };
    let ends: Vec<_> = function.blocks.keys().filter(is_end).collect();
    let mut fatal = EntitySet::new();
    if ends.is_empty() {
        return fatal;
    }
    let cfg = Cfg::new(function);
    let mut ending = EntitySet::new();
    ends.iter().for_each(|&block| _ = ending.insert(block));
    let leading_to = |mut pending: Vec<BlockId>| {
        let mut found = EntitySet::new();
        while let Some(block) = pending.pop() {
            if found.insert(block) {
                pending.extend(cfg.predecessors(block).iter().filter(|&&it| !ending.contains(it)));
            }
        }
        found
    };
    let may_end = leading_to(ends);
    let may_go_on =
        leading_to(function.blocks.keys().filter(|&it| !may_end.contains(it)).collect());
    for block in may_end.iter().filter(|&block| !may_go_on.contains(block)) {
        fatal.insert(block);
    }
    fatal
}
