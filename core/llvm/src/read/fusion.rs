//! `-fp-contract=fast`. The C API cannot set that on a target machine, so each operation says it.

use crate::api::{Instruction, Module};

pub fn allow(module: &Module) {
    module.instructions().for_each(Instruction::allow_contraction);
}
