//! Makes the repairs of uniformity. None changes what any lane computes.
//!
//! They run before the pointer edits, and delete nothing, so the values that those name stay valid.

use wavesmith_ir::repair::Remedy;

use crate::api::{Builder, Function, Instruction, Module, Type, TypeShape, Value, opcode};

/// Values of `LLVMOpcode` and `LLVMIntPredicate`.
const OR: i32 = 24;
const XOR: i32 = 25;
const TRUNC: i32 = 30;
const ZEXT: i32 = 31;
const BITCAST: i32 = 41;
const EQUAL: i32 = 32;

const FIRST_LANE: &[u8] = b"llvm.amdgcn.readfirstlane";
/// The most that [`from_words`] adds.
const MAX_CASTS: usize = 2;

/// `values` holds the function's arguments and instructions, by [`wavesmith_ir::view::ValueId`].
pub fn apply<'m>(module: &'m Module, values: &[Value<'m>], at: Instruction<'m>, remedy: &Remedy) {
    let operand =
        |index: u32| at.operand(index as usize).expect("repairs name operands that exist");
    match remedy {
        Remedy::HideOperand(index) if at.opcode() == opcode::PHI => {
            let source = at.incoming_blocks().nth(*index as usize).expect("it has that operand");
            let hidden =
                hide(module, &Builder::before(module, source.terminator()), operand(*index));
            set_operand(at, *index, hidden);
        }
        Remedy::HideOperand(index) => {
            set_operand(at, *index, hide(module, &Builder::before(module, at), operand(*index)));
        }
        Remedy::HideResult(uses) => {
            let mut later = std::iter::successors(at.following(), |each| each.following());
            let next = later.find(|each| each.opcode() != opcode::PHI);
            let builder = Builder::before(module, next.expect("a terminator is not hidden"));
            let hidden = hide(module, &builder.located_at(at), *at);
            for &(user, index) in uses {
                let user = values[user.as_u32() as usize].as_instruction().expect("a user is one");
                // Another repair may have hidden it there already, further down.
                if user.operand(index as usize) == Some(*at) {
                    set_operand(user, index, hidden);
                }
            }
        }
        Remedy::ReadFirstLane(operands) => {
            for &index in operands {
                // LLVM drops a needless read only in the block that computes the value.
                let elsewhere = operand(index)
                    .as_instruction()
                    .filter(|source| source.block() != at.block() && source.following().is_some());
                let place = elsewhere.map_or(at, |source| source.block().terminator());
                let builder = Builder::before(module, place);
                let first =
                    first_lane(module, &builder, to_words(module, &builder, operand(index)));
                set_operand(at, index, from_words(module, &builder, first, operand(index).ty()));
            }
        }
        Remedy::RepeatForEachValue(operands) => repeat(module, at, operands),
    }
}

/// Whether any operand of its assembly is as [`Remedy::ReadFirstLane`] leaves one.
pub fn reads_lane_for_assembly(function: Function<'_>) -> bool {
    let is_assembly = |call: &Instruction<'_>| {
        call.is_call() && call.operands().next_back().and_then(Value::as_assembly).is_some()
    };
    let mut operands = function.instructions().filter(is_assembly).flat_map(|call| call.operands());
    operands.any(|operand| {
        let mut casts = std::iter::successors(operand.as_instruction(), |each| {
            let is_cast = matches!(each.opcode(), TRUNC | BITCAST | opcode::INT_TO_PTR);
            each.operand(0).filter(|_| is_cast)?.as_instruction()
        })
        .take(MAX_CASTS + 1);
        casts.any(|each| each.callee().and_then(Function::intrinsic) == Some(FIRST_LANE))
    })
}

/// A block that a phi lists twice must bring the same value both times.
fn set_operand<'m>(user: Instruction<'m>, index: u32, value: Value<'m>) {
    if user.opcode() != opcode::PHI {
        return user.set_operand(index as usize, value);
    }
    let source = user.incoming_blocks().nth(index as usize);
    for (index, _) in user.incoming_blocks().enumerate().filter(|&(_, each)| Some(each) == source) {
        user.set_operand(index, value);
    }
}

/// The same value, which LLVM takes for divergent.
fn hide<'m>(module: &'m Module, builder: &Builder<'m>, value: Value<'m>) -> Value<'m> {
    let (ty, word) = (value.ty(), module.int_type(32));
    let is_number = |ty: Type<'m>| {
        matches!(
            ty.shape(),
            TypeShape::Int(8 | 16 | 32 | 64) | TypeShape::Float(..=64) | TypeShape::BFloat
        )
    };
    let fits = match ty.shape() {
        TypeShape::Int(bits @ ..32) if bits != 8 && bits != 16 => {
            let wide = builder.vector_copy(builder.cast(ZEXT, value, word));
            return builder.cast(TRUNC, wide, ty);
        }
        TypeShape::Vector(element, _) => is_number(element),
        TypeShape::Pointer(_) => module.layout().store_size(ty) <= 8,
        _ => is_number(ty),
    };
    if fits && matches!(module.layout().store_size(ty), 1 | 2 | 4 | 8 | 12 | 16 | 32 | 64) {
        let words = builder.vector_copy(to_words(module, builder, value));
        return from_words(module, builder, words, ty);
    }
    // No register class holds it, but a choice that LLVM cannot foresee diverges as well.
    builder.choose(is_hidden_zero(builder, word.constant(0)), value, ty.zero())
}

fn is_hidden_zero<'m>(builder: &Builder<'m>, word: Value<'m>) -> Value<'m> {
    builder.compare(EQUAL, builder.vector_copy(word), word.ty().constant(0))
}

/// An `i32` or a vector of them.
fn to_words<'m>(module: &'m Module, builder: &Builder<'m>, value: Value<'m>) -> Value<'m> {
    let (bytes, word) = (module.layout().store_size(value.ty()) as u32, module.int_type(32));
    let integer = module.int_type(8 * bytes);
    let value = match value.ty().shape() {
        TypeShape::Pointer(_) => builder.cast(opcode::PTR_TO_INT, value, integer),
        _ => value,
    };
    match bytes {
        ..=4 => builder.cast(ZEXT, builder.cast(BITCAST, value, integer), word),
        _ => builder.cast(BITCAST, value, word.vector(bytes / 4)),
    }
}

fn from_words<'m>(
    module: &'m Module,
    builder: &Builder<'m>,
    words: Value<'m>,
    ty: Type<'m>,
) -> Value<'m> {
    let bytes = module.layout().store_size(ty) as u32;
    let integer = module.int_type(8 * bytes);
    let bits = if bytes < 4 { builder.cast(TRUNC, words, integer) } else { words };
    match ty.shape() {
        TypeShape::Pointer(_) => {
            builder.cast(opcode::INT_TO_PTR, builder.cast(BITCAST, bits, integer), ty)
        }
        _ => builder.cast(BITCAST, bits, ty),
    }
}

fn first_lane<'m>(module: &'m Module, builder: &Builder<'m>, words: Value<'m>) -> Value<'m> {
    let callee = module.declare_intrinsic(FIRST_LANE, &[words.ty()]);
    builder.apply_convergent(callee.expect("LLVM has readfirstlane"), words)
}

/// ```text
/// pick:  first = readfirstlane(operand); br (operand == first), run, next
/// run:   result = call(first); br next
/// next:  br (came from run), rest, pick
/// ```
///
/// Both conditions are hidden. LLVM would otherwise put `operand` back in the place of `first`, and
/// move `run` out of the loop.
fn repeat<'m>(module: &'m Module, call: Instruction<'m>, operands: &[u32]) {
    let (rest, word) = (call.block(), module.int_type(32));
    let start = rest.split_before(module, call);
    let [pick, run, next] = [(); 3].map(|()| rest.insert_before(module));
    let at_end = |block| Builder::at_end_of(module, block).located_at(call);
    at_end(start).jump(pick);

    let builder = at_end(pick);
    let mut difference = word.constant(0);
    for &index in operands {
        let operand = call.operand(index as usize).expect("repairs name operands that exist");
        let words = to_words(module, &builder, operand);
        let first = first_lane(module, &builder, words);
        let mut bits = builder.binary(XOR, words, first);
        if bits.ty() != word {
            let any = module.declare_intrinsic(b"llvm.vector.reduce.or", &[bits.ty()]);
            bits = builder.apply(any.expect("LLVM has reductions"), bits);
        }
        difference = builder.binary(OR, bits, difference);
        call.set_operand(index as usize, from_words(module, &builder, first, operand.ty()));
    }
    builder.branch(is_hidden_zero(&builder, difference), run, next);

    at_end(run).jump(next);
    call.move_before(module, run.terminator());

    let builder = at_end(next);
    if call.is_used() {
        let result = builder.phi(call.ty());
        call.replace_uses_with(*result);
        result.add_incoming(*call, run);
        result.add_incoming(call.ty().zero(), pick);
    }
    let waits = builder.phi(word);
    waits.add_incoming(word.constant(0), run);
    waits.add_incoming(word.constant(1), pick);
    builder.branch(is_hidden_zero(&builder, *waits), rest, pick);
}
