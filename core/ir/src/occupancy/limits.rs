//! Which resources hold a kernel's occupancy down, and what each must become for the next step.
//!
//! Every resource has a staircase of occupancy against its amount. To climb, each one that allows
//! no more than the kernel has now moves to its nearest higher stair. They move in turn, because a
//! smaller work-group changes the staircase of LDS, and both decide whether LLVM obeys
//! `amdgpu-waves-per-eu`.

use super::{MAX_WORK_GROUP_SIZE, Occupancy, Subtarget, effective_work_group};
use crate::code_object::KernelResources;

/// AGPRs start at a multiple of this, where they follow the VGPRs in one file.
const AGPR_ALIGNMENT: u32 = 4;
const ADDRESSABLE_AGPRS: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Resource {
    /// With the AGPRs, where the two share a file.
    Vgprs,
    Agprs,
    Sgprs,
    Lds,
    /// The largest size that the kernel allows.
    WorkGroup,
    /// The maximum of `amdgpu-waves-per-eu`, which is the one amount that has to rise.
    WavesPerEu,
}

impl Resource {
    pub fn name(self) -> &'static str {
        match self {
            Self::Vgprs => "vgprs",
            Self::Agprs => "agprs",
            Self::Sgprs => "sgprs",
            Self::Lds => "lds",
            Self::WorkGroup => "work-group",
            Self::WavesPerEu => "waves-per-eu",
        }
    }
}

/// The amount of each [`Resource`] that a kernel has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
    pub lds_bytes: u32,
    /// The part of `lds_bytes` that LLVM knew of, if the launch can add to it.
    pub static_lds_bytes: Option<u32>,
    pub work_group: (u32, u32),
    pub waves_per_eu: Option<(u32, u32)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    pub waves: u32,
    pub max_waves: u32,
    /// The occupancy once every limit has its `needed`. `None` at `max_waves`.
    pub next_waves: Option<u32>,
    /// In the order of [`Resource`].
    pub limits: Vec<Limit>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limit {
    pub resource: Resource,
    pub used: u32,
    /// What it would allow if nothing else stood in the way.
    pub waves: u32,
    pub limiting: bool,
    /// Where AGPRs share the file, theirs is one way to meet that of the VGPRs, and is `None` if
    /// giving them all up would not be enough.
    pub needed: Option<u32>,
    /// Empty until [`Limits::with_steps`].
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    pub up_to: u32,
    pub waves: u32,
}

impl Limits {
    pub fn new(subtarget: &Subtarget, usage: Usage) -> Self {
        let (waves, max_waves) = (usage.occupancy(subtarget).waves, subtarget.max_waves_per_eu());
        let (mut next, mut limits) = (usage, Vec::new());
        use Resource::{Agprs, Lds, Sgprs, Vgprs, WavesPerEu, WorkGroup};
        for resource in [WorkGroup, Lds, WavesPerEu, Sgprs, Agprs, Vgprs] {
            let Some(used) = usage.amount(resource) else { continue };
            // Fewer AGPRs may already have made the VGPRs' count small enough.
            let from = if resource == Vgprs { usage } else { next };
            let limiting = waves < max_waves && from.allows(subtarget, resource) <= waves;
            let needed = limiting.then(|| from.nearest_above(subtarget, resource, waves)).flatten();
            if let Some(needed) = needed {
                next = next.with(subtarget, resource, needed);
            }
            let waves = usage.allows(subtarget, resource);
            limits.push(Limit { resource, used, waves, limiting, needed, steps: Vec::new() });
        }
        limits.sort_by_key(|limit| limit.resource);
        let next_waves = Some(next.occupancy(subtarget).waves).filter(|&next| next > waves);
        Self { waves, max_waves, next_waves, limits }
    }

    pub fn with_steps(mut self, subtarget: &Subtarget, usage: Usage) -> Self {
        for limit in &mut self.limits {
            limit.steps = usage.steps(subtarget, limit.resource);
        }
        self
    }

    pub fn only_limiting(mut self) -> Self {
        self.limits.retain(|limit| limit.limiting);
        self
    }

    pub fn limiting(&self) -> impl Iterator<Item = &Limit> + Clone {
        self.limits.iter().filter(|limit| limit.limiting)
    }
}

impl Usage {
    pub fn occupancy(&self, subtarget: &Subtarget) -> Occupancy {
        let Self { vgprs, agprs, sgprs, lds_bytes: all, work_group, waves_per_eu, .. } = *self;
        let lds_bytes = self.static_lds_bytes.map_or(all, |known| known.min(all));
        let kernel =
            KernelResources { vgprs: vgprs.max(agprs), sgprs, lds_bytes, ..Default::default() };
        subtarget.occupancy_at_launch(&kernel, all, work_group, waves_per_eu)
    }

    /// The same kernel with another amount of one resource.
    pub fn with(mut self, subtarget: &Subtarget, resource: Resource, amount: u32) -> Self {
        match resource {
            Resource::Vgprs => {
                self.vgprs = amount;
                if subtarget.agprs_share_file() {
                    self.agprs = self.agprs.min(amount);
                }
            }
            Resource::Agprs => {
                if subtarget.agprs_share_file() {
                    let before = self.vgprs.saturating_sub(self.agprs);
                    self.vgprs = before
                        .div_ceil(AGPR_ALIGNMENT)
                        .saturating_mul(AGPR_ALIGNMENT)
                        .saturating_add(amount);
                }
                self.agprs = amount;
            }
            Resource::Sgprs => self.sgprs = amount,
            Resource::Lds => self.lds_bytes = amount,
            Resource::WorkGroup => {
                let (min, max) = effective_work_group(self.work_group);
                self.work_group = (if min == max { amount } else { min.min(amount) }, amount);
            }
            Resource::WavesPerEu => {
                let min = self.waves_per_eu.map_or(1, |(min, _)| min.min(amount));
                self.waves_per_eu = Some((min, amount));
            }
        }
        self
    }

    /// The occupancy that one resource allows at each amount, with the others as they are.
    pub fn steps(&self, subtarget: &Subtarget, resource: Resource) -> Vec<Step> {
        let mut steps: Vec<Step> = Vec::new();
        for up_to in edges(subtarget, resource) {
            let waves = self.with(subtarget, resource, up_to).allows(subtarget, resource);
            steps.pop_if(|last| last.waves == waves);
            steps.push(Step { up_to, waves });
        }
        steps
    }

    /// The most LDS with which `waves` fit, if there is an amount that is too much for them.
    pub fn most_lds(&self, subtarget: &Subtarget, waves: u32) -> Option<u32> {
        let steps = self.steps(subtarget, Resource::Lds);
        let too_much = steps.iter().position(|step| step.waves < waves)?;
        Some(steps[..too_much].last()?.up_to)
    }

    /// `None` for a resource that the kernel has no use for.
    fn amount(&self, resource: Resource) -> Option<u32> {
        match resource {
            Resource::Vgprs => Some(self.vgprs),
            Resource::Agprs => Some(self.agprs).filter(|&agprs| agprs > 0),
            Resource::Sgprs => Some(self.sgprs),
            Resource::Lds => Some(self.lds_bytes),
            Resource::WorkGroup => Some(effective_work_group(self.work_group).1),
            Resource::WavesPerEu => self.waves_per_eu.map(|(_, max)| max),
        }
    }

    fn allows(&self, subtarget: &Subtarget, resource: Resource) -> u32 {
        match resource {
            Resource::Agprs if !subtarget.agprs_share_file() => {
                subtarget.waves_with_vgprs(self.agprs)
            }
            Resource::Vgprs | Resource::Agprs => subtarget.waves_with_vgprs(self.vgprs),
            Resource::Sgprs => subtarget.waves_with_sgprs(self.sgprs),
            Resource::Lds => self.occupancy(subtarget).by_lds,
            Resource::WorkGroup => self.occupancy(subtarget).by_work_group,
            Resource::WavesPerEu => self.occupancy(subtarget).by_attribute,
        }
    }

    /// The amount nearest to the present one at which `resource` allows more than `waves`.
    fn nearest_above(&self, subtarget: &Subtarget, resource: Resource, waves: u32) -> Option<u32> {
        let used = self.amount(resource)?;
        let gains = |&amount: &u32| {
            self.with(subtarget, resource, amount).allows(subtarget, resource) > waves
        };
        let mut edges = edges(subtarget, resource).into_iter();
        match resource {
            Resource::WavesPerEu => edges.find(|amount| *amount > used && gains(amount)),
            _ => edges.rfind(|amount| *amount < used && gains(amount)),
        }
    }
}

/// In rising order, every amount beyond which the occupancy can change.
fn edges(subtarget: &Subtarget, resource: Resource) -> Vec<u32> {
    let multiples = |unit: u32, most: u32| (unit..most).step_by(unit as usize).chain([most]);
    match resource {
        Resource::Vgprs => {
            multiples(subtarget.vgpr_granule(), subtarget.addressable_vgprs()).collect()
        }
        Resource::Agprs => {
            [0].into_iter().chain(multiples(AGPR_ALIGNMENT, ADDRESSABLE_AGPRS)).collect()
        }
        Resource::Sgprs => multiples(4, subtarget.countable_sgprs()).collect(),
        Resource::Lds => {
            let block = subtarget.lds_block();
            let share = |groups| subtarget.lds_bytes_per_cu() / block / groups * block;
            let shares = (1..=subtarget.wave_slots()).rev().map(share);
            shares.filter(|&bytes| bytes <= subtarget.gpu.lds_bytes()).collect()
        }
        Resource::WorkGroup => {
            multiples(if subtarget.is_wave32() { 32 } else { 64 }, MAX_WORK_GROUP_SIZE).collect()
        }
        Resource::WavesPerEu => (1..=subtarget.max_waves_per_eu()).collect(),
    }
}
