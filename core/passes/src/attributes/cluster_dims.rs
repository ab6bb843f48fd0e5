//! `amdgpu-cluster-dims`, on GPUs that group work-groups into clusters.

use serde::{Deserialize, Serialize};

use wavesmith_ir::say;

use super::{
    attribute::{Aspect, Attribute, Seed, Solved, Verdict},
    scan::Scan,
};
use crate::solver::Lattice;

const NAME: &str = "amdgpu-cluster-dims";
const NO_CLUSTERS: ClusterDims = ClusterDims::Dims(0, 0, 0);
/// LLVM's spelling of "in clusters, of no fixed shape".
const VARIABLE: ClusterDims = ClusterDims::Dims(1024, 1024, 1024);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum ClusterDims {
    Unreached,
    Dims(u16, u16, u16),
    Any,
}

impl Lattice for ClusterDims {
    const BEST: Self = Self::Unreached;

    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unreached, only) | (only, Self::Unreached) => only,
            _ if self == other => self,
            (Self::Any | NO_CLUSTERS, _) | (_, Self::Any | NO_CLUSTERS) => Self::Any,
            _ => VARIABLE,
        }
    }
}

impl Attribute for ClusterDims {
    const ASPECTS: &[Aspect] = &[Aspect::whole(NAME)];

    fn seed(scan: &mut Scan) -> Seed<Self> {
        if !scan.subtarget.gpu.has("clusters") {
            return Seed::NOTHING;
        }
        let written = scan.numbers(NAME, 3..=3, say::shape_of_cluster()).and_then(|dims| {
            let dim = |index: usize| u16::try_from(dims[index]).ok();
            Some(Self::Dims(dim(0)?, dim(1)?, dim(2)?))
        });
        Seed::bound(scan, written, Self::Any)
    }

    fn measure(self, _: usize) -> u64 {
        match self {
            Self::Unreached => u64::MAX - 1,
            Self::Dims(x, y, z) => u64::from(x) << 32 | u64::from(y) << 16 | u64::from(z),
            Self::Any => u64::MAX,
        }
    }

    fn conclude(solved: &Solved<Self>, _: usize) -> Verdict {
        solved.bound(Self::Any, |dims| match dims {
            Self::Dims(x, y, z) => format!("{x},{y},{z}"),
            Self::Unreached | Self::Any => unreachable!("neither end of the lattice is written"),
        })
    }
}
