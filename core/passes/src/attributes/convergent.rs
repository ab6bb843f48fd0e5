//! `convergent`: added to whatever reaches a convergent operation. The optimiser removes it where
//! it is not needed.

use wavesmith_ir::{Severity, say};

use super::{
    attribute::{Aspect, Attribute, Seed, Solved, Verdict, flag_lattice},
    scan::Scan,
};

const NAME: &str = "convergent";

flag_lattice!(Convergent);

impl Attribute for Convergent {
    const ASPECTS: &[Aspect] = &[Aspect::whole(NAME)];

    fn seed(scan: &mut Scan) -> Seed<Self> {
        let function = scan.function;
        let marked = function.attributes.has(NAME);
        // Front ends mark every definition, so the mark counts only where the body cannot.
        let unseen = !function.is_defined() || function.symbol.linkage.is_interposable();
        let reason = scan.body.convergent.clone();
        let reason = reason.or_else(|| (marked && unseen).then(say::is_declared_convergent));
        let known = Self(reason.is_some());
        reason.into_iter().for_each(|reason| scan.reasons.add(NAME, || reason));
        Seed::new(known, known, Some(Self(marked)))
    }

    fn measure(self, _: usize) -> u64 {
        self.0.into()
    }

    fn trust(self, _: Self) -> Self {
        self
    }

    fn conclude(solved: &Solved<Self>, _: usize) -> Verdict {
        if solved.known.0 { Verdict::flag(true) } else { Verdict::Keep }
    }

    /// Nothing calls an entry point, so no call of it could have been moved.
    fn severity(solved: &Solved<Self>, _: usize) -> Option<Severity> {
        (!solved.function.entry).then_some(Severity::Warning)
    }
}
