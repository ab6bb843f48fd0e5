//! Findings about a kernel as a whole: spills, scratch memory and low occupancy.
//!
//! The figures come from the code object, and their causes from a [`Profile`] of the IR that the
//! code generator was given. LLVM counts the spills of a kernel's own code only, so a callee's show
//! as scratch.

mod callees;
mod fatal;
mod pressure;
mod profile;

use wavesmith_ir::{
    Code, Diagnostic, Phrase,
    code_object::KernelResources,
    occupancy::{DEFAULT_WORK_GROUP, Limit, Limits, Resource, Usage, effective_work_group},
    phrase::types::File,
    pressure::Peak,
    say,
    target::Target,
};

use crate::{
    launch::Launch,
    registers::{Budget, Register},
};
pub use callees::Callees;
pub(crate) use fatal::is_stub;
pub(crate) use pressure::Pressures;
pub use profile::Profile;

/// The launch bound that advice proposes.
const USUAL_WORK_GROUP: u32 = 256;

/// A kernel whose code has been generated.
pub struct Finished<'a> {
    pub target: Target,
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
        let excesses = self.budgets.iter().map(|budget| self.excess_registers(budget));
        found.into_iter().chain(excesses).flatten().map(place)
    }

    fn spill(&self) -> Option<Diagnostic> {
        let KernelResources { name, vgpr_spills, sgpr_spills, scratch_bytes, .. } = self.resources;
        if *vgpr_spills == 0 {
            return self.scalar_spill();
        }
        let scalars = (*sgpr_spills > 0).then(|| say::also_spills_sgprs(sgpr_spills));
        let (message, weight) = match scratch_bytes {
            0 => (say::spills_to_agprs(name, vgpr_spills, scalars), 20 + vgpr_spills.min(&79)),
            bytes => (
                say::spills_vgprs(name, vgpr_spills, bytes, scalars),
                200 + 20 * vgpr_spills.min(&500),
            ),
        };
        let (cause, advice) = self.why_vgprs_are_short();
        let found = Diagnostic::remark(Code::Spill, message).weighing(weight).because(vec![cause]);
        Some(self.peak(Register::Vgpr).into_iter().chain(advice).fold(found, Diagnostic::note))
    }

    /// What is live where the most is.
    fn peak(&self, register: Register) -> Option<Phrase> {
        Some(self.credible_peak(register)?.note(&self.resources.name))
    }

    /// The code belies an estimate of over twice its registers and all that it may have spilled.
    fn credible_peak(&self, register: Register) -> Option<&Peak> {
        let KernelResources { vgprs, agprs, sgprs, sgpr_spills, scratch_bytes, .. } =
            self.resources;
        let room = match register {
            Register::Vgpr => (vgprs + agprs).saturating_add(scratch_bytes / 4),
            Register::Sgpr => sgprs.saturating_add(*sgpr_spills),
        };
        let peak = self.profile.peaks[usize::from(register == Register::Sgpr)].as_ref();
        peak.filter(|peak| peak.registers / 2 <= room)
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
    fn why_vgprs_are_short(&self) -> (Phrase, Vec<Phrase>) {
        let Launch { subtarget, work_group, waves_per_eu } = self.profile.launch;
        let waves = self.fewest_waves(waves_per_eu, work_group);
        let allowed = subtarget.max_vgprs(waves);
        let by_size = |work_group| subtarget.max_vgprs(self.fewest_waves(None, work_group));

        if let Some(own) = self.budget(Register::Vgpr).filter(|own| own.effective < allowed) {
            let cause = say::held_by_vgpr_limit(own.requested, own.effective);
            return (cause, vec![say::raise_vgpr_limit(self.tune_command())]);
        }
        if allowed < by_size(work_group) {
            let cause = say::held_by_waves(waves, allowed);
            let advice = say::ask_for_fewer_waves(by_size(work_group));
            return (cause, vec![advice]);
        }
        let (_, size) = effective_work_group(work_group);
        let smaller = [USUAL_WORK_GROUP, 128, 64].into_iter().filter(|&smaller| smaller < size);
        let mut smaller = smaller.map(|size| (size, by_size((1, size))));
        if let Some((smaller, more)) = smaller.find(|&(_, more)| more > allowed) {
            let (cause, advice) = match effective_work_group(work_group) {
                DEFAULT_WORK_GROUP => {
                    (say::held_by_default_work_group(size, allowed), say::declare_work_group())
                }
                _ => (say::held_by_work_group(size, allowed), say::shrink_work_group()),
            };
            let waves = subtarget.waves_per_work_group(smaller);
            let advice = say::bound_work_group(advice, smaller, more, waves);
            return (cause, vec![advice]);
        }
        let cause = say::held_by_gpu(
            subtarget.gpu,
            match subtarget.gpu.has("mai-insts") {
                true => say::vgprs_and_agprs_of_gpu(),
                false => say::vgprs(allowed),
            },
        );
        let advice = say::keep_fewer_values();
        (cause, vec![advice])
    }

    /// SGPRs spill to the lanes of a VGPR, which is cheap. A few are no finding.
    fn scalar_spill(&self) -> Option<Diagnostic> {
        let KernelResources { name, sgprs, sgpr_spills, .. } = self.resources;
        if *sgpr_spills == 0 {
            return None;
        }
        let message = say::spills_sgprs(name, sgpr_spills);
        let mut found =
            Diagnostic::remark(Code::Spill, message).weighing((sgpr_spills / 8).min(99));
        found.notes.extend(self.peak(Register::Sgpr));
        let live = self.credible_peak(Register::Sgpr).map_or(0, |peak| peak.registers);
        Some(match self.budget(Register::Sgpr) {
            Some(own) => found
                .because(vec![say::held_by_sgpr_limit(own.requested, own.effective)])
                .note(say::raise_sgpr_limit()),
            None if live < sgprs * 3 / 4 => {
                found.because(vec![say::sgprs_of_code_generator()]).note(say::unroll_less())
            }
            None => found.note(say::keep_fewer_uniform_values()),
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
            causes.push(unbounded.clone().unwrap_or_else(say::recursive_callee));
            let fixed = (*scratch_bytes > 0).then(|| say::beyond_scratch(scratch_bytes));
            let message = say::unbounded_stack(name, fixed);
            (message, 300 + (unexplained / 2).min(699))
        } else if has_arrays || has_frames {
            let message = say::has_scratch(name, scratch_bytes);
            (
                message,
                if has_arrays { 100 + unexplained.min(899) } else { 20 + unexplained.min(400) / 2 },
            )
        } else {
            return None;
        };

        let mut found = Diagnostic::remark(Code::Scratch, message).weighing(weight);
        if *dynamic_stack {
            found = found.note(say::bound_stack());
        }
        if has_arrays {
            // A chain of causes has one link here, so the other arrays are notes.
            let others = &arrays[usize::from(causes.is_empty())..];
            causes.extend(arrays.first().filter(|_| causes.is_empty()).cloned());
            found.notes.extend(others.iter().cloned());
            found = found.note(say::keep_array_in_registers());
        } else if !dynamic_stack {
            causes.push(say::callees_use_scratch());
            if self.resources.vgprs >= self.allowed_vgprs() {
                // Inlined, they would spill all the same.
                let (cause, advice) = self.why_vgprs_are_short();
                causes.push(cause);
                found.notes.extend(self.peak(Register::Vgpr).into_iter().chain(advice));
            } else {
                found = found.note(say::inline_callees());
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
        let message = say::low_occupancy(&self.resources.name, waves, max_waves, cuts, next);
        let mut found = Diagnostic::remark(Code::LowOccupancy, message).weighing(weight);
        let needed = |resource| limits.clone().find(|it| it.resource == resource)?.needed;
        if let Some(vgprs) = needed(Resource::Vgprs).or(needed(Resource::Agprs)) {
            let limit = vgprs / self.profile.launch.subtarget.registers_per_vgpr();
            let doubled = (limit < vgprs).then(say::counts_double);
            found.notes.extend(self.peak(Register::Vgpr));
            // A limit alone would turn so many into spills.
            let is_far = |it: &Limit| it.resource == Resource::Vgprs && !is_close(it);
            found.notes.extend(limits.clone().any(is_far).then(say::keep_fewer_values));
            found = found.note(say::limit_vgprs(limit, doubled, next, self.tune_command()));
        } else if let Some(sgprs) = needed(Resource::Sgprs) {
            found.notes.extend(self.peak(Register::Sgpr));
            found = found.note(say::limit_sgprs(sgprs, next, self.tune_command()));
        }
        if !is_real {
            found = found.note(say::aim_for_whole_group());
        }
        if needed(Resource::Lds).is_some() {
            found.notes.extend(self.lds_shares());
            found = found.note(say::use_less_lds());
        }
        if self.has_uncounted_lds() {
            let room = self.room_for_dynamic_lds(next);
            found =
                found.note(say::give_dynamic_lds(room.map(|bytes| say::room_for_lds(next, bytes))));
        }
        Some(found)
    }

    fn lds_shares(&self) -> Option<Phrase> {
        let Profile { lds_variables, launch, .. } = self.profile;
        let work_group = effective_work_group(launch.work_group);
        let bytes = self.usage.lds_bytes / work_group.1.max(1);
        let each = (work_group != DEFAULT_WORK_GROUP && bytes > 0)
            .then(|| say::lds_for_each(bytes, work_group.1));
        (!lds_variables.is_empty()).then(|| say::lds_held_by(lds_variables, each))
    }

    fn cut(&self, limit: &Limit) -> Option<Phrase> {
        let (used, needed) = (limit.used, limit.needed?);
        let shares_file = self.profile.launch.subtarget.agprs_share_file();
        Some(match limit.resource {
            Resource::Vgprs if shares_file && self.usage.agprs > 0 => {
                say::cut_vgprs_and_agprs(needed, used)
            }
            Resource::Vgprs => say::cut_vgprs(needed, used),
            Resource::Agprs => say::cut_agprs(needed, used),
            Resource::Sgprs => say::cut_sgprs(needed, used),
            Resource::Lds => say::cut_lds(needed, used),
            Resource::WorkGroup => say::resize_work_group(needed, used),
            Resource::WavesPerEu => return None,
        })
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
        let room = self.room_for_dynamic_lds(waves).map(say::lds_that_lowers);
        let message = say::lds_uncounted(name, waves, room);
        Some(Diagnostic::remark(Code::LowOccupancy, message).note(say::state_dynamic_lds()))
    }

    /// No error, since the code is sound and another launch may add less.
    fn excess_lds(&self) -> Option<Diagnostic> {
        let (gpu, added) = (self.profile.launch.subtarget.gpu, self.dynamic_lds_bytes?);
        let KernelResources { name, lds_bytes, .. } = self.resources;
        (self.usage.lds_bytes > gpu.lds_bytes()).then(|| {
            let message = say::launch_exceeds_lds(name, added, lds_bytes, gpu, gpu.lds_bytes());
            Diagnostic::warning(Code::LdsLimit, message)
        })
    }

    /// A warning if LLVM did not keep to the limit that it was given, and a remark if that limit had to
    /// be above the one that was asked for.
    fn excess_registers(&self, budget: &Budget) -> Option<Diagnostic> {
        let (used, subtarget) =
            (budget.register.used(self.resources), self.profile.launch.subtarget);
        let asked = match budget.register {
            Register::Vgpr => budget.requested.saturating_mul(subtarget.registers_per_vgpr()),
            Register::Sgpr => budget.requested,
        };
        let above = |limit: u32| {
            let register = budget.register.name().to_uppercase();
            say::limit_exceeded(&self.resources.name, used, register, limit)
        };
        if used > budget.effective {
            let found = Diagnostic::warning(Code::RegisterLimit, above(budget.effective));
            return Some(found.note(say::limit_not_obeyed()));
        }
        (used > asked).then(|| {
            let found = Diagnostic::remark(Code::RegisterLimit, above(asked));
            found.because(vec![say::limit_moved(budget.reason.clone())])
        })
    }

    fn budget(&self, register: Register) -> Option<&Budget> {
        self.budgets.iter().copied().find(|budget| budget.register == register)
    }

    fn tune_command(&self) -> Phrase {
        let name = &self.resources.name;
        let mut words = vec!["--gpu".to_owned(), self.target.to_string()];
        // Apart from its flag, such a name would be taken for another.
        match name.starts_with('-') {
            true => words.push(format!("--kernel={name}")),
            false => words.extend(["--kernel".to_owned(), name.clone()]),
        }
        if let Some(bytes) = self.dynamic_lds_bytes {
            words.extend(["--dynamic-lds".to_owned(), bytes.to_string()]);
        }
        say::tune_command(File, words)
    }
}
