//! A short account of a module's units and symbols, by which a later version can be told from this one.
//! It only ever explains a miss: no key and no code depends on it.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};
use wavesmith_ir::{
    cancel::{Cancel, Cancelled},
    edit::Role,
    view::{FunctionId, SecondaryMap, USED_LISTS, lasting_name},
};

use crate::{
    Cut, Graph,
    batch::Batch,
    graph::SymbolId,
    text::{Index, Marker},
};

/// A module whose units have more between them gets no outline.
const MAX_MEMBERS: usize = 1 << 21;
const MAX_TEXT_BYTES: usize = 4096;

#[derive(Default, Serialize, Deserialize)]
pub struct Outline {
    pub symbols: Vec<Symbol>,
    /// For each unit, its symbols, the nearest to its kernels first.
    pub units: Vec<Vec<Member>>,
    /// The different lists of attributes.
    pub lists: Vec<Vec<Property>>,
    /// What every unit has: the layout and the named metadata.
    pub common: Vec<Property>,
    /// A hash of the first compile unit, if there is debug information.
    pub debug: Option<u64>,
}

/// Its hashes leave out all numbering, so they do not change with its neighbours.
#[derive(Serialize, Deserialize)]
pub struct Symbol {
    pub name: String,
    pub is_function: bool,
    pub is_defined: bool,
    /// Of how reading rewrote it to suit the code that uses it.
    pub suited: u64,
    /// Of a function without its attributes, or of a variable with its value.
    pub contents: u64,
    /// Of what a unit that only declares the variable knows.
    pub declaration: u64,
    pub debug: u64,
    /// Places in [`Outline::lists`].
    pub attributes: u32,
    pub attached: u32,
    pub inferred: u32,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Member {
    /// A place in [`Outline::symbols`].
    pub symbol: u32,
    pub role: Option<Role>,
    pub is_declared: bool,
}

/// A named value, such as an attribute or an option.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Property {
    pub name: String,
    /// For people. It may be cut short or empty.
    pub text: String,
    pub hash: u64,
}

/// A module that is not cut, as LLVM prints it.
#[derive(Serialize, Deserialize)]
pub struct Printed {
    pub graph: Graph,
    pub text: String,
}

impl Property {
    pub fn new(name: &str, value: &str) -> Self {
        Self::with_hash(name, value, hash(value))
    }

    pub fn with_hash(name: &str, text: &str, hash: u64) -> Self {
        Self { name: clipped(name).to_owned(), text: clipped(text).to_owned(), hash }
    }
}

/// As much of a name or a value as a reason may quote.
pub fn clipped(text: &str) -> &str {
    up_to(text, MAX_TEXT_BYTES)
}

pub fn up_to(text: &str, bytes: usize) -> &str {
    let fits = |&end: &usize| text.is_char_boundary(end);
    &text[..(0..=text.len().min(bytes)).rfind(fits).unwrap_or(0)]
}

pub(crate) fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

/// The attributes that the solver has given a function, each with its value.
pub trait Inferred<'a>: Fn(FunctionId) -> Vec<(&'a str, Option<&'a str>)> {}
impl<'a, F: Fn(FunctionId) -> Vec<(&'a str, Option<&'a str>)>> Inferred<'a> for F {}

impl Cut {
    pub fn outline<'a>(
        &self,
        inferred: impl Inferred<'a>,
        cancel: &Cancel,
    ) -> Result<Option<Outline>, Cancelled> {
        let module = &*self.module;
        let mut draft = Draft::new(&module.graph, &module.index, inferred);
        let (mut markers, mut total) = ([None, None], 0);
        for (place, (unit, digest)) in self.units.iter().zip(&self.digests).enumerate() {
            cancel.check()?;
            let (index, batch) = (module.text(unit), Batch::new(module, &self.units, &[place]));
            let marker =
                markers[usize::from(unit.is_revised)].get_or_insert_with(|| Marker::new(index));
            let members = digest.symbols(index).filter_map(|(id, is_declared)| {
                Some(Member { symbol: draft.add(id, marker)?, role: batch.role(id), is_declared })
            });
            let members: Vec<_> = members.collect();
            total += members.len();
            if total > MAX_MEMBERS {
                return Ok(None);
            }
            draft.outline.units.push(members);
        }
        Ok(Some(draft.outline))
    }
}

impl Printed {
    /// It has one unit.
    pub fn outline<'a>(
        &self,
        inferred: impl Inferred<'a>,
        cancel: &Cancel,
    ) -> Result<Outline, Cancelled> {
        let index = Index::new(self.text.clone(), &self.graph, cancel)?;
        let (mut draft, mut marker) =
            (Draft::new(&self.graph, &index, inferred), Marker::new(&index));
        let mut members = Vec::new();
        for id in self.graph.symbols.keys() {
            cancel.check()?;
            let symbol = draft.add(id, &mut marker);
            members.extend(symbol.map(|symbol| Member { symbol, role: None, is_declared: false }));
        }
        draft.outline.units.push(members);
        Ok(draft.outline)
    }
}

struct Draft<'g, I> {
    graph: &'g Graph,
    inferred: I,
    outline: Outline,
    /// For each symbol that has been met, its place if it has one.
    places: SecondaryMap<SymbolId, Option<Option<u32>>>,
    /// The place of each list, by its hash.
    lists: FxHashMap<u64, u32>,
}

impl<'a, 'g, I: Inferred<'a>> Draft<'g, I> {
    fn new(graph: &'g Graph, index: &Index, inferred: I) -> Self {
        let (common, debug) = Marker::new(index).common();
        let outline = Outline { common, debug, ..Outline::default() };
        Self { graph, inferred, outline, places: SecondaryMap::new(), lists: FxHashMap::default() }
    }

    /// `None` for a symbol that its author would not know.
    fn add(&mut self, id: SymbolId, marker: &mut Marker) -> Option<u32> {
        if self.places[id].is_none() {
            let symbol = self.describe(id, marker);
            self.places[id] = Some(symbol.map(|symbol| {
                self.outline.symbols.push(symbol);
                self.outline.symbols.len() as u32 - 1
            }));
        }
        self.places[id]?
    }

    fn describe(&mut self, id: SymbolId, marker: &mut Marker) -> Option<Symbol> {
        let symbol = &self.graph[id];
        let is_list = USED_LISTS.iter().any(|list| list.as_bytes() == symbol.name);
        let marks = marker.marks(id).filter(|_| !is_list)?;
        let inferred = symbol.function().map_or(Vec::new(), |it| (self.inferred)(it.id));
        let property = |&(name, value): &(&str, Option<&str>)| {
            Property::with_hash(name, value.unwrap_or("absent"), hash(value))
        };
        // Clang's mark of a translation unit changes with every flag, and nothing refers to it.
        (lasting_name(&symbol.name) == symbol.name).then_some(())?;
        Some(Symbol {
            name: String::from_utf8_lossy(&symbol.name).into_owned(),
            is_function: symbol.function().is_some(),
            is_defined: symbol.is_defined,
            suited: symbol.suited,
            contents: hash((marks.contents, symbol.used)),
            declaration: marks.declaration,
            debug: marks.debug,
            attributes: self.list(marks.attributes_hash, || marks.attributes.to_vec()),
            attached: self.list(hash(&marks.attached), || marks.attached.clone()),
            inferred: self.list(hash(&inferred), || inferred.iter().map(property).collect()),
        })
    }

    fn list(&mut self, hash: u64, make: impl FnOnce() -> Vec<Property>) -> u32 {
        *self.lists.entry(hash).or_insert_with(|| {
            self.outline.lists.push(make());
            self.outline.lists.len() as u32 - 1
        })
    }
}
