//! The changes as text and as diagnostics.

use wavesmith_client::proto::{Diagnostic, Kernel, SpillingCallee};
use wavesmith_ir::say;

use super::{
    NEW_SPILL, OCCUPANCY_LOST,
    compare::{Change, Verdict, callee_starts_to_spill, new_callee_spills, starts_to_spill},
};
use crate::jobs::Job;
use crate::render::{
    self, count, escape,
    table::{Column::Text, table},
};

const NAME_WIDTH: usize = 40;

type Figure = (&'static str, fn(&Kernel) -> String);

const FIGURES: [Figure; 8] = [
    ("waves", |kernel| kernel.occupancy.to_string()),
    ("spills", render::spills),
    ("callee spills", |kernel| kernel.callee_spills.map_or("?".to_owned(), |it| it.to_string())),
    ("scratch", |kernel| kernel.scratch_bytes.to_string()),
    ("VGPRs", |kernel| kernel.vgprs.to_string()),
    ("AGPRs", |kernel| kernel.agprs.to_string()),
    ("SGPRs", |kernel| kernel.sgprs.to_string()),
    ("LDS", render::lds),
];

pub fn failures(change: &Change<'_>) -> Vec<Diagnostic> {
    let (Some(old), Some(new)) = (change.old, change.new) else { return Vec::new() };
    let (name, target) = (&new.name, &change.job.report.target);
    let error = |code: &str, message| Diagnostic {
        function: name.clone(),
        location: new.location.clone(),
        ..Diagnostic::error(code, &message)
    };
    let mut failures = Vec::new();
    if new.occupancy < old.occupancy {
        let (before, after) = (old.occupancy, new.occupancy);
        let message = say::occupancy_falls(name, before, after, target);
        let limit = Some(render::limited_by(new)).filter(|limit| limit != "-");
        let mut failure = error(OCCUPANCY_LOST, message);
        if let Some(limit) = limit {
            failure.add_note(&say::limited_by(limit), Default::default());
        }
        let (before, after) = (old.max_work_group_size, new.max_work_group_size);
        if before != after && before.min(after) > 0 {
            failure.add_note(&say::bound_changed(before, after), Default::default());
        }
        failures.push(failure);
    }
    if starts_to_spill(old, new) {
        let kinds = [(new.vgpr_spills, "VGPR"), (new.sgpr_spills, "SGPR")];
        let spilled = kinds.iter().filter(|(number, _)| *number > 0);
        let spilled: Vec<_> = spilled.map(|&(number, kind)| say::registers(number, kind)).collect();
        let message = say::now_spills(name, spilled, target);
        failures.push(error(NEW_SPILL, message));
    } else if callee_starts_to_spill(old, new) {
        let message = say::callees_now_spill(name, new.callee_spill_bytes(), target);
        failures.push(error(NEW_SPILL, message));
    }
    for callee in new_callee_spills(old, new) {
        let SpillingCallee { function, spills, bytes } = callee;
        let who = if function.is_empty() { say::other_callees() } else { say::function(function) };
        let mut failure =
            error(NEW_SPILL, say::callee_now_spills(who, name, spills, bytes, target));
        if let Some(was) = old.spilling_callees.iter().find(|it| it.function == *function) {
            failure.add_note(&say::callee_spilled(was.spills, was.bytes), Default::default());
        }
        failures.push(failure);
    }
    failures
}

/// What makes a pass mean less than it seems to.
pub fn warnings(old: &[Job], new: &[Job], changes: &[Change<'_>]) -> String {
    let refused = |jobs: &[Job]| jobs.iter().any(|job| job.report.refused);
    let has_pairs = changes.iter().any(|change| change.old.is_some() && change.new.is_some());
    if refused(old) {
        "warning: the old report is of a refusal, whose kernels cannot be compared\n".to_owned()
    } else if !has_pairs && !refused(new) {
        "warning: no kernel is in both reports with the same target\n".to_owned()
    } else {
        String::new()
    }
}

/// A row for each kernel that changed, and a line of totals.
pub fn summary(new: &[Job], changes: &[Change<'_>]) -> String {
    let listed: Vec<_> =
        changes.iter().filter(|each| each.verdict() != Verdict::Unchanged).collect();
    let mut text = if listed.is_empty() { String::new() } else { rows(&listed, changes) };
    let alike = changes.chunk_by(|a, b| a.verdict() == b.verdict());
    let mut totals: Vec<_> =
        alike.map(|group| format!("{} {}", group.len(), word(group[0].verdict()))).collect();
    match new.iter().filter(|job| job.report.refused).count() {
        0 => {}
        refused => totals.push(format!("{} refused", count(refused, "job"))),
    }
    text += &format!("{}: {}\n", count(changes.len(), "kernel"), totals.join(", "));
    text
}

fn rows(listed: &[&Change<'_>], all: &[Change<'_>]) -> String {
    let first = all[0].job;
    let has_files = all.iter().any(|change| change.job.file != first.file);
    let has_targets = all.iter().any(|change| change.job.report.target != first.report.target);
    let columns = [
        Text("verdict"),
        Text("file").only_if(has_files),
        Text("target").only_if(has_targets),
        Text("kernel"),
        Text("figures"),
    ];
    let names = render::Names::new(all.iter().map(|change| change.kernel().name.as_str()));
    let symbols: Vec<_> = listed.iter().map(|change| change.kernel().name.as_str()).collect();
    let rows = listed.iter().zip(names.column(&symbols, NAME_WIDTH)).map(|(change, name)| {
        [
            word(change.verdict()).to_owned(),
            escape::short_name(change.job.file.as_deref().unwrap_or("-"), NAME_WIDTH),
            change.job.report.target.clone(),
            name,
            figures(change),
        ]
    });
    table(columns, rows)
}

/// Those that moved, or the main ones of a kernel that is in one report only.
fn figures(change: &Change<'_>) -> String {
    let figures: Vec<_> = match (change.old, change.new) {
        (Some(old), Some(new)) => {
            let moved = FIGURES.iter().filter(|(_, value)| value(old) != value(new));
            moved.map(|(name, value)| format!("{name} {} → {}", value(old), value(new))).collect()
        }
        _ => {
            let kernel = change.kernel();
            FIGURES[..2].iter().map(|(name, value)| format!("{name} {}", value(kernel))).collect()
        }
    };
    figures.join(", ")
}

fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Regressed => "regressed",
        Verdict::Worse => "worse",
        Verdict::Improved => "improved",
        Verdict::Added => "added",
        Verdict::Removed => "removed",
        Verdict::Changed => "changed",
        Verdict::Unchanged => "unchanged",
    }
}
