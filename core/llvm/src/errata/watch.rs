//! Runs LLVM's pipeline, and mends indices between its passes. What one pass would fold wrongly is
//! often made by the pass before, and gone from the result.

use rustc_hash::FxHashMap;

use super::{Repair, Surroundings, shifted_index, vast_index};
use crate::{
    api::{Function, Instruction, Module, opcode},
    pipeline,
};

/// The frequent passes that neither move arrays nor ask alias analysis.
const HARMLESS: [&str; 16] = [
    "adce",
    "amdgpu-lower-kernel-attributes",
    "amdgpu-simplifylib",
    "amdgpu-uniform-intrinsic-combine",
    "amdgpu-usenative",
    "bdce",
    "constraint-elimination",
    "correlated-propagation",
    "infer-address-spaces",
    "lcssa",
    "libcalls-shrinkwrap",
    "reassociate",
    "sccp",
    "simplifycfg",
    "speculative-execution",
    "sroa",
];

pub fn optimise(module: &mut Module, around: Surroundings<'_>) -> Result<(), String> {
    let mut watch = Watch::default();
    pipeline::run(around.machine, module, around.settings, &mut |module, pass, function| {
        match function {
            Some(function) => watch.before(&Repair::new(module, around), pass, function),
            None => watch.idle.clear(),
        }
    })
}

/// It knows functions by their names, since no handle may be kept across a pass.
#[derive(Default)]
struct Watch {
    /// One that has no variable index. Only a pass over more than one function can bring it any.
    idle: Vec<u8>,
    /// Those that wait for a [`vast_index::release`], with its argument.
    held: FxHashMap<Vec<u8>, bool>,
}

impl Watch {
    fn before<'m>(&mut self, repair: &Repair<'m>, pass: &[u8], function: Function<'m>) {
        let name = function.name();
        if self.idle == name {
            return;
        }
        if let Some(may_wrap) = self.held.remove(name) {
            vast_index::release(repair, function, may_wrap);
        }
        if HARMLESS.iter().any(|each| each.as_bytes() == pass) {
            return;
        }
        let offsets = Vec::from_iter(function.instructions().filter(|&each| has_index(each)));
        if offsets.is_empty() || !repair.is_optimised(function) {
            return name.clone_into(&mut self.idle);
        }
        if pass != vast_index::PASS.as_bytes() {
            return shifted_index::hide_doubtful(repair, function, &offsets);
        }
        for offset in offsets.into_iter().filter(|&each| vast_index::hold(repair, each)) {
            *self.held.entry(name.to_vec()).or_default() |= offset.lacks_inbounds();
        }
    }
}

fn has_index(offset: Instruction<'_>) -> bool {
    offset.opcode() == opcode::GEP && offset.operands().skip(1).any(|index| !index.is_constant())
}
