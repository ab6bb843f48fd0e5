//! Optimises a copy of a unit, to find the pointers that the inference would get wrong. The casts
//! that they may come from are then veiled in the unit itself.
//!
//! Most faults leave no trace, so they are looked for in a copy without the inference. LLVM infers
//! nothing in graphics functions, and that copy's functions get their calling convention. Such a copy
//! can take another shape than the unit, so a fault that does leave [signs] is traced in a true one.

use wavesmith_ir::view::CallingConvention;

use super::{
    Repair, constants,
    doubts::Doubts,
    is_flat, join_split_offsets, null_in_segment, number_in_segment, segment_cast, signs,
    sources::Sources,
    verdict::{Verdict, labelled_copy},
    wrapped_offset,
};
use crate::{
    api::{Instruction, Module, Value, opcode},
    errata::{Surroundings, watch},
};

/// The assembly that witnesses a test.
const TESTED: &str = "; tested";

/// `raised` come on top of the module's own doubts. Returns all that have been seen to.
pub fn veil_those_at_risk(
    module: &mut Module,
    around: Surroundings<'_>,
    raised: Doubts,
) -> Result<Doubts, String> {
    let doubts = Doubts::invited_by(module) | raised;
    if !doubts.any() || !module.instructions().any(has_cast) {
        return Ok(doubts);
    }
    let mut verdict = Verdict::default();
    if doubts.null || doubts.number || doubts.offset {
        let mut copy = labelled_copy(module);
        disguise(&copy);
        add_witnesses(&Repair::new(&copy, around), doubts);
        optimise(&mut copy, around)?;
        judge(&copy, doubts, &mut verdict);
    }
    if doubts.suspects {
        trace_suspects(module, around, &mut verdict)?;
    }
    if !verdict.is_empty() {
        around.be_alone()?;
        verdict.veil_casts(&Repair::new(module, around));
    }
    Ok(doubts)
}

/// Veils change the code's shape, so it goes on until no more are needed. A suspect that is left
/// then was in its segment from the start.
fn trace_suspects(
    module: &Module,
    around: Surroundings<'_>,
    verdict: &mut Verdict,
) -> Result<(), String> {
    loop {
        let (mut copy, before) = (labelled_copy(module), verdict.clone());
        verdict.veil_casts(&Repair::new(&copy, around));
        optimise(&mut copy, around)?;
        join_split_offsets(&mut copy, around.machine)?;
        signs::suspects(&copy).into_iter().for_each(|sources| verdict.add(sources));
        if *verdict == before {
            return Ok(());
        }
    }
}

fn optimise(copy: &mut Module, around: Surroundings<'_>) -> Result<(), String> {
    copy.context().clone().quietly(|| watch::optimise(copy, around))
}

fn has_cast(instruction: Instruction<'_>) -> bool {
    segment_cast(*instruction).is_some() || instruction.operands().any(constants::holds_cast)
}

fn disguise(copy: &Module) {
    let definitions = copy.functions().filter(|each| !each.is_declaration());
    definitions.for_each(|function| function.set_calling_convention(CallingConvention::GFX));
    for call in copy.instructions().filter(|each| each.is_call()) {
        if call.callee().is_none_or(|callee| !callee.is_declaration()) {
            call.set_calling_convention(CallingConvention::GFX);
        }
    }
}

/// In the copy, LLVM may rightly fold a test or a comparison that the inference would have reached
/// first. So each such pointer gets a use that stays.
fn add_witnesses<'m>(repair: &Repair<'m>, doubts: Doubts) {
    for each in repair.module.instructions().collect::<Vec<_>>() {
        let witness = |pointer: Value<'m>, text: &str| {
            let ir = format!(
                "call void asm sideeffect \"{text}\", \"v\"({} %a) nounwind willreturn memory(inaccessiblemem: write)",
                pointer.ty().print()
            );
            repair.insert(each, &[pointer], &ir);
        };
        if let Some(pointer) = null_in_segment::tested(each) {
            witness(pointer, TESTED);
        } else if (doubts.number || doubts.offset)
            && matches!(each.opcode(), opcode::ICMP | opcode::PTR_TO_INT)
        {
            each.operands()
                .filter(|&it| is_flat(it) && !it.is_zero())
                .for_each(|it| witness(it, ""));
        }
    }
}

fn judge(copy: &Module, doubts: Doubts, verdict: &mut Verdict) {
    for each in copy.instructions() {
        let assembly = each.operands().next_back().and_then(Value::as_assembly);
        let is_test = assembly.is_some_and(|it| it.text == TESTED);
        let null = is_test.then(|| null_in_segment::risk(each.operand(0)?));
        let offset = doubts.offset.then(|| {
            wrapped_offset::risk(copy, each).or_else(|| wrapped_offset::risk_of_sum(each))
        });
        let strays = doubts.offset.then(|| wrapped_offset::stray_constants(copy, each));
        let casts = strays.into_iter().flatten().flat_map(constants::casts).map(Sources::of);
        let risks = [null.flatten(), offset.flatten(), number_in_segment::risk(each)];
        risks.into_iter().flatten().chain(casts).for_each(|sources| verdict.add(sources));
    }
}
