//! How one version of a module differs from an earlier one.

use crate::positions::Moves;

/// The lists have the names of symbols.
#[derive(Default)]
pub struct Changes {
    /// Those of the earlier version that are gone, or differ in more than their positions.
    pub altered: Vec<Vec<u8>>,
    /// Those that are new, or newly defined.
    pub added: Vec<Vec<u8>>,
    /// What all these now refer to.
    pub mentioned: Vec<Vec<u8>>,
    /// Whether the symbols that both have are in another order.
    pub is_reordered: bool,
    /// Of the positions in everything else.
    pub moves: Moves,
}

impl Changes {
    pub fn only_moves(&self) -> bool {
        self.altered.is_empty() && self.added.is_empty() && !self.is_reordered
    }
}
