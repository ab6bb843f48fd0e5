//! The optimiser works out OpenCL's `get_work_dim()` from `reqd_work_group_size`. But a kernel whose
//! groups are 64 by 1 by 1 may still be launched in two or three dimensions.
//!
//! The load of that hidden argument is made volatile, so it stays.

use rustc_hash::FxHashSet;

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "grid-dimensions",
    engines: &[23],
    gpus: every_gpu,
    stage: Stage::Linked,
    remedy: Remedy::Symbols(keep_loads),
};

/// Of `hidden_grid_dims` among the hidden arguments.
const OFFSET: u64 = 64;

fn keep_loads(repair: &Repair<'_>) {
    let Some(base) = repair.module.function(b"llvm.amdgcn.implicitarg.ptr") else { return };
    let offset = |address: Value<'_>| {
        let (element, _) = address.gep_source().filter(|_| address.operands().len() == 2)?;
        address.operand(1)?.as_unsigned()?.checked_mul(repair.module.layout().stride(element))
    };
    let addresses = base.value().users().flat_map(Value::users);
    let mut open: Vec<_> = addresses.filter(|&each| offset(each) == Some(OFFSET)).collect();
    let mut seen = FxHashSet::default();
    while let Some(address) = open.pop() {
        for user in address.users().filter_map(Value::as_instruction) {
            match user.opcode() {
                opcode::LOAD => user.make_volatile(),
                // The device libraries choose the address by the code object's version.
                opcode::SELECT | opcode::PHI if seen.insert(user) => open.push(*user),
                _ => {}
            }
        }
    }
}
