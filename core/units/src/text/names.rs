//! The spelling of symbols and types, as LLVM prints them: with the sigil and any quotes.

use std::{borrow::Cow, fmt::Write, hash::Hasher};

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};
use wavesmith_ir::view::{Linkage, stem};

use super::index::{EntityId, Index};
use crate::{
    graph::{Graph, SymbolId, Variable},
    placement::can_be_linked,
};

impl Index {
    /// Gives each of these local constants a name by which the linker joins its copies. No other
    /// symbol has it. A numbered name gives way to one made from the contents, so that adding a
    /// string to the source does not change the units of all later ones.
    pub fn name_copies(&mut self, graph: &Graph, copies: impl Iterator<Item = SymbolId>) {
        let taken: FxHashSet<_> = graph.symbols.values().map(|symbol| &symbol.name).collect();
        let mut twins: FxHashMap<Vec<u8>, u32> = FxHashMap::default();
        for id in copies {
            let own = &graph[id].name[..];
            let stem = if can_be_linked(own) { stem(own) } else { b"constant" };
            if stem == own && graph[id].linkage == Linkage::Internal {
                continue;
            }
            let base =
                [stem, format!(".{:08x}", self.contents(self.entity_of[id])).as_bytes()].concat();
            let count = twins.entry(base.clone()).or_default();
            let mut candidates = std::iter::repeat_with(|| {
                *count += 1;
                [&base, format!("_{}", *count - 1).as_bytes()].concat()
            });
            self.new_names
                .extend(candidates.find(|name| !taken.contains(name)).map(|name| (id, name)));
        }
    }

    /// A hash of an entity's text without the names in it. Only the cache's hits depend on its quality.
    fn contents(&self, id: EntityId) -> u32 {
        let (text, range) = (self.text.as_bytes(), &self[id].range);
        let (mut hasher, mut at) = (FxHasher::default(), range.start);
        for link in self.links(id) {
            hasher.write(&text[at..link.range.start]);
            at = link.range.end;
        }
        hasher.write(&text[at..range.end]);
        hasher.finish() as u32
    }
}

/// What follows the name in a declaration. Of its type, only the size matters.
pub fn declaration(variable: &Variable) -> String {
    let Variable { space, size, alignment, .. } = variable;
    let by_host = if variable.is_set_by_host { "externally_initialized " } else { "" };
    let kind = if variable.is_constant { "constant" } else { "global" };
    format!(
        " = external hidden addrspace({}) {by_host}{kind} [{size} x i8], align {alignment}",
        space.0
    )
}

/// The name that a token stands for.
pub fn unescape(token: &str) -> Cow<'_, [u8]> {
    unescape_string(token.get(1..).unwrap_or_default())
}

pub fn unescape_string(printed: &str) -> Cow<'_, [u8]> {
    let mut rest = printed.trim_matches('"');
    if !rest.contains('\\') {
        return rest.as_bytes().into();
    }
    let mut bytes = Vec::new();
    while let Some((plain, escaped)) = rest.split_once('\\') {
        let byte = escaped.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.extend(plain.bytes().chain([byte.unwrap_or(b'\\')]));
        rest = escaped.get(if byte.is_some() { 2 } else { 1 }..).unwrap_or_default();
    }
    bytes.extend(rest.bytes());
    bytes.into()
}

pub fn write_symbol(name: &[u8], text: &mut String) {
    *text += "@\"";
    for &byte in name {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => text.push(byte.into()),
            _ => _ = write!(text, "\\{byte:02X}"),
        }
    }
    text.push('"');
}
