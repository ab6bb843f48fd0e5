//! `amdgpu-waves-per-eu`: a callee takes the greatest of each bound, and so the tightest register
//! budget of its kernels. If one of its callers asks for nothing, neither does it.

use serde::{Deserialize, Serialize};
use wavesmith_ir::{Severity, say, view::parse_numbers};

use super::{
    attribute::{Aspect, Attribute, Seed, Solved, Verdict},
    scan::Scan,
};
use crate::solver::Lattice;

const NAME: &str = "amdgpu-waves-per-eu";
const ANY: WavesPerEu = WavesPerEu { least: u8::MAX, most: u8::MAX };

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct WavesPerEu {
    least: u8,
    most: u8,
}

impl Lattice for WavesPerEu {
    const BEST: Self = Self { least: 0, most: 0 };

    fn join(self, other: Self) -> Self {
        Self { least: self.least.max(other.least), most: self.most.max(other.most) }
    }
}

impl Attribute for WavesPerEu {
    const ASPECTS: &[Aspect] = &[Aspect::part(NAME, "minimum"), Aspect::part(NAME, "maximum")];

    fn seed(scan: &mut Scan) -> Seed<Self> {
        match (written(scan), scan.is_entry()) {
            // Only a minimum can contradict a callee's claim, by needing a tighter budget.
            (Some(asked), true) => Seed::new(Self { most: asked.least, ..asked }, asked, None),
            (None, true) => Seed::new(Self::BEST, ANY, None),
            (claim, false) => Seed::bound(scan, claim, ANY),
        }
    }

    fn measure(self, aspect: usize) -> u64 {
        [self.least, self.most][aspect].into()
    }

    /// A caller that asks for nothing must not cost another its budget.
    fn replace(self, claim: Self, known: Self) -> Self {
        if self == ANY { claim.join(known) } else { self }
    }

    fn conclude(solved: &Solved<Self>, _: usize) -> Verdict {
        let most = solved.function.subtarget.max_waves_per_eu() as u8;
        if solved.assumed == (Self { least: 1, most }) {
            return Verdict::Keep;
        }
        let spell = |waves: Self| format!("{},{}", waves.least, waves.most);
        // The back end ignores a range that goes past the GPU's, so it is written clamped.
        let written = solved.function.written.get(NAME).and_then(|it| parse_numbers(it));
        let overshoots = matches!(written.as_deref(), Some(&[a, b]) if a == 0 || b > most.into());
        if overshoots && ![ANY, Self::BEST].contains(&solved.assumed) {
            return Verdict::Set(spell(solved.assumed));
        }
        solved.bound(ANY, spell)
    }

    /// A stale claim costs occupancy, but changes no result.
    fn severity(_: &Solved<Self>, _: usize) -> Option<Severity> {
        Some(Severity::Remark)
    }
}

fn written(scan: &mut Scan) -> Option<WavesPerEu> {
    let numbers = scan.numbers(NAME, 1..=2, say::shape_of_waves())?;
    let limit = scan.subtarget.max_waves_per_eu();
    let (least, most) = (numbers[0], numbers.get(1).copied());
    // Front ends write 0 for "no preference".
    if most == Some(0) {
        return None;
    }
    if let Some(most) = most.filter(|&most| most < least) {
        let why = say::bounds_reversed(least, most);
        scan.reject(Severity::Error, NAME, why);
        return None;
    }
    if least > limit {
        if scan.is_entry() {
            let gpu = scan.subtarget.gpu.name();
            let why = say::too_many_waves(gpu, limit);
            scan.reject(Severity::Warning, NAME, why);
        }
        return None;
    }
    let (least, most) = (least.max(1), most.map_or(limit, |most| most.min(limit)));
    ((least, most) != (1, limit)).then_some(WavesPerEu { least: least as u8, most: most as u8 })
}
