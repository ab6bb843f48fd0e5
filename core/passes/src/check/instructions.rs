//! Checks single instructions.

use wavesmith_ir::{
    Code, Diagnostic, Phrase,
    call_graph::direct_callee,
    say,
    view::{AddressSpace, CastOp, ConstantKind, Function, Module, Opcode, Type, TypeKind, Value},
};

use super::Check;

type Problem = Option<(Code, Phrase)>;

pub(super) fn check_input(check: &mut Check<'_>) {
    each_instruction(check, |module, function, value| {
        mismatched_call(module, value).or_else(|| scalable_vector(module, function, value)).or_else(
            || match value.opcode {
                Opcode::Cast(CastOp::AddressSpace) => {
                    let from = module.type_of(function, value.operands[0]);
                    impossible_cast(module, from, &module.types[value.ty])
                }
                _ => None,
            },
        )
    });
    let module = check.module;
    for (id, function) in check.functions() {
        let is_mistyped = |(_, value): &(_, &Value)| {
            module.callee(value).is_some() && direct_callee(module, value).is_none()
        };
        // Only a warning: C allows it where the two types are passed alike.
        if let Some((at, call)) = function.values.iter().find(is_mistyped) {
            let callee =
                module.callee(call).map(|id| module.functions[id].name()).unwrap_or_default();
            let message = say::mistyped_call(function.name(), callee);
            let finding = Diagnostic::warning(Code::UndefinedBehaviour, message);
            check.report(finding.at_instruction(module, id, at));
        }
    }
    for (id, constant) in &module.constants {
        if let ConstantKind::Expression { opcode: Opcode::Cast(CastOp::AddressSpace), operands } =
            &constant.kind
            && check.reach.constants.contains(id)
        {
            let from = &module.types[module.constants[operands[0]].ty];
            if let Some((code, problem)) = impossible_cast(module, from, &module.types[constant.ty])
            {
                check.report(Diagnostic::error(code, say::constant_does(&problem)));
            }
        }
    }
}

pub(super) fn check_survivors(check: &mut Check<'_>) {
    each_instruction(check, |module, function, value| {
        if value.opcode == Opcode::VaArg {
            let problem = say::uses_va_arg();
            return Some((Code::Unsupported, problem));
        }
        let space = module.type_of(function, value.operands[value.address_index()?]).space()?;
        (space > AddressSpace::BUFFER_STRIDED_POINTER)
            .then(|| (Code::AddressSpace, say::accesses_unknown_space(space)))
    });
}

fn each_instruction(check: &mut Check<'_>, find: impl Fn(&Module, &Function, &Value) -> Problem) {
    let module = check.module;
    for (id, function) in check.functions() {
        let mut last = None;
        for (at, value) in function.instructions() {
            let problem = find(module, function, value);
            if let Some((code, text)) = problem.as_ref().filter(|_| problem != last) {
                let finding = Diagnostic::error(*code, say::function_does(function.name(), text));
                check.report(finding.at_instruction(module, id, at));
                last = problem;
            }
        }
    }
}

fn mismatched_call(module: &Module, value: &Value) -> Problem {
    let Opcode::Call(call) = &value.opcode else { return None };
    let callee = &module.functions[module.callee(value)?];
    if callee.intrinsic.is_some() || call.calling_convention == callee.calling_convention {
        return None;
    }
    let problem = say::mismatches_convention(
        callee.name(),
        call.calling_convention.keyword(),
        callee.calling_convention.keyword(),
    );
    Some((Code::CallingConvention, problem))
}

fn scalable_vector(module: &Module, function: &Function, value: &Value) -> Problem {
    let mut operands = value.operands.iter().map(|&operand| module.type_of(function, operand));
    (module.types[value.ty].scalable || operands.any(|ty| ty.scalable))
        .then(|| (Code::Unsupported, say::uses_scalable_vector()))
}

fn impossible_cast(module: &Module, from: &Type, to: &Type) -> Problem {
    let space = |ty: &Type| match ty.kind {
        TypeKind::Vector { element, .. } => module.types[element].space(),
        _ => ty.space(),
    };
    let (from, to) = (space(from)?, space(to)?);
    // LDS and private memory are windows in the flat space alone, and GDS is not even that.
    let is_window = |space| space == AddressSpace::LDS || space == AddressSpace::PRIVATE;
    let reaches = |one, other| {
        one != AddressSpace::REGION && (!is_window(one) || other == AddressSpace::FLAT)
    };
    (!reaches(from, to) || !reaches(to, from)).then(|| {
        let problem = say::casts_impossibly(from.0, to.0, from, to);
        (Code::AddressSpace, problem)
    })
}
