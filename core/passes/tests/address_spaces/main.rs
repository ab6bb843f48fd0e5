//! Address-space inference and its rewrite, through the real LLVM.

mod atomics;
mod oracle;
mod reasons;
mod rewrite;
#[path = "../support/mod.rs"]
mod support;

use support::Loaded;
use wavesmith_ir::{cancel::Cancel, edit::Edits};
use wavesmith_passes::address_spaces::{self, AddressSpaces};

fn analyse(loaded: &Loaded) -> AddressSpaces {
    address_spaces::analyse(&loaded.view, &loaded.graph, &loaded.settings, &Cancel::default())
        .unwrap()
}

/// Applies the edits, which also verifies the result.
fn rewrite(loaded: &mut Loaded) {
    let pointers = analyse(loaded).edits(&loaded.view);
    loaded.edit(&Edits { pointers, ..Edits::default() });
}

fn tool(name: &str, gpu: &str, arguments: &[&str], ir: &str) -> String {
    let cpu = format!("-mcpu={gpu}");
    let arguments = [&["-mtriple=amdgcn-amd-amdhsa", &cpu, "-o", "-"], arguments].concat();
    support::run(name, &arguments, ir.as_bytes()).unwrap_or_else(|error| panic!("{error}")).0
}
