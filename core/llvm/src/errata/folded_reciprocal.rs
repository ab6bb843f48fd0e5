//! `llvm.amdgcn.rcp` of a constant is folded exactly, but for a `float` the instruction takes a
//! subnormal for zero, as its operand and as its result.
//!
//! The optimiser may find any operand to be constant, but leaves a `strictfp` call alone. So the calls
//! have that mark while it runs. If it then would have folded some, and all of those rightly, it runs
//! again without the marks. The selector folds too, so it gets a hidden operand wherever it could
//! find a wrong one.
//!
//! The device libraries are exempt: they promise an error bound, which an exact reciprocal meets.

use wavesmith_ir::view::AddressSpace;

use super::{Erratum, Remedy, Repair, Stage, Surroundings, every_gpu, flow};
use crate::api::{AttributeKind, Function, Instruction, Module, TypeShape, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "folded-reciprocal",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::CALL], hide_constant),
};

const MARK: &str = "strictfp";
/// One reciprocal's result may make the next one's operand constant.
const MAX_ROUNDS: usize = 64;
/// Of the instructions that make an operand.
const MAX_SEARCHED: usize = 256;

/// Before the optimiser. Returns whether there was any call to mark.
pub fn mark(module: &Module) -> bool {
    let calls: Vec<_> = doubtful(module).collect();
    calls.iter().for_each(|call| call.set_keyword(module, MARK));
    !calls.is_empty()
}

/// After the optimiser. Returns whether the marks were needless and have cost something, so that it
/// should start again without them.
pub fn unmark(module: &mut Module, around: Surroundings<'_>) -> Result<bool, String> {
    if module.functions().flat_map(marked).any(is_held_back) {
        around.be_alone()?;
        let is_settled = fold_harmless(module, around)?;
        if is_settled && !module.functions().flat_map(marked).any(may_get_constant) {
            return Ok(true);
        }
    }
    module.functions().flat_map(marked).for_each(|call| call.remove_attribute(MARK));
    Ok(false)
}

/// A call with a constant operand may have been merged with another, and then has a choice of them.
fn may_get_constant(call: Instruction<'_>) -> bool {
    fn choices(operand: Value<'_>) -> Vec<Value<'_>> {
        match operand.operation() {
            Some(opcode::FNEG | opcode::FREEZE) => operand.operands().collect(),
            _ => flow::options(operand),
        }
    }
    flow::finds(call.operand(0), choices, |operand| operand.as_float().is_some())
}

fn doubtful(module: &Module) -> impl Iterator<Item = Instruction<'_>> {
    let own = module.functions().filter(|each| !each.name().starts_with(b"__ocml_"));
    own.flat_map(reciprocals).filter(|&call| !folds_rightly(call))
}

/// In a `strictfp` function the marks are the user's own, and nothing is folded.
fn reciprocals(function: Function<'_>) -> impl Iterator<Item = Instruction<'_>> {
    function.instructions().filter(move |&each| is_reciprocal(each) && !function.has(MARK))
}

fn marked(function: Function<'_>) -> impl Iterator<Item = Instruction<'_>> {
    reciprocals(function).filter(|&call| is_marked(call))
}

fn is_marked(call: Instruction<'_>) -> bool {
    AttributeKind::named(MARK).is_some_and(|mark| call.keyword(mark).is_some())
}

/// Whether its mark has kept it from being folded, or merged with a library's call.
fn is_held_back(call: Instruction<'_>) -> bool {
    let operand = call.operand(0).expect("it has one");
    let is_twin = |other: Instruction<'_>| is_reciprocal(other) && !is_marked(other);
    folds_rightly(call)
        || operand.is_constant()
        || operand.users().take(MAX_SEARCHED).filter_map(Value::as_instruction).any(is_twin)
}

/// Returns whether it came to an end.
fn fold_harmless(module: &mut Module, around: Surroundings<'_>) -> Result<bool, String> {
    const PASSES: &str = "instcombine<no-verify-fixpoint>,sccp,simplifycfg,sroa,early-cse";
    for _ in 0..MAX_ROUNDS {
        let mut positions = Vec::new();
        for (position, function) in module.functions().enumerate() {
            let calls: Vec<_> = marked(function).filter(|&call| folds_rightly(call)).collect();
            calls.iter().for_each(|call| call.remove_attribute(MARK));
            positions.extend((!calls.is_empty() && !function.has("optnone")).then_some(position));
        }
        if positions.is_empty() {
            return Ok(true);
        }
        around.machine.run_function_passes(module, &positions, PASSES)?;
    }
    Ok(false)
}

fn hide_constant<'m>(repair: &Repair<'m>, call: Instruction<'m>) {
    if is_reciprocal(call) && !folds_rightly(call) && call.operand(0).is_some_and(may_turn_constant)
    {
        repair.hide_operand(call, 0, 32);
    }
}

fn is_reciprocal(call: Instruction<'_>) -> bool {
    call.intrinsic() == Some("llvm.amdgcn.rcp") && matches!(call.ty().shape(), TypeShape::Float(32))
}

/// Its operand is a harmless constant, or a square root, which is never extreme and joins it in an `rsq`.
fn folds_rightly(call: Instruction<'_>) -> bool {
    let is_flushed = |number: f32| number.is_subnormal() || number.recip().is_subnormal();
    let operand = call.operand(0).expect("it has one");
    let maker = operand.as_instruction().and_then(Instruction::intrinsic);
    operand.as_float().is_some_and(|number| !is_flushed(number as f32))
        || matches!(maker, Some("llvm.sqrt" | "llvm.amdgcn.sqrt"))
}

/// Whether it is computed from constants alone, as it can be where no optimiser has run.
fn may_turn_constant(operand: Value<'_>) -> bool {
    let (mut found, mut next) = (vec![operand], 0);
    while let Some(&each) = found.get(next) {
        next += 1;
        let Some(inputs) = inputs(each).filter(|_| next <= MAX_SEARCHED) else { return false };
        for input in inputs {
            if !found.contains(&input) {
                found.push(input);
            }
        }
    }
    true
}

/// What decides a value, or what an address holds. `None` if only the running program knows.
fn inputs(value: Value<'_>) -> Option<Vec<Value<'_>>> {
    if let Some(variable) = value.as_variable() {
        return (variable.is_read_only() && !variable.is_externally_initialized()).then(Vec::new);
    }
    let Some(made) = value.as_instruction() else {
        let parts = value.expression_opcode().map(|_| value.operands().collect());
        return value.is_constant().then(|| parts.unwrap_or_default());
    };
    match made.opcode() {
        opcode::ALLOCA => {
            let stores = flow::accesses(value, MAX_SEARCHED)?
                .into_iter()
                .filter(|it| it.opcode() == opcode::STORE);
            Some(stores.filter_map(|store| store.operand(0)).collect())
        }
        opcode::CALL => {
            let is_pure = made.intrinsic().is_some() && made.argument_count() > 0;
            is_pure.then(|| made.arguments().collect())
        }
        // Whichever element is written, all may be the same.
        opcode::INSERT_ELEMENT => Some(made.operands().take(2).collect()),
        opcode::GEP if value.ty().space() == Some(AddressSpace::PRIVATE) => {
            Some(made.operands().take(1).collect())
        }
        opcode::PHI if made.operands().len() > 1 => None,
        _ => Some(made.operands().collect()),
    }
}
