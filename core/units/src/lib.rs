//! Cuts a module into units: kernels with all that they can call, to be compiled and cached apart.
//!
//! It works on the text that LLVM prints, where every top-level entity starts a line and every
//! reference is one token. That takes time in proportion to the units, whereas cloning the module
//! for each is quadratic. It is no parser: it never looks inside an instruction.
//!
//! A unit's text holds nothing of the rest of the module, not even its numbering, so the same
//! kernel gives the same text wherever it comes from. `docs/units.md` gives the rules.
//!
//! The units mean together what the module does, because a module is cut only if:
//!
//! - every reference to a symbol is a token: no assembly or attribute names one ([`why_whole`])
//! - every line, every property of a symbol and every address space is of a kind known here, and no
//!   list, table or named metadata speaks of the module as a whole (`index`, `header`)
//! - a function that is copied is only ever called, so that nothing can tell its copies apart, and
//!   all that makes or follows the address of a function is in one unit (`grouping`)
//! - every variable but LDS ends up with one address, and every section in one unit (`placement`).
//!
//! Comdats are dropped. They choose between the definitions of several modules, and here is one.
#![forbid(unsafe_code)]

mod graph;
mod grouping;
mod header;
mod index;
mod names;
mod placement;
mod render;
mod scan;
#[cfg(test)]
mod tests;
mod whole;

pub use render::Rendered;
pub use whole::why_whole;

use wavesmith_ir::{
    cancel::{Cancel, Cancelled},
    view::FunctionId,
};

use crate::{
    index::{EntityId, Index},
    placement::Placement,
};

pub struct Cut {
    index: Index,
    placement: Placement,
    pub units: Vec<Unit>,
}

pub struct Unit {
    /// The symbols that it alone defines: by name, then those with a section in the module's order.
    roots: Vec<EntityId>,
    /// In the module's order. Empty for the unit of the variables, and for an exported function's.
    pub kernels: Vec<FunctionId>,
    /// Why it has more than one kernel.
    pub reason: Option<String>,
    /// A guess at the work, in instructions.
    pub cost: u64,
}

/// A module that must stay in one piece.
pub struct Whole {
    pub text: String,
    pub reason: String,
}

impl Cut {
    /// `text` is what LLVM printed for a module that [`why_whole`] let through, and whose
    /// symbols all have names. `inlines` says whether the optimiser will run.
    pub fn new(
        text: String,
        inlines: bool,
        cancel: &Cancel,
    ) -> Result<Result<Self, Whole>, Cancelled> {
        let index = Index::new(text, cancel)?;
        let grouped = match &index.obstacle {
            Some(reason) => Err(*reason),
            None => grouping::group(&index, inlines, cancel)?,
        };
        Ok(match grouped.and_then(|groups| placement::place(&index, groups)) {
            Ok((placement, units)) => Ok(Self { index, placement, units }),
            Err(reason) => Err(Whole { reason: reason.to_owned(), text: index.text }),
        })
    }

    /// The text of `self.units[unit]`, as a module of its own.
    pub fn render(&self, unit: usize) -> Rendered {
        render::render(&self.index, &self.placement, unit, &self.units[unit].roots)
    }
}
