//! Random control-flow graphs in which every path is finite.
//!
//! Blocks are numbered so that all edges lead forward except one from each latch. A latch counts
//! its executions and stops going back after a few, whether or not its cycle is reducible.

use fastrand::Rng;

#[derive(Clone, Debug)]
pub enum Exit {
    Return,
    /// A jump, a branch or a switch, by the number of targets.
    Forward(Vec<usize>),
    /// Goes back to a block, or on to the next.
    Latch(usize),
}

pub struct Flow {
    pub exits: Vec<Exit>,
    /// With an entry for each edge, as phis need.
    pub predecessors: Vec<Vec<usize>>,
    /// For each block, a bit for each block that dominates it.
    dominators: Vec<u32>,
}

/// Where a latch's count comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Count {
    Zero,
    Incremented,
    Phi(usize),
}

impl Flow {
    pub fn random(rng: &mut Rng, size: usize, irreducible: bool) -> Self {
        let (predecessors, dominators) = (vec![Vec::new(); size], Vec::new());
        let mut flow = Self { exits: Vec::new(), predecessors, dominators };
        for block in 0..size - 1 {
            let next = block + 1;
            let is_reached = !flow.predecessors[next].is_empty();
            let count = [1, 1, 2, 2, 2, 2, 3, 4][rng.usize(..8)];
            let mut targets: Vec<_> =
                (0..count).map(|_| rng.usize(next..size.min(block + 5))).collect();
            if !is_reached {
                targets[rng.usize(..count)] = next;
            } else if rng.u8(..8) == 0 {
                flow.exits.push(Exit::Return);
                continue;
            } else if block > 0 && rng.u8(..4) <= u8::from(irreducible) {
                targets = vec![next];
            }
            targets.iter().for_each(|&target| flow.predecessors[target].push(block));
            flow.exits.push(Exit::Forward(targets));
        }
        flow.exits.push(Exit::Return);

        flow.find_dominators();
        for block in 1..size - 1 {
            if matches!(&flow.exits[block], Exit::Forward(to) if *to == [block + 1]) {
                let allowed = |&header: &usize| irreducible || flow.dominates(header, block);
                let headers: Vec<_> = (1..=block).filter(allowed).collect();
                let header = headers[rng.usize(..headers.len())];
                flow.exits[block] = Exit::Latch(header);
                flow.predecessors[header].push(block);
            }
        }
        flow.find_dominators();
        flow
    }

    pub fn immediate_dominator(&self, block: usize) -> Option<usize> {
        (0..block).rev().find(|&other| self.dominates(other, block))
    }

    /// The count of `latch` on entry to each block. Needless phis are left out, since a phi at a
    /// divergent join would make every loop around it divergent.
    pub fn counts(&self, latch: usize) -> Vec<Count> {
        let mut counts: Vec<_> = (0..self.exits.len()).map(Count::Phi).collect();
        counts[0] = Count::Zero;
        let sole_input = |counts: &[Count], block: usize| {
            let inputs = self.predecessors[block].iter();
            let mut inputs = inputs
                .map(|&from| if from == latch { Count::Incremented } else { counts[from] })
                .filter(|&input| input != Count::Phi(block));
            let first = inputs.next()?;
            inputs.all(|input| input == first).then_some((Count::Phi(block), first))
        };
        while let Some((phi, input)) = (0..counts.len())
            .filter(|&block| counts[block] == Count::Phi(block))
            .find_map(|block| sole_input(&counts, block))
        {
            counts.iter_mut().filter(|count| **count == phi).for_each(|count| *count = input);
        }
        counts
    }

    fn dominates(&self, dominator: usize, block: usize) -> bool {
        self.dominators[block] & 1 << dominator != 0
    }

    fn find_dominators(&mut self) {
        let size = self.exits.len();
        self.dominators = vec![u32::MAX; size];
        self.dominators[0] = 1;
        for block in (0..size).flat_map(|_| 1..size) {
            let above = self.predecessors[block].iter().map(|&from| self.dominators[from]);
            self.dominators[block] = above.fold(u32::MAX, |all, one| all & one) | 1 << block;
        }
    }
}
