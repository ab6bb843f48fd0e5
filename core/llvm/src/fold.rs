//! Folds branches on constants, in code that the optimiser will not touch.
//!
//! Device libraries guard newer instructions with tests of `__oclc_ISA_version` and the like.
//! Unless those fold, a module that is right for its GPU would be refused at `-O0`.
//!
//! What counts as a guard only picks the functions: LLVM's SCCP decides what is constant. The one
//! rewrite of our own is that of the wave size, which needs the function's features to state it and
//! every caller to have the same. Reading sees to both.

use wavesmith_ir::view::Linkage;

use crate::api::{Function, Instruction, Module, TargetMachine, TypeShape, opcode};

/// Folds the guards of every function, or with `only_optnone` of those that LLVM's pipeline skips.
/// Returns whether any function had one.
pub fn fold_guards(
    module: &mut Module,
    machine: &TargetMachine,
    only_optnone: bool,
) -> Result<bool, String> {
    let mut guarded = Vec::new();
    for (position, function) in module.functions().enumerate() {
        if (!only_optnone || function.has("optnone")) && function.instructions().any(is_guard) {
            guarded.push(position);
            fold_wave_size(function);
        }
    }
    // SCCP removes the blocks that cannot run and leaves variables in memory, for the debugger.
    machine.run_function_passes(module, &guarded, "sccp")?;
    Ok(!guarded.is_empty())
}

fn is_guard(instruction: Instruction<'_>) -> bool {
    if instruction.opcode() == opcode::LOAD {
        let variable = instruction.operand(0).and_then(|address| {
            let is_cast = address.expression_opcode() == Some(opcode::ADDRSPACECAST);
            if is_cast { address.operand(0)? } else { address }.as_variable()
        });
        return variable.is_some_and(|variable| {
            variable.is_read_only()
                && !variable.is_externally_initialized()
                && variable.initializer().is_some()
                && !matches!(variable.linkage(), Linkage::Weak | Linkage::LinkOnce)
                && matches!(instruction.ty().shape(), TypeShape::Int(_))
        });
    }
    let branches = instruction.successors().nth(1).is_some();
    (branches
        && instruction.operands().any(|operand| operand.as_unsigned().is_some())
        && instruction.operands().all(|operand| operand.is_block() || operand.is_constant()))
        || reads_wave_size(instruction)
}

fn reads_wave_size(instruction: Instruction<'_>) -> bool {
    instruction.callee().and_then(Function::intrinsic) == Some(b"llvm.amdgcn.wavefrontsize")
}

/// `read` gives every function a wave size among its features.
fn fold_wave_size(function: Function<'_>) {
    let features = function.string_attribute("target-features").unwrap_or_default();
    let Some(size) = wavesmith_ir::settings::wave_size_of(&String::from_utf8_lossy(features))
    else {
        return;
    };
    for call in function.instructions().filter(|&instruction| reads_wave_size(instruction)) {
        call.replace_uses_with(call.ty().constant(size.into()));
        call.erase();
    }
}
