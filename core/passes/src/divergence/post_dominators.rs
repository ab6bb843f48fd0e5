//! Post-dominators. Paths that never return, such as that of a failed assertion, do not count,
//! unless no path returns.

use wavesmith_ir::{
    cfg::{Cfg, Lists},
    dominators::Dominators,
    view::{BlockId, EntityRef, Function, Opcode},
};

pub struct PostDominators {
    /// Of the reversed graph, in which node 0 is the end and the blocks follow.
    pub tree: Dominators,
}

impl PostDominators {
    pub fn new(function: &Function, cfg: &Cfg) -> Self {
        let (blocks, count) = (cfg.reverse_post_order(), cfg.block_count() + 1);
        let returns = |&&block: &&BlockId| function.terminator(block).opcode == Opcode::Return;
        let mut edges: Vec<_> =
            blocks.iter().filter(returns).map(|&block| (0, node(block))).collect();
        if edges.is_empty() {
            edges.extend(blocks.last().map(|&block| (0, node(block))));
        }
        for &block in blocks {
            let successors = cfg.successors(block).iter();
            edges.extend(successors.map(|&next| (node(next).index(), node(block))));
        }
        let edges = Lists::new(count, &edges);
        Self { tree: Dominators::new(&Cfg::from_successors(count, |node| edges.get(node.index()))) }
    }

    pub fn post_dominates(&self, later: BlockId, earlier: BlockId) -> bool {
        self.tree.dominates(node(later), node(earlier))
    }

    pub fn reaches_end(&self, block: BlockId) -> bool {
        self.tree.immediate(node(block)).is_some()
    }
}

/// A block's place in [`PostDominators::tree`].
pub fn node(block: BlockId) -> BlockId {
    BlockId::new(block.index() + 1)
}
