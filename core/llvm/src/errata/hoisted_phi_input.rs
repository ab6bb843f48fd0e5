//! When it structures a branch, LLVM hoists a phi's input that costs nothing, such as an
//! `extractelement`, above the branch. With a third way into the phi, it lets another input
//! overwrite that value in lanes that still need it.
//!
//! Such an input is hidden at the end of its block, so that it has a cost and stays there. LLVM
//! makes more of them first: it splits a phi of vectors into one for each element, and takes the
//! `bitcast`s from around a phi.

use rustc_hash::FxHashSet;

use super::{Erratum, Remedy, Repair, Stage, every_gpu, flow};
use crate::api::{Block, Instruction, TypeShape, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "hoisted-phi-input",
    engines: &[22],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::PHI], pin_inputs),
};

fn pin_inputs<'m>(repair: &Repair<'m>, phi: Instruction<'m>) {
    let can_be_hidden = matches!(
        phi.ty().scalar().shape(),
        TypeShape::Int(_) | TypeShape::Float(_) | TypeShape::BFloat | TypeShape::Pointer(_)
    );
    if phi.operands().len() < 3 || !can_be_hidden {
        return;
    }
    for (index, (input, block)) in phi.operands().zip(phi.incoming_blocks()).enumerate() {
        let end = block.terminator();
        if end.successors().count() != 1 {
            continue;
        }
        let is_vector = input.ty().scalar() != input.ty();
        let made_here = input.as_instruction().filter(|each| each.block() == block);
        if let Some(vector) = made_here.filter(|_| is_vector) {
            pin_elements(repair, vector);
        }
        if (is_vector && made_here.is_none() && !input.is_constant()) || is_hoistable(input, block)
        {
            let hidden = repair.hide(end, repair.element(end, input, 0), 1);
            phi.set_operand(index, repair.with_element(end, input, 0, hidden));
        }
    }
}

/// The numbers that are put into a vector in its block become inputs themselves.
fn pin_elements<'m>(repair: &Repair<'m>, vector: Instruction<'m>) {
    let block = vector.block();
    let (mut open, mut seen) = (vec![vector], FxHashSet::default());
    while let Some(each) = open.pop() {
        if each.block() != block || !flow::is_move(each) || !seen.insert(each) {
            continue;
        }
        if each.opcode() == opcode::INSERT_ELEMENT
            && each.operand(1).is_some_and(|element| is_hoistable(element, block))
        {
            repair.hide_operand(each, 1, 1);
        }
        open.extend(each.operands().filter_map(Value::as_instruction));
    }
}

fn is_hoistable<'m>(input: Value<'m>, block: Block<'m>) -> bool {
    let Some(input) = input.as_instruction() else { return false };
    let uncast = input.operand(0).filter(|_| input.opcode() == opcode::BITCAST);
    let mut forms = uncast.and_then(Value::as_instruction).into_iter().chain([input]);
    forms.any(|each| may_be_hoisted(each, block))
}

/// One that is elsewhere may be sunk into the block first, if nothing else uses it.
fn may_be_hoisted<'m>(input: Instruction<'m>, block: Block<'m>) -> bool {
    let is_free = match input.opcode() {
        opcode::GEP => input.operands().skip(1).all(Value::is_constant),
        opcode::CALL => input.intrinsic() == Some("llvm.fabs"),
        opcode::EXTRACT_ELEMENT
        | opcode::INSERT_ELEMENT
        | opcode::SHUFFLE_VECTOR
        | opcode::EXTRACT_VALUE
        | opcode::TRUNC
        | opcode::ZEXT
        | opcode::BITCAST
        | opcode::PTR_TO_INT
        | opcode::INT_TO_PTR
        | opcode::ADDRSPACECAST
        | opcode::FNEG
        | opcode::FREEZE => true,
        _ => false,
    };
    let is_from_block =
        |operand: Value<'m>| operand.as_instruction().is_some_and(|each| each.block() == block);
    is_free
        && (input.block() == block || input.users().count() == 1)
        && !input.operands().any(is_from_block)
}
