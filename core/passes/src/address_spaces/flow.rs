//! The graph along which pointers flow, and its least fixpoint.
//!
//! A node's set only grows and has a dozen bits, so each edge is visited a bounded number of times.

use wavesmith_ir::{
    cancel::{Cancel, Cancelled},
    cfg::Lists,
    view::{FunctionId, ValueId},
};

use super::spaces::Spaces;

pub type Node = usize;

/// What an edge does to the set that passes along it. Each is monotone.
#[derive(Clone, Copy)]
pub enum Transfer {
    Copy,
    Stray,
    /// A mask of the low bits. It keeps the flat null, but not the all-ones null of a 32-bit space.
    Mask,
    /// A mask that may clear the aperture of a 32-bit space.
    WideMask,
    /// From an address to the pointer that is loaded. The host wrote what is in these spaces.
    Load(Spaces),
}

impl Transfer {
    pub fn apply(self, set: Spaces) -> Spaces {
        let may_return = matches!(self, Self::Stray | Self::WideMask) && set.has(Spaces::TESTED);
        let set = if may_return { set | Spaces::UNKNOWN } else { set };

        match self {
            Self::Copy => set,
            Self::Mask if set.has(Spaces::NULL) => set | Spaces::STRAY,
            Self::Mask => set,
            Self::Stray => set | Spaces::STRAY,
            Self::WideMask => set | Spaces::STRAY | Spaces::MASKED,
            Self::Load(_) if !set.has_space() => Spaces::NONE,
            Self::Load(host) if set.is_within(host) => Spaces::GLOBAL,

            Self::Load(_) => Spaces::UNKNOWN,
        }
    }
}

/// An instruction or an argument, as a step in an explanation.
#[derive(Clone, Copy)]
pub struct Site {
    pub function: FunctionId,
    pub value: ValueId,
}

#[derive(Clone, Copy)]
pub enum Link {
    /// From an operand to the site's result.
    Operand,
    /// The site is a call, and passes this argument.
    Argument(u32),
    /// The site returns the pointer.
    Return,
    /// The site stores the pointer in a stack slot.
    Store,
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub from: Node,
    pub to: Node,
    /// What the guards around the use allow.
    pub mask: Spaces,
    pub transfer: Transfer,
    pub link: Link,
    pub site: Site,
}

/// Why a node has no one space. It refers only to nodes that lost theirs earlier.
#[derive(Clone, Copy)]
pub enum Cause {
    /// Nothing is known of what this site produces.
    Opaque(Site),
    /// It arrived like that over this edge, from another function or from a constant.
    Arrived(u32),
    /// Two edges brought different spaces.
    Met([(u32, Spaces); 2]),
}

#[derive(Default)]
pub struct Flow {
    pub sets: Vec<Spaces>,
    pub edges: Vec<Edge>,
    pub causes: Vec<Option<Cause>>,
}

impl Flow {
    /// Returns the first of `count` new nodes.
    pub fn add_nodes(&mut self, count: usize) -> Node {
        let first = self.sets.len();
        self.sets.resize(first + count, Spaces::NONE);
        self.causes.resize(first + count, None);
        first
    }

    /// For a node that no edge leads to.
    pub fn seed(&mut self, node: Node, set: Spaces, site: Site) {
        self.sets[node] = set;
        self.causes[node] = set.is_mixed().then_some(Cause::Opaque(site));
    }

    pub fn solve(&mut self, cancel: &Cancel) -> Result<(), Cancelled> {
        let pairs: Vec<_> = self.edges.iter().zip(0..).map(|(edge, i)| (edge.from, i)).collect();
        let leaving = Lists::new(self.sets.len(), &pairs);
        let mut first = vec![0; self.sets.len()];
        self.spread(
            (0..pairs.len() as u32).rev().collect(),
            &leaving,
            &mut first,
            Spaces::passing,
            cancel,
        )?;

        // Code behind a guard that no space passes gets the spaces that it would have without it.
        // Null may still get there, and a twin cannot be made from one in another space.
        let mut reopened = Vec::new();
        for (edge, index) in self.edges.iter_mut().zip(0..) {
            let set = self.sets[edge.from];
            if set.has_space() && !(set & edge.mask).has_space() {
                edge.mask = Spaces::ALL;
                reopened.push(index);
            }
        }
        self.spread(reopened, &leaving, &mut first, Spaces::guarded, cancel)
    }

    /// `first` has, for each node, the edge that first brought it a space.
    fn spread(
        &mut self,
        mut pending: Vec<u32>,
        leaving: &Lists<u32>,
        first: &mut [u32],
        guard: impl Fn(Spaces, Spaces) -> Spaces,
        cancel: &Cancel,
    ) -> Result<(), Cancelled> {
        while let Some(index) = pending.pop() {
            cancel.check()?;
            let edge = self.edges[index as usize];
            let brought = edge.transfer.apply(guard(self.sets[edge.from], edge.mask));
            let old = self.sets[edge.to];
            let new = old | brought;
            if new == old {
                continue;
            }
            if !old.has_space() {
                first[edge.to] = index;
            }
            if new.is_mixed() && !old.is_mixed() {
                self.causes[edge.to] =
                    Some(match (edge.transfer, edge.link, self.causes[edge.from]) {
                        _ if !brought.is_mixed() => {
                            Cause::Met([(first[edge.to], old), (index, brought)])
                        }
                        (Transfer::Load(_), ..) => Cause::Opaque(edge.site),
                        _ if !self.sets[edge.from].is_mixed() => Cause::Opaque(edge.site),
                        (_, Link::Operand | Link::Store, Some(cause)) => cause,
                        _ => Cause::Arrived(index),
                    });
            }
            self.sets[edge.to] = new;
            pending.extend(leaving.get(edge.to));
        }
        Ok(())
    }
}
