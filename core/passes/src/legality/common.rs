//! The calls that nearly every module makes, which need no trial. A new server would otherwise spend
//! up to a tenth of its first jobs on them. A test makes the trial of each on every GPU that it covers.

use wavesmith_ir::gpu::Gpu;

use super::{IntrinsicCall, Trial};

/// Each intrinsic without its `llvm.amdgcn.`, with the feature that it needs.
pub const COMMON_CALLS: &[(&str, Option<&str>)] = &[
    ("workitem.id.x", None),
    ("workitem.id.y", None),
    ("workitem.id.z", None),
    ("workgroup.id.x", None),
    ("workgroup.id.y", None),
    ("workgroup.id.z", None),
    ("implicitarg.ptr", None),
    ("dispatch.ptr", None),
    ("s.barrier", None),
    ("wave.barrier", None),
    ("s.sleep", None),
    ("mbcnt.lo", None),
    ("mbcnt.hi", None),
    ("ballot.i64", None),
    ("readfirstlane.i32", None),
    ("readlane.i32", None),
    ("ds.swizzle", None),
    ("rcp.f32", None),
    ("rcp.f64", None),
    ("rsq.f32", None),
    ("rsq.f64", None),
    ("sqrt.f32", None),
    ("exp2.f32", None),
    ("log.f32", None),
    ("fract.f32", None),
    ("fract.f64", None),
    ("fmed3.f32", None),
    ("trig.preop.f64", None),
    ("ds.bpermute", Some("gfx8-insts")),
    ("update.dpp.i32", Some("dpp")),
    ("mov.dpp.i32", Some("dpp")),
];

/// Turning these off takes no instruction away.
const MODES: [&str; 3] = ["-xnack", "-sramecc", "-cumode"];

impl Trial {
    /// Whether SelectionDAG is known to pass it.
    pub fn is_common(&self) -> bool {
        let Self { place, call } = self;
        let name = call.name.strip_prefix("llvm.amdgcn.");
        let Some((gpu, (_, needed))) = Gpu::find(&place.cpu)
            .zip(COMMON_CALLS.iter().find(|(common, _)| Some(*common) == name))
        else {
            return false;
        };
        place.calling_convention.is_kernel()
            && gpu.wave_sizes().contains(&place.wave_size)
            && place.features.iter().all(|it| it.starts_with('+') || MODES.contains(&&it[..]))
            && needed.is_none_or(|feature| gpu.has(feature))
            && (*needed != Some("dpp") || has_control(gpu, call))
    }
}

/// Whether the GPU has the pattern of lanes that a DPP move's first immediate asks for.
fn has_control(gpu: &Gpu, call: &IntrinsicCall) -> bool {
    let control = call.operands.iter().find_map(|(_, immediate)| immediate.as_ref()?.parse().ok());
    match control {
        // Within a quad or a row.
        Some(0..=0xFF | 0x101..=0x10F | 0x111..=0x11F | 0x121..=0x12F | 0x140 | 0x141_u32) => true,
        // Across the wave.
        Some(0x130 | 0x134 | 0x138 | 0x13C | 0x142 | 0x143) => gpu.major() < 10,
        _ => false,
    }
}
