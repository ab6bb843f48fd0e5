//! The shapes of control flow in which nothing is hoisted from a block, or it is hoisted rightly.

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::{cfg::Cfg, dominators::Dominators, view::BlockId};

use crate::{
    api::{self, Block, Function, opcode},
    errata::cycles,
};

/// A longer way is not followed.
const MAX_BLOCKS: usize = 1024;
/// The optimiser merges blocks that follow each other, so only joins make such a row.
const MAX_STRAIGHT: usize = 16;
/// Every two of them are compared.
const MAX_SIDES: usize = 64;

pub struct Shapes<'m> {
    ids: FxHashMap<Block<'m>, BlockId>,
    cfg: Cfg,
    dominators: Dominators,
    /// Those that a lowered `switch` enters from several of its comparisons.
    shared_cases: FxHashSet<BlockId>,
}

impl<'m> Shapes<'m> {
    pub fn new(function: Function<'m>) -> Self {
        let cfg = cycles::cfg(function);
        let (ids, mut shared_cases) = (cycles::block_ids(function), FxHashSet::default());
        let ends = function.blocks().map(|block| block.terminator());
        for switch in ends.filter(|end| end.opcode() == opcode::SWITCH) {
            // The default comes first, and is reached from every comparison that fails.
            let mut seen = FxHashSet::from_iter(switch.successors().take(1));
            shared_cases
                .extend(switch.successors().filter(|&to| !seen.insert(to)).map(|to| ids[&to]));
        }
        Self { ids, dominators: Dominators::new(&cfg), cfg, shared_cases }
    }

    /// For a block with one successor.
    pub fn is_safe(&self, block: Block<'m>) -> bool {
        let mut head = self.ids[&block];
        let join = self.cfg.successors(head)[0];
        // The code generator merges blocks that follow each other without a branch.
        for _ in 0..MAX_BLOCKS {
            let [above] = self.ways_into(head)[..] else { return self.closes_region(head) };
            // Under later versions, the rehearsal finds the few of these that go wrong.
            if api::oldest_faults() == 22 && self.shared_cases.contains(&head) {
                return false;
            }
            match *self.cfg.successors(above) {
                [_] => head = above,
                [first, second] => {
                    let other = if first == head { second } else { first };
                    return api::oldest_faults() > 22 || self.stands_apart(above, other, join);
                }
                _ => return api::oldest_faults() > 22,
            }
        }
        false
    }

    pub fn has_shared_block(&self) -> bool {
        self.cfg.reverse_post_order().iter().any(|&block| self.has_open_ways(block))
    }

    /// Whether two of a branch's sides go straight on to one join, and the first is
    /// [shared](Self::is_shared) or will be once a `switch` is lowered. Where the second side is the
    /// join itself, `may_get_side` says whether it counts.
    pub fn has_shared_side(
        &self,
        branch: Block<'m>,
        may_get_side: impl Fn(BlockId) -> bool,
    ) -> bool {
        let is_switch = branch.terminator().opcode() == opcode::SWITCH;
        let sides = self.cfg.successors(self.ids[&branch]);
        let meets = |side: BlockId, other: BlockId| {
            let is_reached = |&block: &BlockId| self.straight_on(other).any(|it| it == block);
            let Some(join) = self.straight_on(side).skip(1).find(is_reached) else { return false };
            let is_lowered = || is_switch && self.ways_into(join).len() == 2;
            (join != other || may_get_side(join)) && (is_lowered() || self.has_open_ways(side))
        };
        let may_be_shared = |&&side: &&BlockId| is_switch || self.cfg.predecessors(side).len() > 1;
        sides.len() > MAX_SIDES
            || (sides.iter().filter(may_be_shared))
                .any(|&side| sides.iter().any(|&other| other != side && meets(side, other)))
    }

    /// The block, and those that follow it without a branch.
    fn straight_on(&self, start: BlockId) -> impl Iterator<Item = BlockId> {
        let next = |&block: &BlockId| match *self.cfg.successors(block) {
            [only] => Some(only),
            _ => None,
        };
        std::iter::successors(Some(start), next).take(MAX_STRAIGHT)
    }

    /// Whether it has several ways in, and lanes can also go round it.
    pub fn is_shared(&self, block: Block<'m>) -> bool {
        self.has_open_ways(self.ids[&block])
    }

    fn has_open_ways(&self, block: BlockId) -> bool {
        self.ways_into(block).len() > 1 && !self.closes_region(block)
    }

    /// But for the edges that close a loop.
    fn ways_into(&self, block: BlockId) -> Vec<BlockId> {
        let above = self.cfg.predecessors(block).iter().copied();
        let enters = |&from: &BlockId| {
            self.cfg.is_reachable(from) && !self.dominators.dominates(block, from)
        };
        above.filter(enters).collect()
    }

    /// Whether every way from its dominator ends at `end`. All that is between is then structured
    /// beforehand, and `end` is no side of a branch.
    fn closes_region(&self, end: BlockId) -> bool {
        let Some(start) = self.dominators.immediate(end) else { return true };
        let (mut inside, mut open) = (FxHashSet::default(), self.ways_into(end));
        while let Some(block) = open.pop().filter(|_| inside.len() < MAX_BLOCKS) {
            if block != end && self.dominators.dominates(start, block) && inside.insert(block) {
                open.extend(self.cfg.predecessors(block));
            }
        }
        let mut onward = inside.iter().flat_map(|&block| self.cfg.successors(block));
        inside.len() < MAX_BLOCKS && onward.all(|to| *to == end || inside.contains(to))
    }

    /// Whether a branch's other side goes straight to the join, or is entered from there alone.
    fn stands_apart(&self, branch: BlockId, mut other: BlockId, join: BlockId) -> bool {
        let mut is_own = true;
        for _ in 0..MAX_BLOCKS {
            if other == join {
                return true;
            }
            is_own &= other != branch && self.dominators.dominates(branch, other);
            let [next] = *self.cfg.successors(other) else { return is_own };
            other = next;
        }
        false
    }

    pub fn dominates(&self, above: Block<'m>, below: Block<'m>) -> bool {
        self.dominators.dominates(self.ids[&above], self.ids[&below])
    }

    pub fn enters_loop(&self, from: Block<'m>, header: Block<'m>) -> bool {
        let id = self.ids[&header];
        !self.dominates(header, from) && self.ways_into(id).len() < self.cfg.predecessors(id).len()
    }

    /// Whether `block` lies below the immediate dominator of `join`.
    pub fn is_on_way_to(&self, block: Block<'m>, join: Block<'m>) -> bool {
        let (block, join) = (self.ids[&block], self.ids[&join]);
        let start = self.dominators.immediate(join);
        start.is_some_and(|start| start != block && self.dominators.dominates(start, block))
    }
}
