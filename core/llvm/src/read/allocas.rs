//! Moves allocas from address space 0, where tinygrad puts them, to the private one.

use wavesmith_ir::{Code, Diagnostic, say, view::AddressSpace};

use crate::api::{Builder, Function, Instruction, Module, opcode};

/// Each becomes a private alloca and a cast to a flat pointer, which is what clang writes.
/// The module must have the target's layout already.
pub fn repair(module: &Module) -> Option<Diagnostic> {
    let is_flat_alloca = |instruction: &Instruction<'_>| {
        instruction.opcode() == opcode::ALLOCA
            && instruction.ty().space() == Some(AddressSpace::FLAT)
    };
    let allocas: Vec<_> = module.instructions().filter(is_flat_alloca).collect();
    for &alloca in &allocas {
        // A lifetime marker must name the alloca itself. It is only a hint, so it can go.
        let users: Vec<_> = alloca.users().filter_map(|user| user.as_instruction()).collect();
        users.into_iter().filter(|&user| is_lifetime_marker(user)).for_each(Instruction::erase);

        let builder = Builder::before(module, alloca);
        let flat = builder.address_space_cast(builder.alloca_like(alloca), AddressSpace::FLAT);
        let name = alloca.name().to_vec();
        alloca.replace_uses_with(flat);
        alloca.erase();
        flat.set_name(&name);
    }
    (!allocas.is_empty()).then(|| {
        let message = say::allocas_moved(allocas.len());
        Diagnostic::remark(Code::AllocaMoved, message)
    })
}

fn is_lifetime_marker(instruction: Instruction<'_>) -> bool {
    let intrinsic = instruction.callee().and_then(Function::intrinsic);
    intrinsic.is_some_and(|name| name.starts_with(b"llvm.lifetime."))
        && instruction.argument_count() == 1
        && !instruction.is_used()
}
