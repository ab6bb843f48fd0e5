//! The nest of cycles of a control-flow graph, irreducible ones included.
//!
//! A cycle's header is the first of its blocks that a depth-first search finds, so the nest of an
//! irreducible graph depends on the search. This one takes successors last to first, as LLVM's
//! does. The method is Havlak's, with Ramalingam's repair that keeps it near-linear: an edge is
//! not looked at until the common ancestor of its ends is.

use std::ops::Range;

use crate::{
    cfg::{Cfg, Lists},
    view::{BlockId, EntityRef, PrimaryMap},
};

/// A cycle has a smaller id than those around it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CycleId(u32);
cranelift_entity::entity_impl!(CycleId, "cycle");

#[derive(Clone, Debug)]
pub struct Cycle {
    pub header: BlockId,
    pub parent: Option<CycleId>,
    /// Whether it can be entered other than at its header.
    pub irreducible: bool,
    /// Whether it, or a cycle around it, is irreducible.
    pub in_irreducible: bool,
    /// Its own number and those of the cycles in it, in a pre-order of the nest.
    nest: Range<u32>,
}

#[derive(Clone, Debug)]
pub struct Cycles {
    pub all: PrimaryMap<CycleId, Cycle>,
    innermost: Vec<Option<CycleId>>,
}

impl Cycles {
    pub fn new(cfg: &Cfg) -> Self {
        let mut cycles = Self { all: PrimaryMap::new(), innermost: vec![None; cfg.block_count()] };
        let leads_back = |&block: &BlockId| {
            cfg.successors(block).iter().any(|&next| cfg.rank(next) <= cfg.rank(block))
        };
        if cfg.reverse_post_order().iter().any(leads_back) {
            cycles.find(&Search::new(cfg));
            cycles.number();
        }
        cycles
    }

    pub fn innermost(&self, block: BlockId) -> Option<CycleId> {
        self.innermost[block.index()]
    }

    /// Whether `inner` is `outer` or lies in it.
    pub fn encloses(&self, outer: CycleId, inner: Option<CycleId>) -> bool {
        inner.is_some_and(|inner| self.all[outer].nest.contains(&self.all[inner].nest.start))
    }

    pub fn contains(&self, cycle: CycleId, block: BlockId) -> bool {
        self.encloses(cycle, self.innermost(block))
    }

    /// The cycles that a path from `from` to `to` leaves, innermost first.
    pub fn left(
        &self,
        from: Option<CycleId>,
        to: Option<CycleId>,
    ) -> impl Iterator<Item = CycleId> {
        std::iter::successors(from, |&cycle| self.all[cycle].parent)
            .take_while(move |&cycle| !self.encloses(cycle, to))
    }

    fn find(&mut self, search: &Search) {
        let count = search.blocks.len();
        let mut leaders: Vec<usize> = (0..count).collect();
        // For each collapsed cycle or lone block, the sources of the edges into it.
        let mut sources = vec![Vec::new(); count];
        let mut extremes = search.source_extremes.clone();
        let mut pending = Vec::new();
        for header in (0..count).rev() {
            for &(from, to) in search.edges.get(header) {
                if to == header {
                    pending.push(from);
                } else {
                    sources[leader(&mut leaders, to)].push(from);
                }
            }
            if pending.is_empty() {
                continue;
            }
            let cycle = self.all.next_key();
            let (mut least, mut greatest) = (header, header);
            self.innermost[search.blocks[header].index()] = Some(cycle);
            while let Some(member) = pending.pop() {
                let member = leader(&mut leaders, member);
                if member == header {
                    continue;
                }
                leaders[member] = header;
                pending.append(&mut sources[member]);
                least = least.min(extremes[member].0);
                greatest = greatest.max(extremes[member].1);
                match &mut self.innermost[search.blocks[member].index()] {
                    Some(inner) => self.all[*inner].parent = Some(cycle),
                    none => *none = Some(cycle),
                }
            }
            extremes[header] = (extremes[header].0.min(least), extremes[header].1.max(greatest));
            self.all.push(Cycle {
                header: search.blocks[header],
                parent: None,
                irreducible: least < header || greatest >= search.ends[header],
                in_irreducible: false,
                nest: 0..0,
            });
        }
    }

    fn number(&mut self) {
        let mut sizes = vec![1; self.all.len()];
        for (id, cycle) in &self.all {
            if let Some(parent) = cycle.parent {
                sizes[parent.index()] += sizes[id.index()];
            }
        }
        let mut outermost_end = 0;
        for id in self.all.keys().rev() {
            let parent = self.all[id].parent;
            let end = parent.map_or(&mut outermost_end, |parent| &mut self.all[parent].nest.end);
            let start = std::mem::replace(end, *end + sizes[id.index()]);
            let inherited = parent.is_some_and(|parent| self.all[parent].in_irreducible);
            let cycle = &mut self.all[id];
            cycle.nest = start..start + 1;
            cycle.in_irreducible = inherited || cycle.irreducible;
        }
    }
}

/// The representative of a set in a union-find forest.
pub fn leader(leaders: &mut [usize], mut node: usize) -> usize {
    while leaders[node] != node {
        leaders[node] = leaders[leaders[node]];
        node = leaders[node];
    }
    node
}

/// Blocks are named by their pre-order numbers here.
struct Search {
    blocks: Vec<BlockId>,
    /// One past each block's last descendant.
    ends: Vec<usize>,
    /// The least and the greatest of each block and its predecessors.
    source_extremes: Vec<(usize, usize)>,
    /// Listed under the nearest common ancestor of their ends.
    edges: Lists<(usize, usize)>,
}

impl Search {
    fn new(cfg: &Cfg) -> Self {
        let (entry, count) = (BlockId::new(0), cfg.reverse_post_order().len());
        let mut numbers = vec![None; cfg.block_count()];
        numbers[0] = Some(0);
        let (mut blocks, mut ends, mut edges) = (vec![entry], vec![0; count], Vec::new());
        let mut source_extremes: Vec<_> = (0..count).map(|block| (block, block)).collect();
        let mut stack = vec![(0, cfg.successors(entry).iter())];
        while let Some((from, rest)) = stack.last_mut() {
            let from = *from;
            let Some(&next) = rest.next_back() else {
                ends[from] = blocks.len();
                stack.pop();
                continue;
            };
            let to = *numbers[next.index()].get_or_insert(blocks.len());
            let ancestor = stack[stack.partition_point(|(block, _)| *block <= to) - 1].0;
            edges.push((ancestor, (from, to)));
            let (least, greatest) = source_extremes[to];
            source_extremes[to] = (least.min(from), greatest.max(from));
            if to == blocks.len() {
                blocks.push(next);
                stack.push((to, cfg.successors(next).iter()));
            }
        }
        Self { blocks, ends, source_extremes, edges: Lists::new(count, &edges) }
    }
}
