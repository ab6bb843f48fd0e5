//! Findings about how many waves fit, and the LDS that a launch adds.

use wavesmith_ir::{
    Code, Diagnostic, Phrase,
    code_object::KernelResources,
    occupancy::{DEFAULT_WORK_GROUP, Limit, Limits, Resource, effective_work_group},
    say,
};

use super::Finished;
use crate::registers::Register;

/// An occupancy, and what must go for it.
struct Goal {
    waves: u32,
    cuts: Vec<Limit>,
}

impl Goal {
    fn needed(&self, resource: Resource) -> Option<u32> {
        self.cuts.iter().find(|it| it.resource == resource)?.needed
    }
}

impl Finished<'_> {
    /// Only where the occupancy is a quarter of the GPU's or less, or a fifth more is within reach.
    pub(super) fn low_occupancy(&self) -> Option<Diagnostic> {
        let &Limits { waves, max_waves, .. } = self.limits;
        let limits_by = |resource| self.limits.limiting().any(|it| it.resource == resource);
        let is_own_choice = limits_by(Resource::WavesPerEu);
        let needs_registers = limits_by(Resource::Vgprs) || limits_by(Resource::Agprs);
        if is_own_choice || (needs_registers && self.resources.vgpr_spills > 0) {
            return None;
        }
        let goal = self.goal()?;
        let next = goal.waves;
        let is_near = 5 * next >= 6 * waves && goal.cuts.iter().all(is_close);
        let weight = match (4 * waves <= max_waves, is_near) {
            (true, true) => 400,
            (true, false) => 100 + 100 * (next - waves).min(waves) / waves,
            (false, true) => (150 * (next - waves) / waves).min(99),
            (false, false) => return None,
        };

        let cuts: Vec<_> = goal.cuts.iter().filter_map(|limit| self.cut(limit)).collect();
        let message = say::low_occupancy(&self.resources.name, waves, max_waves, cuts, next);
        let mut found = Diagnostic::remark(Code::LowOccupancy, message).weighing(weight);
        if let Some(step) = self.limits.next_waves.filter(|&step| step < next) {
            found = found.note(say::step_adds_no_group(step, self.launched_size()));
        }
        found.notes.extend(self.about_registers(&goal));
        if let Some(bytes) = goal.needed(Resource::Lds) {
            found.notes.extend(self.lds_shares(bytes));
            found = found.note(say::use_less_lds());
        }
        if self.has_uncounted_lds() {
            let room = self.room_for_dynamic_lds(next);
            found =
                found.note(say::give_dynamic_lds(room.map(|bytes| say::room_for_lds(next, bytes))));
        }
        Some(found)
    }

    /// A kernel with a bound is taken to be launched at it. One without may have groups of one wave.
    fn launched_size(&self) -> u32 {
        match effective_work_group(self.profile.launch.work_group) {
            DEFAULT_WORK_GROUP => 1,
            (_, size) => size,
        }
    }

    /// The first step that lets one more work-group in. LLVM's figure counts single waves.
    fn goal(&self) -> Option<Goal> {
        let subtarget = &self.profile.launch.subtarget;
        let size = subtarget.waves_per_work_group(self.launched_size());
        let groups = |waves: u32| waves * subtarget.eus_per_cu() / size;
        let (mut usage, mut limits) = (self.usage, self.limits.clone());
        let mut cuts = Vec::<Limit>::new();
        loop {
            let waves = limits.next_waves?;
            // In a shared file the VGPRs' count includes the AGPRs, so that one limit says it all.
            let counts =
                |it: &&Limit| !(subtarget.agprs_share_file() && it.resource == Resource::Agprs);
            for limit in limits.limiting().filter(counts) {
                let Some(needed) = limit.needed else { continue };
                usage = usage.with(subtarget, limit.resource, needed);
                match cuts.iter_mut().find(|it| it.resource == limit.resource) {
                    Some(earlier) => earlier.needed = Some(needed),
                    None => cuts.push(limit.clone()),
                }
            }
            if groups(waves) > groups(self.limits.waves) {
                cuts.sort_by_key(|it| it.resource);
                return Some(Goal { waves, cuts });
            }
            limits = Some(Limits::new(subtarget, usage)).filter(|it| it.waves > limits.waves)?;
        }
    }

    fn about_registers(&self, goal: &Goal) -> Vec<Phrase> {
        let (register, limit) = match goal.needed(Resource::Vgprs).or(goal.needed(Resource::Agprs))
        {
            Some(vgprs) => {
                let limit = vgprs / self.profile.launch.subtarget.registers_per_vgpr();
                let doubled = (limit < vgprs).then(say::counts_double);
                (Register::Vgpr, say::limit_vgprs(limit, doubled, goal.waves, self.tune_command()))
            }
            None => {
                let Some(sgprs) = goal.needed(Resource::Sgprs) else { return Vec::new() };
                (Register::Sgpr, say::limit_sgprs(sgprs, goal.waves, self.tune_command()))
            }
        };
        let is_far = goal.cuts.iter().any(|it| it.resource == Resource::Vgprs && !is_close(it));
        // A limit would turn so many into spills, and gains no wave while the LDS is in the way.
        let helps = !is_far && goal.needed(Resource::Lds).is_none();
        let notes =
            [self.peak(register), is_far.then(say::keep_fewer_values), helps.then_some(limit)];
        notes.into_iter().flatten().collect()
    }

    fn lds_shares(&self, needed: u32) -> Option<Phrase> {
        let (variables, size) = (&self.profile.lds_variables, self.launched_size());
        let bytes = self.usage.lds_bytes.div_ceil(size);
        let each =
            (size > 1 && needed >= size).then(|| say::lds_for_each(bytes, size, needed / size));
        (!variables.is_empty()).then(|| say::lds_held_by(variables, each))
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
    pub(super) fn uncounted_lds(&self) -> Option<Diagnostic> {
        if !self.has_uncounted_lds() {
            return None;
        }
        let (name, waves) = (&self.resources.name, self.limits.waves);
        let room = self.room_for_dynamic_lds(waves).map(say::lds_that_lowers);
        let message = say::lds_uncounted(name, waves, room);
        Some(Diagnostic::remark(Code::LowOccupancy, message).note(say::state_dynamic_lds()))
    }

    /// No error, since the code is sound and another launch may add less.
    pub(super) fn excess_lds(&self) -> Option<Diagnostic> {
        let (gpu, added) = (self.profile.launch.subtarget.gpu, self.dynamic_lds_bytes?);
        let KernelResources { name, lds_bytes, .. } = self.resources;
        (self.usage.lds_bytes > gpu.lds_bytes()).then(|| {
            let message = say::launch_exceeds_lds(name, added, lds_bytes, gpu, gpu.lds_bytes());
            Diagnostic::warning(Code::LdsLimit, message)
        })
    }
}

fn is_close(limit: &Limit) -> bool {
    let excess = limit.used.saturating_sub(limit.needed.unwrap_or(0));
    limit.resource != Resource::WorkGroup && excess <= (limit.used / 16).max(2)
}
