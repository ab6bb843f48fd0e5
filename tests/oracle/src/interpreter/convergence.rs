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

/// For each cycle around a block, outermost first, and then for the block: its place among its
/// siblings in a topological order, and how often the lane has passed the cycle's header.
pub type Time = Vec<(usize, u32)>;

pub struct Cycles {
    /// For each block, the places in its [`Time`].
    places: Vec<Vec<usize>>,
    headers: Vec<bool>,
    pub is_irreducible: bool,
}

impl Cycles {
    /// `edges` has the successors of each block, of which the first is the entry.
    pub fn new(edges: &[Vec<usize>], rng: &mut Rng) -> Self {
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
        let mut cycles = Self { places, headers: vec![false; edges.len()], is_irreducible: false };
        cycles.divide(edges, &preorder);
        cycles
    }

    /// The time at which a lane reaches `to`, from a block that it ran at time `now`.
    pub fn step(&self, now: &Time, to: usize) -> Time {
        let mut time: Time = self.places[to].iter().map(|&place| (place, 0)).collect();
        let shared = time.iter().zip(now).take_while(|(new, old)| new.0 == old.0).count();
        time[..shared].copy_from_slice(&now[..shared]);
        if self.headers[to] {
            let innermost = time.len() - 2;
            time[innermost].1 += 1;
        }
        time
    }

    /// Places the strongly connected parts of `region`, which is in preorder, and of each cycle
    /// without its header.
    fn divide(&mut self, edges: &[Vec<usize>], region: &[usize]) {
        let mut inside = vec![false; edges.len()];
        region.iter().for_each(|&block| inside[block] = true);
        let mut reach = vec![vec![false; edges.len()]; edges.len()];
        for &from in region {
            let mut pending = edges[from].clone();
            while let Some(to) = pending.pop() {
                if inside[to] && !std::mem::replace(&mut reach[from][to], true) {
                    pending.extend(&edges[to]);
                }
            }
        }
        let reaches = |from: usize, to: usize| reach[from][to];
        let mut rest = region.to_vec();
        // A part reaches more than any that comes after it. The sort is stable, so a header leads.
        rest.sort_by_cached_key(|&from| {
            region.iter().filter(|&&to| to != from && !reaches(from, to)).count()
        });
        while let Some(&first) = rest.first() {
            let place = region.len() - rest.len() + 1;
            let part: Vec<_> = rest
                .extract_if(.., |&mut it| it == first || reaches(first, it) && reaches(it, first))
                .collect();
            part.iter().for_each(|&block| self.places[block].push(place));
            if reaches(first, first) {
                self.headers[first] = true;
                self.places[first].push(0);
                let outside = (0..edges.len()).filter(|block| !part.contains(block));
                let mut entered = outside.flat_map(|block| &edges[block]);
                self.is_irreducible |= entered.any(|to| part[1..].contains(to));
                self.divide(edges, &part[1..]);
            }
        }
    }
}
