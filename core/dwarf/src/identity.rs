//! Sorts entries into classes that say the same of the source.
//!
//! Two entries are of one class if their tags and plain attributes are equal, and their scopes,
//! targets and parts are of one class each. That is the coarsest such relation, so cycles merge too.

use std::hash::{BuildHasher, Hash, Hasher};

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};

use crate::entries::{Attribute, EntryId, Input, Interner, Value};
use wavesmith_ir::partition::{self, Graph};

/// How many links a fingerprint follows: from a constructor to the class behind `const T *const &`.
const FINGERPRINT_DEPTH: usize = 6;

/// Its number depends on the pieces, and must decide no order.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Class(u32);
entity_impl!(Class);

pub struct Classes {
    /// For each entry that is reached, and each instance of one.
    of: SecondaryMap<EntryId, Class>,
    pub representatives: PrimaryMap<Class, EntryId>,
    /// Hashes of contents, which order the classes that have one name and line.
    pub fingerprints: SecondaryMap<Class, u64>,
}

pub fn classify(input: &Input, entries: &[EntryId]) -> Classes {
    let mut vertices = SecondaryMap::<EntryId, u32>::with_capacity(input.entries.len());
    (0..).zip(entries).for_each(|(vertex, &entry)| vertices[entry] = vertex);
    let mut graph = Graph::default();
    for &entry in entries {
        graph.push(input.links(entry).map(|linked| vertices[input.source(linked)]));
    }
    let numbers = partition::refine(&graph, labels(input, entries));

    let mut classes = Classes {
        of: SecondaryMap::with_capacity(input.entries.len()),
        representatives: PrimaryMap::new(),
        fingerprints: SecondaryMap::new(),
    };
    let mut by_number = vec![None; entries.len()];
    for (&entry, number) in entries.iter().zip(numbers) {
        let class = &mut by_number[number as usize];
        classes.of[entry] = *class.get_or_insert_with(|| classes.representatives.push(entry));
    }
    for (entry, _) in &input.entries {
        classes.of[entry] = classes.of[input.source(entry)];
    }

    for (class, &entry) in &classes.representatives {
        classes.fingerprints[class] = hash_of_label(input, entry);
    }
    for _ in 0..FINGERPRINT_DEPTH {
        let before = classes.fingerprints.clone();
        for (class, &entry) in &classes.representatives {
            let mut hasher = FxHasher::with_seed(before[class] as usize);
            for &vertex in graph.successors(vertices[entry]) {
                hasher.write_u64(before[classes.of[entries[vertex as usize]]]);
            }
            classes.fingerprints[class] = hasher.finish();
        }
    }
    classes
}

impl Classes {
    pub fn of(&self, entry: EntryId) -> Class {
        self.of[entry]
    }
}

impl Input<'_> {
    /// The entries that count towards its identity.
    pub fn links(&self, entry: EntryId) -> impl Iterator<Item = EntryId> {
        // What stands directly in a unit may be in another one in the next piece.
        let scope = Some(self.scope(entry)).filter(|&scope| scope != self.root(scope));
        let root = self.belongs_to_unit(entry).then(|| self.root(entry));
        let targets = self.source_attributes(entry).filter_map(|attribute| attribute.target());
        scope.into_iter().chain(root).chain(targets).chain(self.parts(entry))
    }
}

/// Numbers the entries by all that they say apart from where their links lead.
fn labels(input: &Input, entries: &[EntryId]) -> Vec<u32> {
    let (mut attributes, mut ranges) = (Vec::new(), Vec::with_capacity(entries.len()));
    for &entry in entries {
        let start = attributes.len();
        attributes.extend(plain_attributes(input, entry));
        ranges.push(start..attributes.len());
    }
    let ordinals = ordinals(input, entries);
    let mut labels = Interner::with_capacity_and_hasher(entries.len(), FxBuildHasher);
    let labelled = entries.iter().zip(ranges).map(|(&entry, range)| {
        let label = (input.tag(entry), input.tag(input.scope(entry)), ordinals[entry]);
        labels.insert_full((label, &attributes[range])).0 as u32
    });
    labelled.collect()
}

/// Counts the parameters of a function that have one name, as those of a pack or without any do.
fn ordinals(input: &Input, entries: &[EntryId]) -> SecondaryMap<EntryId, u32> {
    let mut ordinals = SecondaryMap::new();
    let mut counts = FxHashMap::default();
    for &function in entries.iter().filter(|&&entry| input.is_function(entry)) {
        counts.clear();
        for child in input.children(function) {
            if input.tag(child) == gimli::DW_TAG_formal_parameter {
                let count = counts.entry(input.value(child, gimli::DW_AT_name)).or_insert(0);
                ordinals[child] = *count;
                *count += 1;
            }
        }
    }
    ordinals
}

fn plain_attributes<'a>(input: &Input<'a>, entry: EntryId) -> impl Iterator<Item = Attribute<'a>> {
    input.source_attributes(entry).map(|attribute| match attribute.value {
        Value::Reference(_) => Attribute { value: Value::Reference(EntryId::new(0)), ..attribute },
        _ => attribute,
    })
}

fn hash_of_label(input: &Input, entry: EntryId) -> u64 {
    let mut hasher = FxHasher::with_seed(FxBuildHasher.hash_one(input.tag(entry)) as usize);
    for attribute in plain_attributes(input, entry) {
        match attribute.value {
            Value::Text(text) => input.text(text).hash(&mut hasher),
            Value::File(file) => input.file(file).name.hash(&mut hasher),
            _ => attribute.hash(&mut hasher),
        }
    }
    hasher.finish()
}
