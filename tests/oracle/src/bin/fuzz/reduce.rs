//! Cuts a kernel down while it still fails in the same way.
//!
//! From the last line to the first, it drops a store, fixes a branch, or replaces a value with an
//! input that holds what the interpreter saw. So the numbers that show the fault stay as they are.

use anyhow::Result;
use wavesmith_oracle::generate::arithmetic::Kernel;

use crate::{
    compiler::Configuration,
    trial::{Bench, Outcome, interpret},
};

pub fn reduce(
    bench: &mut Bench,
    kernel: &Kernel,
    configuration: &Configuration,
    outcome: &Outcome,
) -> Result<(Kernel, Outcome)> {
    let (mut kernel, mut outcome) = (kernel.clone(), outcome.clone());
    for simplify in [drop_store, fix_branch::<true>, fix_branch::<false>, read_value] {
        // Lines go only from before the one that changes, so its distance from the end holds.
        let mut kept = 0;
        while let Some(index) = kernel.lines.len().checked_sub(kept + 1) {
            if let Some(smaller) = simplify(&kernel, index).filter(|it| interpret(it).is_ok()) {
                let next = bench.try_one(&smaller, configuration)?;
                if next.kind() == outcome.kind() {
                    (kernel, outcome) = (smaller, next);
                    continue;
                }
            }
            kept += 1;
        }
    }
    Ok((kernel, outcome))
}

fn drop_store(kernel: &Kernel, index: usize) -> Option<Kernel> {
    let mut kernel = kernel.lines[index].text.starts_with("store").then(|| kernel.clone())?;
    kernel.lines.remove(index);
    kernel.prune();
    Some(kernel)
}

fn fix_branch<const TO: bool>(kernel: &Kernel, index: usize) -> Option<Kernel> {
    let (_, targets) = kernel.lines[index].text.strip_prefix("br i1 %")?.split_once(',')?;
    let mut kernel = kernel.clone();
    kernel.lines[index].text = format!("br i1 {TO},{targets}");
    kernel.prune();
    Some(kernel)
}

fn read_value(kernel: &Kernel, index: usize) -> Option<Kernel> {
    let line = &kernel.lines[index];
    let (ty, name) = (line.ty?, line.name.as_ref()?);
    Some(kernel.with_input(index, ty, interpret(kernel).ok()?.values.get(name)?))
}
