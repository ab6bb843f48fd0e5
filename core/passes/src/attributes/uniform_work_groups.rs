//! `uniform-work-group-size`: true of a callee if it is true of every kernel that can reach it.

use wavesmith_ir::Severity;

use super::{
    attribute::{Aspect, Attribute, Seed, Solved, Verdict, flag_lattice},
    inputs::Inputs,
    scan::Scan,
};

pub(super) const NAME: &str = "uniform-work-group-size";

flag_lattice! {
    /// Whether the last work-group of a grid may be smaller than the others.
    Ragged
}

impl Attribute for Ragged {
    const ASPECTS: &[Aspect] = &[Aspect::whole(NAME)];

    fn seed(scan: &mut Scan) -> Seed<Self> {
        // LLVM 23 writes it without a value.
        let uniform = matches!(scan.function.attributes.get(NAME), Some("" | "true"));
        Seed::bound(scan, Some(Self(!uniform)), Self(true))
    }

    fn measure(self, _: usize) -> u64 {
        self.0.into()
    }

    /// Front ends stamp it on every function of a file, so it says nothing of unknown callers.
    fn trust(self, _: Self) -> Self {
        self
    }

    fn conclude(solved: &Solved<Self>, _: usize) -> Verdict {
        Verdict::Set((!solved.assumed.0).to_string())
    }

    /// It only changes code that reads the size of the work-group.
    fn severity(solved: &Solved<Self>, _: usize) -> Option<Severity> {
        let sizes = Inputs::DISPATCH_PTR | Inputs::IMPLICITARG_PTR;
        solved.needs.inputs.assumed.intersects(sizes).then_some(Severity::Warning)
    }
}
