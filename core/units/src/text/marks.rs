//! Hashes each symbol by itself, with its code, its attributes and its debug information apart.
//!
//! A reference to a symbol counts by its name, and one to a type, a node or a nameless constant by
//! what that holds. Debug information is one large cycle, so only its nearest nodes count.

use std::{
    hash::Hasher,
    ops::Range,
    sync::{Arc, Mutex, PoisonError},
};

use rustc_hash::{FxHashMap, FxHasher};
use wavesmith_ir::view::stem;

use super::{
    index::{EntityId, Index, Kind, Link, Target},
    names,
    scan::{end_of_line, find_outside_brackets},
};
use crate::{
    graph::SymbolId,
    outline::{Property, hash},
};

const DEBUG_RECORD: &[u8] = b"    #dbg_";
/// Many symbols can share one node, so what is taken from it is bounded.
const MAX_FIELDS: usize = 32;
const MAX_NODE_BYTES: usize = 64;

pub struct Marks {
    pub contents: u64,
    pub declaration: u64,
    pub debug: u64,
    pub attributes: Arc<[Property]>,
    pub attributes_hash: u64,
    /// The metadata of a function itself, but for its debug information.
    pub attached: Vec<Property>,
}

/// The marks of one text. An edit shares them with its baseline, and so hashes only what was read.
pub type Known = Arc<Mutex<FxHashMap<EntityId, Option<Arc<Marks>>>>>;

pub struct Marker<'i> {
    index: &'i Index,
    /// The hashes of what symbols refer to, and those of debug nodes by themselves.
    deep: FxHashMap<EntityId, u64>,
    shallow: FxHashMap<EntityId, u64>,
    groups: FxHashMap<EntityId, (Arc<[Property]>, u64)>,
}

/// The debug information of the symbol in hand.
#[derive(Default)]
struct Debug {
    hasher: FxHasher,
    /// The order in which its lines and columns first appear, which is all that a key has of them.
    positions: FxHashMap<u32, u32>,
}

impl<'i> Marker<'i> {
    pub fn new(index: &'i Index) -> Self {
        let (deep, shallow, groups) = Default::default();
        Self { index, deep, shallow, groups }
    }

    /// `None` for a nameless constant, which counts as a part of its users.
    pub fn marks(&mut self, symbol: SymbolId) -> Option<Arc<Marks>> {
        let (index, id) = (self.index, self.index.entity(symbol));
        (index.entities.get(id as usize)?.kind == Kind::Symbol(symbol)).then_some(())?;
        let known = || index.marks.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(marks) = known().get(&id) {
            return marks.clone();
        }
        let marks = (!self.is_nameless(id)).then(|| Arc::new(self.mark(id, symbol)));
        known().insert(id, marks.clone());
        marks
    }

    /// What every unit has, and a hash of the first compile unit.
    pub fn common(&mut self) -> (Vec<Property>, Option<u64>) {
        let index = self.index;
        let others = index.common.iter().filter(|&&id| index[id].kind != Kind::CompileUnit);
        let properties = others.map(|&id| {
            let text = &index.text[index[id].range.clone()];
            Property::with_hash(text.split(" = ").next().unwrap_or(text), "", self.deep(id))
        });
        (properties.collect(), index.compile_units.first().map(|&id| self.shallow(id)))
    }

    fn mark(&mut self, id: EntityId, symbol: SymbolId) -> Marks {
        let index = self.index;
        let (text, range) = (index.text.as_bytes(), index[id].range.clone());
        let header_end = end_of_line(text, range.start);
        let is_function = text[range.start] != b'@';
        let (mut code, mut debug) = (Vec::with_capacity(range.len()), Debug::default());
        let (mut group, mut attached) = (None, Vec::new());
        let (mut links, mut at) = (index.links(id).iter().peekable(), range.start);
        while at < range.end {
            let (end, line_start) = (end_of_line(text, at).min(range.end), code.len());
            let is_record = text[at..end].starts_with(DEBUG_RECORD);
            while let Some(link) = links.next_if(|link| link.range.start < end) {
                code.extend(text.get(at..link.range.start).unwrap_or_default());
                at = link.range.end;
                let is_of_function = is_function && link.range.end <= header_end;
                match link.to {
                    Target::Entity(to) if self.is_debug(to) => {
                        self.add_debug(to, &mut debug);
                        take_label(&mut code);
                    }
                    Target::Entity(to) if is_of_function && index[to].kind == Kind::Attributes => {
                        group = Some(to);
                        code.pop();
                    }
                    Target::Entity(to) if is_of_function && index[to].kind == Kind::Metadata => {
                        let (name, shown) = (take_label(&mut code), self.plain_node(to));
                        attached.push(Property::with_hash(&name, shown, self.deep(to)));
                    }
                    _ => code.extend(self.reference(link).iter().flat_map(|it| it.to_le_bytes())),
                }
            }
            code.extend(text.get(at..end).unwrap_or_default());
            if is_record {
                debug.hasher.write(&code[line_start..]);
                code.truncate(line_start);
            }
            at = end + 1;
        }
        let (attributes, attributes_hash) =
            group.map(|group| self.group(group)).unwrap_or_default();
        Marks {
            contents: hash(&code),
            declaration: hash(index.declarations.get(&symbol)),
            debug: debug.hasher.finish(),
            attributes,
            attributes_hash,
            attached,
        }
    }

    fn reference(&mut self, link: &Link) -> Option<u64> {
        match link.to {
            Target::Entity(to) if self.is_opened(to) => Some(self.deep(to)),
            _ => self.leaf(link),
        }
    }

    /// For a link that is not followed.
    fn leaf(&self, link: &Link) -> Option<u64> {
        let token = &self.index.text[link.range.clone()];
        match link.to {
            Target::Entity(to) if !self.is_debug(to) => Some(hash(token)),
            Target::Poison => Some(hash(token)),
            _ => None,
        }
    }

    /// Whether a reference to it counts by what it holds.
    fn is_opened(&self, id: EntityId) -> bool {
        match self.index[id].kind {
            Kind::Symbol(_) => self.is_nameless(id),
            _ => !self.is_debug(id),
        }
    }

    /// The hash of an entity with all that it leads to. A link that closes a cycle counts as 0.
    fn deep(&mut self, root: EntityId) -> u64 {
        let index = self.index;
        if let Some(&known) = self.deep.get(&root) {
            return known;
        }
        self.deep.insert(root, 0);
        let mut path = vec![(root, index.links(root).iter())];
        while let Some((id, links)) = path.last_mut() {
            let unseen = links.find_map(|link| match link.to {
                Target::Entity(to) if !self.deep.contains_key(&to) && self.is_opened(to) => {
                    Some(to)
                }
                _ => None,
            });
            if let Some(next) = unseen {
                self.deep.insert(next, 0);
                path.push((next, index.links(next).iter()));
                continue;
            }
            let (id, mut hasher) = (*id, self.without_links(*id));
            for link in index.links(id) {
                let known =
                    if let Target::Entity(to) = link.to { self.deep.get(&to) } else { None };
                hasher.write_u64(known.copied().or_else(|| self.leaf(link)).unwrap_or(0));
            }
            self.deep.insert(id, hasher.finish());
            path.pop();
        }
        self.deep[&root]
    }

    fn shallow(&mut self, id: EntityId) -> u64 {
        if let Some(&known) = self.shallow.get(&id) {
            return known;
        }
        let hash = self.without_links(id).finish();
        self.shallow.insert(id, hash);
        hash
    }

    fn without_links(&self, id: EntityId) -> FxHasher {
        let (text, range) = (self.index.text.as_bytes(), &self.index[id].range);
        let (mut hasher, mut at) = (FxHasher::default(), range.start);
        let gaps = self.index.links(id).iter().map(|link| link.range.clone());
        for Range { start, end } in gaps.chain(std::iter::once(range.end..range.end)) {
            text.get(at..start).filter(|it| !it.is_empty()).inspect(|it| hasher.write(it));
            at = end;
        }
        hasher
    }

    /// A node, and those that it names: a variable's type, or a location's scope.
    fn add_debug(&mut self, node: EntityId, debug: &mut Debug) {
        debug.hasher.write_u64(self.shallow(node));
        for link in self.index.links(node).iter().take(MAX_FIELDS) {
            match link.to {
                Target::Entity(to) if self.index[to].kind == Kind::Metadata => {
                    debug.hasher.write_u64(self.shallow(to))
                }
                Target::Position(position) => {
                    let next = debug.positions.len() as u32;
                    debug.hasher.write_u32(*debug.positions.entry(position).or_insert(next));
                }
                _ => {}
            }
        }
    }

    /// Each is `keyword`, `keyword(…)`, `keyword=7`, `"name"` or `"name"="value"`.
    fn group(&mut self, id: EntityId) -> (Arc<[Property]>, u64) {
        let text = self.definition(id).trim_start_matches("{ ").trim_end_matches(" }");
        let parse = || {
            let (mut all, mut rest) = (Vec::new(), text);
            let find = |text: &str, ends: &[u8]| {
                find_outside_brackets(text.as_bytes(), 0, |rest| ends.contains(&rest[0]))
            };
            while let Some((item, after)) = rest.split_at_checked(find(rest, b" "))
                && !item.is_empty()
            {
                let (name, value) = item.split_at_checked(find(item, b"=(")).unwrap_or((item, ""));
                let value = value.strip_prefix('=').unwrap_or(value);
                all.push(Property::new(name.trim_matches('"'), value.trim_matches('"')));
                rest = after.trim_start();
            }
            (all.into(), hash(text))
        };
        self.groups.entry(id).or_insert_with(parse).clone()
    }

    /// The text of a short node that refers to no other.
    fn plain_node(&self, id: EntityId) -> &'i str {
        let text = self.definition(id);
        if self.index.links(id).len() > 1 || text.len() > MAX_NODE_BYTES { "" } else { text }
    }

    /// What follows an entity's name and ` = `.
    fn definition(&self, id: EntityId) -> &'i str {
        let entity = &self.index[id];
        self.index.text.get(entity.name.end + " = ".len()..entity.range.end).unwrap_or_default()
    }

    fn is_debug(&self, id: EntityId) -> bool {
        matches!(self.index[id].kind, Kind::Metadata | Kind::CompileUnit)
            && self.definition(id).trim_start_matches("distinct ").starts_with("!DI")
    }

    /// A constant such as a string, whose number changes when another is added before it.
    fn is_nameless(&self, id: EntityId) -> bool {
        if !self.definition(id).starts_with("private ") {
            return false;
        }
        let name = names::unescape(self.index.name(id));
        stem(&name) != &*name || name.starts_with(b".") || name.iter().all(u8::is_ascii_digit)
    }
}

/// Removes the ` !name ` or `, !name ` that comes before an attached node, and returns that name.
fn take_label(code: &mut Vec<u8>) -> String {
    let Some(before) = code.strip_suffix(b" ") else { return String::new() };
    let start = before.iter().rposition(|&byte| byte == b' ').unwrap_or(0);
    let Some(name) = before[start..].strip_prefix(b" !") else { return String::new() };
    let name = String::from_utf8_lossy(name).into_owned();
    code.truncate(start - usize::from(code[..start].ends_with(b",")));
    name
}
