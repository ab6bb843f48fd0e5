//! A function's control-flow graph, with a depth-first search of it.

use crate::view::{BlockId, EntityRef, Function};

const UNREACHED: u32 = u32::MAX;

/// A list for each of the keys `0..n`, in two allocations.
#[derive(Clone, Debug)]
pub struct Lists<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Lists<T> {
    /// Each list keeps the order that its items have in `pairs`.
    pub fn new(keys: usize, pairs: &[(usize, T)]) -> Self {
        let mut starts = vec![0u32; keys + 1];
        for &(key, _) in pairs {
            starts[key] += 1;
        }
        for key in 0..keys {
            starts[key + 1] += starts[key];
        }
        let mut items: Vec<T> = pairs.iter().map(|&(_, item)| item).collect();
        for &(key, item) in pairs.iter().rev() {
            starts[key] -= 1;
            items[starts[key] as usize] = item;
        }
        Self { starts, items }
    }

    pub fn get(&self, key: usize) -> &[T] {
        &self.items[self.starts[key] as usize..self.starts[key + 1] as usize]
    }
}

/// Block 0 is the entry. Edges are listed once each, and those of unreachable blocks not at all.
#[derive(Clone, Debug)]
pub struct Cfg {
    successors: Lists<BlockId>,
    predecessors: Lists<BlockId>,
    pre_order: Vec<BlockId>,
    reverse_post_order: Vec<BlockId>,
    /// Each block's positions in those two orders.
    numbers: Vec<(u32, u32)>,
    parents: Vec<BlockId>,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        Self::from_successors(function.blocks.len(), |block| &function.blocks[block].successors)
    }

    pub fn from_successors<'a>(count: usize, targets: impl Fn(BlockId) -> &'a [BlockId]) -> Self {
        let entry = BlockId::new(0);
        let mut numbers = vec![(UNREACHED, UNREACHED); count];
        let mut parents = vec![entry; count];
        let (mut pre_order, mut order, mut stack) = (Vec::new(), Vec::new(), Vec::new());
        if count > 0 {
            numbers[0].0 = 0;
            pre_order.push(entry);
            stack.push((entry, targets(entry).iter()));
        }
        while let Some((block, rest)) = stack.last_mut() {
            let block = *block;
            if let Some(&next) = rest.find(|next| numbers[next.index()].0 == UNREACHED) {
                numbers[next.index()].0 = pre_order.len() as u32;
                parents[next.index()] = block;
                pre_order.push(next);
                stack.push((next, targets(next).iter()));
            } else {
                order.push(block);
                stack.pop();
            }
        }
        order.reverse();
        let (mut edges, mut last_source) = (Vec::new(), vec![None; count]);
        for (number, &block) in order.iter().enumerate() {
            numbers[block.index()].1 = number as u32;
            for &target in targets(block) {
                if last_source[target.index()].replace(block) != Some(block) {
                    edges.push((block.index(), target));
                }
            }
        }
        let successors = Lists::new(count, &edges);
        for edge in &mut edges {
            *edge = (edge.1.index(), BlockId::new(edge.0));
        }
        let predecessors = Lists::new(count, &edges);
        Self { successors, predecessors, pre_order, reverse_post_order: order, numbers, parents }
    }

    /// Unreachable blocks included.
    pub fn block_count(&self) -> usize {
        self.numbers.len()
    }

    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        self.successors.get(block.index())
    }

    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.get(block.index())
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.numbers[block.index()].0 != UNREACHED
    }

    /// The reachable blocks. Only an edge that closes a cycle leads backwards.
    pub fn reverse_post_order(&self) -> &[BlockId] {
        &self.reverse_post_order
    }

    /// The position of a reachable block in [`Self::reverse_post_order`].
    pub fn rank(&self, block: BlockId) -> usize {
        self.numbers[block.index()].1 as usize
    }

    pub(crate) fn pre_order(&self) -> &[BlockId] {
        &self.pre_order
    }

    pub(crate) fn pre_number(&self, block: BlockId) -> usize {
        self.numbers[block.index()].0 as usize
    }

    /// The block that the search came from.
    pub(crate) fn search_parent(&self, block: BlockId) -> BlockId {
        self.parents[block.index()]
    }
}
