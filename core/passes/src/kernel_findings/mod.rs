//! Findings about a kernel as a whole: spills, scratch memory and low occupancy.
//!
//! The figures come from the code object, and their causes from a [`Profile`] of the IR that the
//! code generator was given. LLVM counts the spills of a kernel's own code only, so a callee's show
//! as scratch.

mod arrays;
mod callees;
mod fatal;
mod occupancy;
mod pressure;
mod profile;

use wavesmith_ir::{
    Code, Diagnostic, Phrase,
    code_object::KernelResources,
    occupancy::{DEFAULT_WORK_GROUP, Limits, Resource, Usage, effective_work_group},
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
        let peak =
            self.credible_peak(register).filter(|it| it.registers >= pressure::FEW_REGISTERS);
        Some(peak?.note(&self.resources.name))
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
            return (cause, [advice].into_iter().chain(self.lds_limit_at(smaller)).collect());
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

    /// The occupancy is that of the most favourable size, so a bound can seem to lower it.
    fn lds_limit_at(&self, size: u32) -> Option<Phrase> {
        let subtarget = &self.profile.launch.subtarget;
        let waves =
            self.usage.with(subtarget, Resource::WorkGroup, size).occupancy(subtarget).by_lds;
        (waves < self.limits.waves)
            .then(|| say::lds_limit_at_size(size, self.usage.lds_bytes, waves, self.limits.waves))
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
        let is_low = |peak: &Peak| peak.registers < sgprs * 3 / 4;
        Some(match self.budget(Register::Sgpr) {
            Some(own) => found
                .because(vec![say::held_by_sgpr_limit(own.requested, own.effective)])
                .note(say::raise_sgpr_limit()),
            None if self.credible_peak(Register::Sgpr).is_some_and(is_low) => {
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
        let Profile { arrays, hold, calls, unbounded, .. } = self.profile;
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
            // A chain of causes speaks of one thing, so the other arrays are notes.
            let told = if causes.is_empty() { &mut causes } else { &mut found.notes };
            told.extend(arrays[..1].iter().chain(hold.iter().map(|it| &it.cause)).cloned());
            found.notes.extend(arrays[1..].iter().cloned());
            let advice = hold.as_ref().map(|it| it.advice(self.allowed_vgprs()));
            found = found.note(advice.unwrap_or_else(say::keep_array_in_registers));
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
