//! Optimises a copy of a unit without the inference, to see what that would get wrong.
//!
//! LLVM infers nothing in graphics functions, so the copy's functions get their calling convention.
//! If a pointer is then at risk, the casts that it may come from are veiled in the unit itself.
//!
//! Few units need this: clang marks its offsets `inbounds`, and little code tests for a segment.

use rustc_hash::FxHashSet;
use wavesmith_ir::view::{AddressSpace, CallingConvention};

use super::{
    Repair, constants, is_flat, null_in_segment, number_in_segment, segment_cast, sources::base,
    users, veil, wrapped_offset,
};
use crate::{
    api::{Instruction, Module, Value, opcode},
    errata::Surroundings,
    pipeline,
};

/// The assembly that witnesses a test.
const TESTED: &str = "; tested";

/// The optimiser drops `inbounds` itself, so a fault is looked for only if the unit invites it.
#[derive(Clone, Copy, Default)]
struct Doubts {
    null: bool,
    offset: bool,
}

/// The casts to veil.
#[derive(Default)]
struct Verdict {
    lds: bool,
    /// Those from the stack that are not plainly of an `alloca`.
    stack: bool,
    /// By their positions in the module.
    allocas: FxHashSet<usize>,
}

pub fn veil_those_at_risk(module: &mut Module, around: Surroundings<'_>) -> Result<(), String> {
    let doubts = doubts(module);
    if !(doubts.null || doubts.offset) || !module.instructions().any(has_cast) {
        return Ok(());
    }
    let mut copy = module.duplicate();
    disguise(&mut copy);
    add_witnesses(&Repair::new(&copy, around), doubts);
    module.context().quietly(|| pipeline::run(around.machine, &mut copy, around.settings))?;
    let verdict = judge(&copy, doubts);
    if !verdict.lds && !verdict.stack {
        return Ok(());
    }
    around.be_alone()?;
    veil_casts(&Repair::new(module, around), &verdict);
    Ok(())
}

fn doubts(module: &Module) -> Doubts {
    let mut doubts = Doubts::default();
    for each in module.instructions() {
        doubts.null |= null_in_segment::tested(each).is_some();
        doubts.offset = doubts.offset
            || may_become_offset(each)
            || wrapped_offset::is_seen_unchecked(each)
            || each.operands().any(number_in_segment::is_number)
            || !wrapped_offset::stray_constants(module, each).is_empty();
    }
    doubts
}

/// The optimiser makes an offset of a sum that is cast to a pointer.
fn may_become_offset(cast: Instruction<'_>) -> bool {
    let may_be_sum =
        |number: Value<'_>| !number.is_constant() && number.operation() != Some(opcode::AND);
    cast.opcode() == opcode::INT_TO_PTR && is_flat(*cast) && cast.operands().all(may_be_sum)
}

fn has_cast(instruction: Instruction<'_>) -> bool {
    segment_cast(*instruction).is_some() || instruction.operands().any(constants::holds_cast)
}

/// Also names each `alloca` for its position. Inlining and splitting only add to a name.
fn disguise(copy: &mut Module) {
    copy.strip_debug_info();
    let definitions = copy.functions().filter(|each| !each.is_declaration());
    definitions.for_each(|function| function.set_calling_convention(CallingConvention::GFX));
    for (position, each) in copy.instructions().enumerate() {
        if each.opcode() == opcode::ALLOCA {
            each.set_name(format!("{position}.").as_bytes());
        } else if each.is_call() && each.callee().is_none_or(|callee| !callee.is_declaration()) {
            each.set_calling_convention(CallingConvention::GFX);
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
        } else if doubts.offset && matches!(each.opcode(), opcode::ICMP | opcode::PTR_TO_INT) {
            each.operands()
                .filter(|&it| is_flat(it) && !it.is_zero())
                .for_each(|it| witness(it, ""));
        }
    }
}

fn judge(copy: &Module, doubts: Doubts) -> Verdict {
    let mut verdict = Verdict::default();
    for each in copy.instructions() {
        let assembly = each.operands().next_back().and_then(Value::as_assembly);
        let is_test = assembly.is_some_and(|it| it.text == TESTED);
        let null = is_test.then(|| null_in_segment::risk(each.operand(0)?));
        let offset = doubts.offset.then(|| {
            wrapped_offset::risk(copy, each).or_else(|| wrapped_offset::risk_of_sum(each))
        });
        for sources in
            [null, offset, Some(number_in_segment::risk(each))].into_iter().flatten().flatten()
        {
            verdict.lds |= sources.has_lds || sources.is_untraced;
            verdict.stack |= sources.has_stack || sources.is_untraced;
            verdict.allocas.extend(sources.allocas.into_iter().filter_map(position));
        }
        verdict.lds |= doubts.offset && !wrapped_offset::stray_constants(copy, each).is_empty();
    }
    verdict
}

fn position(alloca: Value<'_>) -> Option<usize> {
    str::from_utf8(alloca.name()).ok()?.split_once('.')?.0.parse().ok()
}

fn veil_casts(repair: &Repair<'_>, verdict: &Verdict) {
    let all: Vec<_> = repair.module.instructions().collect();
    let allocas: FxHashSet<_> =
        verdict.allocas.iter().filter_map(|&at| Some(**all.get(at)?)).collect();
    for each in all {
        let is_at_risk = match segment_cast(*each) {
            None => false,
            Some(AddressSpace::LDS) => verdict.lds,
            Some(_) if base(*each).operation() == Some(opcode::ALLOCA) => {
                allocas.contains(&base(*each))
            }
            Some(_) => verdict.stack,
        };
        if is_at_risk {
            let users: Vec<_> = users(*each).collect();
            let veiled = veil(repair, each.following().expect("it is no terminator"), *each);
            users.into_iter().for_each(|user| user.replace_operand(*each, veiled));
        }
        for operand in each.operands().filter(|&it| verdict.lds && constants::holds_cast(it)) {
            constants::veil_casts(repair, each, operand);
        }
    }
}
