//! How many waves of a kernel fit on one execution unit (EU, a SIMD), and what holds that down.
//!
//! Waves share an EU's registers, and work-groups share a compute unit's (CU's) LDS, barriers and
//! wave slots. The budgets for the register allocator follow LLVM's arithmetic, which is what decides
//! them. So does the occupancy, but for LDS: the GPU gives that out in larger blocks than LLVM counts,
//! so fewer waves may fit than LLVM's `; Occupancy:` comment says. Where a kernel allows a range of
//! work-group sizes, the figures are for the most favourable one.

mod limits;
mod registers;

use serde::{Deserialize, Serialize};

pub use self::limits::{Limit, Limits, Resource, Step, Usage};
use crate::code_object::KernelResources;
use crate::gpu::Gpu;

pub const MAX_WORK_GROUP_SIZE: u32 = 1024;
/// What a kernel without a valid `amdgpu-flat-work-group-size` is compiled for.
pub const DEFAULT_WORK_GROUP: (u32, u32) = (1, MAX_WORK_GROUP_SIZE);

/// A GPU in the modes that one function runs it in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Subtarget {
    pub gpu: &'static Gpu,
    pub wave_size: u32,
    /// Keeps a work-group on one CU instead of a pair. It has no effect on a GPU without pairs.
    pub cu_mode: bool,
    pub model: Model,
}

/// Whose figures to follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Model {
    Llvm22,
    /// It counts LDS and SGPRs in granules, and the trap handler's SGPRs with each wave's.
    Llvm23,
}

impl Model {
    pub fn of_llvm(major: u32) -> Self {
        if major < 23 { Self::Llvm22 } else { Self::Llvm23 }
    }
}

/// Waves per EU. Each `by_` field is what that resource would allow, and `waves` is their least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Occupancy {
    pub waves: u32,
    pub by_vgprs: u32,
    pub by_sgprs: u32,
    pub by_lds: u32,
    pub by_work_group: u32,
    /// LLVM enforces the maximum of `amdgpu-waves-per-eu` by claiming spare registers. These come
    /// in granules, so this can be above the maximum that was asked for.
    pub by_attribute: u32,
}

impl Subtarget {
    /// The GPU in its default modes.
    pub fn new(gpu: &'static Gpu) -> Self {
        let (wave_size, cu_mode) = (gpu.wave_sizes()[0], gpu.has("cumode"));
        Self { gpu, wave_size, cu_mode, model: Model::Llvm22 }
    }

    /// `work_group` and `waves_per_eu` are the kernel's `amdgpu-flat-work-group-size` and
    /// `amdgpu-waves-per-eu`. A missing second number of the latter is [`Self::max_waves_per_eu`].
    /// Ranges that LLVM ignores are ignored here too.
    pub fn occupancy(
        &self,
        kernel: &KernelResources,
        work_group: (u32, u32),
        waves_per_eu: Option<(u32, u32)>,
    ) -> Occupancy {
        self.occupancy_at_launch(kernel, kernel.lds_bytes, work_group, waves_per_eu)
    }

    /// `lds_bytes` includes what the launch adds. LLVM claims no spare registers for that part,
    /// and drops no request over it.
    fn occupancy_at_launch(
        &self,
        kernel: &KernelResources,
        lds_bytes: u32,
        work_group: (u32, u32),
        waves_per_eu: Option<(u32, u32)>,
    ) -> Occupancy {
        let work_group = effective_work_group(work_group);
        let by_vgprs = self.waves_with_vgprs(kernel.vgprs);
        let by_sgprs = self.waves_with_sgprs(kernel.sgprs);

        let lds_bytes = lds_bytes.div_ceil(self.lds_block()).saturating_mul(self.lds_block());
        let resident = self
            .resident_waves(work_group, kernel.lds_bytes)
            .min(self.waves_with_work_groups(work_group, lds_bytes));
        let by_work_group = self.resident_waves(work_group, 0).max(resident);
        let by_lds = if resident < by_work_group {
            resident
        } else {
            let groups = self.work_groups_with_lds(lds_bytes);
            let waves = groups.saturating_mul(self.waves_per_work_group(work_group.1));
            self.spread_over_eus(waves).max(resident)
        };

        let by_attribute = self
            .obeyed_waves_per_eu(waves_per_eu, work_group, kernel.lds_bytes)
            .map_or(self.max_waves_per_eu(), |(_, max)| self.waves_held_to(max));

        let waves = by_vgprs.min(by_sgprs).min(resident).min(by_attribute);
        Occupancy { waves, by_vgprs, by_sgprs, by_lds, by_work_group, by_attribute }
    }

    /// The range of waves per EU that LLVM budgets registers for.
    pub fn effective_waves_per_eu(
        &self,
        requested: Option<(u32, u32)>,
        work_group: (u32, u32),
        lds_bytes: u32,
    ) -> (u32, u32) {
        let (least, most) = self.unasked_waves_per_eu(work_group, lds_bytes);
        let obeyed = self.obeyed_waves_per_eu(requested, work_group, lds_bytes);
        obeyed.map_or((least, most), |(min, max)| (min, max.min(most)))
    }

    /// LLVM drops a request whole if the minimum is too few for the largest work-group, or more
    /// than can be resident.
    fn obeyed_waves_per_eu(
        &self,
        requested: Option<(u32, u32)>,
        work_group: (u32, u32),
        lds_bytes: u32,
    ) -> Option<(u32, u32)> {
        let (least, most) = self.unasked_waves_per_eu(work_group, lds_bytes);
        requested.filter(|&(min, max)| {
            (least..=most).contains(&min) && (min..=self.max_waves_per_eu()).contains(&max)
        })
    }

    fn unasked_waves_per_eu(&self, work_group: (u32, u32), lds_bytes: u32) -> (u32, u32) {
        let (_, largest) = effective_work_group(work_group);
        let most = self.waves_with_work_groups(work_group, lds_bytes);
        (self.spread_over_eus(self.waves_per_work_group(largest)).min(most), most)
    }

    /// The waves that fit once LLVM has claimed spare registers to keep them to `most`.
    fn waves_held_to(&self, most: u32) -> u32 {
        let by_spare_vgprs = self.waves_with_vgprs(self.min_vgprs(most));
        by_spare_vgprs.min(self.waves_with_sgprs(self.min_sgprs(most)))
    }

    /// LLVM claims spare registers for this limit too, and in LLVM 23 those can cost a wave.
    fn resident_waves(&self, work_group: (u32, u32), lds_bytes: u32) -> u32 {
        let waves = self.waves_with_work_groups(work_group, lds_bytes);
        waves.min(self.waves_held_to(waves))
    }

    /// The most waves per EU that LLVM expects of work-groups in this range of sizes, with this much LDS.
    pub fn waves_with_work_groups(&self, work_group: (u32, u32), lds_bytes: u32) -> u32 {
        let (smallest, largest) = effective_work_group(work_group);
        let (small, large) =
            (self.waves_per_work_group(smallest), self.waves_per_work_group(largest));
        let groups = |waves| self.max_work_groups(waves).min(self.work_groups_with_lds(lds_bytes));
        let (small_groups, large_groups) = (groups(small), groups(large));
        if large_groups * large >= small_groups * small {
            return self.spread_over_eus(large_groups * large);
        }
        // As many groups as of the smallest size, each grown as far as the wave slots allow.
        self.spread_over_eus(small_groups * large.min(self.wave_slots() / small_groups))
    }

    pub fn max_waves_per_eu(&self) -> u32 {
        match self.gpu.major() {
            ..10 if self.gpu.has("gfx90a-insts") => 8,
            ..10 => 10,
            _ if self.gpu.has("gfx10-3-insts") => 16,
            _ => 20,
        }
    }

    /// The EUs that one work-group's waves are spread over.
    pub fn eus_per_cu(&self) -> u32 {
        if self.has_cu_pairs() && self.cu_mode { 2 } else { 4 }
    }

    /// The LDS that the work-groups on those EUs share.
    pub fn lds_bytes_per_cu(&self) -> u32 {
        self.gpu.lds_bytes() * self.cus_per_work_group()
    }

    pub fn waves_per_work_group(&self, work_items: u32) -> u32 {
        work_items.div_ceil(if self.is_wave32() { 32 } else { 64 })
    }

    fn is_wave32(&self) -> bool {
        self.wave_size == 32 && self.gpu.major() >= 10
    }

    /// RDNA pairs its CUs into work-group processors.
    fn has_cu_pairs(&self) -> bool {
        self.gpu.major() >= 10 && !self.gpu.has("cumode")
    }

    fn cus_per_work_group(&self) -> u32 {
        if self.has_cu_pairs() && !self.cu_mode { 2 } else { 1 }
    }

    fn wave_slots(&self) -> u32 {
        self.max_waves_per_eu() * self.eus_per_cu()
    }

    /// Each work-group of several waves takes one of a CU's sixteen barriers.
    fn max_work_groups(&self, waves_each: u32) -> u32 {
        let barriers = if waves_each > 1 { 16 * self.cus_per_work_group() } else { u32::MAX };
        barriers.min(self.wave_slots() / waves_each)
    }

    fn work_groups_with_lds(&self, lds_bytes: u32) -> u32 {
        let granules = self.lds_bytes_per_cu() / self.lds_granule();
        granules.checked_div(lds_bytes.div_ceil(self.lds_granule())).unwrap_or(u32::MAX)
    }

    /// The hardware allocates LDS in multiples of this.
    pub fn lds_block(&self) -> u32 {
        // From gfx10.3 to gfx12.0 a block is twice the unit of the kernel descriptor. A later GPU
        // with no more LDS is taken to be the same.
        let encoded = self.encoded_lds_block();
        if self.gpu.has("gfx10-3-insts") { encoded.max(1024) } else { encoded }
    }

    /// The unit in which a kernel descriptor states its LDS.
    fn encoded_lds_block(&self) -> u32 {
        match self.gpu.lds_bytes() >> 10 {
            ..64 => 256,
            64..160 => 512,
            160..320 => 1280,
            _ => 2048,
        }
    }

    /// What LLVM takes for a block. LLVM 22 counts single bytes.
    fn lds_granule(&self) -> u32 {
        if self.model == Model::Llvm22 { 1 } else { self.encoded_lds_block() }
    }

    fn spread_over_eus(&self, waves: u32) -> u32 {
        waves.div_ceil(self.eus_per_cu()).clamp(1, self.max_waves_per_eu())
    }
}

/// The range of work-group sizes that LLVM compiles for, given `amdgpu-flat-work-group-size`.
pub fn effective_work_group((min, max): (u32, u32)) -> (u32, u32) {
    if 1 <= min && min <= max && max <= MAX_WORK_GROUP_SIZE {
        (min, max)
    } else {
        DEFAULT_WORK_GROUP
    }
}
