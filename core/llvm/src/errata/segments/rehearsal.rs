//! Optimises a copy of a unit, to learn which of its doubtful pointers are at risk.
//!
//! A veil costs registers and folding, so none is put on for a mere doubt. In the copy, each doubtful
//! pointer gets one, which keeps the fault from happening. Its label follows the pointer through
//! inlining, after which the sources are plain to see.
//!
//! Clang marks its offsets `inbounds`, so few units have a doubt.

use std::iter::successors;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Repair, behind_veil, null_in_segment, sources::Reach, veil, veil_first_operand, wrapped_offset,
};
use crate::{
    api::{Function, Instruction, Module, Value, opcode},
    errata::Surroundings,
    pipeline,
};

#[derive(Clone, Copy)]
enum Doubt {
    Offset,
    Null,
}

/// By the position of the instruction in its module, which is also the veil's label.
type Doubts = FxHashMap<usize, Doubt>;

pub fn veil_those_at_risk(module: &mut Module, around: Surroundings<'_>) -> Result<(), String> {
    let doubts = doubts(&Repair::new(module, around));
    if doubts.is_empty() {
        return Ok(());
    }
    let mut copy = module.duplicate();
    label(&Repair::new(&copy, around), &doubts);
    module.context().quietly(|| pipeline::run(around.machine, &mut copy, around.settings))?;
    let at_risk = at_risk(&Repair::new(&copy, around), &doubts);
    if !at_risk.is_empty() && around.has_neighbours {
        // After any error, the units of a batch are compiled one by one.
        return Err("a veil for one unit could change the others".into());
    }
    let repair = Repair::new(module, around);
    for (_, user) in numbered(module).into_iter().filter(|(at, _)| at_risk.contains(at)) {
        veil_first_operand(&repair, user, "");
    }
    Ok(())
}

fn doubts<'m>(repair: &Repair<'m>) -> Doubts {
    let doubt = |(position, each): (usize, Instruction<'m>)| match each.opcode() {
        opcode::GEP => {
            wrapped_offset::is_doubtful(repair, each).then_some((position, Doubt::Offset))
        }
        opcode::CALL => {
            null_in_segment::is_doubtful(repair, each).then_some((position, Doubt::Null))
        }
        _ => None,
    };
    numbered(repair.module).into_iter().filter_map(doubt).collect()
}

fn label(repair: &Repair<'_>, doubts: &Doubts) {
    for (position, user) in numbered(repair.module) {
        match doubts.get(&position) {
            None => {}
            Some(Doubt::Null) => veil_first_operand(repair, user, &position.to_string()),
            // Between two veils, the offset is neither merged with others nor folded into its users.
            Some(Doubt::Offset) => {
                veil_first_operand(repair, user, "");
                let users: Vec<_> = super::sources::users(*user).collect();
                let next = user.following().expect("it is no terminator");
                let veiled = veil(repair, next, *user, &position.to_string());
                users.into_iter().for_each(|each| each.replace_operand(*user, veiled));
            }
        }
    }
}

fn at_risk(repair: &Repair<'_>, doubts: &Doubts) -> FxHashSet<usize> {
    let needed = numbered(repair.module).into_iter().filter_map(|(_, veil)| {
        let (pointer, label) = behind_veil(veil)?;
        let is_needed = match doubts.get(&label?)? {
            Doubt::Null => null_in_segment::is_mixed(repair, pointer, veil, Reach::Function),
            Doubt::Offset => parts(pointer).any(|part| wrapped_offset::is_at_risk(repair, part)),
        };
        label.filter(|_| is_needed)
    });
    needed.collect()
}

/// The optimiser splits an offset into one for each index.
fn parts(offset: Value<'_>) -> impl Iterator<Item = Instruction<'_>> {
    let all = successors(offset.as_instruction(), |each| each.operand(0)?.as_instruction());
    all.take_while(|each| matches!(each.opcode(), opcode::GEP | opcode::EXTRACT_ELEMENT))
}

fn numbered(module: &Module) -> Vec<(usize, Instruction<'_>)> {
    module.functions().flat_map(Function::instructions).enumerate().collect()
}
