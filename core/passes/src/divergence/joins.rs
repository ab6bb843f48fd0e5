//! Sync dependence: where lanes that part at a branch meet again, and which cycles they leave apart.
//!
//! The search runs on an acyclic copy of the control-flow graph. Each cycle has a *latch point*,
//! which takes its back edges and leads to all its exits; returns lead to one *end point*. Each
//! successor of a branch gets a label, labels flow forwards, and a point that two labels reach is a
//! join. A label crosses all that its point dominates in one step, to the dominance frontier, and
//! the search ends when one label is left. That makes diamonds, nests, early exits and switches
//! linear. A graph that still exceeds a linear budget gets the coarse answer: `None`.

use std::{cmp::Reverse, collections::BinaryHeap, ops::Range};

use wavesmith_ir::{
    cancel::{Cancel, Cancelled},
    cfg::{Cfg, Lists},
    cycles::{CycleId, Cycles},
    dominators::Dominators,
    view::{BlockId, EntityRef, Function, Opcode},
};

const STEPS_FOR_EACH_EDGE: usize = 32;
const STEPS_FOR_ANY_FUNCTION: usize = 1 << 16;

/// What follows if a branch diverges.
#[derive(Clone, Copy, Debug)]
pub enum Effect {
    /// Lanes enter the block by different edges, other than back edges.
    Join(BlockId),
    /// Lanes take different back edges of the cycle.
    LatchJoin(CycleId),
    /// Lanes return from different blocks.
    ReturnJoin,
    /// Lanes leave the cycle in different iterations.
    Exit(CycleId),
    /// Which lanes run an irreducible cycle together is not defined.
    Scramble(CycleId),
}

pub fn effects(
    function: &Function,
    cfg: &Cfg,
    cycles: &Cycles,
    cancel: &Cancel,
) -> Result<Option<Vec<(BlockId, Effect)>>, Cancelled> {
    let blocks = cfg.reverse_post_order();
    let mut branches = blocks.iter().filter(|&&block| cfg.successors(block).len() > 1).peekable();
    if branches.peek().is_none() {
        return Ok(Some(Vec::new()));
    }
    let edges: usize = blocks.iter().map(|&block| cfg.successors(block).len()).sum();
    let mut budget = Budget(STEPS_FOR_ANY_FUNCTION + STEPS_FOR_EACH_EDGE * edges);
    let Some((acyclic, extras)) = acyclic(function, cfg, cycles, &mut budget) else {
        return Ok(None);
    };
    cancel.check()?;
    let Some(frontiers) = frontiers(&acyclic, &mut budget) else { return Ok(None) };
    let irreducible = cycles.all.values().any(|cycle| cycle.irreducible);
    let mut search = Search {
        cycles,
        blocks: cfg.block_count(),
        dominators: irreducible.then(|| Dominators::new(cfg)),
        labels: vec![None; acyclic.block_count()],
        acyclic: &acyclic,
        extras,
        frontiers: &frontiers,
        budget,
        pending: BinaryHeap::new(),
        holders: Vec::new(),
        live_labels: 0,
        not_left: None,
        found: Vec::new(),
    };
    for &branch in branches {
        cancel.check()?;
        if search.run(branch).is_none() {
            return Ok(None);
        }
    }
    Ok(Some(search.found))
}

/// The blocks come first, then the latch points, the end point and points on exit edges.
type Point = BlockId;

/// For a point that is no block: what a join there means, and the cycle that it is in.
type Extra = (Option<Effect>, Option<CycleId>);

struct Budget(usize);

impl Budget {
    fn spend(&mut self) -> Option<()> {
        self.0 = self.0.checked_sub(1)?;
        Some(())
    }
}

fn acyclic(
    function: &Function,
    cfg: &Cfg,
    cycles: &Cycles,
    budget: &mut Budget,
) -> Option<(Cfg, Vec<Extra>)> {
    let blocks = cfg.block_count();
    let latches = cycles.all.keys().map(|cycle| (Some(Effect::LatchJoin(cycle)), Some(cycle)));
    let mut extras: Vec<Extra> = latches.chain([(Some(Effect::ReturnJoin), None)]).collect();
    let end = Point::new(blocks + cycles.all.len());
    let mut edges = Vec::new();
    // For each cycle, the last block that it was seen to leave for, and by which of `exits`.
    let mut last_exit = vec![None; cycles.all.len()];
    let mut exits: Vec<Exit> = Vec::new();
    for &next in cfg.reverse_post_order() {
        if function.terminator(next).opcode == Opcode::Return {
            edges.push((next.index(), end));
        }
        let (first_edge, around) = (edges.len(), cycles.innermost(next));
        for &block in cfg.predecessors(next) {
            let closed = around
                .filter(|&cycle| cycles.all[cycle].header == next && cycles.contains(cycle, block));
            let target = closed.map_or(next, |cycle| Point::new(blocks + cycle.index()));
            let mut exit = Exit { edges: edges.len()..0, beyond: None, alone: true };
            edges.push((block.index(), target));
            for cycle in cycles.left(cycles.innermost(block), around) {
                match last_exit[cycle.index()].replace((next, exits.len())) {
                    Some((same, other)) if same == next => {
                        (exit.alone, exits[other].alone) = (false, false);
                        break;
                    }
                    _ => budget.spend()?,
                }
                edges.push((blocks + cycle.index(), target));
                exit.beyond = cycles.all[cycle].parent;
            }
            exit.edges.end = edges.len();
            exits.push(exit);
        }
        // Lanes that take one edge in different iterations meet on it: to a phi they are alike.
        for Exit { edges: range, beyond, alone } in exits.drain(..) {
            if alone && range.len() > 1 && range != (first_edge..edges.len()) {
                let point = Point::new(blocks + extras.len());
                extras.push((None, beyond));
                edges.push((point.index(), edges[range.start].1));
                edges[range].iter_mut().for_each(|edge| edge.1 = point);
            }
        }
    }
    let count = blocks + extras.len();
    let successors = Lists::new(count, &edges);
    Some((Cfg::from_successors(count, |point| successors.get(point.index())), extras))
}

/// An edge of the real graph.
struct Exit {
    /// Its copy, then those from the latch points of the cycles that it leaves.
    edges: Range<usize>,
    /// The cycle around the last that it leaves.
    beyond: Option<CycleId>,
    /// Whether no other edge leads from those cycles to its target.
    alone: bool,
}

fn frontiers(acyclic: &Cfg, budget: &mut Budget) -> Option<Lists<Point>> {
    let dominators = Dominators::new(acyclic);
    let (mut pairs, mut last) = (Vec::new(), vec![None; acyclic.block_count()]);
    for &join in acyclic.reverse_post_order() {
        for &source in acyclic.predecessors(join) {
            let mut point = source;
            while Some(point) != dominators.immediate(join)
                && last[point.index()].replace(join) != Some(join)
            {
                budget.spend()?;
                pairs.push((point.index(), join));
                point = dominators.immediate(point)?;
            }
        }
    }
    Some(Lists::new(acyclic.block_count(), &pairs))
}

#[derive(Clone, Copy)]
struct Label {
    number: usize,
    /// Whether it was made at this very point, by a join.
    joined: bool,
}

struct Search<'a> {
    cycles: &'a Cycles,
    blocks: usize,
    /// Of the real graph, if it is irreducible.
    dominators: Option<Dominators>,
    acyclic: &'a Cfg,
    extras: Vec<Extra>,
    frontiers: &'a Lists<Point>,
    budget: Budget,
    /// Set for the pending points alone.
    labels: Vec<Option<Label>>,
    pending: BinaryHeap<Reverse<(usize, Point)>>,
    /// How many pending points have each label.
    holders: Vec<usize>,
    live_labels: usize,
    /// The innermost cycle around the branch that no label has left.
    not_left: Option<CycleId>,
    found: Vec<(BlockId, Effect)>,
}

impl Search<'_> {
    fn run(&mut self, branch: BlockId) -> Option<()> {
        self.holders.clear();
        self.live_labels = 0;
        self.not_left = self.cycles.innermost(branch);
        for &next in self.acyclic.successors(branch) {
            let label = self.new_label();
            self.reach(branch, next, label)?;
        }
        while let Some(Reverse((_, point))) = self.pending.pop() {
            let label = self.labels[point.index()].take()?.number;
            if self.live_labels > 1 {
                for &next in self.frontiers.get(point.index()) {
                    self.reach(branch, next, label)?;
                }
                self.release(label);
            }
        }
        Some(())
    }

    fn new_label(&mut self) -> usize {
        self.holders.push(0);
        self.holders.len() - 1
    }

    fn hold(&mut self, point: Point, label: Label) {
        self.labels[point.index()] = Some(label);
        self.live_labels += usize::from(self.holders[label.number] == 0);
        self.holders[label.number] += 1;
    }

    fn release(&mut self, label: usize) {
        self.holders[label] -= 1;
        self.live_labels -= usize::from(self.holders[label] == 0);
    }

    fn reach(&mut self, branch: BlockId, point: Point, number: usize) -> Option<()> {
        self.budget.spend()?;
        let cycles = self.cycles;
        let (effect, cycle) = match point.index().checked_sub(self.blocks) {
            None => (Some(Effect::Join(point)), cycles.innermost(point)),
            Some(extra) => self.extras[extra],
        };
        for left in cycles.left(self.not_left, cycle) {
            self.budget.spend()?;
            self.found.push((branch, Effect::Exit(left)));
            self.not_left = cycles.all[left].parent;
            // If its header can also head the cycle around it, lanes that left meet the others there.
            if let Some(parent) = self.not_left.filter(|&parent| cycles.all[parent].irreducible) {
                self.scramble(branch, cycles.all[left].header, parent)?;
            }
        }
        match self.labels[point.index()] {
            None => {
                self.hold(point, Label { number, joined: false });
                self.pending.push(Reverse((self.acyclic.rank(point), point)));
            }
            Some(old) if old.joined || old.number == number => {}
            Some(old) => {
                self.release(old.number);
                let number = self.new_label();
                self.hold(point, Label { number, joined: true });
                let Some(effect) = effect else { return Some(()) };
                self.found.push((branch, effect));
                if let Some(cycle) = cycle.filter(|&cycle| cycles.all[cycle].in_irreducible) {
                    let is_block = point.index() < self.blocks;
                    let join = if is_block { point } else { cycles.all[cycle].header };
                    self.scramble(branch, join, cycle)?;
                }
            }
        }
        Some(())
    }

    /// LLVM's two criteria for an irreducible cycle whose convergence depends on which entry is
    /// taken for its header: lanes enter it apart, or meet in it where no header dominates.
    fn scramble(&mut self, branch: BlockId, join: BlockId, innermost: CycleId) -> Option<()> {
        let (cycles, dominators) = (self.cycles, self.dominators.as_ref()?);
        let is_above = |block| block != join && dominators.dominates(block, join);
        let (mut entered, mut around) = (None, Some(innermost));
        for cycle in cycles.left(around, cycles.innermost(branch)) {
            self.budget.spend()?;
            (entered, around) = (Some(cycle), cycles.all[cycle].parent);
        }
        let mut scrambled = entered.filter(|&cycle| cycles.all[cycle].irreducible);
        if !is_above(branch) && around.is_some_and(|cycle| cycles.all[cycle].irreducible) {
            while let Some(cycle) = around.filter(|&cycle| !is_above(cycles.all[cycle].header)) {
                self.budget.spend()?;
                (scrambled, around) = (Some(cycle), cycles.all[cycle].parent);
            }
        }
        self.found.extend(scrambled.map(|cycle| (branch, Effect::Scramble(cycle))));
        Some(())
    }
}
