//! What one kernel's trials come to.

use wavesmith_client::proto::{Kernel, RegisterBudget, Report};

use super::trial::{Trial, caps};

pub struct Tuning<'a> {
    /// In rising order of occupancy. The kernel as it is has one.
    pub rows: Vec<Row<'a>>,
    /// The row with the most waves among those that do not spill.
    pub best: Option<usize>,
    /// Why the rows go no further. They may quote the module.
    pub notes: Vec<String>,
    /// The units that were compiled for it, and not found in a cache.
    pub units_compiled: u32,
}

pub struct Row<'a> {
    /// `None` for the kernel as it is.
    pub trial: Option<&'a Trial>,
    pub kernel: &'a Kernel,
}

/// What to write in order to get a row.
pub struct Spellings {
    pub llvm: String,
    /// For OpenCL too.
    pub hip: String,
    /// Triton has no limit on registers, but this leaves the allocator the same number.
    pub triton: String,
}

impl<'a> Tuning<'a> {
    /// `tried` is in rising order of occupancy.
    pub fn new(
        report: &'a Report,
        current: &'a Kernel,
        tried: impl Iterator<Item = (&'a Trial, &'a Report)> + Clone,
    ) -> Self {
        let obeyed = tried.clone().filter(|(trial, report)| overriding(trial, report).is_none());
        let mut candidates: Vec<_> = obeyed
            .filter_map(|(trial, report)| {
                Some(Row { trial: Some(trial), kernel: kernel_in(report, &trial.kernel)? })
            })
            .collect();
        // Of the limits that give the same, the one made for that occupancy stands for all.
        candidates.sort_by_key(|row| {
            let miss = row.trial.map(|trial| trial.waves.abs_diff(row.kernel.occupancy));
            (std::cmp::Reverse(row.kernel.occupancy), row.spilling(), miss)
        });

        // More waves always make a row. As many or fewer must spill less than every row above.
        let mut rows = vec![Row { trial: None, kernel: current }];
        for row in candidates {
            let is_new = match row.kernel.occupancy > current.occupancy {
                true => rows.iter().all(|other| other.kernel.occupancy != row.kernel.occupancy),
                false => rows.iter().all(|other| row.spilling() < other.spilling()),
            };
            rows.extend(is_new.then_some(row));
        }
        rows.sort_by_key(|row| (row.kernel.occupancy, row.spilling()));

        // Scratch above the least that any row has holds the spills of callees.
        let frames = rows.iter().map(|row| row.kernel.scratch_bytes).min().unwrap_or(0);
        let best = rows.iter().rposition(|row| row.spilling() == (frames, 0));
        let notes = notes(report, current, &rows, tried.clone());
        let compiled = tried.filter_map(|(_, report)| report.stats).map(|it| it.units_compiled);
        Self { rows, best, notes, units_compiled: compiled.sum() }
    }

    pub fn name(&self) -> &str {
        &self.rows[0].kernel.name
    }
}

impl Row<'_> {
    fn spilling(&self) -> (u32, u32) {
        (self.kernel.scratch_bytes, self.kernel.vgpr_spills)
    }

    pub fn spellings(&self) -> Option<Spellings> {
        let &Trial { vgprs, sgprs, .. } = self.trial?;
        let limits = [("vgpr", Some(vgprs)), ("sgpr", sgprs)];
        let limits = limits.iter().filter_map(|&(register, limit)| Some((register, limit?)));
        let (llvm, hip): (Vec<_>, Vec<_>) = limits
            .map(|(register, limit)| {
                (
                    format!("\"amdgpu-num-{register}\"=\"{limit}\""),
                    format!("amdgpu_num_{register}({limit})"),
                )
            })
            .unzip();
        Some(Spellings {
            llvm: llvm.join(" "),
            hip: format!("__attribute__(({}))", hip.join(", ")),
            triton: format!("waves_per_eu={}", self.kernel.occupancy),
        })
    }
}

fn notes<'a>(
    report: &Report,
    current: &Kernel,
    rows: &[Row],
    mut tried: impl Iterator<Item = (&'a Trial, &'a Report)> + Clone,
) -> Vec<String> {
    let (bottom, top) = (rows[0].kernel, rows[rows.len() - 1].kernel);
    let mut notes = Vec::new();

    if bottom.vgpr_spills > 0 {
        let looser = tried.clone().filter(|(trial, _)| trial.waves <= bottom.occupancy);
        notes.extend(looser.filter_map(|(trial, report)| failure(trial, report)).last());
        // What keeps even the loosest row from having enough.
        let spills = match rows[0].trial {
            Some(trial) => tried.clone().find(|(each, _)| each.vgprs == trial.vgprs).map(|it| it.1),
            None => Some(report),
        };
        let diagnostics = spills.iter().flat_map(|report| &report.diagnostics);
        for spill in diagnostics.filter(|it| it.function == current.name && it.code == "spill") {
            notes.extend(spill.causes.iter().map(|cause| format!("it spills because {cause}")));
            notes.extend(spill.notes.iter().cloned());
        }
    }

    let capped = notes.len();
    for cap in caps(top) {
        let (used, needed) = (cap.used, cap.needed.unwrap_or(0));
        let (what, remedy) = match &*cap.resource {
            "lds" => (format!("LDS, {used} bytes"), format!("more waves need {needed} bytes")),
            "work-group" => {
                (format!("work-group size, {used}"), format!("{needed} would allow more waves"))
            }
            _ => (
                format!("own amdgpu-waves-per-eu, at most {used}"),
                "remove it to see the other rows".to_owned(),
            ),
        };
        let waves = top.occupancy;
        notes.push(format!(
            "its {what}, caps the occupancy at {waves}, whatever the registers; {remedy}"
        ));
    }
    if notes.len() == capped
        && let Some((trial, report)) = tried.find(|(trial, _)| trial.waves > top.occupancy)
    {
        notes.push(failure(trial, report).unwrap_or_else(|| {
            let budget = budgets(trial, report).find(|budget| budget.register == "vgpr");
            let why = budget.map(|budget| format!("; it is {}", budget.reason)).unwrap_or_default();
            format!("amdgpu-num-vgpr={} does not reach {} waves{why}", trial.vgprs, trial.waves)
        }));
    }

    if current.dynamic_lds && current.dynamic_lds_bytes.is_none() {
        let note = "it uses LDS that is added at launch, which may put the higher rows out of \
                    reach: give its size with --dynamic-lds";
        notes.push(note.to_owned());
    }
    notes
}

/// Why a trial has no row, if it was refused or overridden.
fn failure(trial: &Trial, report: &Report) -> Option<String> {
    if let Some(error) = report.diagnostics.iter().find(|each| each.severity == "error") {
        return Some(format!("amdgpu-num-vgpr={} is refused: {}", trial.vgprs, error.message));
    }
    let RegisterBudget { register, requested, reason, .. } = overriding(trial, report)?;
    Some(format!("amdgpu-num-{register}={requested} is overridden: {reason}"))
}

fn overriding<'a>(trial: &Trial, report: &'a Report) -> Option<&'a RegisterBudget> {
    let is_tried = |budget: &RegisterBudget| budget.register == "vgpr" || trial.sgprs.is_some();
    budgets(trial, report).find(|budget| budget.overridden && is_tried(budget))
}

fn budgets<'a>(trial: &Trial, report: &'a Report) -> impl Iterator<Item = &'a RegisterBudget> {
    report.register_limits.iter().filter(|budget| budget.kernel == trial.kernel)
}

fn kernel_in<'a>(report: &'a Report, name: &str) -> Option<&'a Kernel> {
    report.kernels.iter().find(|kernel| kernel.name == name)
}
