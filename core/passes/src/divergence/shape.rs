//! What the shape of a work-group says about the work-item ids in one wave.

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    call_graph::CallGraph,
    cancel::{Cancel, Cancelled},
    view::{EntityRef, Function, Module, parse_numbers},
};

use super::{
    Purpose,
    bits::{Bits, up_to_highest},
};

const MAX_WORK_GROUP: u64 = 1024;
const LARGEST_WAVE: u64 = 64;

/// The bits of the ids in x, y and z. The default is the shape of a function that nothing runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape(pub [Bits; 3]);

impl Shape {
    pub fn is_single_lane(self) -> bool {
        self.0.iter().all(|id| id.ones == 0)
    }

    fn at_most(size: u64) -> Self {
        let ones = up_to_highest(size.clamp(1, MAX_WORK_GROUP) - 1);
        let mut ids = [Bits { ones, varying: ones }; 3];
        // A row long enough to set the highest bit of x is more than half of the group, so it is
        // the only row, and each wave starts at a multiple of its size.
        if ones >= LARGEST_WAVE {
            ids[0].varying = ones >> 1;
        }
        Self(ids)
    }

    /// Any group that is no larger on any axis. Its rows may end anywhere in a wave.
    fn within(size: [u64; 3]) -> Self {
        Self(size.map(|length| up_to_highest(length - 1)).map(|ones| Bits { ones, varying: ones }))
    }

    /// Waves are filled with work-items in order, x fastest.
    fn exactly([x, y, z]: [u64; 3], wave_size: u64) -> Self {
        let ids = |item: u64| [item % x, item / x % y, item / (x * y)];
        let mut shape = Self::default();
        for item in 0..x * y * z {
            let (own, first) = (ids(item), ids(item - item % wave_size));
            for (axis, bits) in shape.0.iter_mut().enumerate() {
                bits.ones |= own[axis];
                bits.varying |= own[axis] ^ first[axis];
            }
        }
        shape
    }

    fn combine(self, other: Self, with: fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|axis| Bits {
            ones: with(self.0[axis].ones, other.0[axis].ones),
            varying: with(self.0[axis].varying, other.0[axis].varying),
        }))
    }
}

/// A function's shape covers those of its callers, within what it says of itself.
pub(super) fn of_functions(
    module: &Module,
    graph: &CallGraph,
    purpose: Purpose,
    cancel: &Cancel,
) -> Result<Vec<Shape>, Cancelled> {
    let mut shapes = vec![Shape::default(); module.functions.len()];
    let mut stated = shapes.clone();
    let mut callees = vec![Vec::new(); shapes.len()];
    let (mut pending, mut known) = (Vec::new(), FxHashMap::default());
    for (id, function) in module.definitions() {
        cancel.check()?;
        stated[id.index()] = match required_size(function) {
            Some(size) if purpose == Purpose::Transform && may_have_short_rows(function) => {
                Shape::within(size)
            }
            Some(size) => {
                let wave = function.wave_size().unwrap_or(64);
                *known.entry((size, wave)).or_insert_with(|| Shape::exactly(size, wave.into()))
            }
            None => Shape::at_most(largest_size(function)),
        };
        if graph.has_unknown_callers(module, id) || graph.callers(id).is_empty() {
            shapes[id.index()] = stated[id.index()];
            pending.push(id.index());
        }
        for site in graph.callers(id) {
            callees[site.caller.index()].push(id.index());
        }
    }
    while let Some(caller) = pending.pop() {
        cancel.check()?;
        for &callee in &callees[caller] {
            let passed = shapes[caller].combine(stated[callee], |a, b| a & b);
            let merged = shapes[callee].combine(passed, |a, b| a | b);
            if std::mem::replace(&mut shapes[callee], merged) != merged {
                pending.push(callee);
            }
        }
    }
    Ok(shapes)
}

/// Whether a group at the edge of the grid may have shorter rows than `reqd_work_group_size` says,
/// with another row after them.
pub fn may_have_short_rows(function: &Function) -> bool {
    required_size(function).is_some_and(|[_, y, z]| y * z > 1)
        && !matches!(function.attributes.get("uniform-work-group-size"), Some("" | "true"))
}

pub fn required_size(function: &Function) -> Option<[u64; 3]> {
    let size: [u64; 3] = function.required_work_group_size.as_deref()?.try_into().ok()?;
    let items = size.iter().try_fold(1u64, |items, &length| items.checked_mul(length))?;
    (1..=MAX_WORK_GROUP).contains(&items).then_some(size)
}

pub fn largest_size(function: &Function) -> u64 {
    let bounds = function.attributes.get("amdgpu-flat-work-group-size").and_then(parse_numbers);
    match bounds.as_deref() {
        Some(&[least, most]) if (1..=most).contains(&least) => most.into(),
        _ => MAX_WORK_GROUP,
    }
}
