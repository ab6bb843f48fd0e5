//! Finds the instructions that the code generator fails on, so that a refusal can name them.
//!
//! LLVM's own words for that are about its selection graph. Once a unit has failed, one instruction
//! of each kind is compiled by itself, so no table has to say what each engine and GPU can do, and
//! a unit that compiles pays nothing.

use rustc_hash::FxHashSet;
use wavesmith_ir::{
    Code, Diagnostic, Phrase, diagnostic::any_error, gpu::Gpu, say, view::AddressSpace,
};

use crate::{
    api::{
        self, Block, FileType, Function, Instruction, Module, TargetMachine, Type, TypeShape,
        Value, opcode,
    },
    messages, quote,
};

/// Each costs a few trial compiles.
const MAX_BLAMED: usize = 16;

/// The prefixes of other processors' intrinsics.
const OTHER_TARGETS: [&str; 9] =
    ["nvvm", "spv", "dx", "x86", "aarch64", "arm", "ppc", "riscv", "wasm"];

/// `survives` runs work that may crash, and says whether that returned true.
pub fn blame<E>(
    module: &Module,
    machine: &TargetMachine,
    gpu: &Gpu,
    survives: impl Fn(&dyn Fn() -> bool) -> Result<bool, E>,
) -> Result<Vec<Diagnostic>, E> {
    let compiles = |fill: &dyn Fn(&Module)| {
        survives(&|| {
            let mut trial = module.empty_like();
            fill(&trial);
            matches!(machine.emit(&mut trial, FileType::Object, u64::MAX), Ok(Ok(_)))
                && !any_error(&messages::take(module.context()))
        })
    };
    let isolate = |trial: &Module, suspects: &[Instruction<'_>]| {
        suspects.iter().for_each(|&each| trial.isolate(each, |operand| is_fixed(each, operand)));
    };
    let suspects = suspects(module);
    let (mut pending, mut blamed) = (vec![&suspects[..]], Vec::new());
    while let Some(group) = pending.pop().filter(|_| blamed.len() < MAX_BLAMED) {
        match group {
            [] => {}
            _ if compiles(&|trial| isolate(trial, group))? => {}
            [first, ..] if !compiles(&|trial| _ = trial.add_stub(first.function(), []))? => {
                let function = first.function();
                let refusal = function_refusal(function, gpu);
                if blamed.last() != Some(&refusal) {
                    blamed.push(refusal);
                }
                let own = group.iter().take_while(|each| each.function() == function).count();
                pending.push(&group[own..]);
            }
            [culprit] => blamed.push(refusal(module, *culprit, gpu)),
            _ => pending.extend(<[_; 2]>::from(group.split_at(group.len() / 2)).iter().rev()),
        }
    }
    if blamed.is_empty() {
        blamed.extend(module.functions().filter_map(label_refusal).take(MAX_BLAMED));
    }
    Ok(blamed)
}

/// A block's address cannot leave its function for a trial. Where there was an `indirectbr`, the
/// addresses are numbers by now.
fn label_refusal(function: Function<'_>) -> Option<Diagnostic> {
    function.blocks().skip(1).find_map(Block::address)?;
    let name = String::from_utf8_lossy(function.name());
    let message = say::label_never_jumped_to(&name);
    let advice = say::number_the_label();
    Some(Diagnostic::error(Code::Unsupported, message).in_function(&name).note(advice))
}

/// The first instruction of each kind that can stand alone. LLVM's complaints about assembly and
/// the size of the stack are in the user's terms already.
fn suspects<'m>(module: &'m Module) -> Vec<Instruction<'m>> {
    let can_stand_alone = |each: &Instruction<'_>| {
        !each.is_terminator()
            && !matches!(each.opcode(), opcode::PHI | opcode::ALLOCA)
            && each.operands().all(|operand| operand.as_assembly().is_none())
            && !each
                .operands()
                .chain([**each])
                .any(|value| matches!(value.ty().shape(), TypeShape::Token))
            && (!each.is_call() || !each.is_must_tail())
            && each.intrinsic().is_none_or(|name| !name.starts_with("llvm.lifetime."))
    };
    let mut seen = FxHashSet::default();
    let is_new = |&each: &Instruction<'m>| {
        let is_amdgpu = each.intrinsic().is_some_and(|name| name.starts_with("llvm.amdgcn."));
        let shape = |operand: Value<'m>| {
            let is_constant = is_fixed(each, operand);
            let counts = operand.as_function().is_some() || (is_amdgpu && is_constant);
            (operand.ty(), is_constant, counts.then_some(operand))
        };
        let atomic = atomic_size(module, each).map(|_| {
            let operation = (each.opcode() == opcode::ATOMIC_RMW).then(|| each.atomic_operation());
            (each.access_alignment(), operation)
        });
        let scope = (atomic.is_some() || each.opcode() == opcode::FENCE).then(|| each.scope());
        let operands: Vec<_> = each.operands().map(shape).collect();
        seen.insert((each.opcode(), each.ty(), operands, atomic, scope))
    };
    module.instructions().filter(can_stand_alone).filter(is_new).collect()
}

/// A constant that names no symbol may be an immediate, or what makes an operation simple.
fn is_fixed(user: Instruction<'_>, operand: Value<'_>) -> bool {
    let is_plain =
        |part: Value<'_>| part.ty().element_space().is_none() && part.operands().len() == 0;
    matches!(operand.ty().shape(), TypeShape::Metadata)
        || (operand.is_constant()
            && user.opcode() != opcode::STORE
            && operand.constant_elements().into_iter().all(is_plain))
}

/// The bytes that an atomic access takes.
fn atomic_size(module: &Module, each: Instruction<'_>) -> Option<u64> {
    let value = match each.opcode() {
        opcode::LOAD => *each,
        opcode::STORE => each.operand(0)?,
        opcode::ATOMIC_RMW | opcode::CMPXCHG => each.operand(1)?,
        _ => return None,
    };
    each.access(module).atomic.then(|| module.layout().store_size(value.ty()))
}

/// For a function that fails even with nothing in it.
fn function_refusal(function: Function<'_>, gpu: &Gpu) -> Diagnostic {
    let name = String::from_utf8_lossy(function.name());
    let message = say::function_not_compilable(
        &name,
        function.calling_convention().keyword(),
        api::version()[0],
        gpu,
    );
    let advice = say::drop_cpu_attributes();
    Diagnostic::error(Code::Unsupported, message).in_function(&name).note(advice)
}

fn refusal(module: &Module, culprit: Instruction<'_>, gpu: &Gpu) -> Diagnostic {
    let name = culprit.intrinsic().unwrap_or_default();
    let is_target_intrinsic = name.starts_with("llvm.amdgcn.");
    let (why, advice) = explain(module, culprit);
    let message = say::instruction_not_compilable(
        String::from_utf8_lossy(culprit.function().name()),
        quote::text_of(culprit),
        api::version()[0],
        gpu,
        &why,
    );
    let code = if is_target_intrinsic { Code::IllegalIntrinsic } else { Code::Unsupported };
    quote::place(Diagnostic::error(code, message).note(advice), culprit)
}

/// What to add to the message, and what to write in the instruction's place.
fn explain(module: &Module, culprit: Instruction<'_>) -> (Option<Phrase>, Phrase) {
    let types: Vec<_> =
        culprit.operands().chain([*culprit]).map(|each| each.ty().scalar()).collect();
    let find = |is_it: &dyn Fn(TypeShape<'_>) -> bool| {
        types.iter().copied().find(|ty| is_it(ty.shape())).map(Type::print)
    };
    let name = culprit.intrinsic().unwrap_or_default();
    let (why, advice) = if let Some(size) = atomic_size(module, culprit) {
        let alignment = culprit.access_alignment();
        if size > 8 {
            (Some(say::atomic_too_wide(size)), say::use_narrower_atomics())
        } else if u64::from(alignment) < size {
            (Some(say::atomic_misaligned(alignment, size)), say::align_atomic(size))
        } else {
            (None, say::use_other_atomic(say::use_known_scope()))
        }
    } else if culprit.opcode() == opcode::FENCE {
        (Some(say::no_such_scope()), say::use_known_scope())
    } else if name.split('.').nth(1).is_some_and(|prefix| OTHER_TARGETS.contains(&prefix)) {
        (Some(say::foreign_intrinsic()), say::compile_for_amdgcn())
    } else if culprit.is_call() && name.is_empty() {
        (None, say::call_plainly())
    } else if matches!(name, "llvm.ldexp" | "llvm.powi") && types[1].integer_bits() > Some(32) {
        (Some(say::wide_exponent(types[1].print())), say::clamp_exponent())
    } else if let Some(ty) = find(&|shape| matches!(shape, TypeShape::Float(65..))) {
        (Some(say::wide_float(ty)), say::use_double())
    } else if let Some(ty) = find(&|shape| matches!(shape, TypeShape::Int(65..))) {
        (Some(say::no_such_operation(ty)), say::build_from_i64())
    } else if crate::errata::is_in_math_library(name) {
        (Some(say::needs_math_library()), say::pass_math_library())
    } else if name.starts_with("llvm.experimental.constrained.") {
        (None, say::drop_strictfp())
    } else if let Some(ty) =
        find(&|shape| matches!(shape, TypeShape::BFloat | TypeShape::Float(16)))
    {
        (Some(say::no_such_operation(ty)), say::convert_to_float())
    } else if let Some(ty) =
        find(&|shape| matches!(shape, TypeShape::Pointer(space) if space > AddressSpace::PRIVATE || space == AddressSpace::REGION))
            .filter(|_| !name.starts_with("llvm.amdgcn."))
    {
        (Some(say::no_such_operation(ty)), say::use_global_or_words())
    } else if name.starts_with("llvm.amdgcn.") {
        (None, say::pass_words())
    } else {
        (None, say::simplify_operation())
    };
    (why.map(say::because), advice)
}
