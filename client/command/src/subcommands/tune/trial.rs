//! The limits that are worth trying on a kernel.

use wavesmith_client::{
    Request,
    proto::{Kernel, RegisterLimit, Report, ResourceLimit},
};
use wavesmith_ir::{
    occupancy::{Model, Subtarget},
    target::Target,
};

use crate::exit::Failure;

#[derive(Clone, Debug)]
pub struct Trial {
    pub kernel: String,
    /// The occupancy that these limits leave room for.
    pub waves: u32,
    /// The value of `amdgpu-num-vgpr`.
    pub vgprs: u32,
    /// Whether LLVM grants an AGPR with each of those, from the same file.
    pub counts_double: bool,
    /// The value of `amdgpu-num-sgpr`, where the kernel has too many for `waves`.
    pub sgprs: Option<u32>,
}

/// In rising order of occupancy.
pub fn plan(report: &Report, kernel: &Kernel) -> Result<Vec<Trial>, Failure> {
    let target =
        Target::parse(&report.target).map_err(|error| Failure::Usage(error.message.to_string()))?;
    let subtarget = Subtarget {
        wave_size: kernel.wavefront_size,
        model: Model::of_llvm(report.compiler.as_ref().map_or(0, |it| it.llvm_major)),
        ..Subtarget::new(target.gpu)
    };
    // The spills of a callee show only as scratch.
    let has_limit = report.register_limits.iter().any(|limit| limit.kernel == kernel.name);
    let may_spill = kernel.vgpr_spills > 0 || (has_limit && kernel.scratch_bytes > 0);

    let mut budgets: Vec<_> =
        (1..=subtarget.max_waves_per_eu()).map(|waves| subtarget.max_vgprs(waves)).collect();
    budgets.dedup();
    let trial = |vgprs: u32| {
        let waves = subtarget.waves_with_vgprs(vgprs);
        let is_tighter = waves > kernel.occupancy;
        let is_worthwhile =
            if is_tighter { !is_capped(kernel) } else { may_spill && vgprs > kernel.vgprs };
        let fits = |sgprs: &u32| subtarget.waves_with_sgprs(*sgprs) >= waves;
        let sgprs = (1..=kernel.sgprs).rfind(fits).filter(|&sgprs| sgprs < kernel.sgprs);
        let vgprs = vgprs / subtarget.registers_per_vgpr();
        let (kernel, counts_double) = (kernel.name.clone(), subtarget.agprs_share_file());
        is_worthwhile.then_some(Trial { kernel, waves, vgprs, counts_double, sgprs })
    };
    Ok(budgets.into_iter().filter_map(trial).collect())
}

/// Whether fewer registers cannot give it more waves.
pub fn is_capped(kernel: &Kernel) -> bool {
    kernel.next_occupancy == 0 || caps(kernel).next().is_some()
}

/// What holds it down besides registers.
pub fn caps(kernel: &Kernel) -> impl Iterator<Item = &ResourceLimit> {
    let is_register = |resource: &str| matches!(resource, "vgprs" | "agprs" | "sgprs");
    kernel.limits.iter().filter(move |limit| limit.limiting && !is_register(&limit.resource))
}

impl Trial {
    /// `current` with these limits in place of any that it has for the kernel.
    pub fn request(&self, current: &Request) -> Request {
        let mut request = current.clone();
        let limits = &mut request.options.register_limits;
        let own = limits.iter().position(|limit| limit.kernel == self.kernel);
        let own_sgprs = own.and_then(|index| limits.remove(index).sgprs);
        limits.push(RegisterLimit {
            kernel: self.kernel.clone(),
            vgprs: Some(self.vgprs),
            sgprs: self.sgprs.or(own_sgprs),
        });
        request
    }
}
