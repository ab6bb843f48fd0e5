//! A uniform comparison that only the vector unit can do reaches a branch, and a scalar select, through
//! an `s_and` with `exec`. The two share that instruction, and a late peephole that looks only at the
//! branch deletes it. The select then reads whatever `scc` last held.
//!
//! Where such a comparison decides a branch and also a select, an extension, a minimum or a maximum,
//! the branch gets a copy of its own, with one operand hidden.

use super::{Erratum, Remedy, Repair, Stage, every_gpu, flow, select_after_nan::is_at_risk};
use crate::api::{Builder, Instruction, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "shared-comparison",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::ICMP, opcode::FCMP, opcode::CALL], copy_for_branches),
};

fn copy_for_branches<'m>(repair: &Repair<'m>, test: Instruction<'m>) {
    if !needs_vector_unit(repair, test) || !repair.is_optimised(test.function()) {
        return;
    }
    let users = || test.users().filter_map(Value::as_instruction);
    let branches: Vec<_> = users().filter(|user| user.is_terminator()).collect();
    if branches.is_empty() || !(users().any(chooses) || has_twin(test)) || differs_by_lane(test) {
        return;
    }
    let copy = Builder::before(repair.module, test).copy(test);
    repair.hide_operand(copy, 0, 32);
    for branch in branches.into_iter().filter(|branch| branch.operand(0) == Some(*test)) {
        branch.set_operand(0, *copy);
    }
}

fn needs_vector_unit(repair: &Repair<'_>, test: Instruction<'_>) -> bool {
    match test.opcode() {
        opcode::FCMP => true,
        opcode::ICMP => {
            let size = test.operand(0).map(|each| repair.module.layout().store_size(each.ty()));
            size > Some(4) && (test.compares_order() || repair.settings.target.gpu.major() < 8)
        }
        _ => matches!(test.intrinsic(), Some("llvm.is.fpclass" | "llvm.amdgcn.class")),
    }
}

fn chooses(user: Instruction<'_>) -> bool {
    matches!(
        user.opcode(),
        opcode::SELECT | opcode::ZEXT | opcode::SEXT | opcode::UI_TO_FP | opcode::SI_TO_FP
    )
}

/// Whether the code generator compares the same two operands for the sake of another choice.
fn has_twin(test: Instruction<'_>) -> bool {
    let operands = || test.operands().take(2);
    let Some(variable) = operands().find(|each| !each.is_constant()) else { return false };
    variable.users().filter_map(Value::as_instruction).any(|other| {
        let is_test = other.opcode() == test.opcode() && other.callee() == test.callee();
        // Two constants that have been hidden apart may become one again.
        let is_shared = |operand| other.operands().take(2).any(|each| each == operand);
        (operands().all(is_shared) || (is_at_risk(test) && is_at_risk(other)))
            && (flow::is_extremum(other)
                || (is_test && other.users().filter_map(Value::as_instruction).any(chooses)))
    })
}

/// Whether LLVM surely calls it divergent, and so branches without the peephole. That holds for what
/// is computed from a lane's number, unless a mask, a shift or a division may have left a wave's.
fn differs_by_lane(test: Instruction<'_>) -> bool {
    flow::comes_from_lane(test, &[opcode::AND, opcode::LSHR, opcode::ASHR, opcode::UDIV])
}
