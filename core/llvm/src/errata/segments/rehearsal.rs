//! Optimises a copy of a unit without the inference, to see what that would get wrong.
//!
//! LLVM infers nothing in graphics functions, so the copy's functions get their calling convention.
//! If a pointer is then at risk, the casts that it may come from are veiled in the unit itself.

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::view::{AddressSpace, CallingConvention};

use super::{
    Repair, constants,
    doubts::{self, Doubts},
    is_flat, null_in_segment, number_in_segment, segment_cast,
    sources::{Sources, base},
    users, veil, wrapped_offset,
};
use crate::{
    api::{Instruction, Module, Value, opcode},
    errata::Surroundings,
    pipeline,
};

/// The assembly that witnesses a test.
const TESTED: &str = "; tested";

/// The casts to veil.
#[derive(Default)]
struct Verdict {
    /// Those from LDS that are not plainly of a variable.
    lds: bool,
    /// Those from the stack that are not plainly of an `alloca`.
    stack: bool,
    every_variable: bool,
    /// By their positions among the [`objects`].
    objects: FxHashSet<usize>,
}

/// `raised` come on top of the module's own doubts. Returns all that have been seen to.
pub fn veil_those_at_risk(
    module: &mut Module,
    around: Surroundings<'_>,
    raised: Doubts,
) -> Result<Doubts, String> {
    let doubts = doubts::invited(module) | raised;
    if doubts == Doubts::NONE || !module.instructions().any(has_cast) {
        return Ok(doubts);
    }
    let mut copy = module.duplicate();
    disguise(&mut copy);
    add_witnesses(&Repair::new(&copy, around), doubts);
    module.context().quietly(|| pipeline::run(around.machine, &mut copy, around.settings))?;
    let verdict = judge(&copy, doubts);
    if verdict.lds || verdict.stack {
        around.be_alone()?;
        veil_casts(&Repair::new(module, around), &verdict);
    }
    Ok(doubts)
}

fn has_cast(instruction: Instruction<'_>) -> bool {
    segment_cast(*instruction).is_some() || instruction.operands().any(constants::holds_cast)
}

/// The `alloca`s and the variables in LDS.
fn objects(module: &Module) -> impl Iterator<Item = Value<'_>> {
    let allocas = module.instructions().filter(|each| each.opcode() == opcode::ALLOCA);
    let variables = module.variables().map(|variable| **variable);
    let in_lds = variables.filter(|each| each.ty().space() == Some(AddressSpace::LDS));
    allocas.map(|alloca| *alloca).chain(in_lds)
}

/// Also names each object for its position. Inlining and splitting only add to a name.
fn disguise(copy: &mut Module) {
    copy.strip_debug_info();
    let definitions = copy.functions().filter(|each| !each.is_declaration());
    definitions.for_each(|function| function.set_calling_convention(CallingConvention::GFX));
    for call in copy.instructions().filter(|each| each.is_call()) {
        if call.callee().is_none_or(|callee| !callee.is_declaration()) {
            call.set_calling_convention(CallingConvention::GFX);
        }
    }
    for (position, object) in objects(copy).enumerate() {
        object.set_name(format!("{position}.").as_bytes());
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
        let ordered = null_in_segment::ordered(each).into_iter().filter(|_| doubts.order);
        ordered.chain(null_in_segment::tested(each)).for_each(|pointer| witness(pointer, TESTED));
        if doubts.offset && matches!(each.opcode(), opcode::ICMP | opcode::PTR_TO_INT) {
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
        let strays = doubts.offset.then(|| wrapped_offset::stray_constants(copy, each));
        let casts = strays.into_iter().flatten().flat_map(constants::casts).map(Sources::of);
        let risks = [null.flatten(), offset.flatten(), number_in_segment::risk(each)];
        for sources in risks.into_iter().flatten().chain(casts) {
            verdict.lds |= sources.has_lds || sources.is_untraced;
            verdict.stack |= sources.has_stack || sources.is_untraced;
            verdict.every_variable |= sources.is_untraced;
            verdict.objects.extend(sources.objects.into_iter().filter_map(position));
        }
    }
    verdict
}

fn position(object: Value<'_>) -> Option<usize> {
    str::from_utf8(object.name()).ok()?.split_once('.')?.0.parse().ok()
}

fn veil_casts(repair: &Repair<'_>, verdict: &Verdict) {
    let judged = objects(repair.module).enumerate().map(|(position, object)| {
        let is_variable = object.as_variable().is_some();
        (object, verdict.objects.contains(&position) || (is_variable && verdict.every_variable))
    });
    let judged: FxHashMap<_, _> = judged.collect();
    let is_at_risk = |cast| {
        segment_cast(cast).is_some_and(|space| {
            let otherwise = if space == AddressSpace::LDS { verdict.lds } else { verdict.stack };
            judged.get(&base(cast)).copied().unwrap_or(otherwise)
        })
    };
    for each in repair.module.instructions().collect::<Vec<_>>() {
        if is_at_risk(*each) {
            let users: Vec<_> = users(*each).collect();
            let veiled = veil(repair, each.following().expect("it is no terminator"), *each);
            users.into_iter().for_each(|user| user.replace_operand(*each, veiled));
        }
        for operand in each.operands().filter(|&it| constants::casts(it).any(is_at_risk)) {
            constants::veil_casts(repair, each, operand);
        }
    }
}
