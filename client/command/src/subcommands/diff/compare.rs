//! Pairing the kernels of two reports, and judging each pair.

use std::{
    collections::HashMap,
    path::{Component, Path, PathBuf},
};

use wavesmith_client::proto::{Kernel, SpillingCallee};

use crate::jobs::Job;
use crate::render::bare_name;

/// A kernel of either report, or of both.
pub struct Change<'a> {
    pub job: &'a Job,
    /// The position of `job`, if it is of the new report.
    pub new_job: Option<usize>,
    pub old: Option<&'a Kernel>,
    pub new: Option<&'a Kernel>,
}

/// In the order in which they are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// The only one that fails.
    Regressed,
    /// It spills more than it did, or needs more scratch memory.
    Worse,
    Improved,
    Added,
    Removed,
    /// Other figures moved.
    Changed,
    Unchanged,
}

pub fn changes<'a>(old: &'a [Job], new: &'a [Job]) -> Vec<Change<'a>> {
    let has_files = old.iter().chain(new).all(|job| job.file.is_some());
    let scope = |job: &'a Job| {
        (job.file.as_deref().filter(|_| has_files).map(plain_path), job.report.target.as_str())
    };
    let mut changes = Vec::new();
    for (index, job) in new.iter().enumerate() {
        let change = |kernel| Change { job, new_job: Some(index), old: None, new: Some(kernel) };
        changes.extend(job.report.kernels.iter().map(change));
    }
    let kernels = |job: &'a Job| job.report.kernels.iter().map(move |kernel| (job, kernel));
    let mut left: Vec<_> = old.iter().flat_map(kernels).map(Some).collect();

    // A kernel that moved to another file is the same kernel. So is a C++ one whose parameters
    // changed, though its symbol did too.
    type Naming = fn(&str) -> String;
    let ways: [(Naming, bool); 3] =
        [(str::to_owned, true), (str::to_owned, false), (bare_name, true)];
    for (name, is_same_file) in ways {
        let scope = |job| {
            let (file, target) = scope(job);
            (file.filter(|_| is_same_file), target)
        };
        let mut unpaired = HashMap::<_, (Vec<usize>, Vec<usize>)>::new();
        for (index, entry) in left.iter().enumerate() {
            if let Some((job, kernel)) = entry {
                unpaired.entry((scope(job), name(&kernel.name))).or_default().0.push(index);
            }
        }
        for (index, change) in changes.iter().enumerate().filter(|(_, each)| each.old.is_none()) {
            let key = (scope(change.job), name(&change.kernel().name));
            unpaired.entry(key).or_default().1.push(index);
        }
        for (olds, news) in unpaired.into_values() {
            let symbol = |index: &usize| changes[*index].kernel().name.as_str();
            let is_sure = |&index: &usize| {
                let is_same = left[index]
                    .is_some_and(|(_, old)| news.iter().all(|new| symbol(new) == old.name));
                (is_same && is_same_file) || (olds.len(), news.len()) == (1, 1)
            };
            if olds.iter().all(is_sure) {
                for (&old, &new) in olds.iter().zip(&news) {
                    changes[new].old = left[old].take().map(|(_, kernel)| kernel);
                }
            }
        }
    }

    // The kernels of a job that is now refused are not gone, only unknown.
    let refused: Vec<_> = new.iter().filter(|job| job.report.refused).map(scope).collect();
    let is_unknown = |job| {
        let (file, target) = scope(job);
        refused.iter().any(|other| other.0 == file && (other.1 == target || other.1.is_empty()))
    };
    let removed = left.into_iter().flatten().filter(|(job, _)| !is_unknown(job));
    changes.extend(removed.map(|(job, old)| Change {
        job,
        new_job: None,
        old: Some(old),
        new: None,
    }));
    changes.sort_by_key(Change::verdict);
    changes
}

fn plain_path(file: &str) -> PathBuf {
    Path::new(file).components().filter(|part| *part != Component::CurDir).collect()
}

impl<'a> Change<'a> {
    pub fn kernel(&self) -> &'a Kernel {
        self.new.or(self.old).expect("a change has a kernel")
    }

    pub fn verdict(&self) -> Verdict {
        let (old, new) = match (self.old, self.new) {
            (Some(old), Some(new)) => (old, new),
            (None, _) => return Verdict::Added,
            (_, None) => return Verdict::Removed,
        };
        let memory = |kernel: &Kernel| {
            let in_callees = kernel.callee_spills.filter(|_| knows_callees(old, new));
            (kernel.vgpr_spills, kernel.scratch_bytes, kernel.sgpr_spills, in_callees)
        };
        let needs_more =
            new.scratch_bytes > old.scratch_bytes || (new.dynamic_stack && !old.dynamic_stack);
        let rest = |kernel: &Kernel| {
            (kernel.vgprs, kernel.agprs, kernel.sgprs, kernel.lds_bytes, kernel.dynamic_lds_bytes)
        };
        if new.occupancy < old.occupancy
            || starts_to_spill(old, new)
            || !new_callee_spills(old, new).is_empty()
            || callee_starts_to_spill(old, new)
        {
            Verdict::Regressed
        } else if needs_more || memory(new) > memory(old) {
            Verdict::Worse
        } else if new.occupancy > old.occupancy || memory(new) < memory(old) {
            Verdict::Improved
        } else if rest(new) != rest(old) {
            Verdict::Changed
        } else {
            Verdict::Unchanged
        }
    }
}

/// Scalar spills go to vector registers, and so are no news in a kernel that spilled to memory.
pub fn starts_to_spill(old: &Kernel, new: &Kernel) -> bool {
    old.vgpr_spills == 0 && (new.vgpr_spills > 0 || (old.sgpr_spills == 0 && new.sgpr_spills > 0))
}

fn knows_callees(old: &Kernel, new: &Kernel) -> bool {
    old.callee_spills.is_some() && new.callee_spills.is_some()
}

/// The callees that spill or save more than they did. Those that are new are set against those that
/// are gone, so that a function may be renamed.
pub fn new_callee_spills<'a>(old: &Kernel, new: &'a Kernel) -> Vec<&'a SpillingCallee> {
    if !knows_callees(old, new) {
        return Vec::new();
    }
    let mut before: HashMap<_, _> =
        old.spilling_callees.iter().map(|it| (&it.function, it)).collect();
    let (mut worse, mut added) = (Vec::new(), Vec::new());
    for callee in &new.spilling_callees {
        match before.remove(&callee.function) {
            Some(was) => worse.extend(exceeds([callee], [was]).then_some(callee)),
            None => added.push(callee),
        }
    }
    if exceeds(added.iter().copied(), before.into_values()) {
        worse.extend(added);
    }
    worse
}

fn exceeds<'a>(
    new: impl IntoIterator<Item = &'a SpillingCallee>,
    old: impl IntoIterator<Item = &'a SpillingCallee>,
) -> bool {
    let add = |(spills, bytes), it: &SpillingCallee| {
        (spills + u64::from(it.spills), bytes + u64::from(it.bytes))
    };
    let (new, old) = (new.into_iter().fold((0, 0), add), old.into_iter().fold((0, 0), add));
    new.0 > old.0 || new.1 > old.1
}

/// For reports that do not list their callees. The figure is only a lower bound, so the scratch must
/// grow too.
pub fn callee_starts_to_spill(old: &Kernel, new: &Kernel) -> bool {
    let had_none = old.vgpr_spills == 0 && old.callee_spill_bytes == Some(0);
    !knows_callees(old, new)
        && had_none
        && new.callee_spill_bytes() > 0
        && new.scratch_bytes > old.scratch_bytes
}
