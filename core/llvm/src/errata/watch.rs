//! Runs LLVM's pipeline, and mends indices between its passes. What one pass would fold wrongly is
//! often made by the pass before, and gone from the result.

use std::ffi::CStr;

use rustc_hash::FxHashMap;

use super::{Repair, Surroundings, shifted_index, vast_index};
use crate::{
    api::{Function, Instruction, Module, Supervision, opcode},
    pipeline,
};

/// All but `basic-aa`.
const WITHOUT_OFFSETS: &CStr = c"amdgpu-aa,scoped-noalias-aa,tbaa,globals-aa";

/// Returns whether an index was mended too late, so that the result may be wrong.
pub fn optimise(module: &mut Module, around: Surroundings<'_>) -> Result<bool, String> {
    let mut watch = Watch::default();
    let supervision = Supervision {
        watcher: &mut |module, pass, function| watch.before(module, around, pass, function),
        alias_analyses: around.distrusts_offsets.then_some(WITHOUT_OFFSETS),
    };
    pipeline::run(around.machine, module, around.settings, supervision)?;
    Ok(watch.was_late && !around.distrusts_offsets)
}

#[derive(Default)]
struct Watch {
    /// The name of the function that the last function pass ran on.
    function: Vec<u8>,
    /// It has no index to mend, and only a pass over more than one function can bring any.
    is_idle: bool,
    /// One of the [`shifted_index::HASTY_PASSES`] has run on it since it was looked at.
    is_exposed: bool,
    was_late: bool,
    /// The names of the functions that wait for a [`vast_index::release`], with its argument.
    held: FxHashMap<Vec<u8>, bool>,
}

impl Watch {
    fn before<'m>(
        &mut self,
        module: &'m Module,
        around: Surroundings<'m>,
        pass: &[u8],
        function: Option<Function<'m>>,
    ) {
        match function {
            Some(function) => self.mend(&Repair::new(module, around), pass, function),
            None => self.is_idle = false,
        }
        self.is_exposed |= shifted_index::HASTY_PASSES.iter().any(|each| each.as_bytes() == pass);
    }

    fn mend<'m>(&mut self, repair: &Repair<'m>, pass: &[u8], function: Function<'m>) {
        let is_same = self.function == function.name();
        let was_exposed = std::mem::take(&mut self.is_exposed) && is_same;
        if !is_same {
            function.name().clone_into(&mut self.function);
        } else if self.is_idle {
            return;
        }
        self.is_idle = true;
        if !repair.is_optimised(function) {
            return;
        }
        if let Some(may_wrap) = self.held.remove(function.name()) {
            vast_index::release(repair, function, may_wrap);
        }
        for offset in function.instructions().filter(|&each| may_be_narrow(each)) {
            self.is_idle = self.is_idle && is_fixed(offset);
            self.was_late |= shifted_index::multiply_out(repair.module, offset) && was_exposed;
            if pass == vast_index::PASS.as_bytes() && vast_index::hold(repair, offset) {
                *self.held.entry(function.name().to_vec()).or_default() |= offset.lacks_inbounds();
            }
        }
    }
}

/// A flat address may yet be moved to LDS or the stack.
fn may_be_narrow(offset: Instruction<'_>) -> bool {
    offset.opcode() == opcode::GEP
        && offset.ty().space().is_some_and(|space| !space.is_global_memory())
}

fn is_fixed(offset: Instruction<'_>) -> bool {
    offset.operands().skip(1).all(|index| index.is_constant())
}
