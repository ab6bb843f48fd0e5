//! Resolves the tokens of each entity to the entities that they name.

use std::ops::Range;

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    Phrase,
    cancel::{Cancel, Cancelled},
    say,
    view::USED_LISTS,
};

use super::{
    index::{Entity, EntityId, Index, Kind, Link, Target},
    positions::Finder,
    scan::{Sigil, end_of_line, end_of_name, scan},
};
use crate::graph::{Graph, SymbolId};

const LIST_FIELDS: [&str; 3] = [", enums: ", ", retainedTypes: ", ", imports: "];
const GLOBALS_FIELD: &str = ", globals: ";
const MACROS_FIELD: &str = ", macros: ";
/// An offset into the source file, which any edit above it changes.
const SOURCE_OFFSET: &str = ", !srcloc ";

pub fn resolve(
    index: &mut Index,
    text: &str,
    graph: &Graph,
    cancel: &Cancel,
) -> Result<(), Cancelled> {
    let entities = &index.entities;
    let names = Names::new(text, entities);
    let mut resolver = Resolver {
        text,
        graph,
        entities,
        names: &names,
        has_numbered_types: entities.iter().any(|each| each.kind == Kind::Type { pinned: true }),
        links: Vec::with_capacity(text.len() / 32),
        pinned: Vec::new(),
        obstacle: None,
    };
    let mut finder = Finder::new(text, entities, &names);
    let mut ranges = Vec::with_capacity(entities.len());
    for (entity, id) in entities.iter().zip(0..) {
        cancel.check()?;
        let start = resolver.links.len();
        resolver.link(entity);
        if entity.kind == Kind::Metadata {
            finder.find(id, &mut resolver.links);
            resolver.links[start..].sort_unstable_by_key(|link| link.range.start);
        }
        ranges.push(start..resolver.links.len());
    }
    let Resolver { links, pinned, obstacle, .. } = resolver;
    index.obstacle = index.obstacle.take().or(obstacle).or(finder.obstacle.take());
    (index.all_links, index.positions) = (links.into(), finder.finish());
    index.entities.iter_mut().zip(ranges).for_each(|(entity, links)| entity.links = links);
    pinned
        .into_iter()
        .for_each(|id| index.entities[id as usize].kind = Kind::Type { pinned: true });
    note_lists(index);
    Ok(())
}

fn note_lists(index: &mut Index) {
    let mut listed = Vec::new();
    for &compile_unit in &index.compile_units {
        for link in &index.all_links[index[compile_unit].links.clone()] {
            let (Target::List(list) | Target::Globals(list)) = link.to else { continue };
            let items = &index.all_links[index[list].links.clone()][1..];
            index.has_lists |= !items.is_empty();
            for item in items.iter().filter(|_| link.to == Target::Globals(list)) {
                if let Target::Entity(variable) = item.to {
                    listed.push((variable, compile_unit));
                }
            }
        }
    }
    listed.into_iter().for_each(|(id, unit)| index.entities[id as usize].listed_by = Some(unit));
}

/// The entity that each token names.
pub struct Names<'t> {
    /// Metadata by its number, since it is most of a module with debug information.
    nodes: Vec<Option<EntityId>>,
    others: FxHashMap<&'t str, EntityId>,
    has_types: bool,
}

impl<'t> Names<'t> {
    fn new(text: &'t str, entities: &[Entity]) -> Self {
        let has_types = entities.iter().any(|entity| matches!(entity.kind, Kind::Type { .. }));
        let mut names =
            Self { nodes: vec![None; entities.len()], others: FxHashMap::default(), has_types };
        for (entity, id) in entities.iter().zip(0..).filter(|(entity, _)| !entity.name.is_empty()) {
            let name = &text[entity.name.clone()];
            match node_number(name).and_then(|number| names.nodes.get_mut(number)) {
                Some(node) => *node = Some(id),
                None => _ = names.others.insert(name, id),
            }
        }
        names
    }

    pub fn get(&self, token: &str) -> Option<EntityId> {
        let node = node_number(token).and_then(|number| self.nodes.get(number));
        node.copied().unwrap_or_else(|| self.others.get(token).copied())
    }
}

fn node_number(token: &str) -> Option<usize> {
    token.strip_prefix('!')?.parse().ok()
}

struct Resolver<'t> {
    text: &'t str,
    graph: &'t Graph,
    entities: &'t [Entity],
    names: &'t Names<'t>,
    has_numbered_types: bool,
    links: Vec<Link>,
    pinned: Vec<EntityId>,
    obstacle: Option<Phrase>,
}

impl Resolver<'_> {
    fn link(&mut self, entity: &Entity) {
        let text = self.text;
        if matches!(entity.kind, Kind::Symbol(id) if self.is_used_list(id)) {
            return;
        }
        let header_end = end_of_line(text.as_bytes(), entity.range.start);
        let has_body = header_end < entity.range.end;
        scan(text.as_bytes(), entity.range.clone(), |sigil, range| {
            let (before, after) = (&text[..range.start], &text[range.end..]);
            let field = |prefix: &str| before.strip_suffix(prefix).map(str::len);
            let target = || self.names.get(&text[range.clone()]);
            let found = match sigil {
                Sigil::Comment => Some((before.trim_end_matches(' ').len(), Target::Nothing)),
                Sigil::Percent if !self.may_be_type(&range, has_body) => None,
                Sigil::Percent => target().map(|target| {
                    let is_parameter = range.end < header_end
                        && after.starts_with([',', ')'])
                        && !before.ends_with('(');
                    if has_body && (is_parameter || after.starts_with(" = ")) {
                        self.pinned.push(target);
                    }
                    (range.start, Target::Entity(target))
                }),
                Sigil::Symbol => Some((range.start, self.symbol(entity, target(), before))),
                Sigil::Metadata if entity.kind == Kind::CompileUnit => target().map(|target| {
                    if field(MACROS_FIELD).is_some() {
                        self.obstacle = Some(say::whole_for_macros());
                    }
                    let list = LIST_FIELDS.iter().find_map(|prefix| field(prefix));
                    (list.map(|start| (start, Target::List(target))))
                        .or(field(GLOBALS_FIELD).map(|start| (start, Target::Globals(target))))
                        .unwrap_or((range.start, Target::Entity(target)))
                }),
                Sigil::Metadata | Sigil::Attributes => match field(SOURCE_OFFSET) {
                    Some(start) => Some((start, Target::Nothing)),
                    None => target().map(|target| (range.start, Target::Entity(target))),
                },
            };
            self.links.extend(found.map(|(start, to)| Link { range: start..range.end, to }));
        });
        if has_body && self.names.has_types {
            self.pin_labels(&entity.range);
        }
    }

    fn is_used_list(&self, id: SymbolId) -> bool {
        USED_LISTS.iter().any(|list| list.as_bytes() == self.graph[id].name)
    }

    /// What a symbol's token in `entity` becomes. `before` is the text up to it.
    fn symbol(&mut self, entity: &Entity, target: Option<EntityId>, before: &str) -> Target {
        let line = || before.rsplit('\n').next().unwrap_or_default();
        let named = target.map(|target| (target, self.entities[target as usize].kind));
        match (entity.kind, named) {
            (Kind::Symbol(from), Some((target, Kind::Symbol(to))))
                if from == to
                    || self.graph[from].edges.binary_search_by_key(&to, |it| it.to).is_ok() =>
            {
                return Target::Entity(target);
            }
            (Kind::Symbol(_), _) if line().trim_start().starts_with("#dbg_") => {}
            (Kind::Symbol(_), _) => self.obstacle = Some(say::whole_for_unknown_text()),
            _ if self.text[entity.name.end..]
                .trim_start_matches(" = ")
                .trim_start_matches("distinct ")
                .starts_with("!DI") => {}
            _ => self.obstacle = Some(say::whole_for_metadata_symbols()),
        }
        Target::Poison
    }

    fn may_be_type(&self, token: &Range<usize>, is_in_body: bool) -> bool {
        let is_numbered = self.text.as_bytes().get(token.start + 1).is_some_and(u8::is_ascii_digit);
        if !is_numbered {
            return self.names.has_types;
        }
        self.has_numbered_types
            && (!is_in_body
                || may_stand_for_type(&self.text[..token.start], &self.text[token.end..]))
    }

    fn pin_labels(&mut self, function: &Range<usize>) {
        for line in self.text[function.clone()].lines().skip(1) {
            if line
                .starts_with(|first: char| !first.is_ascii_digit() && first != ' ' && first != '}')
            {
                let label = format!("%{}", &line[..end_of_name(line.as_bytes(), 0)]);
                self.pinned.extend(self.names.get(&label));
            }
        }
    }
}

/// Whether a `%7` between these texts can be a type. The device libraries have numbered types, and
/// a kernel must not take them into its unit just because it has values with the same numbers. A
/// wrong yes costs only that.
fn may_stand_for_type(before: &str, after: &str) -> bool {
    const BEFORE_TYPES: &str = "alloca inalloca swifterror load volatile atomic getelementptr \
                                inbounds nusw nuw landingpad x {";
    const AFTER_VALUES: &str =
        "= ] to syncscope unordered monotonic acquire release acq_rel seq_cst";
    let is_among = |words: &str, word: &str| words.split(' ').any(|each| each == word);
    let mut earlier = before.strip_suffix(' ').unwrap_or_default().rsplit([' ', '<']);
    let previous = earlier.next().unwrap_or_default();
    if before.ends_with('(') || is_among(BEFORE_TYPES, previous) {
        true
    } else if let Some(rest) = after.strip_prefix(' ') {
        let next = rest.split([' ', ',', '(', '\n']).next().unwrap_or_default();
        previous != "label" && !is_among(AFTER_VALUES, next)
    } else {
        let is_in_list = after.starts_with([',', ')']) && !after.starts_with(", !");
        previous.ends_with(',') && (is_in_list || earlier.take(3).any(|word| word == "va_arg"))
    }
}
