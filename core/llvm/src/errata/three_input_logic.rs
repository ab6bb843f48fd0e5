//! The matcher for `v_bitop3` builds a wrong truth table when one value comes up twice in an
//! expression.
//!
//! The code generator writes such expressions itself, so no look at the IR can rule them out. The
//! instruction is turned off in every function that does not ask for it by its intrinsic.

use super::{Erratum, Remedy, Repair, Stage};
use crate::api::Function;

pub const ERRATUM: Erratum = Erratum {
    name: "three-input-logic",
    engines: &[22],
    gpus: |gpu| gpu.has("bitop3-insts"),
    stage: Stage::Edited,
    remedy: Remedy::Function(turn_off),
};

fn turn_off<'m>(repair: &Repair<'m>, function: Function<'m>) {
    if function.instructions().all(|each| each.intrinsic() != Some("llvm.amdgcn.bitop3")) {
        let own = String::from_utf8_lossy(
            function.string_attribute("target-features").unwrap_or_default(),
        );
        function.set_attribute(repair.module, "target-features", &format!("{own},-bitop3-insts"));
    }
}
