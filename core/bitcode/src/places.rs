//! Pairs the old files, lines and columns with the new ones, and sees to it that this is one to one.
//!
//! A function that turns out to differ leaves its pairs behind. They can only make another look changed.

use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::positions::{Moves, SourceFile, spelt_places};

use crate::graph::NodeId;

#[derive(Default)]
pub struct Places {
    pub moves: Moves,
    /// What [`Self::pair_files`] gave for two nodes.
    pub of_nodes: FxHashMap<(NodeId, NodeId), Option<u32>>,
    /// The new ones that have been paired, each after the rest of its key in `moves`.
    files: FxHashSet<SourceFile>,
    lines: FxHashSet<(Option<u32>, u32)>,
    columns: FxHashSet<((Option<u32>, u32), u32)>,
}

impl Places {
    /// Returns the number that both go by.
    pub fn pair_files(&mut self, old: SourceFile, new: SourceFile) -> Option<u32> {
        if let Some((number, known)) = self.moves.files.get(&old) {
            return (*known == new).then_some(*number);
        }
        let number = self.files.len() as u32;
        self.files.insert(new.clone()).then_some(())?;
        self.moves.files.insert(old, (number, new));
        Some(number)
    }

    /// Zero means none, and must stay so. A column without a line is not always a position.
    pub fn pair(&mut self, file: Option<u32>, line: (u32, u32), column: (u32, u32)) -> Option<()> {
        if line.0 == 0 || line.1 == 0 {
            return (line.0 == line.1 && column.0 == column.1).then_some(());
        }
        pair(&mut self.moves.lines, &mut self.lines, file, line)?;
        if column.0 == 0 || column.1 == 0 {
            return (column.0 == column.1).then_some(());
        }
        pair(&mut self.moves.columns, &mut self.columns, (file, line.0), column)
    }

    /// Two names must be the same but for the places that they spell out.
    pub fn pair_names(&mut self, old: &[u8], new: &[u8]) -> Option<()> {
        let (mut new_places, mut done) = (spelt_places(new), (0, 0));
        for before in spelt_places(old) {
            let after = new_places.next()?;
            (old[done.0..before.path.start] == new[done.1..after.path.start]).then_some(())?;
            done = (before.column.0.end, after.column.0.end);
            let named = |name: &[u8]| SourceFile { name: name.into(), ..SourceFile::default() };
            let file = self.pair_files(named(&old[before.path]), named(&new[after.path]))?;
            self.pair(
                Some(file),
                (before.line.1, after.line.1),
                (before.column.1, after.column.1),
            )?;
        }
        (old[done.0..] == new[done.1..]).then_some(())
    }
}

fn pair<K: Copy + Eq + Hash>(
    moves: &mut FxHashMap<(K, u32), u32>,
    taken: &mut FxHashSet<(K, u32)>,
    within: K,
    (old, new): (u32, u32),
) -> Option<()> {
    match moves.get(&(within, old)) {
        Some(&known) => (known == new).then_some(()),
        None => taken.insert((within, new)).then(|| _ = moves.insert((within, old), new)),
    }
}
