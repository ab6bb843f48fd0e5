//! Findings about a kernel as a whole: spills, scratch memory and low occupancy.
//!
//! The figures come from the code object, and their causes from a [`Profile`] of the IR that the
//! code generator was given. LLVM counts the spills of a kernel's own code only, so a callee's show
//! as scratch.

mod callees;
mod fatal;
mod profile;

use wavesmith_ir::{
    Code, Diagnostic,
    code_object::KernelResources,
    occupancy::{DEFAULT_WORK_GROUP, Limit, Limits, Resource, Usage, effective_work_group},
};

use crate::{
    launch::Launch,
    registers::{Budget, Register},
};
pub use callees::Callees;
pub(crate) use fatal::is_stub;
pub use profile::Profile;

/// The launch bound that advice proposes.
const USUAL_WORK_GROUP: u32 = 256;

/// A kernel whose code has been generated.
pub struct Finished<'a> {
    pub profile: &'a Profile,
    pub resources: &'a KernelResources,
    /// With `dynamic_lds_bytes`.
    pub usage: Usage,
    pub limits: &'a Limits,
    /// Its own limits on registers.
    pub budgets: &'a [&'a Budget],
    /// The LDS that its launch adds, if it takes any and the request says how much.
    pub dynamic_lds_bytes: Option<u32>,
}

impl Finished<'_> {
    pub fn findings(&self) -> impl Iterator<Item = Diagnostic> {
        let found = [
            self.spill(),
            self.scratch(),
            self.low_occupancy(),
            self.uncounted_lds(),
            self.excess_lds(),
        ];
        let place = |found: Diagnostic| {
            found.in_function(&self.resources.name).at(self.profile.location.clone())
        };
        found.into_iter().flatten().map(place)
    }

    fn spill(&self) -> Option<Diagnostic> {
        let KernelResources { name, vgpr_spills, sgpr_spills, scratch_bytes, .. } = self.resources;
        if *vgpr_spills == 0 {
            return self.scalar_spill();
        }
        let mut message = format!("@{name} spills {}", count(*vgpr_spills, "VGPR"));
        let weight = if *scratch_bytes == 0 {
            message += ", to AGPRs only";
            20 + vgpr_spills.min(&79)
        } else {
            message += &format!(", and has {scratch_bytes} bytes of scratch for each lane");
            200 + 20 * vgpr_spills.min(&500)
        };
        if *sgpr_spills > 0 {
            message += &format!("; it also spills {}", count(*sgpr_spills, "SGPR"));
        }
        let (cause, advice) = self.why_vgprs_are_short();
        let found = Diagnostic::remark(Code::Spill, message).weighing(weight).because(vec![cause]);
        Some(advice.into_iter().fold(found, Diagnostic::note))
    }

    /// The waves that the register allocator must leave room for.
    fn fewest_waves(&self, asked: Option<(u32, u32)>, work_group: (u32, u32)) -> u32 {
        let subtarget = &self.profile.launch.subtarget;
        subtarget.effective_waves_per_eu(asked, work_group, self.resources.lds_bytes).0
    }

    fn allowed_vgprs(&self) -> u32 {
        let Launch { subtarget, work_group, waves_per_eu } = self.profile.launch;
        let own = self.budget(Register::Vgpr).map_or(u32::MAX, |own| own.effective);
        subtarget.max_vgprs(self.fewest_waves(waves_per_eu, work_group)).min(own)
    }

    /// Whether `waves` on each SIMD let one more work-group in. LLVM's figure does not ask.
    fn gains_a_work_group(&self, waves: u32) -> bool {
        let Launch { subtarget, work_group, .. } = self.profile.launch;
        let (smallest, _) = effective_work_group(work_group);
        let groups =
            |waves: u32| waves * subtarget.eus_per_cu() / subtarget.waves_per_work_group(smallest);
        groups(waves) > groups(self.limits.waves)
    }

    /// The tightest of the things that bound the register allocator, and what to do about it.
    fn why_vgprs_are_short(&self) -> (String, Vec<String>) {
        let Launch { subtarget, work_group, waves_per_eu } = self.profile.launch;
        let waves = self.fewest_waves(waves_per_eu, work_group);
        let allowed = subtarget.max_vgprs(waves);
        let by_size = |work_group| subtarget.max_vgprs(self.fewest_waves(None, work_group));
        let tune = || format!("{} shows the spills at each limit", self.tune_command());

        if let Some(own) = self.budget(Register::Vgpr).filter(|own| own.effective < allowed) {
            let cause = format!(
                "its limit of {} (amdgpu-num-vgpr) holds it to {} VGPRs",
                own.requested, own.effective
            );
            return (cause, vec![format!("raise or remove the limit: {}", tune())]);
        }
        if allowed < by_size(work_group) {
            let cause = format!(
                "amdgpu-waves-per-eu asks for at least {waves} waves, which leaves each {allowed} \
                 VGPRs"
            );
            let advice = format!(
                "ask for fewer, for up to {} VGPRs: in HIP it is amdgpu_waves_per_eu or the second \
                 argument of __launch_bounds__, and in Triton waves_per_eu",
                by_size(work_group)
            );
            return (cause, vec![advice]);
        }
        let (_, size) = effective_work_group(work_group);
        let smaller = [USUAL_WORK_GROUP, 128, 64].into_iter().filter(|&smaller| smaller < size);
        let mut smaller = smaller.map(|size| (size, by_size((1, size))));
        if let Some((smaller, more)) = smaller.find(|&(_, more)| more > allowed) {
            let (cause, advice) = match effective_work_group(work_group) {
                DEFAULT_WORK_GROUP => (
                    format!(
                        "it has no launch bound below {size} work-items, so it is compiled for a \
                         work-group of that size, which leaves each wave {allowed} VGPRs"
                    ),
                    "declare the size that it is launched with",
                ),
                _ => (
                    format!(
                        "a work-group of {size} work-items must fit, which leaves each wave \
                         {allowed} VGPRs"
                    ),
                    "launch smaller work-groups",
                ),
            };
            let advice = format!(
                "{advice}; {smaller} would allow {more} VGPRs: __launch_bounds__({smaller}) in \
                 HIP, \"amdgpu-flat-work-group-size\"=\"1,{smaller}\" in LLVM IR"
            );
            return (cause, vec![advice]);
        }
        let cause = format!(
            "it needs more at once than a wave can have on {}, which is {}",
            subtarget.gpu,
            match subtarget.gpu.has("mai-insts") {
                true => "256 VGPRs and 256 AGPRs".to_owned(),
                false => format!("{allowed} VGPRs"),
            }
        );
        let advice = "keep fewer values live in each work-item: smaller tiles, less unrolling, or \
                      more work-items for the same tile (num_warps in Triton)";
        (cause, vec![advice.to_owned()])
    }

    /// SGPRs spill to the lanes of a VGPR, which is cheap. A few are no finding.
    fn scalar_spill(&self) -> Option<Diagnostic> {
        let KernelResources { name, sgpr_spills, .. } = self.resources;
        if *sgpr_spills == 0 {
            return None;
        }
        let message =
            format!("@{name} spills {} to the lanes of VGPRs", count(*sgpr_spills, "SGPR"));
        let found = Diagnostic::remark(Code::Spill, message).weighing((sgpr_spills / 8).min(99));
        Some(match self.budget(Register::Sgpr) {
            Some(own) => found
                .because(vec![format!(
                    "its limit of {} (amdgpu-num-sgpr) holds it to {} SGPRs",
                    own.requested, own.effective
                )])
                .note("raise or remove the limit"),
            None => found.note(
                "keep fewer uniform values live: kernel arguments, pointers and the masks of \
                 nested divergent branches all take SGPRs",
            ),
        })
    }

    fn scratch(&self) -> Option<Diagnostic> {
        if self.profile.frame_is_fatal {
            return None;
        }
        let KernelResources { name, scratch_bytes, dynamic_stack, .. } = self.resources;
        let Profile { arrays, calls, unbounded, .. } = self.profile;
        let unexplained = profile::scratch_besides_spills(self.resources);
        let has_arrays = unexplained > 0 && !arrays.is_empty();
        let has_frames = unexplained > 0 && *calls;

        let mut causes = Vec::new();
        let (message, weight) = if *dynamic_stack {
            causes
                .push(unbounded.clone().unwrap_or("a function that it calls is recursive".into()));
            let mut message = format!("@{name} has a stack of unknown size");
            if *scratch_bytes > 0 {
                message += &format!(", beyond {scratch_bytes} bytes of scratch for each lane");
            }
            (message, 300 + (unexplained / 2).min(699))
        } else if has_arrays || has_frames {
            let message = format!("@{name} has {scratch_bytes} bytes of scratch for each lane");
            (
                message,
                if has_arrays { 100 + unexplained.min(899) } else { 20 + unexplained.min(400) / 2 },
            )
        } else {
            return None;
        };

        let mut found = Diagnostic::remark(Code::Scratch, message).weighing(weight);
        if *dynamic_stack {
            found = found.note(
                "the runtime must guess the stack's size, and an overflow goes unchecked: use \
                 loops, direct calls and arrays of fixed size",
            );
        }
        if has_arrays {
            // A chain of causes has one link here, so the other arrays are notes.
            let others = &arrays[usize::from(causes.is_empty())..];
            causes.extend(arrays.first().filter(|_| causes.is_empty()).cloned());
            found.notes.extend(others.iter().cloned());
            found = found.note(
                "an array stays in registers if every index is a constant (unroll its loops) and \
                 no call takes its address; or put it in LDS",
            );
        } else if !dynamic_stack {
            causes.push("functions that were not inlined save or spill registers there".to_owned());
            if self.resources.vgprs >= self.allowed_vgprs() {
                // Inlined, they would spill all the same.
                let (cause, advice) = self.why_vgprs_are_short();
                causes.push(cause);
                found.notes.extend(advice);
            } else {
                found = found.note("inline them: __forceinline__ in HIP, alwaysinline in LLVM IR");
            }
        }
        Some(found.because(causes))
    }

    /// Only where the occupancy is a quarter of the GPU's or less, or a fifth more is within reach.
    fn low_occupancy(&self) -> Option<Diagnostic> {
        let &Limits { waves, max_waves, next_waves, .. } = self.limits;
        let next = next_waves?;
        let limits_by = |resource| self.limits.limiting().any(|it| it.resource == resource);
        let is_own_choice = limits_by(Resource::WavesPerEu);
        let needs_registers = limits_by(Resource::Vgprs) || limits_by(Resource::Agprs);
        if is_own_choice || (needs_registers && self.resources.vgpr_spills > 0) {
            return None;
        }

        // In a shared file the VGPRs' count includes the AGPRs, so that one limit says it all.
        let shares_file = self.profile.launch.subtarget.agprs_share_file();
        let limits =
            self.limits.limiting().filter(|it| !(shares_file && it.resource == Resource::Agprs));
        let is_close = |limit: &Limit| {
            let excess = limit.used - limit.needed.unwrap_or(0);
            limit.resource != Resource::WorkGroup && excess <= (limit.used / 16).max(2)
        };
        let is_real = self.gains_a_work_group(next);
        let is_near = is_real && 5 * next >= 6 * waves && limits.clone().all(is_close);
        let weight = match (4 * waves <= max_waves, is_near) {
            (true, true) => 400,
            (true, false) => 100 + 100 * (next - waves).min(waves) / waves,
            (false, true) => (150 * (next - waves) / waves).min(99),
            (false, false) => return None,
        };

        let cuts: Vec<_> = limits.clone().filter_map(|limit| self.cut(limit)).collect();
        let message = format!(
            "@{} has an occupancy of {waves} of {max_waves} waves; {} would give {next}",
            self.resources.name,
            cuts.join(" and "),
        );
        let mut found = Diagnostic::remark(Code::LowOccupancy, message).weighing(weight);
        let needed = |resource| limits.clone().find(|it| it.resource == resource)?.needed;
        if let Some(vgprs) = needed(Resource::Vgprs).or(needed(Resource::Agprs)) {
            let limit = vgprs / self.profile.launch.subtarget.registers_per_vgpr();
            let doubled = if limit < vgprs { " (it counts double on this GPU)" } else { "" };
            found = found.note(format!(
                "enforce that with \"amdgpu-num-vgpr\"=\"{limit}\"{doubled}, or waves_per_eu={next} \
                 in Triton; it may spill, and {} shows how much",
                self.tune_command(),
            ));
        } else if let Some(sgprs) = needed(Resource::Sgprs) {
            found = found.note(format!(
                "enforce that with \"amdgpu-num-sgpr\"=\"{sgprs}\": {} shows what it costs",
                self.tune_command(),
            ));
        }
        if !is_real {
            found = found.note(
                "waves come in whole work-groups, and that is too few for another: aim higher, or \
                 launch smaller groups",
            );
        }
        if needed(Resource::Lds).is_some() {
            found = found.note(
                "use smaller tiles, reuse one buffer for several stages, or share the same LDS \
                 among more work-items",
            );
        }
        if self.has_uncounted_lds() {
            let room = self.room_for_dynamic_lds(next);
            let room = room.map(|bytes| format!(": {next} waves leave it {bytes} bytes"));
            found = found.note(format!(
                "give the size of the LDS added at launch with --dynamic-lds (in Triton, \
                 kernel.metadata.shared), as it may be the real limit{}",
                room.unwrap_or_default()
            ));
        }
        Some(found)
    }

    fn cut(&self, limit: &Limit) -> Option<String> {
        let (used, needed) = (limit.used, limit.needed?);
        let shares_file = self.profile.launch.subtarget.agprs_share_file();
        let what = match limit.resource {
            Resource::Vgprs if shares_file && self.usage.agprs > 0 => "VGPRs and AGPRs",
            Resource::Vgprs => "VGPRs",
            Resource::Agprs => "AGPRs",
            Resource::Sgprs => "SGPRs",
            Resource::Lds => "bytes of LDS",
            Resource::WorkGroup => "work-items in a group",
            Resource::WavesPerEu => return None,
        };
        Some(format!("{needed} {what} in place of {used}"))
    }

    fn has_uncounted_lds(&self) -> bool {
        self.profile.dynamic_lds && self.dynamic_lds_bytes.is_none()
    }

    fn room_for_dynamic_lds(&self, waves: u32) -> Option<u32> {
        let most = self.usage.most_lds(&self.profile.launch.subtarget, waves)?;
        most.checked_sub(self.resources.lds_bytes)
    }

    /// It has no weight, since only the launch can tell whether there is anything to change.
    fn uncounted_lds(&self) -> Option<Diagnostic> {
        if !self.has_uncounted_lds() {
            return None;
        }
        let (name, waves) = (&self.resources.name, self.limits.waves);
        let mut message =
            format!("the occupancy of @{name}, {waves}, does not count the LDS added at launch");
        if let Some(bytes) = self.room_for_dynamic_lds(waves) {
            message += &format!("; more than {bytes} bytes of it for each work-group lower it");
        }
        Some(Diagnostic::remark(Code::LowOccupancy, message).note("--dynamic-lds gives its size"))
    }

    /// No error, since the code is sound and another launch may add less.
    fn excess_lds(&self) -> Option<Diagnostic> {
        let (gpu, added) = (self.profile.launch.subtarget.gpu, self.dynamic_lds_bytes?);
        let KernelResources { name, lds_bytes, .. } = self.resources;
        (self.usage.lds_bytes > gpu.lds_bytes()).then(|| {
            let message = format!(
                "@{name} cannot be launched with {added} bytes of LDS on top of its own \
                 {lds_bytes}: {gpu} has {}",
                gpu.lds_bytes()
            );
            Diagnostic::warning(Code::LdsLimit, message)
        })
    }

    fn budget(&self, register: Register) -> Option<&Budget> {
        self.budgets.iter().copied().find(|budget| budget.register == register)
    }

    /// A name that a shell would not take as it stands is left to the reader.
    fn tune_command(&self) -> String {
        let name = &*self.resources.name;
        let is_plain = !name.starts_with('.')
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte));
        format!(
            "`wavesmith tune FILE --gpu {} --kernel {}`",
            self.profile.launch.subtarget.gpu,
            if is_plain { name } else { "NAME" }
        )
    }
}

fn count(number: u32, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
