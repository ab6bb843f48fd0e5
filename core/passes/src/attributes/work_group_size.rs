//! `amdgpu-flat-work-group-size`: a callee's range covers those of all its kernels.

use serde::{Deserialize, Serialize};
use wavesmith_ir::{Severity, occupancy::MAX_WORK_GROUP_SIZE, say};

use super::{
    attribute::{Aspect, Attribute, Seed, Solved, Verdict},
    scan::Scan,
};
use crate::solver::Lattice;

const NAME: &str = "amdgpu-flat-work-group-size";
const ANY: WorkGroupSize = WorkGroupSize { least: 1, most: MAX_WORK_GROUP_SIZE as u16 };

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct WorkGroupSize {
    least: u16,
    most: u16,
}

impl Lattice for WorkGroupSize {
    const BEST: Self = Self { least: u16::MAX, most: 0 };

    fn join(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), most: self.most.max(other.most) }
    }
}

impl Attribute for WorkGroupSize {
    const ASPECTS: &[Aspect] = &[Aspect::part(NAME, "maximum"), Aspect::part(NAME, "minimum")];

    fn seed(scan: &mut Scan) -> Seed<Self> {
        let written = written(scan);
        let size = required(scan, written.unwrap_or(ANY)).or(written);
        // The fixed-function stages of a graphics pipeline run one wave at a time.
        let convention = scan.function.calling_convention;
        let one_wave = Self { least: 1, most: scan.subtarget.wave_size as u16 };
        let is_stage = matches!(convention.0, 87..=89 | 93 | 95 | 96);
        Seed::bound(scan, size.or(is_stage.then_some(one_wave)), ANY)
    }

    fn measure(self, aspect: usize) -> u64 {
        [self.most, self.least][aspect].into()
    }

    fn conclude(solved: &Solved<Self>, _: usize) -> Verdict {
        let spell = |size: Self| format!("{},{}", size.least, size.most);
        let is_required = solved.function.reasons.get(NAME).is_some();
        if is_required { Verdict::Set(spell(solved.assumed)) } else { solved.bound(ANY, spell) }
    }

    /// Only the maximum decides which ids and barriers are folded away.
    fn severity(_: &Solved<Self>, aspect: usize) -> Option<Severity> {
        Some([Severity::Warning, Severity::Remark][aspect])
    }
}

fn written(scan: &mut Scan) -> Option<WorkGroupSize> {
    let numbers = scan.numbers(NAME, 2..=2, say::shape_of_work_group())?;
    let (least, most) = (numbers[0], numbers[1]);
    if 1 <= least && least <= most && most <= MAX_WORK_GROUP_SIZE {
        return Some(WorkGroupSize { least: least as u16, most: most as u16 });
    }
    let why = say::impossible_work_group(least, most, MAX_WORK_GROUP_SIZE);
    scan.reject(Severity::Error, NAME, why);
    None
}

fn required(scan: &mut Scan, allowed: WorkGroupSize) -> Option<WorkGroupSize> {
    let function = scan.function;
    let sizes = function.required_work_group_size.as_ref().filter(|_| function.is_kernel())?;
    let &[x, y, z] = &sizes[..] else {
        scan.fault(Severity::Error, say::has_malformed_required_size());
        return None;
    };
    let total = x.saturating_mul(y).saturating_mul(z);
    let has = say::has_required_size(x, y, z, total);
    let WorkGroupSize { least, most } = allowed;
    if !(least.into()..=most.into()).contains(&total) {
        scan.fault(Severity::Error, say::required_size_out_of_range(&has, NAME, least, most));
        return None;
    }
    scan.reasons.add(NAME, || has);
    Some(WorkGroupSize { least: total as u16, most: total as u16 })
}
