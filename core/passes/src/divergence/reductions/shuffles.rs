//! Which lane each lane reads, for the intrinsics that move values between lanes.

use wavesmith_ir::view::{Module, Operand, Value};

use super::numbers::{Number, Numbers};

const SHUFFLES: [&str; 9] = [
    "ds.bpermute",
    "ds.swizzle",
    "mov.dpp",
    "mov.dpp8",
    "permlane16",
    "permlane64",
    "permlanex16",
    "update.dpp",
    "wave.shuffle",
];

pub struct Shuffle {
    pub moved: Operand,
    pub old: Option<Operand>,
    /// For each lane of the wave.
    pub sources: Vec<Source>,
}

#[derive(Clone, Copy)]
pub enum Source {
    Lane(usize),
    /// The lane keeps [`Shuffle::old`].
    Old,
    /// It gets one value, as do all others of its kind.
    Common,
}

pub fn is_shuffle(module: &Module, value: &Value) -> bool {
    name(module, value).is_some_and(|name| SHUFFLES.contains(&name))
}

fn name<'m>(module: &'m Module, value: &Value) -> Option<&'m str> {
    module.intrinsic(value)?.strip_prefix("llvm.amdgcn.")
}

/// `None` if the lanes are not known.
pub fn decode(numbers: &Numbers, value: &Value) -> Option<Shuffle> {
    let (module, size) = (numbers.module, numbers.wave_size);
    let integer = |operand| module.integer(operand).map(|number| number as usize);
    let each =
        |source: &dyn Fn(usize) -> Option<Source>| (0..size).map(source).collect::<Option<_>>();
    let lanes = |source: &dyn Fn(usize) -> usize| each(&|lane| Some(Source::Lane(source(lane))));
    let indexed = |index, scale: usize| match numbers.of(index)? {
        Number::Known(indices) => lanes(&|lane| indices[lane] as usize / scale % size),
        Number::Same => each(&|_| Some(Source::Common)),
    };
    let (moved, old, sources) = match (name(module, value)?, value.call_arguments()) {
        ("ds.bpermute", &[address, moved]) => (moved, None, indexed(address, 4)?),
        ("wave.shuffle", &[moved, index]) => (moved, None, indexed(index, 1)?),
        ("ds.swizzle", &[moved, pattern]) => {
            let pattern = integer(pattern)?;
            (moved, None, each(&|lane| swizzle(pattern, lane).map(Source::Lane))?)
        }
        ("mov.dpp8", &[moved, choices]) => {
            let choices = integer(choices)?;
            (moved, None, lanes(&|lane| lane & !7 | choices >> (3 * (lane & 7)) & 7)?)
        }
        ("permlane64", &[moved]) => (moved, None, lanes(&|lane| (lane ^ 32) % size)?),
        (name @ ("permlane16" | "permlanex16"), &[_, moved, low, high, ..]) => {
            let choices = integer(high)? << 32 | integer(low)?;
            let across = if name == "permlane16" { 0 } else { 16 };
            (moved, None, lanes(&|lane| (lane & !15 ^ across) | choices >> (4 * (lane & 15)) & 15)?)
        }
        ("update.dpp" | "mov.dpp", &[ref old @ .., moved, control, rows, banks, zeroes]) => {
            let [control, rows, banks, zeroes] = [control, rows, banks, zeroes].map(integer);
            let source = |lane: usize| {
                let is_written = rows? >> (lane / 16) & 1 == 1 && banks? >> (lane / 4 % 4) & 1 == 1;
                Some(match dpp(control?, lane, size)? {
                    Some(source) if is_written => Source::Lane(source),
                    None if is_written && zeroes? != 0 => Source::Common,
                    _ => Source::Old,
                })
            };
            (moved, old.first().copied(), each(&source)?)
        }
        _ => return None,
    };
    Some(Shuffle { moved, old, sources })
}

/// Its mode for FFTs is not known.
fn swizzle(pattern: usize, lane: usize) -> Option<usize> {
    let field = |at: usize| pattern >> (5 * at) & 31;
    match pattern {
        ..0x8000 => Some(lane & !31 | ((lane & field(0) | field(1)) ^ field(2))),
        0x8000..0x8100 => Some(in_quad(pattern, lane)),
        0xc000..0xe000 => {
            let turned = if pattern & 0x400 == 0 { lane + field(1) } else { lane + 32 - field(1) };
            let kept = !31 | field(0);
            Some(lane & kept | turned & !kept)
        }
        _ => None,
    }
}

fn in_quad(choices: usize, lane: usize) -> usize {
    lane & !3 | choices >> (2 * (lane & 3)) & 3
}

/// The inner `None` is for a lane whose source is out of range.
fn dpp(control: usize, lane: usize, size: usize) -> Option<Option<usize>> {
    let (row, column, amount) = (lane & !15, lane & 15, control & 15);
    let in_row = |column: usize| (column < 16).then(|| row + column);
    let in_wave = |lane: usize| (lane < size).then_some(lane);
    Some(match control {
        0x000..=0x0ff => Some(in_quad(control, lane)),
        0x101..=0x10f => in_row(column + amount),
        0x111..=0x11f => in_row(column.wrapping_sub(amount)),
        0x121..=0x12f => in_row((column + 16 - amount) % 16),
        0x130 => in_wave(lane + 1),
        0x134 => Some((lane + 1) % size),
        0x138 => in_wave(lane.wrapping_sub(1)),
        0x13c => Some((lane + size - 1) % size),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..=0x15f => in_row(amount),
        0x160..=0x16f => Some(lane ^ amount),
        _ => return None,
    })
}
