//! `atomicrmw` and `cmpxchg` through a buffer's fat pointer become intrinsics that name no scope, so
//! one that asks for the whole system's is atomic on its own GPU alone.
//!
//! A module with such an update goes through LLVM's lowering beforehand, and the scope is added to the
//! intrinsics. To be found again they are made volatile, which the lowering turns into a bit of
//! their cache policy. Updates that become loops are expanded first, since that drops the mark.
//! Such a unit has a batch to itself, so no other is touched.

use super::{
    Erratum, Remedy, Stage, Surroundings,
    buffer_atomics::{bypass_caches, is_fat_pointer},
    weak_buffer_exchange::make_strong,
};
use crate::api::{Instruction, Module, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "buffer-atomic-scope",
    engines: &[22, 23],
    gpus: |gpu| gpu.has("gfx940-insts") || gpu.major() >= 12,
    stage: Stage::Edited,
    remedy: Remedy::Module(widen_scope),
};

const VOLATILE: u64 = 1 << 31;
const SC1: u64 = 1 << 4;
/// From gfx12 on.
const SCOPE_SYSTEM: u64 = 3 << 3;

fn widen_scope(module: &mut Module, surroundings: Surroundings<'_>) -> Result<(), String> {
    if !module.instructions().any(|each| is_system_update(module, each)) {
        return Ok(());
    }
    let machine = surroundings.machine;
    machine.run_passes_on_all(module, "require<libcall-lowering-info>,function(atomic-expand)")?;
    for each in module.instructions() {
        if is_system_update(module, each) {
            each.make_volatile();
        }
        // The other remedies will find no fat pointer.
        match each.opcode() {
            opcode::LOAD | opcode::STORE => bypass_caches(module, each),
            opcode::CMPXCHG => make_strong(each),
            _ => {}
        }
    }
    machine.run_passes(module, "amdgpu-lower-buffer-fat-pointers")?;

    let scope = if surroundings.settings.target.gpu.major() >= 12 { SCOPE_SYSTEM } else { SC1 };
    let is_update = |name: &str| name.starts_with("llvm.amdgcn.raw.ptr.buffer.atomic.");
    for call in module.instructions().filter(|each| each.intrinsic().is_some_and(is_update)) {
        let last = call.argument_count() as usize - 1;
        let policy = call.operand(last).and_then(Value::as_unsigned).unwrap_or(0);
        if policy & VOLATILE != 0 {
            call.set_operand(last, module.int_type(32).constant(policy | scope));
        }
    }
    Ok(())
}

fn is_system_update<'m>(module: &'m Module, instruction: Instruction<'m>) -> bool {
    matches!(instruction.opcode(), opcode::ATOMIC_RMW | opcode::CMPXCHG)
        && instruction.operand(0).is_some_and(is_fat_pointer)
        && instruction.access(module).hints.system_scope
}
