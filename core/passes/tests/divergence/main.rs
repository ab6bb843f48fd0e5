//! Divergence and sinking, on IR that the real LLVM has read.

mod cases;
mod findings;
mod graphs;
mod oracle;
mod sinking;
#[path = "../support/mod.rs"]
mod support;
mod uniformity;

use wavesmith_ir::cancel::Cancel;
use wavesmith_passes::divergence::{Divergence, analyse};

fn divergence_of(loaded: &support::Loaded) -> Divergence {
    let cancel = Cancel::default();
    analyse(&loaded.view, &loaded.graph, &loaded.settings, &|_, _| None, &cancel).unwrap()
}
