//! OpenCL's `printf` copies a string in words, and forgets the terminator of one that fills its last
//! word. LLVM 22 then also puts the later arguments a word too early.
//!
//! Such a string gets one more character, and its conversion a precision that leaves that out.

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Instruction, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "printed-string",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Parsed,
    remedy: Remedy::Instruction(&[opcode::CALL], lengthen),
};

/// The letters at which LLVM takes a conversion to end, and that of `%%`.
const ENDINGS: &[u8] = b"cdieEfFgGaAosuxXp%";

fn lengthen<'m>(repair: &Repair<'m>, call: Instruction<'m>) {
    if !call.callee().is_some_and(|callee| callee.name() == b"printf" && callee.is_declaration()) {
        return;
    }
    let arguments: Vec<_> = call.arguments().collect();
    let Some(old) = arguments.first().and_then(|&format| text(format)) else { return };
    let replace = |index: usize, bytes: &[u8]| {
        call.set_operand(index, repair.module.add_string(arguments[index].ty(), bytes));
    };
    let (mut new, mut bytes, mut index) = (Vec::new(), old.iter().copied(), 0);
    while let Some(byte) = bytes.next() {
        new.push(byte);
        let start = new.len();
        let mut rest = bytes.by_ref().inspect(|&each| new.push(each));
        let Some(ending) =
            (byte == b'%').then(|| rest.find(|each| ENDINGS.contains(each))).flatten()
        else {
            continue;
        };
        index += usize::from(ending != b'%');
        let string = arguments.get(index).filter(|_| ending == b's').and_then(|&each| text(each));
        let Some(string) = string.filter(|each| !each.is_empty() && each.len() % 4 == 0) else {
            continue;
        };
        let conversion = new.split_off(start);
        let conversion = String::from_utf8_lossy(&conversion[..conversion.len() - 1]);
        let (width, most) = match conversion.split_once('.') {
            Some((width, precision)) => (width, precision.parse().unwrap_or(0)),
            None => (&*conversion, usize::MAX),
        };
        new.extend(format!("{width}.{}s", most.min(string.len())).bytes());
        replace(index, &[&string[..], b" "].concat());
    }
    if new != old {
        replace(0, &new);
    }
}

/// The constant string that it points to the start of.
fn text(pointer: Value<'_>) -> Option<Vec<u8>> {
    let variable = pointer.as_variable().filter(|variable| variable.is_read_only())?;
    let byte = |each: Value<'_>| each.as_unsigned().filter(|_| each.ty().integer_bits() == Some(8));
    let bytes = variable.initializer()?.constant_elements().into_iter().map(byte);
    bytes.take_while(|&each| each != Some(0)).map(|each| Some(each? as u8)).collect()
}
