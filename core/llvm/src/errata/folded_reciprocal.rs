//! `llvm.amdgcn.rcp` of a constant is folded exactly, but for a `float` the instruction takes a
//! subnormal for zero, as its operand and as its result.
//!
//! The optimiser may find any operand to be constant, but leaves a `strictfp` call alone. So the calls
//! have that mark while it runs, and those that it could rightly have folded are folded afterwards.
//! The selector folds too, so it gets a hidden operand wherever it could find a wrong one.
//!
//! The device libraries are exempt: they promise an error bound, which an exact reciprocal meets.

use super::{Erratum, Remedy, Repair, Stage, Surroundings, every_gpu, flow};
use crate::api::{AttributeKind, Function, Instruction, Module, TypeShape, Value, opcode};

pub const BEFORE_OPTIMISER: Erratum = Erratum {
    name: "folded-reciprocal",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Unoptimised,
    remedy: Remedy::Instruction(&[opcode::CALL], |repair, call| {
        let is_exempt = || call.function().name().starts_with(b"__ocml_");
        if is_reciprocal(call) && !folds_rightly(call) && !is_exempt() {
            call.set_keyword(repair.module, MARK);
        }
    }),
};

pub const AFTER_OPTIMISER: Erratum =
    Erratum { stage: Stage::Optimised, remedy: Remedy::Module(fold_rest), ..BEFORE_OPTIMISER };

pub const BEFORE_CODE_GENERATOR: Erratum = Erratum {
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::CALL], hide_constant),
    ..BEFORE_OPTIMISER
};

const MARK: &str = "strictfp";
/// One reciprocal's result may make the next one's operand constant.
const MAX_ROUNDS: usize = 16;
/// Of the instructions that make an operand.
const MAX_SEARCHED: usize = 256;

fn fold_rest(module: &mut Module, around: Surroundings<'_>) -> Result<(), String> {
    const FOLD: &str = "instcombine<no-verify-fixpoint>";
    let mut positions: Vec<_> = (0..module.functions().count()).collect();
    for _ in 0..if around.settings.optimises() { MAX_ROUNDS } else { 0 } {
        let functions: Vec<_> = module.functions().collect();
        positions
            .retain(|&at| !functions[at].has("optnone") && unmark(functions[at], folds_rightly));
        if positions.is_empty() {
            break;
        }
        let passes = format!("{FOLD},sccp,simplifycfg,{FOLD}");
        around.machine.run_function_passes(module, &positions, &passes)?;
    }
    module.functions().for_each(|function| _ = unmark(function, |_| true));
    Ok(())
}

/// Whether there was any such call. In a `strictfp` function the marks are the user's own.
fn unmark(function: Function<'_>, is_chosen: fn(Instruction<'_>) -> bool) -> bool {
    let is_marked = |call: Instruction<'_>| {
        AttributeKind::named(MARK).is_some_and(|mark| call.keyword(mark).is_some())
    };
    let calls = function.instructions().filter(|&it| is_reciprocal(it) && is_marked(it));
    let chosen: Vec<_> = calls.filter(|&call| is_chosen(call) && !function.has(MARK)).collect();
    chosen.iter().for_each(|call| call.remove_attribute(MARK));
    !chosen.is_empty()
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
            let stores =
                flow::accesses(value).into_iter().filter(|it| it.opcode() == opcode::STORE);
            Some(stores.filter_map(|store| store.operand(0)).collect())
        }
        opcode::CALL => {
            let is_pure = made.intrinsic().is_some() && made.argument_count() > 0;
            is_pure.then(|| made.arguments().collect())
        }
        opcode::PHI if made.operands().len() > 1 => None,
        _ => Some(made.operands().collect()),
    }
}
