//! `-fp-contract=fast`. The C API cannot set that on a target machine, so each operation says it.

use crate::api::{Function, Instruction, Module};

pub fn allow(module: &Module) {
    module.functions().flat_map(Function::instructions).for_each(Instruction::allow_contraction);
}
