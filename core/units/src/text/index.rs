//! The top-level entities of a printed module, and the references between them.

use std::{ops::Range, sync::Arc};

use cranelift_entity::packed_option::ReservedValue;
use rustc_hash::FxHashMap;
use wavesmith_ir::{
    Phrase,
    cancel::{Cancel, Cancelled},
    positions::Moves,
    say,
    view::SecondaryMap,
};

use super::{
    links, marks, names,
    positions::Table,
    scan::{end_of_line, end_of_name, find_outside_brackets},
};
use crate::graph::{Graph, SymbolId};

pub type EntityId = u32;

#[derive(Default)]
pub struct Index {
    pub text: Arc<String>,
    pub(super) entities: Vec<Entity>,
    pub(super) all_links: Arc<Vec<Link>>,
    pub(super) entity_of: SecondaryMap<SymbolId, EntityId>,
    /// Every batch has these: the triple, the layout, the named metadata, and a compile unit if there
    /// is any, since LLVM then describes the frames of all functions.
    pub(super) common: Vec<EntityId>,
    pub(super) compile_units: Vec<EntityId>,
    /// For a function, those that LLVM may call in its place.
    pub(super) implied: FxHashMap<EntityId, Vec<EntityId>>,
    /// The names that batches use in place of the module's.
    pub(super) new_names: FxHashMap<SymbolId, Vec<u8>>,
    /// What follows the name in a declaration of each variable.
    pub(super) declarations: FxHashMap<SymbolId, String>,
    pub positions: Table,
    pub(super) marks: marks::Known,
    /// Whether a compile unit lists types or variables.
    pub has_lists: bool,
    /// Why the module cannot be cut.
    pub obstacle: Option<Phrase>,
}

#[derive(Clone)]
pub struct Entity {
    pub kind: Kind,
    /// Without the last line's end.
    pub range: Range<usize>,
    /// With its sigil and any quotes.
    pub name: Range<usize>,
    /// In [`Index::all_links`], in the order of the text, and with its own name.
    pub links: Range<usize>,
    /// For the debug information of a variable, its compile unit.
    pub listed_by: Option<EntityId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Target,
    /// `pinned` if a value or block somewhere has the same name, or if it is numbered. Its tokens
    /// are then ambiguous, so its name counts.
    Type {
        pinned: bool,
    },
    Symbol(SymbolId),
    Attributes,
    NamedMetadata,
    Metadata,
    CompileUnit,
}

pub struct Link {
    pub range: Range<usize>,
    pub to: Target,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Entity(EntityId),
    /// A compile unit's field that lists things of the whole module. One unit has it.
    List(EntityId),
    /// The same for variables, but every other batch lists its own.
    Globals(EntityId),
    /// An entry of [`Index::positions`].
    Position(u32),
    /// The rest of a file's description, after its name.
    Directory,
    /// A symbol that only debug information refers to, and that the batch need not have.
    Poison,
    /// Text that no batch has.
    Nothing,
}

impl std::ops::Index<EntityId> for Index {
    type Output = Entity;

    fn index(&self, id: EntityId) -> &Entity {
        &self.entities[id as usize]
    }
}

impl Index {
    pub fn new(text: String, graph: &Graph, cancel: &Cancel) -> Result<Self, Cancelled> {
        let mut index = Self::default();
        index.find_entities(&text, graph);
        links::resolve(&mut index, &text, graph, cancel)?;
        for (id, symbol) in &graph.symbols {
            let mut implied: Vec<_> = symbol
                .targets()
                .filter(|&to| graph[to].function().is_some_and(|it| it.is_implied))
                .collect();
            implied.sort_by_key(|&to| &graph[to].name);
            for to in implied {
                index.implied.entry(index.entity_of[id]).or_default().push(index.entity_of[to]);
            }
        }
        let variables = graph.symbols.iter().filter_map(|(id, it)| Some((id, it.variable()?)));
        index.declarations = variables.map(|(id, it)| (id, names::declaration(it))).collect();
        Ok(Self { text: Arc::new(text), ..index })
    }

    pub(super) fn links(&self, id: EntityId) -> &[Link] {
        &self.all_links[self[id].links.clone()]
    }

    pub(super) fn name(&self, id: EntityId) -> &str {
        &self.text[self[id].name.clone()]
    }

    pub fn new_name(&self, symbol: SymbolId) -> Option<&[u8]> {
        self.new_names.get(&symbol).map(Vec::as_slice)
    }

    /// The same text and entities, for a later version of the module that has its symbols at `ids`.
    pub fn moved(&self, ids: &SecondaryMap<SymbolId, Option<SymbolId>>, moves: &Moves) -> Self {
        let (mut entities, mut entity_of) = (self.entities.clone(), SecondaryMap::new());
        for (entity, id) in entities.iter_mut().zip(0..) {
            let Kind::Symbol(symbol) = &mut entity.kind else { continue };
            ids[*symbol].into_iter().for_each(|new| entity_of[new] = id);
            *symbol = ids[*symbol].unwrap_or_else(SymbolId::reserved_value);
        }
        let new_names = self.new_names.iter().filter_map(|(&id, it)| Some((ids[id]?, it.clone())));
        let declarations =
            self.declarations.iter().filter_map(|(&id, it)| Some((ids[id]?, it.clone())));
        Self {
            text: Arc::clone(&self.text),
            entities,
            all_links: Arc::clone(&self.all_links),
            entity_of,
            common: self.common.clone(),
            compile_units: self.compile_units.clone(),
            implied: self.implied.clone(),
            new_names: new_names.collect(),
            declarations: declarations.collect(),
            positions: self.positions.moved(moves),
            marks: Arc::clone(&self.marks),
            has_lists: self.has_lists,
            obstacle: None,
        }
    }

    pub fn entity(&self, symbol: SymbolId) -> EntityId {
        self.entity_of[symbol]
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        self.text.len() + size_of_val(&self.entities[..]) + size_of_val(&self.all_links[..])
    }

    fn find_entities(&mut self, text: &str, graph: &Graph) {
        let mut unseen: FxHashMap<&[u8], SymbolId> =
            graph.symbols.iter().map(|(id, symbol)| (&symbol.name[..], id)).collect();
        let (bytes, mut start) = (text.as_bytes(), 0);
        while start < bytes.len() {
            let mut end = end_of_line(bytes, start);
            // Everything up to the end of this line, so that positions in it are positions in `text`.
            let (through_line, line) = (&bytes[..end], &text[start..end]);
            let name_at = |sigil: usize| sigil..end_of_name(through_line, sigil + 1).min(end);
            // An alias that nothing refers to is not in the graph.
            let mut symbol = |name: Range<usize>| {
                let id = unseen.remove(&*names::unescape(&text[name.clone()]))?;
                Some((Kind::Symbol(id), name))
            };
            let found = match line.as_bytes() {
                [b'!', b'0'..=b'9', ..] => {
                    let is_unit =
                        text[name_at(start).end..].starts_with(" = distinct !DICompileUnit(");
                    Some((if is_unit { Kind::CompileUnit } else { Kind::Metadata }, name_at(start)))
                }
                [b'%', first, ..] => {
                    Some((Kind::Type { pinned: first.is_ascii_digit() }, name_at(start)))
                }
                [b'@', ..] => symbol(name_at(start)),
                [] | [b';', ..] => None,
                _ if line.starts_with("!llvm.dbg.cu ") || line.starts_with("source_filename ") => {
                    None
                }
                [b'!', ..] => Some((Kind::NamedMetadata, start..start)),
                _ if line.starts_with("target ") => Some((Kind::Target, start..start)),
                _ if line.starts_with("attributes #") => {
                    Some((Kind::Attributes, name_at(start + "attributes ".len())))
                }
                _ if line.starts_with("define ") || line.starts_with("declare ") => {
                    let sigil = find_outside_brackets(through_line, start, |rest| rest[0] == b'@');
                    let found = symbol(name_at(sigil.min(end - 1)));
                    if line.starts_with("define ") {
                        let closing = memchr::memmem::find(&bytes[end..], b"\n}");
                        end = closing.map_or(bytes.len(), |at| end + at + 2);
                    }
                    found
                }
                _ => {
                    self.obstacle = Some(say::whole_for_unknown_text());
                    None
                }
            };
            if let Some((kind, name)) = found {
                self.add(Entity { kind, range: start..end, name, links: 0..0, listed_by: None });
            }
            start = end + 1;
        }
        if !unseen.is_empty() {
            self.obstacle = Some(say::whole_for_unknown_text());
        }
    }

    fn add(&mut self, entity: Entity) {
        let id = self.entities.len() as EntityId;
        match entity.kind {
            Kind::Symbol(symbol) => self.entity_of[symbol] = id,
            Kind::Target | Kind::NamedMetadata => self.common.push(id),
            Kind::CompileUnit => {
                self.common.extend(self.compile_units.is_empty().then_some(id));
                self.compile_units.push(id);
            }
            Kind::Type { .. } | Kind::Attributes | Kind::Metadata => {}
        }
        self.entities.push(entity);
    }
}
