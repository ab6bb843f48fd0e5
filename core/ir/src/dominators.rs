//! The dominator tree, by Lengauer and Tarjan's algorithm, which no shape of graph makes quadratic.

use std::ops::Range;

use crate::{
    cfg::Cfg,
    view::{BlockId, EntityRef},
};

const NONE: usize = usize::MAX;

#[derive(Clone, Debug)]
pub struct Dominators {
    parents: Vec<Option<BlockId>>,
    subtrees: Vec<Range<u32>>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Self {
        let (order, immediate) = (cfg.pre_order(), immediate_dominators(cfg));
        let mut parents = vec![None; cfg.block_count()];
        let mut sizes = vec![1u32; cfg.block_count()];
        for (number, block) in order.iter().enumerate().skip(1).rev() {
            let parent = order[immediate[number]];
            parents[block.index()] = Some(parent);
            sizes[parent.index()] += sizes[block.index()];
        }
        // A range grows as the block's children take their places in it.
        let mut subtrees = vec![0..0; cfg.block_count()];
        for block in cfg.reverse_post_order() {
            let start = parents[block.index()].map_or(0, |parent| {
                subtrees[parent.index()].end += sizes[block.index()];
                subtrees[parent.index()].end - sizes[block.index()]
            });
            subtrees[block.index()] = start..start + 1;
        }
        Self { parents, subtrees }
    }

    /// `None` for the entry and for unreachable blocks.
    pub fn immediate(&self, block: BlockId) -> Option<BlockId> {
        self.parents[block.index()]
    }

    /// A reachable block dominates itself. False if either block is unreachable.
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        let below = self.subtree(below);
        !below.is_empty() && self.subtree(above).contains(&below.start)
    }

    /// The numbers, in a pre-order of the tree, of the blocks that `block` dominates. Its own is the
    /// first. Empty for an unreachable block.
    pub fn subtree(&self, block: BlockId) -> Range<u32> {
        self.subtrees[block.index()].clone()
    }
}

/// Blocks are named by their pre-order numbers here.
fn immediate_dominators(cfg: &Cfg) -> Vec<usize> {
    let order = cfg.pre_order();
    let count = order.len();
    let mut forest = Forest {
        ancestor: vec![NONE; count],
        best: (0..count).collect(),
        semi: (0..count).collect(),
        path: Vec::new(),
    };
    let mut immediate = vec![0; count];
    let (mut bucket, mut next) = (vec![NONE; count], vec![NONE; count]);
    for node in (1..count).rev() {
        for &source in cfg.predecessors(order[node]) {
            let best = forest.evaluate(cfg.pre_number(source));
            forest.semi[node] = forest.semi[node].min(forest.semi[best]);
        }
        next[node] = std::mem::replace(&mut bucket[forest.semi[node]], node);
        let parent = cfg.pre_number(cfg.search_parent(order[node]));
        forest.ancestor[node] = parent;
        let mut waiting = std::mem::replace(&mut bucket[parent], NONE);
        while waiting != NONE {
            let best = forest.evaluate(waiting);
            immediate[waiting] = if forest.semi[best] < parent { best } else { parent };
            waiting = next[waiting];
        }
    }
    for node in 1..count {
        if immediate[node] != forest.semi[node] {
            immediate[node] = immediate[immediate[node]];
        }
    }
    immediate
}

struct Forest {
    ancestor: Vec<usize>,
    best: Vec<usize>,
    semi: Vec<usize>,
    path: Vec<usize>,
}

impl Forest {
    /// The node with the least semidominator on the way from `node` up to, but without, its root.
    fn evaluate(&mut self, node: usize) -> usize {
        let mut at = node;
        while self.ancestor[at] != NONE && self.ancestor[self.ancestor[at]] != NONE {
            self.path.push(at);
            at = self.ancestor[at];
        }
        while let Some(at) = self.path.pop() {
            let above = self.ancestor[at];
            if self.semi[self.best[above]] < self.semi[self.best[at]] {
                self.best[at] = self.best[above];
            }
            self.ancestor[at] = self.ancestor[above];
        }
        self.best[node]
    }
}
