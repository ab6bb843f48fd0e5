//! What an attribute gives the solver, and the one transfer function that all of them share.
//!
//! ```text
//! best  ≤  known  ≤  assumed  ≤  worst
//! ```
//!
//! `known` covers what the module shows: the kernels that reach a function, the uses that it
//! reaches. `assumed` also covers what the module hides, and is what gets written. A function's
//! claim can rule out what is hidden, never what is shown; one that tries to is false. Nothing is
//! left of a false bound: the function gets what its callers give it.

use serde::{Deserialize, Serialize};
use wavesmith_ir::{Phrase, Severity};

use super::{scan::Scan, table::Upward};
use crate::{solver::Lattice, summary::FunctionSummary};

pub(super) trait Attribute: Lattice {
    /// The parts of a value that can each have their own cause.
    const ASPECTS: &[Aspect];
    /// Whether an inferred value is still true after the optimiser has changed the code.
    const SURVIVES_OPTIMISER: bool = true;
    /// Whether an inferred value carries out a demand, and is more than an optimisation.
    const IS_REQUIRED: bool = false;

    fn seed(scan: &mut Scan) -> Seed<Self>;

    /// One part of the value, as a number that is only compared for equality.
    fn measure(self, aspect: usize) -> u64;

    /// What is left to assume once `claim` is believed. Must be monotone in `self`.
    fn trust(self, claim: Self) -> Self {
        claim
    }

    /// What takes the place of a false bound, where the callers give `self`. Must be monotone in `self`.
    fn replace(self, _claim: Self, _known: Self) -> Self {
        self
    }

    /// What to write for the attribute that `aspect` belongs to.
    fn conclude(solved: &Solved<Self>, aspect: usize) -> Verdict;

    /// How to report a false claim. A warning is for one that could have made wrong code.
    fn severity(_: &Solved<Self>, _aspect: usize) -> Option<Severity> {
        Some(Severity::Warning)
    }

    /// What the shape of the call graph holds against the attribute.
    fn objection(_: &Solved<Self>) -> Option<Phrase> {
        None
    }
}

pub(super) struct Aspect {
    /// As LLVM spells it. The aspects of one attribute are neighbours.
    pub attribute: &'static str,
    /// Empty if the attribute has no other.
    pub part: &'static str,
}

impl Aspect {
    pub const fn whole(attribute: &'static str) -> Self {
        Self { attribute, part: "" }
    }

    pub const fn part(attribute: &'static str, part: &'static str) -> Self {
        Self { attribute, part }
    }
}

pub(super) enum Verdict {
    Keep,
    Set(String),
    Remove,
}

impl Verdict {
    pub fn flag(holds: bool) -> Self {
        if holds { Self::Set(String::new()) } else { Self::Remove }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct State<A> {
    pub known: A,
    pub assumed: A,
}

impl<A: Lattice> Lattice for State<A> {
    const BEST: Self = Self { known: A::BEST, assumed: A::BEST };

    fn join(self, other: Self) -> Self {
        Self { known: self.known.join(other.known), assumed: self.assumed.join(other.assumed) }
    }
}

/// What one function contributes, whoever calls it and whatever it calls.
#[derive(Clone, Copy, Debug, Hash, Serialize, Deserialize)]
pub(super) struct Seed<A> {
    pub own: State<A>,
    pub claim: Option<A>,
}

impl<A: Attribute> Seed<A> {
    pub const NOTHING: Self = Self { own: State::BEST, claim: None };

    pub fn new(known: A, hidden: A, claim: Option<A>) -> Self {
        Self { own: State { known, assumed: known.join(hidden) }, claim }
    }

    /// For a bound that an entry point sets and another function can only claim.
    pub fn bound(scan: &Scan, written: Option<A>, unbounded: A) -> Self {
        if scan.is_entry() {
            return Self::new(written.unwrap_or(unbounded), A::BEST, None);
        }
        let hidden = if scan.has_unknown_callers { unbounded } else { A::BEST };
        Self::new(A::BEST, hidden, written.filter(|&claim| claim != unbounded))
    }

    pub fn transfer(&self, incoming: State<A>) -> State<A> {
        let State { known, assumed } = incoming.join(self.own);
        let assumed = self.claim.map_or(assumed, |claim| assumed.trust(claim));
        State { known, assumed: assumed.join(known) }
    }

    /// The same as if the function claimed nothing.
    pub fn transfer_unclaimed(&self, incoming: State<A>) -> State<A> {
        incoming.join(self.own)
    }

    pub fn is_disproved(&self, state: State<A>) -> bool {
        self.claim.is_some_and(|claim| claim.join(state.known) != claim)
    }

    /// `unclaimed` is the function's state in a module without claims. That is the tighter one where
    /// a caller claims more than its own kernels need.
    pub fn transfer_corrected(&self, incoming: State<A>, unclaimed: State<A>) -> State<A> {
        let Some(claim) = self.claim.filter(|_| self.is_disproved(unclaimed)) else {
            return self.transfer(incoming);
        };
        let (known, given) = (unclaimed.known, self.transfer_unclaimed(incoming).assumed);
        let tighter =
            if given.join(unclaimed.assumed) == given { unclaimed.assumed } else { given };
        State { known, assumed: tighter.replace(claim, known).join(known) }
    }
}

/// One function's place in the fixpoint.
pub(super) struct Solved<'a, A> {
    pub function: &'a FunctionSummary,
    pub claim: Option<A>,
    pub known: A,
    pub assumed: A,
    pub recursive: bool,
    pub needs: &'a Upward,
}

impl<A: Attribute> Solved<'_, A> {
    pub fn is_false(&self, aspect: usize) -> bool {
        self.claim
            .is_some_and(|claim| claim.join(self.known).measure(aspect) != claim.measure(aspect))
    }

    /// The verdict on a bound: entry points, unreached functions and true claims stay as written.
    pub fn bound(&self, unbounded: A, spell: impl FnOnce(A) -> String) -> Verdict {
        if self.function.entry || self.assumed == A::BEST || self.claim == Some(self.assumed) {
            Verdict::Keep
        } else if self.assumed != unbounded {
            Verdict::Set(spell(self.assumed))
        } else if self.claim.is_some() {
            Verdict::Remove
        } else {
            Verdict::Keep
        }
    }
}

/// Defines a lattice of two values, in which `false` is the best.
macro_rules! flag_lattice {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        pub(super) struct $name(bool);

        impl crate::solver::Lattice for $name {
            const BEST: Self = Self(false);

            fn join(self, other: Self) -> Self {
                Self(self.0 || other.0)
            }
        }
    };
}
pub(super) use flag_lattice;
