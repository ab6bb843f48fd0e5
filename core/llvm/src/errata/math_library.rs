//! The code generator has no library to call, so it fails on `llvm.tan`, `llvm.sin.f64` and the like.
//!
//! Each becomes a call of ROCm's `ocml` library, where that is at hand, an element at a time. So
//! does an exact `llvm.pow`, which the code generator only approximates. A call in `ocml` itself
//! stays, since it may be what that very function is made of.

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{self, Instruction, TypeShape, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "math-library",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Parsed,
    remedy: Remedy::Instruction(&[opcode::CALL], supply),
};

/// Whether an intrinsic is one that the library has, for some type.
pub fn is_in_math_library(intrinsic: &str) -> bool {
    let operation = intrinsic.strip_prefix("llvm.").unwrap_or_default();
    [ALWAYS, LOGARITHMS_AND_SINES, EXPONENTIALS, &["sincos", "sincospi", "pow", "powi"]]
        .iter()
        .any(|list| list.contains(&operation))
}

const ALWAYS: &[&str] = &["tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh"];
/// These two are missing for `double` alone.
const LOGARITHMS_AND_SINES: &[&str] = &["log", "log2", "log10", "sin", "cos"];
const EXPONENTIALS: &[&str] = &["exp", "exp2", "exp10"];

fn supply<'m>(repair: &Repair<'m>, call: Instruction<'m>) {
    let Some(operation) = call.intrinsic().and_then(|name| name.strip_prefix("llvm.")) else {
        return;
    };
    let arguments: Vec<_> = call.arguments().collect();
    let Some(ty) = arguments.first().map(|first| first.ty()) else { return };
    let bits = match ty.scalar().shape() {
        TypeShape::Float(bits @ (16 | 32 | 64)) => bits,
        TypeShape::BFloat => 32,
        _ => return,
    };
    let is_double = bits == 64;
    let functions: &[&str] = match operation {
        _ if ALWAYS.contains(&operation) => &[operation],
        _ if is_double && LOGARITHMS_AND_SINES.contains(&operation) => &[operation],
        _ if is_double && EXPONENTIALS.contains(&operation) && api::oldest_faults() < 23 => {
            &[operation]
        }
        "sincos" if is_double => &["sin", "cos"],
        "sincospi" => &["sinpi", "cospi"],
        "modf" => return repair.replace(call, split_off_fraction(repair, call, arguments[0])),
        "pow" | "powi" if !is_double && call.may_approximate() => return,
        "pow" if !is_folded(repair, call, arguments[1]) => &["pow"],
        "powi"
            if arguments[1].ty().integer_bits() <= Some(32)
                && !super::power::is_multiplied(call) =>
        {
            &["pown"]
        }
        _ => return,
    };
    let names: Vec<_> = functions.iter().map(|each| format!("__ocml_{each}_f{bits}")).collect();
    let is_at_hand = |name: &String| {
        let own = repair.module.function(name.as_bytes());
        own.is_some_and(|own| !own.is_declaration()) || (repair.is_offered)(name)
    };
    if call.function().name().starts_with(b"__ocml_") || !names.iter().all(is_at_hand) {
        return;
    }
    let compute = |name: &String| {
        repair.for_each_element(call, ty, &arguments, |each| call_library(repair, call, name, each))
    };
    let result = match names.iter().map(compute).collect::<Vec<_>>()[..] {
        [first, second] => pair(repair, call, first, second),
        ref results => results[0],
    };
    repair.replace(call, result);
}

/// Whether the optimiser will make something cheaper of a power.
fn is_folded(repair: &Repair<'_>, call: Instruction<'_>, exponent: Value<'_>) -> bool {
    let elements = exponent.constant_elements();
    let is_simple = |exponent: f64| [-1.0, 0.0, 0.5, 1.0, 2.0].contains(&exponent);
    repair.settings.optimises()
        && !call.function().has("optnone")
        && elements.first().and_then(|first| first.as_float()).is_some_and(is_simple)
        && elements.iter().all(|each| *each == elements[0])
}

/// The library has nothing for `bfloat`, which is computed as `float`, nor for a narrow exponent.
fn call_library<'m>(
    repair: &Repair<'m>,
    before: Instruction<'m>,
    name: &str,
    arguments: &[Value<'m>],
) -> Value<'m> {
    let widen = |&value: &Value<'m>| match value.ty().shape() {
        TypeShape::BFloat => repair.insert(before, &[value], "%wide = fpext bfloat %a to float"),
        TypeShape::Int(bits @ ..32) => {
            repair.insert(before, &[value], &format!("%wide = sext i{bits} %a to i32"))
        }
        _ => value,
    };
    let wide: Vec<_> = arguments.iter().map(widen).collect();
    let typed = |(value, name): (&Value<'_>, char)| format!("{} %{name}", value.ty().print());
    let list = wide.iter().zip('a'..).map(typed).collect::<Vec<_>>().join(", ");
    let signature = format!("{} @{name}({list})", wide[0].ty().print());
    let result =
        repair.insert(before, &wide, &format!("declare {signature}\n%math = call {signature}"));
    match arguments[0].ty().shape() {
        TypeShape::BFloat => {
            repair.insert(before, &[result], "%brief = fptrunc float %a to bfloat")
        }
        _ => result,
    }
}

/// `modf` needs no library.
fn split_off_fraction<'m>(repair: &Repair<'m>, call: Instruction<'m>, x: Value<'m>) -> Value<'m> {
    let (ty, truth) = (x.ty().print(), x.ty().with_element(repair.module.int_type(1)).print());
    let whole = repair.insert(call, &[x], &format!("%whole = call {ty} @llvm.trunc({ty} %a)"));
    let ir = format!(
        "%rest = fsub {ty} %a, %b
         %is.whole = fcmp oeq {ty} %a, %b
         %size = select {truth} %is.whole, {ty} zeroinitializer, {ty} %rest
         %fraction = call {ty} @llvm.copysign({ty} %size, {ty} %a)"
    );
    pair(repair, call, repair.insert(call, &[x, whole], &ir), whole)
}

fn pair<'m>(
    repair: &Repair<'m>,
    call: Instruction<'m>,
    first: Value<'m>,
    second: Value<'m>,
) -> Value<'m> {
    let (both, one) = (call.ty().print(), first.ty().print());
    let ir = format!(
        "%half = insertvalue {both} poison, {one} %a, 0
         %both = insertvalue {both} %half, {one} %b, 1"
    );
    repair.insert(call, &[first, second], &ir)
}
