//! The code generator drops an `indirectbr`, and lanes go on to whichever block comes next.
//!
//! The address of each block of its function becomes a small number other than 0, and the branch a
//! `switch` on those numbers. A block's address is only good for such a branch, for a comparison
//! with null, and for differences that are added back, so no program can tell.

use rustc_hash::FxHashMap;

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Builder, Function, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "computed-goto",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Parsed,
    remedy: Remedy::Function(switch_on_numbers),
};

fn switch_on_numbers<'m>(repair: &Repair<'m>, function: Function<'m>) {
    let terminators = function.blocks().map(|block| block.terminator());
    let branches: Vec<_> =
        terminators.filter(|each| each.opcode() == opcode::INDIRECT_BR).collect();
    if branches.is_empty() {
        return;
    }
    let numbers: FxHashMap<_, _> = function.blocks().skip(1).zip(1..).collect();
    for block in function.blocks().skip(1) {
        if let Some(address) = block.address() {
            address
                .replace_uses_with(repair.module.constant_pointer(address.ty(), numbers[&block]));
        }
    }
    for branch in branches {
        let address = branch.operand(0).expect("it has an address");
        let ir = format!("%label = ptrtoint {} %a to i32", address.ty().print());
        let number = repair.insert(branch, &[address], &ir);
        // Phis count edges, so a block that is listed again gets a case that never comes up.
        let (mut unlisted, mut unused) = (numbers.clone(), numbers.len() as u64 + 1..);
        let cases = branch.successors().map(|block| {
            (unlisted.remove(&block).or_else(|| unused.next()).expect("it is endless"), block)
        });
        Builder::before(repair.module, branch).switch(number, cases.collect());
        branch.erase();
    }
}
