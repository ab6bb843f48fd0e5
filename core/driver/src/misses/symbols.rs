//! Finds the symbols in which a unit differs from the one that had its kernels before.
//!
//! An edit has consequences: a callee is added, other facts are inferred, debug information moves.
//! Those are reasons only where the unit has no edit of its own, and the edit is then sought among the
//! other units that use the same symbol.

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::miss::{Kind, Reason};
use wavesmith_units::outline::{Member, Outline, Property, Symbol, clipped};

use super::{MAX_REASONS, Record, about, differing};

const BOUNDS: [&str; 6] = [
    "amdgpu-flat-work-group-size",
    "amdgpu-waves-per-eu",
    "amdgpu-max-num-workgroups",
    "amdgpu-num-vgpr",
    "amdgpu-num-sgpr",
    "reqd_work_group_size",
];

/// How many bytes of attributes one request may compare.
const MAX_LIST_BYTES: usize = 64 << 20;

pub(super) struct Comparison<'r> {
    records: [&'r Record; 2],
    before: &'r Outline,
    after: &'r Outline,
    /// For each unit, the earlier one with its kernels.
    origins: Vec<Option<usize>>,
    /// For each symbol, its earlier place.
    namesakes: Vec<Option<u32>>,
    /// For each earlier symbol, whether it is still there.
    survives: Vec<bool>,
    /// What is left of [`MAX_LIST_BYTES`].
    room: usize,
    /// What differs between two lists of attributes, without a subject.
    lists: FxHashMap<(u32, u32), Vec<Reason>>,
    /// For each symbol's name, the first edits among the units that hold or held it.
    nearby: Option<FxHashMap<&'r str, Vec<usize>>>,
    edits: Vec<Reason>,
}

/// A symbol that a unit has both before and after.
struct Pair<'r> {
    members: [Member; 2],
    before: &'r Symbol,
    after: &'r Symbol,
}

/// How the members of two units match.
struct Matching<'r> {
    pairs: Vec<Pair<'r>>,
    added: Vec<&'r Symbol>,
    removed: Vec<&'r Symbol>,
}

impl<'r> Comparison<'r> {
    /// `None` if either has no outline.
    pub fn new(earlier: &'r Record, now: &'r Record, origins: Vec<Option<usize>>) -> Option<Self> {
        let (before, after) = (earlier.outline.as_ref()?, now.outline.as_ref()?);
        let places: FxHashMap<_, _> = before.symbols.iter().map(|it| &it.name).zip(0..).collect();
        let namesakes: Vec<_> =
            after.symbols.iter().map(|it| places.get(&it.name).copied()).collect();
        let mut survives = vec![false; before.symbols.len()];
        namesakes.iter().flatten().for_each(|&old: &u32| survives[old as usize] = true);
        let room = MAX_LIST_BYTES;
        let (records, (lists, nearby, edits)) = ([earlier, now], Default::default());
        Some(Self {
            records,
            before,
            after,
            origins,
            namesakes,
            survives,
            room,
            lists,
            nearby,
            edits,
        })
    }

    pub fn reasons(&mut self, was: usize, unit: usize, is_regrouped: bool) -> Vec<Reason> {
        let (before, after) = (self.before, self.after);
        if before.debug.is_some() != after.debug.is_some() {
            let [before, after] = [before, after].map(|it| it.debug.map(|_| String::new()));
            return vec![Reason { before, after, ..Reason::new(Kind::DebugInfo, "") }];
        }
        let Matching { pairs, added, removed } = self.matching(was, unit, is_regrouped);
        let mut reasons = self.edits(&pairs);
        // Reading suits some symbols to their users, so they change when those do.
        let suited = pairs.iter().filter(|it| it.is_suited_anew());
        let mut shared: Vec<_> = suited.map(|pair| pair.after).collect();
        reasons.extend(shared.iter().map(|symbol| about(Kind::Inferred, &symbol.name, "")));
        let is_edited = pairs.iter().any(Pair::is_edited);
        for (kind, symbols) in [(Kind::Added, added), (Kind::Removed, removed)] {
            let named = symbols.into_iter().filter(|symbol| symbol.is_defined);
            reasons.extend(named.map(|symbol| about(kind, &symbol.name, "")));
        }
        reasons
            .extend(differing(&before.common, &after.common, |it| about(Kind::Metadata, it, "")));
        if is_regrouped && reasons.is_empty() {
            // The edit is in a kernel that has left.
            let causes =
                self.add_causes(&Vec::from_iter(pairs.first().map(|it| it.after)), reasons);
            return causes.into_iter().map(|it| Reason { through: String::new(), ..it }).collect();
        }
        if reasons.is_empty() {
            for pair in &pairs {
                let count = reasons.len();
                let lists = (pair.before.inferred, pair.after.inferred);
                let inferred = self.differing_lists(lists).iter().cloned();
                let subject = || clipped(&pair.after.name).to_owned();
                reasons.extend(inferred.map(|it| Reason {
                    kind: Kind::Inferred,
                    subject: subject(),
                    ..it
                }));
                let [old, new] = pair.members.map(|it| (it.role, it.is_declared));
                reasons.extend((old != new).then(|| Reason::new(Kind::Sharing, subject())));
                shared.extend((reasons.len() > count).then_some(pair.after));
            }
        }
        if !is_edited {
            reasons = self.add_causes(&shared, reasons);
        }
        if reasons.is_empty() && after.debug.is_some() {
            let moved = pairs.iter().filter(|pair| pair.before.debug != pair.after.debug);
            reasons.extend(moved.map(|pair| about(Kind::DebugInfo, &pair.after.name, "")));
            reasons.extend(reasons.is_empty().then(|| Reason::new(Kind::DebugInfo, "")));
        }
        reasons
    }

    /// The symbols that come and go with other kernels are neither added nor removed.
    fn matching(&self, was: usize, unit: usize, is_regrouped: bool) -> Matching<'r> {
        let (before, after) = (self.before, self.after);
        let mut gone: FxHashMap<_, _> =
            before.units[was].iter().map(|it| (it.symbol, it)).collect();
        let (mut pairs, mut added) = (Vec::new(), Vec::new());
        for &member in &after.units[unit] {
            let symbol = &after.symbols[member.symbol as usize];
            let earlier = |old| {
                let joined = is_regrouped.then_some(Member { symbol: old, ..member });
                gone.remove(&old).copied().or(joined)
            };
            match self.namesakes[member.symbol as usize].and_then(earlier) {
                Some(old) => pairs.push(Pair {
                    members: [old, member],
                    before: &before.symbols[old.symbol as usize],
                    after: symbol,
                }),
                None => added.push(symbol),
            }
        }
        let removed = before.units[was].iter().filter(|it| gone.contains_key(&it.symbol));
        let removed = removed.filter(|it| !(is_regrouped && self.survives[it.symbol as usize]));
        let removed = removed.map(|it| &before.symbols[it.symbol as usize]).collect();
        Matching { pairs, added, removed }
    }

    /// What was done to the symbols themselves. A flag of the front end changes one attribute of every
    /// function alike, which is said once.
    fn edits(&mut self, pairs: &[Pair]) -> Vec<Reason> {
        let (mut reasons, mut lists, mut said) =
            (Vec::new(), FxHashSet::default(), FxHashSet::default());
        for pair in pairs {
            let Symbol { name, is_function, attributes, attached, .. } = pair.after;
            if pair.is_edited() {
                let kind = if *is_function { Kind::Function } else { Kind::Variable };
                reasons.push(about(kind, name, ""));
            }
            let all = [(pair.before.attributes, *attributes), (pair.before.attached, *attached)];
            for places in all.into_iter().filter(|&places| lists.insert(places)) {
                let changes = self.differing_lists(places).iter();
                let news = changes.filter(|&change| said.insert(change.clone()));
                reasons
                    .extend(news.map(|it| Reason { subject: clipped(name).into(), ..it.clone() }));
            }
        }
        reasons.sort_by_key(|reason| reason.kind);
        reasons
    }

    fn differing_lists(&mut self, places: (u32, u32)) -> &[Reason] {
        let [before, after]: [&[Property]; 2] =
            [&self.before.lists[places.0 as usize], &self.after.lists[places.1 as usize]];
        if !self.lists.contains_key(&places) {
            let size = |it: &Property| it.name.len() + it.text.len() + size_of::<Reason>();
            let work = before.iter().chain(after).take(self.room).map(size).sum();
            self.room = self.room.saturating_sub(work);
            if self.room == 0 {
                return &[];
            }
        }
        self.lists.entry(places).or_insert_with(|| {
            let kind =
                |name: &str| if BOUNDS.contains(&name) { Kind::Bound } else { Kind::Attribute };
            let mut changes = differing(before, after, |name| about(kind(name), "", name));
            changes.sort_by_key(|change| change.kind);
            changes.truncate(2 * MAX_REASONS);
            changes
        })
    }

    /// Puts first the edits of other units that may have changed `shared`.
    fn add_causes(&mut self, shared: &[&Symbol], effects: Vec<Reason>) -> Vec<Reason> {
        if shared.is_empty() {
            return effects;
        }
        let nearby = self.nearby.take().unwrap_or_else(|| self.find_nearby());
        let is_own = |edit: &Reason| effects.iter().take(MAX_REASONS).any(|it| it == edit);
        let (mut causes, mut seen) = (Vec::new(), FxHashSet::default());
        for symbol in shared {
            let edits = nearby.get(symbol.name.as_str()).into_iter().flatten();
            let edits = edits.map(|&edit| &self.edits[edit]);
            let foreign = edits.filter(|&edit| !is_own(edit) && seen.insert(edit));
            let through = || clipped(&symbol.name).to_owned();
            causes.extend(foreign.map(|edit| Reason { through: through(), ..edit.clone() }));
        }
        causes.truncate(MAX_REASONS / 2);
        self.nearby = Some(nearby);
        causes.into_iter().chain(effects).collect()
    }

    fn find_nearby(&mut self) -> FxHashMap<&'r str, Vec<usize>> {
        let mut nearby = FxHashMap::<_, Vec<usize>>::default();
        let mut note = |outline: &'r Outline, unit: usize, edits: std::ops::Range<usize>| {
            for member in outline.units[unit].iter().filter(|_| !edits.is_empty()) {
                let known =
                    nearby.entry(&*outline.symbols[member.symbol as usize].name).or_default();
                let room = MAX_REASONS.saturating_sub(known.len());
                known.extend(edits.clone().take(room));
            }
        };
        let ([earlier, now], origins) = (self.records, self.origins.clone());
        for (place, (unit, &origin)) in now.units.iter().zip(&origins).enumerate() {
            let start = self.edits.len();
            let edits = match origin {
                Some(was) if earlier.units[was].digest == unit.digest => continue,
                Some(was) => self.edits(&self.matching(was, place, false).pairs),
                None => unit.kernels.iter().map(|kernel| about(Kind::New, kernel, "")).collect(),
            };
            self.edits.extend(edits.into_iter().take(MAX_REASONS));
            note(self.after, place, start..self.edits.len());
            origin.inspect(|&was| note(self.before, was, start..self.edits.len()));
        }
        let kept: FxHashSet<_> = origins.into_iter().flatten().collect();
        for (was, unit) in earlier.units.iter().enumerate().filter(|(was, _)| !kept.contains(was)) {
            let start = self.edits.len();
            self.edits.extend(unit.kernels.iter().map(|kernel| about(Kind::Removed, kernel, "")));
            note(self.before, was, start..self.edits.len());
        }
        nearby
    }
}

impl Pair<'_> {
    fn is_edited(&self) -> bool {
        match self.members.iter().all(|member| member.is_declared) {
            _ if self.is_suited_anew() => false,
            true => self.before.declaration != self.after.declaration,
            false => self.before.contents != self.after.contents,
        }
    }

    /// That hides any edit of its own.
    fn is_suited_anew(&self) -> bool {
        self.before.suited != self.after.suited
    }
}
