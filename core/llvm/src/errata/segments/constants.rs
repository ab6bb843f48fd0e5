//! A constant cannot be veiled, so one that holds a cast from a segment becomes instructions.

use super::{Repair, segment_cast, veil};
use crate::api::{Builder, Instruction, TypeShape, Value, opcode};

/// Constants share their parts, so a small one can stand for a vast tree.
const MAX_PARTS: usize = 256;

/// The expressions and aggregates that make up an operand, itself among them if it is one.
pub fn parts(operand: Value<'_>) -> Vec<Value<'_>> {
    let mut found = Vec::from_iter(Some(operand).filter(is_compound));
    let mut next = 0;
    while let Some(each) = found.get(next).copied().filter(|_| found.len() < MAX_PARTS) {
        found.extend(each.operands().filter(is_compound));
        next += 1;
    }
    found
}

/// Those of its parts that are casts from a segment.
pub fn casts(operand: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    parts(operand).into_iter().filter(|&part| segment_cast(part).is_some())
}

pub fn holds_cast(operand: Value<'_>) -> bool {
    casts(operand).next().is_some()
}

/// Veils the casts in a constant operand. That is done at the function's start, so it serves a phi too.
pub fn veil_casts<'m>(repair: &Repair<'m>, user: Instruction<'m>, operand: Value<'m>) {
    let first = user.function().instructions().next().expect("it has a body");
    let mut budget = MAX_PARTS;
    user.replace_operand(operand, rebuild(repair, first, operand, &mut budget));
}

fn is_compound(value: &Value<'_>) -> bool {
    value.expression_opcode().is_some() || value.is_aggregate()
}

fn rebuild<'m>(
    repair: &Repair<'m>,
    before: Instruction<'m>,
    constant: Value<'m>,
    budget: &mut usize,
) -> Value<'m> {
    if segment_cast(constant).is_some() {
        return veil(repair, before, constant);
    }
    if *budget == 0 || !holds_cast(constant) {
        return constant;
    }
    *budget -= 1;
    let parts: Vec<_> = constant.operands().map(|it| rebuild(repair, before, it, budget)).collect();
    let (builder, ty) = (Builder::before(repair.module, before), constant.ty());
    let write = |ir: String| repair.insert(before, &parts, &format!("%value = {ir}"));
    let changed = (0..).zip(constant.operands().zip(parts.clone())).filter(|(_, (a, b))| a != b);
    match constant.expression_opcode() {
        Some(opcode::GEP) => builder.gep_like(constant, parts[0]),
        Some(opcode::PTR_TO_INT) => {
            write(format!("ptrtoint {} %a to {}", parts[0].ty().print(), ty.print()))
        }
        Some(opcode::ADD) => write(format!("add {} %a, %b", ty.print())),
        Some(opcode::SUB) => write(format!("sub {} %a, %b", ty.print())),
        // LLVM infers nothing through the others.
        Some(_) => constant,
        None => changed.fold(constant, |whole, (index, (_, part))| match ty.shape() {
            TypeShape::Vector(..) => repair.with_element(before, whole, index, part),
            _ => builder.with_member(whole, index, part),
        }),
    }
}
