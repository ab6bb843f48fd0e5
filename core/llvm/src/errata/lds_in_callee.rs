//! GlobalISel makes a trap of an LDS variable in a function that is no kernel, even where the
//! variable has been given an address.
//!
//! Such a function gets empty assembly with a constraint that only SelectionDAG knows, so it falls
//! back to that.

use rustc_hash::FxHashSet;
use wavesmith_ir::view::AddressSpace;

use super::{Erratum, Remedy, Repair, Stage, every_gpu};

pub const ERRATUM: Erratum = Erratum {
    name: "lds-in-callee",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Symbols(fall_back),
};

fn fall_back(repair: &Repair<'_>) {
    if !repair.settings.global_isel {
        return;
    }
    let variables = repair.module.variables().map(|variable| variable.value());
    let mut open: Vec<_> =
        variables.filter(|each| each.ty().space() == Some(AddressSpace::LDS)).collect();
    let (mut seen, mut callees) = (FxHashSet::default(), FxHashSet::default());
    while let Some(constant) = open.pop() {
        for user in constant.users().filter(|&user| seen.insert(user)) {
            match user.as_instruction() {
                Some(user) if user.function().is_kernel() => {}
                Some(user) => _ = callees.insert(user.function().value()),
                None => open.push(user),
            }
        }
    }
    let callees = repair.module.functions().filter(|each| callees.contains(&each.value()));
    for first in callees.filter_map(|callee| callee.instructions().next()) {
        repair.insert(first, &[], "call void asm sideeffect \"\", \"I\"(i32 0)");
    }
}
