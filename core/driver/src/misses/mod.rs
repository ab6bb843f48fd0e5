//! Says why units were compiled, by comparing the [`Record`] of a request with that of an earlier one.
//!
//! A unit with the digest that it had was evicted. For any other, the settings are asked first, since
//! reading writes many of them into every function, and then the symbols of the unit. Nothing here
//! bears on the code or on a key.

mod conditions;
mod record;
mod symbols;

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::miss::{Kind, Miss, Reason};
use wavesmith_units::outline::{Property, clipped, up_to};

pub use self::record::{Inputs, Record};
use self::{conditions::Differences, record::Unit, symbols::Comparison};
use crate::plan::Plan;

/// In one miss, and in all of a reply.
const MAX_REASONS: usize = 8;
const MAX_REASONS_IN_REPLY: usize = 256;
/// The most functions that are named for one change of an attribute.
const MAX_ALIKE: usize = 8;
/// Of longer lists, a reason quotes only the items that differ.
const SHORT_LIST_BYTES: usize = 48;
const MAX_VALUE_BYTES: usize = 256;

/// `compiled` has places among the units of `now`.
pub fn explain(earlier: &Record, now: &Record, compiled: &[usize]) -> Vec<Miss> {
    let differences = Differences::new(&earlier.conditions, &now.conditions);
    let mut homes = FxHashMap::default();
    for (place, unit) in earlier.units.iter().enumerate() {
        homes.extend(unit.names().map(|name| (name, place)));
    }
    let home = |unit: &Unit| unit.names().find_map(|name| homes.get(name).copied());
    let mut comparison = None;
    let reasons = |&place: &usize| {
        let (unit, was) = (&now.units[place], home(&now.units[place]));
        let is_same = was.is_some_and(|was| earlier.units[was].digest == unit.digest);
        let reasons = match was {
            _ if !differences.sweeping.is_empty() => differences.sweeping.clone(),
            _ if is_same => vec![Reason::new(Kind::Evicted, "")],
            None => differences.of_absent_kernel(),
            Some(was) => {
                let is_regrouped = !earlier.units[was].names().eq(unit.names());
                let of_symbols = || {
                    let new =
                        || Comparison::new(earlier, now, now.units.iter().map(home).collect());
                    let comparison = comparison.get_or_insert_with(new).as_mut();
                    comparison.map_or(Vec::new(), |it| it.reasons(was, place, is_regrouped))
                };
                differences.of_unit(&unit.kernels, is_regrouped, of_symbols)
            }
        };
        (unit.kernels.clone(), reasons)
    };
    let mut units: Vec<_> = compiled.iter().map(reasons).collect();
    generalise(&mut units);
    gather(units.into_iter())
}

/// A flag of the front end changes one attribute of every kernel alike. Without their subjects, those
/// are one reason.
fn generalise(units: &mut [(Vec<String>, Vec<Reason>)]) {
    let change = |it: &Reason| Reason { subject: String::new(), ..it.clone() };
    let is_chosen = |it: &Reason| it.kind == Kind::Attribute && it.through.is_empty();
    let mut subjects = FxHashMap::<_, FxHashSet<_>>::default();
    for reason in units.iter().flat_map(|(_, reasons)| reasons).filter(|it| is_chosen(it)) {
        subjects.entry(change(reason)).or_default().insert(reason.subject.clone());
    }
    subjects.retain(|_, subjects| subjects.len() > MAX_ALIKE);
    for reason in units.iter_mut().flat_map(|(_, reasons)| reasons) {
        if is_chosen(reason) && subjects.contains_key(&change(reason)) {
            reason.subject.clear();
        }
    }
}

/// For a request that has no other to be compared with.
pub fn all_for(kind: Kind, plan: &Plan, compiled: &[usize]) -> Vec<Miss> {
    gather(compiled.iter().map(|&unit| (plan.kernel_names(unit), vec![Reason::new(kind, "")])))
}

/// Joins the units that have the same reasons.
fn gather(units: impl Iterator<Item = (Vec<String>, Vec<Reason>)>) -> Vec<Miss> {
    let (mut misses, mut places) = (Vec::<Miss>::new(), FxHashMap::default());
    let mut room = MAX_REASONS_IN_REPLY;
    for (kernels, mut reasons) in units {
        let total = reasons.len();
        reasons.truncate(MAX_REASONS);
        let mut key = (reasons, total, kernels.is_empty());
        if room < key.0.len() && !places.contains_key(&key) {
            key = (vec![Reason::new(Kind::Unlisted, "")], 1, key.2);
        }
        let place = *places.entry(key).or_insert_with_key(|(reasons, total, _)| {
            room = room.saturating_sub(reasons.len());
            let more_reasons = (total - reasons.len()) as u32;
            misses.push(Miss { kernels: Vec::new(), reasons: reasons.clone(), more_reasons });
            misses.len() - 1
        });
        misses[place].kernels.extend(kernels);
    }
    misses
}

/// A reason for each property that differs. `about` gives it its kind and subject, from the name.
fn differing(
    before: &[Property],
    after: &[Property],
    about: impl Fn(&str) -> Reason,
) -> Vec<Reason> {
    let mut pairs = std::collections::BTreeMap::<&str, [Option<&Property>; 2]>::new();
    for (side, properties) in [before, after].into_iter().enumerate() {
        properties.iter().for_each(|it| pairs.entry(&it.name).or_default()[side] = Some(it));
    }
    let changed =
        pairs.into_iter().filter(|(_, [a, b])| a.map(|it| it.hash) != b.map(|it| it.hash));
    let reason = |(name, pair): (&str, [Option<&Property>; 2])| {
        let [before, after] = match pair.map(|it| it.map(|it| it.text.as_str())) {
            [Some(a), Some(b)] if a == b => [None, None],
            [Some(a), Some(b)] if a.len().max(b.len()) > SHORT_LIST_BYTES => {
                [Some(lacking_in(b, a)), Some(lacking_in(a, b))]
            }
            texts => texts.map(|text| text.map(str::to_owned)),
        }
        .map(|text| Some(up_to(&text?, MAX_VALUE_BYTES).to_owned()));
        Reason { before, after, ..about(name) }
    };
    changed.map(reason).collect()
}

fn lacking_in(other: &str, list: &str) -> String {
    let others: FxHashSet<_> = other.split(',').collect();
    Vec::from_iter(list.split(',').filter(|item| !others.contains(item))).join(",")
}

fn about(kind: Kind, subject: &str, part: &str) -> Reason {
    Reason { part: part.to_owned(), ..Reason::new(kind, clipped(subject)) }
}
