//! The text that LLVM printed, which carries the code from the module to its batches.
//!
//! Every top-level entity starts a line, and every reference is one token. This is no parser, and
//! it decides nothing: where the text refers to a symbol and the graph does not, the module stays
//! whole.

mod digest;
mod index;
mod links;
mod marks;
mod names;
mod positions;
mod render;
mod scan;

pub use digest::{Digest, Digester};
pub use index::{EntityId, Index};
pub use marks::Marker;
pub use render::render;

use self::index::{Kind, Target};
use crate::graph::SymbolId;

/// What a batch is to hold.
pub struct Contents<'a, F> {
    pub roots: &'a [SymbolId],
    /// Whether its compile units keep their lists of the whole module's types and variables.
    pub has_lists: bool,
    /// Whether a variable is there as a declaration.
    pub is_declared: F,
}

/// Finds the entities of one batch after another, in time that does not grow with the module.
struct Walk {
    /// In the order in which a walk from the roots meets them.
    members: Vec<EntityId>,
    /// For each entity, its place among the members.
    places: Vec<Option<u32>>,
}

impl Walk {
    fn new(index: &Index) -> Self {
        Self { members: Vec::new(), places: vec![None; index.entities.len()] }
    }

    fn gather(&mut self, index: &Index, contents: &Contents<impl Fn(SymbolId) -> bool>) {
        self.members.drain(..).for_each(|member| self.places[member as usize] = None);
        let roots = contents.roots.iter().map(|&root| index.entity_of[root]);
        let compile_units = index.compile_units.iter().copied().filter(|_| contents.has_lists);
        index.common.iter().copied().chain(roots).chain(compile_units).for_each(|id| self.add(id));
        let mut next = 0;
        while let Some(&id) = self.members.get(next) {
            next += 1;
            if matches!(index[id].kind, Kind::Symbol(symbol) if (contents.is_declared)(symbol)) {
                continue;
            }
            for link in index.links(id) {
                match link.to {
                    Target::Entity(target) => self.add(target),
                    Target::List(list) | Target::Globals(list) if contents.has_lists => {
                        self.add(list)
                    }
                    _ => {}
                }
            }
            if matches!(index[id].kind, Kind::Symbol(_)) {
                index
                    .implied
                    .get(&id)
                    .into_iter()
                    .flatten()
                    .for_each(|&function| self.add(function));
            }
            index[id].listed_by.into_iter().for_each(|compile_unit| self.add(compile_unit));
        }
    }

    fn add(&mut self, id: EntityId) {
        self.places[id as usize].get_or_insert_with(|| {
            self.members.push(id);
            self.members.len() as u32 - 1
        });
    }
}
