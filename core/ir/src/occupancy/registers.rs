//! The register files of one EU: how many waves a register count allows, and the reverse.

use super::{Model, Subtarget};

/// The SGPRs of each wave that the HSA trap handler keeps for itself.
const TRAP_HANDLER_SGPRS: u32 = 16;

impl Subtarget {
    /// Whether AGPRs come out of the same file as VGPRs, after them.
    pub fn agprs_share_file(&self) -> bool {
        self.gpu.has("gfx90a-insts")
    }

    /// What each unit of `amdgpu-num-vgpr` allows. Where they share a file, LLVM grants an AGPR
    /// with each VGPR.
    pub fn registers_per_vgpr(&self) -> u32 {
        if self.agprs_share_file() { 2 } else { 1 }
    }

    /// The VGPRs that an EU divides among its waves.
    pub fn total_vgprs(&self) -> u32 {
        match self.gpu.major() {
            ..10 if self.agprs_share_file() => 512,
            ..10 => 256,
            _ if self.gpu.has("1536-physical-vgprs") => self.for_wave_size(768),
            _ => self.for_wave_size(512),
        }
    }

    /// The most VGPRs that one wave can have, with its AGPRs if they share the file.
    pub fn addressable_vgprs(&self) -> u32 {
        if self.gpu.has("1024-addressable-vgprs") {
            self.for_wave_size(512)
        } else if self.agprs_share_file() {
            512
        } else {
            256
        }
    }

    /// A wave's VGPRs are allocated in multiples of this.
    pub fn vgpr_granule(&self) -> u32 {
        if self.agprs_share_file() {
            8
        } else if self.gpu.has("1536-physical-vgprs") {
            self.for_wave_size(12)
        } else if self.gpu.has("gfx10-3-insts") {
            self.for_wave_size(8)
        } else {
            self.for_wave_size(4)
        }
    }

    pub fn waves_with_vgprs(&self, vgprs: u32) -> u32 {
        let granules = vgprs.div_ceil(self.vgpr_granule()).max(1);
        self.possible_waves(self.total_vgprs() / self.vgpr_granule() / granules)
    }

    /// The most VGPRs that a wave can have while `waves` of them fit.
    pub fn max_vgprs(&self, waves: u32) -> u32 {
        self.vgpr_share(self.possible_waves(waves)).min(self.addressable_vgprs())
    }

    /// The VGPRs that LLVM claims at least, so that about `waves` fit and no more. It is 0 where
    /// the wave slots are limit enough.
    pub fn min_vgprs(&self, waves: u32) -> u32 {
        // A wave cannot crowd others out with more registers than it can address.
        let waves = self.possible_waves(waves).max(self.waves_with_vgprs(self.addressable_vgprs()));
        let share = self.vgpr_share(waves);
        if share == self.vgpr_share(self.max_waves_per_eu()) {
            return 0;
        }
        let next_smaller = self.vgpr_share(waves + 1).min(share - self.vgpr_granule());
        self.addressable_vgprs().min(next_smaller + 1)
    }

    /// The SGPRs that a program can name, VCC and the other special ones aside.
    pub fn addressable_sgprs(&self) -> u32 {
        match self.gpu.major() {
            _ if self.gpu.has("sgpr-init-bug") => 96,
            ..8 => 104,
            8..10 => 102,
            _ => 106,
        }
    }

    /// The most that `.sgpr_count` can be. From gfx8 on, the special SGPRs come on top of the
    /// addressable ones.
    pub fn countable_sgprs(&self) -> u32 {
        if self.gpu.major() >= 8 { 108 } else { self.addressable_sgprs() }
    }

    /// From gfx10 on, every wave has a full set of SGPRs.
    pub fn waves_with_sgprs(&self, sgprs: u32) -> u32 {
        let Some((total, granule)) = self.sgpr_file() else { return self.max_waves_per_eu() };
        self.possible_waves(match self.model {
            Model::Llvm22 => {
                // The most SGPRs at which 10 waves fit, then 9, and so on.
                let steps: &[u32] =
                    if self.gpu.major() < 8 { &[48, 56, 64, 72, 80] } else { &[80, 88, 100] };
                10 - steps.partition_point(|&most| most < sgprs) as u32
            }
            Model::Llvm23 => {
                total / (sgprs.clamp(1, total).next_multiple_of(granule) + TRAP_HANDLER_SGPRS)
            }
        })
    }

    /// LLVM's budget of addressable SGPRs for a function that must reach `waves`.
    pub fn max_sgprs(&self, waves: u32) -> u32 {
        let share = self.sgpr_share(self.possible_waves(waves));
        share.unwrap_or(u32::MAX).min(self.addressable_sgprs())
    }

    /// The counterpart of [`Self::min_vgprs`].
    pub fn min_sgprs(&self, waves: u32) -> u32 {
        if waves >= self.max_waves_per_eu() {
            return 0;
        }
        let next_smaller = self.sgpr_share(self.possible_waves(waves) + 1);
        next_smaller.map_or(0, |share| self.addressable_sgprs().min(share + 1))
    }

    fn vgpr_share(&self, waves: u32) -> u32 {
        round_down(self.total_vgprs() / waves, self.vgpr_granule())
    }

    fn sgpr_share(&self, waves: u32) -> Option<u32> {
        let (total, granule) = self.sgpr_file()?;
        Some(round_down(total / waves - TRAP_HANDLER_SGPRS, granule))
    }

    /// An EU's SGPRs and their granule. `None` where waves do not compete for them.
    fn sgpr_file(&self) -> Option<(u32, u32)> {
        match self.gpu.major() {
            ..8 => Some((512, 8)),
            8..10 => Some((800, 16)),
            _ => None,
        }
    }

    /// A register of 32 lanes is half the size of one of 64.
    fn for_wave_size(&self, wave64_registers: u32) -> u32 {
        if self.is_wave32() { 2 * wave64_registers } else { wave64_registers }
    }

    fn possible_waves(&self, waves: u32) -> u32 {
        waves.clamp(1, self.max_waves_per_eu())
    }
}

fn round_down(value: u32, granule: u32) -> u32 {
    value - value % granule
}
