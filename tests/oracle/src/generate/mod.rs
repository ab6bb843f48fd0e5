//! Seeded programs, as LLVM's text.

pub mod arithmetic;
mod flow;
pub mod functions;
pub mod modules;

use std::ops::Range;

use fastrand::Rng;

/// The first `default` seeds, unless `WAVESMITH_SEEDS` has another count or a range such as `17..18`.
pub fn seeds(default: u64) -> Range<u64> {
    let Ok(text) = std::env::var("WAVESMITH_SEEDS") else { return 0..default };
    let (start, end) = text.split_once("..").unwrap_or(("0", &text));
    let number = |text: &str| text.parse().expect("WAVESMITH_SEEDS should be a count or a range");
    number(start)..number(end)
}

fn choose<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
