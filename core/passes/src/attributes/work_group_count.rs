//! `amdgpu-max-num-workgroups`: in each dimension, the greatest over a callee's kernels.

use std::array;

use serde::{Deserialize, Serialize};

use wavesmith_ir::say;

use super::{
    attribute::{Aspect, Attribute, Seed, Solved, Verdict},
    scan::Scan,
};
use crate::solver::Lattice;

const NAME: &str = "amdgpu-max-num-workgroups";
const ANY: WorkGroupCount = WorkGroupCount(u32::MAX, u32::MAX, u32::MAX);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct WorkGroupCount(u32, u32, u32);

impl Lattice for WorkGroupCount {
    const BEST: Self = Self(0, 0, 0);

    fn join(self, other: Self) -> Self {
        Self(self.0.max(other.0), self.1.max(other.1), self.2.max(other.2))
    }
}

impl Attribute for WorkGroupCount {
    const ASPECTS: &[Aspect] =
        &[Aspect::part(NAME, "x"), Aspect::part(NAME, "y"), Aspect::part(NAME, "z")];

    fn seed(scan: &mut Scan) -> Seed<Self> {
        let written = scan.numbers(NAME, 3..=3, say::shape_of_counts()).map(|counts| {
            // The back end reads 0 as no limit.
            let [x, y, z] = array::from_fn(|i| if counts[i] == 0 { u32::MAX } else { counts[i] });
            Self(x, y, z)
        });
        Seed::bound(scan, written, ANY)
    }

    fn measure(self, aspect: usize) -> u64 {
        [self.0, self.1, self.2][aspect].into()
    }

    fn trust(self, claim: Self) -> Self {
        Self(self.0.min(claim.0), self.1.min(claim.1), self.2.min(claim.2))
    }

    fn conclude(solved: &Solved<Self>, _: usize) -> Verdict {
        solved.bound(ANY, |Self(x, y, z)| format!("{x},{y},{z}"))
    }
}
