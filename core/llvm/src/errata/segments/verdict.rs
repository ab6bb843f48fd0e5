//! Which casts to veil. It is reached in a copy of the unit, and carried out in the unit itself.

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::view::AddressSpace;

use super::{
    Repair, constants, segment_cast,
    sources::{Sources, base},
    users, veil,
};
use crate::api::{Module, Value, opcode};

#[derive(Clone, Default, PartialEq)]
pub struct Verdict {
    /// Those from LDS that are not plainly of a variable.
    lds: bool,
    /// Those from the stack that are not plainly of an `alloca`.
    stack: bool,
    every_variable: bool,
    /// By their positions among the [`objects`].
    objects: FxHashSet<usize>,
}

/// A copy in which each object is named for its position. Inlining and splitting only add to a name.
pub fn labelled_copy(module: &Module) -> Module {
    let mut copy = module.duplicate();
    copy.strip_debug_info();
    for (position, object) in objects(&copy).enumerate() {
        object.set_name(format!("{position}.").as_bytes());
    }
    copy
}

impl Verdict {
    /// `sources` are those of a pointer in a [`labelled_copy`].
    pub fn add(&mut self, sources: Sources<'_>) {
        self.lds |= sources.has_lds || sources.is_untraced;
        self.stack |= sources.has_stack || sources.is_untraced;
        self.every_variable |= sources.is_untraced;
        self.objects.extend(sources.objects.into_iter().filter_map(position));
    }

    pub fn is_empty(&self) -> bool {
        !self.lds && !self.stack
    }

    pub fn veil_casts(&self, repair: &Repair<'_>) {
        let judged = objects(repair.module).enumerate().map(|(position, object)| {
            let is_variable = object.as_variable().is_some();
            (object, self.objects.contains(&position) || (is_variable && self.every_variable))
        });
        let judged: FxHashMap<_, _> = judged.collect();
        let is_at_risk = |cast| {
            segment_cast(cast).is_some_and(|space| {
                let otherwise = if space == AddressSpace::LDS { self.lds } else { self.stack };
                judged.get(&base(cast)).copied().unwrap_or(otherwise)
            })
        };
        for each in repair.module.instructions().collect::<Vec<_>>() {
            if is_at_risk(*each) {
                let users: Vec<_> = users(*each).collect();
                let veiled = veil(repair, each.following().expect("it is no terminator"), *each);
                users.into_iter().for_each(|user| user.replace_operand(*each, veiled));
            }
            for operand in each.operands().filter(|&it| constants::casts(it).any(is_at_risk)) {
                constants::veil_casts(repair, each, operand);
            }
        }
    }
}

/// The `alloca`s and the variables in LDS.
fn objects(module: &Module) -> impl Iterator<Item = Value<'_>> {
    let allocas = module.instructions().filter(|each| each.opcode() == opcode::ALLOCA);
    let variables = module.variables().map(|variable| **variable);
    let in_lds = variables.filter(|each| each.ty().space() == Some(AddressSpace::LDS));
    allocas.map(|alloca| *alloca).chain(in_lds)
}

fn position(object: Value<'_>) -> Option<usize> {
    str::from_utf8(object.name()).ok()?.split_once('.')?.0.parse().ok()
}
