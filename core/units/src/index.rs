//! The top-level entities of a printed module, and the references between them.

mod links;

use std::ops::Range;

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    cancel::{Cancel, Cancelled},
    view::{EntityRef, FunctionId},
};

use crate::{
    header::{Header, VariableParts},
    scan::{end_of_line, end_of_name, find_outside_brackets},
};

pub type EntityId = usize;

/// LLVM's named metadata that means the same when each unit has it.
const REPEATABLE_METADATA: &[&str] = &[
    "!llvm.module.flags",
    "!llvm.ident",
    "!llvm.commandline",
    "!llvm.errno.tbaa",
    "!llvm.linker.options",
    "!llvm.dependent-libraries",
];

pub struct Index {
    pub text: String,
    pub entities: Vec<Entity>,
    /// Functions and variables, in the module's order.
    pub symbols: Vec<EntityId>,
    /// Every unit starts with these: the triple, the layout and the named metadata.
    pub common: Vec<EntityId>,
    /// For `llvm.used` and `llvm.compiler.used`, which lists each symbol is on.
    pub used: FxHashMap<EntityId, Vec<&'static str>>,
    /// The compile unit that lists each variable's debug information.
    pub compile_unit_of: FxHashMap<EntityId, EntityId>,
    /// Why the module cannot be cut.
    pub obstacle: Option<&'static str>,
}

pub struct Entity {
    pub kind: Kind,
    /// Without the last line's end.
    pub range: Range<usize>,
    /// With its sigil and any quotes.
    pub name: Range<usize>,
    /// In the order of the text, its own name among them.
    pub links: Vec<Link>,
}

pub enum Kind {
    Target,
    /// `pinned` if a value or block somewhere has the same name, or if it is numbered. Its tokens
    /// are then ambiguous, and must stay as they are.
    Type {
        pinned: bool,
    },
    Variable(Box<(Header, VariableParts)>),
    /// `llvm.used` or `llvm.compiler.used`.
    UsedList(&'static str),
    Alias,
    Function(Box<FunctionInfo>),
    Attributes,
    NamedMetadata,
    /// `!llvm.dbg.cu`
    CompileUnitList,
    Metadata,
    CompileUnit,
}

pub struct FunctionInfo {
    pub id: FunctionId,
    pub header: Header,
    pub is_kernel: bool,
    pub calls_indirectly: bool,
    /// Its instructions, roughly.
    pub weight: u64,
}

pub struct Link {
    pub range: Range<usize>,
    pub to: Target,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Entity(EntityId),
    /// A function, as what is being called or defined.
    Callee(EntityId),
    /// A compile unit's `globals` field, which each unit writes anew.
    Globals,
    /// Text that no unit has.
    Nothing,
}

impl Link {
    pub fn entity(&self) -> Option<EntityId> {
        match self.to {
            Target::Entity(entity) | Target::Callee(entity) => Some(entity),
            Target::Globals | Target::Nothing => None,
        }
    }
}

impl Index {
    pub fn new(text: String, cancel: &Cancel) -> Result<Self, Cancelled> {
        let (entities, obstacle) = entities(&text);
        let mut index = Self {
            entities,
            text,
            symbols: Vec::new(),
            common: Vec::new(),
            used: FxHashMap::default(),
            compile_unit_of: FxHashMap::default(),
            obstacle,
        };
        links::resolve(&mut index, cancel)?;
        for id in 0..index.entities.len() {
            let entity = &index.entities[id];
            match entity.kind {
                Kind::Variable(_) | Kind::Function(_) => index.symbols.push(id),
                Kind::Target | Kind::NamedMetadata => index.common.push(id),
                Kind::UsedList(list) => {
                    for member in
                        entity.links.iter().filter_map(Link::entity).filter(|&each| each != id)
                    {
                        index.used.entry(member).or_default().push(list);
                    }
                }
                _ => {}
            }
            index.obstacle = index.obstacle.or_else(|| index.obstacle_in(id));
        }
        Ok(index)
    }

    fn obstacle_in(&self, entity: EntityId) -> Option<&'static str> {
        let name = self.name(entity);
        match &self.entities[entity].kind {
            Kind::Variable(variable) if variable.0.is_unusual => {
                Some("a variable has a property, such as a fixed address, that units cannot share")
            }
            Kind::Function(function) if function.header.is_unusual => {
                Some("a function has a property, such as a section, that a copy of it cannot share")
            }
            Kind::NamedMetadata if name == "!llvm.printf.fmts" => {
                Some("the kernels share one table of printf formats")
            }
            // LLVM acts on no other named metadata of a front end's.
            Kind::NamedMetadata if name.starts_with("!llvm.") || name.starts_with("!amdgpu.") => {
                (!REPEATABLE_METADATA.contains(&name))
                    .then_some("the module has named metadata that may concern all of it")
            }
            _ => None,
        }
    }

    pub fn name(&self, entity: EntityId) -> &str {
        &self.text[self.entities[entity].name.clone()]
    }

    pub fn function(&self, entity: EntityId) -> Option<&FunctionInfo> {
        match &self.entities[entity].kind {
            Kind::Function(function) => Some(function),
            _ => None,
        }
    }

    pub fn variable(&self, entity: EntityId) -> Option<&(Header, VariableParts)> {
        match &self.entities[entity].kind {
            Kind::Variable(variable) => Some(variable),
            _ => None,
        }
    }

    /// The header of a function or variable that has a definition.
    pub fn definition(&self, entity: EntityId) -> Option<&Header> {
        let function = self.function(entity).map(|function| &function.header);
        function
            .or(self.variable(entity).map(|(header, _)| header))
            .filter(|header| header.is_defined)
    }

    /// Whether one of a function's attribute groups has this keyword.
    pub fn has_attribute(&self, function: EntityId, keyword: &str) -> bool {
        let entity = &self.entities[function];
        let end = end_of_line(self.text.as_bytes(), entity.range.start);
        let in_header = entity.links.iter().take_while(|link| link.range.start < end);
        in_header.filter_map(Link::entity).map(|id| &self.entities[id]).any(|group| {
            let words = self.text[group.range.clone()].split(' ');
            matches!(group.kind, Kind::Attributes)
                && words.take_while(|word| !word.starts_with('"')).any(|word| word == keyword)
        })
    }
}

/// Also says why the module cannot be cut, if a line is of no known kind.
fn entities(text: &str) -> (Vec<Entity>, Option<&'static str>) {
    let mut obstacle = None;
    let bytes = text.as_bytes();
    let (mut entities, mut functions, mut start) = (Vec::new(), 0, 0);
    while start < bytes.len() {
        let mut end = end_of_line(bytes, start);
        // Everything up to the end of this line, so that positions in it are positions in `text`.
        let (through_line, line) = (&text[..end], &text[start..end]);
        let name_at = |sigil: usize| {
            sigil..end_of_name(through_line.as_bytes(), sigil + 1).min(through_line.len())
        };
        let found = match line.as_bytes() {
            [b'%', first, ..] => {
                Some((Kind::Type { pinned: first.is_ascii_digit() }, name_at(start)))
            }
            [b'@', ..] => Some((variable(through_line, name_at(start)), name_at(start))),
            [b'!', b'0'..=b'9', ..]
                if text[name_at(start).end..].starts_with(" = distinct !DICompileUnit(") =>
            {
                Some((Kind::CompileUnit, name_at(start)))
            }
            [b'!', b'0'..=b'9', ..] => Some((Kind::Metadata, name_at(start))),
            [b'!', ..] if line.starts_with("!llvm.dbg.cu ") => {
                Some((Kind::CompileUnitList, name_at(start)))
            }
            [b'!', ..] => Some((Kind::NamedMetadata, name_at(start))),
            _ if line.starts_with("attributes #") => {
                Some((Kind::Attributes, name_at(start + "attributes ".len())))
            }
            _ if line.starts_with("target ") => Some((Kind::Target, start..start)),
            _ if line.starts_with("define ") || line.starts_with("declare ") => {
                let sigil =
                    find_outside_brackets(through_line.as_bytes(), start, |rest| rest[0] == b'@');
                let name = name_at(sigil.min(end - 1));
                let mut header = Header::default();
                if line.starts_with("define ") {
                    header = Header::of_definition(through_line, start, name.end);
                    end = memchr::memmem::find(&bytes[end..], b"\n}")
                        .map_or(bytes.len(), |at| end + at + 2);
                }
                let mut words = text[start..name.start].split(' ');
                let function = FunctionInfo {
                    id: FunctionId::new(functions),
                    header,
                    is_kernel: words.any(|word| word == "amdgpu_kernel" || word == "spir_kernel"),
                    calls_indirectly: false,
                    weight: weight(&bytes[start..end]),
                };
                functions += 1;
                Some((Kind::Function(Box::new(function)), name))
            }
            // Blank lines, comments, comdats and the file's name.
            [] | [b';' | b'$', ..] => None,
            _ if line.starts_with("source_filename ") => None,
            _ => {
                obstacle = Some("LLVM prints something for the module that cannot be shared out");
                None
            }
        };
        entities.extend(found.map(|(kind, name)| Entity {
            kind,
            range: start..end,
            name,
            links: Vec::new(),
        }));
        start = end + 1;
    }
    (entities, obstacle)
}

/// Lines that are instructions. Debug records are indented further, and must not sway grouping.
fn weight(function: &[u8]) -> u64 {
    let is_instruction =
        |&line: &usize| matches!(function[line..], [b'\n', b' ', b' ', next, ..] if next != b' ');
    memchr::memchr_iter(b'\n', function).filter(is_instruction).count() as u64
}

fn variable(line: &str, name: Range<usize>) -> Kind {
    let lists = ["@llvm.used", "@llvm.compiler.used"];
    match lists.into_iter().find(|list| *list == &line[name.clone()]) {
        Some(list) => Kind::UsedList(list),
        None => Header::of_variable(line, name.end)
            .map_or(Kind::Alias, |parts| Kind::Variable(Box::new(parts))),
    }
}
