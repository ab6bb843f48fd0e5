//! `amdgpu-agpr-alloc`: how many AGPRs must be set aside, where they share a file with the VGPRs.
//! Only code that names them needs any.

use serde::{Deserialize, Serialize};
use wavesmith_ir::{Severity, gpu::Gpu, say, view::parse_numbers};

use super::{
    attribute::{Aspect, Attribute, Seed, Solved, Verdict},
    scan::Scan,
};
use crate::solver::Lattice;

const NAME: &str = "amdgpu-agpr-alloc";
const ANY: Agprs = Agprs(u16::MAX);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Agprs(u16);

impl Lattice for Agprs {
    const BEST: Self = Self(0);

    fn join(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }
}

impl Attribute for Agprs {
    const ASPECTS: &[Aspect] = &[Aspect::whole(NAME)];
    const SURVIVES_OPTIMISER: bool = false;

    fn seed(scan: &mut Scan) -> Seed<Self> {
        if !has_shared_file(scan.subtarget.gpu) {
            return Seed::NOTHING;
        }
        let claim = scan.numbers(NAME, 1..=2, say::shape_of_agprs());
        let claim = claim.map(|numbers| Self(numbers[0].min(256) as u16));
        let named = scan.body.agprs;
        if named > 0 {
            scan.reasons.add(NAME, || say::names_agprs(named));
        }
        Seed::new(Self(named), if scan.body.opaque.is_some() { ANY } else { Self::BEST }, claim)
    }

    fn measure(self, _: usize) -> u64 {
        self.0.into()
    }

    fn trust(self, claim: Self) -> Self {
        Self(self.0.min(claim.0))
    }

    fn conclude(solved: &Solved<Self>, aspect: usize) -> Verdict {
        let is_true = solved.claim.is_some() && !solved.is_false(aspect);
        if is_true || solved.assumed == ANY || !has_shared_file(solved.function.subtarget.gpu) {
            return Verdict::Keep;
        }
        let least = u32::from(solved.assumed.0);
        Verdict::Set(
            match solved.function.written.get(NAME).and_then(|it| parse_numbers(it)).as_deref() {
                Some(&[_, most]) => format!("{least},{}", most.max(least)),
                _ => least.to_string(),
            },
        )
    }

    /// The count allows for padding, so only a claim of none is certain to be too few.
    fn severity(solved: &Solved<Self>, _: usize) -> Option<Severity> {
        Some(if solved.claim == Some(Self(0)) { Severity::Warning } else { Severity::Remark })
    }
}

fn has_shared_file(gpu: &Gpu) -> bool {
    gpu.has("gfx90a-insts") && gpu.has("mai-insts")
}
