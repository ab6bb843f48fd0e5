//! Seeded programs, as LLVM's text.

pub mod arithmetic;
mod flow;
pub mod functions;

use fastrand::Rng;

fn choose<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
