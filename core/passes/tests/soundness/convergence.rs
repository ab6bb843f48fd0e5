//! Which lanes execute a block together, by LLVM's rule of maximal convergence.
//!
//! Lanes meet at a block if, for each cycle around it, they have passed that cycle's header equally
//! often since they entered it. A lane's [`Time`] holds those counts, and rises along every edge.
//! So always running the lanes with the earliest time runs exactly the converged ones together.
//!
//! Which entry of an irreducible cycle is its header depends on the order of a depth-first search.
//! A fact has to hold for every order, so the order here is random. This shares no code with the
//! analyses: it is the definition, written for small graphs.

use fastrand::Rng;
use wavesmith_ir::view::{BlockId, EntityRef, Function};

/// For each cycle around a block, outermost first, and then for the block: its place among its
/// siblings in a topological order, and how often the lane has passed the cycle's header.
pub type Time = Vec<(usize, u32)>;

type Blocks = u64;

pub struct Cycles {
    /// For each block, the places in its [`Time`].
    places: Vec<Vec<usize>>,
    headers: Blocks,
    pub is_irreducible: bool,
}

impl Cycles {
    pub fn new(function: &Function, rng: &mut Rng) -> Self {
        let blocks = function.blocks.values();
        let edges: Vec<Vec<_>> =
            blocks.map(|block| block.successors.iter().map(|to| to.index()).collect()).collect();
        let mut preorder = Vec::new();
        let mut stack = vec![0];
        while let Some(block) = stack.pop() {
            if !preorder.contains(&block) {
                preorder.push(block);
                let start = stack.len();
                stack.extend(&edges[block]);
                rng.shuffle(&mut stack[start..]);
            }
        }
        let places = vec![Vec::new(); edges.len()];
        let mut cycles = Self { places, headers: 0, is_irreducible: false };
        cycles.divide(&edges, &preorder);
        cycles
    }

    /// The time at which a lane reaches `to`, from a block that it ran at time `now`.
    pub fn step(&self, now: &Time, to: BlockId) -> Time {
        let mut time: Time = self.places[to.index()].iter().map(|&place| (place, 0)).collect();
        let shared = time.iter().zip(now).take_while(|(new, old)| new.0 == old.0).count();
        time[..shared].copy_from_slice(&now[..shared]);
        if self.headers & 1 << to.index() != 0 {
            let innermost = time.len() - 2;
            time[innermost].1 += 1;
        }
        time
    }

    /// Places the strongly connected parts of `region`, which is in preorder, and of each cycle
    /// without its header.
    fn divide(&mut self, edges: &[Vec<usize>], region: &[usize]) {
        let inside = region.iter().fold(0, |set: Blocks, block| set | 1 << block);
        let mut reach: Vec<Blocks> = vec![0; edges.len()];
        for &from in region.iter().flat_map(|_| region.iter().rev()) {
            for &to in edges[from].iter().filter(|&&to| inside & 1 << to != 0) {
                reach[from] |= 1 << to | reach[to];
            }
        }
        let reaches = |from: usize, to: usize| reach[from] & 1 << to != 0;
        let mut rest = region.to_vec();
        // A part reaches more than any that comes after it. The sort is stable, so a header leads.
        rest.sort_by_key(|&block| (reach[block] | 1 << block).count_zeros());
        while let Some(&first) = rest.first() {
            let place = region.len() - rest.len() + 1;
            let part: Vec<_> = rest
                .extract_if(.., |&mut it| it == first || reaches(first, it) && reaches(it, first))
                .collect();
            part.iter().for_each(|&block| self.places[block].push(place));
            if reaches(first, first) {
                self.headers |= 1 << first;
                self.places[first].push(0);
                let outside = (0..edges.len()).filter(|block| !part.contains(block));
                let mut entered = outside.flat_map(|block| &edges[block]);
                self.is_irreducible |= entered.any(|to| part[1..].contains(to));
                self.divide(edges, &part[1..]);
            }
        }
    }
}
