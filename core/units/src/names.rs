//! The spelling of symbols and types, as LLVM prints them: with the sigil and any quotes.

use std::hash::Hasher;

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use crate::index::{EntityId, Index};

/// A name for each of these local constants, by which the linker joins its copies. It is the same
/// in every unit, and no other symbol has it. A numbered name gives way to one made from the
/// contents, so that adding a string to the source does not change the units of all later ones.
pub fn for_copies(
    index: &Index,
    copies: impl Iterator<Item = EntityId>,
) -> FxHashMap<EntityId, String> {
    let taken: FxHashSet<_> = index.symbols.iter().map(|&symbol| index.name(symbol)).collect();
    let mut twins: FxHashMap<String, u32> = FxHashMap::default();
    let name = |id: EntityId| {
        let own = index.name(id);
        let is_usable = can_be_linked(own);
        let (stem, quote) = if is_usable { stem(own) } else { ("@constant", "") };
        let is_internal = index.definition(id).is_some_and(|header| header.linkage == "internal");
        if is_usable && is_internal && stem.len() + quote.len() == own.len() {
            return (id, own.to_owned());
        }
        let base = format!("{stem}.{:08x}", contents(index, id));
        let count = twins.entry(base.clone()).or_default();
        loop {
            let candidate = format!("{base}_{count}{quote}");
            *count += 1;
            if !taken.contains(&*candidate) {
                break (id, candidate);
            }
        }
    };
    copies.map(name).collect()
}

/// A hash of an entity's text without the names in it. Only the cache's hits depend on its quality.
fn contents(index: &Index, id: EntityId) -> u32 {
    let (entity, text) = (&index.entities[id], index.text.as_bytes());
    let (mut hasher, mut at) = (FxHasher::default(), entity.range.start);
    for link in &entity.links {
        hasher.write(&text[at..link.range.start]);
        at = link.range.end;
    }
    hasher.write(&text[at..entity.range.end]);
    hasher.finish() as u32
}

/// The assembler drops a symbol that starts with `.L`, and the linker takes `@` to start a version.
pub fn can_be_linked(name: &str) -> bool {
    let name = name[1..].trim_start_matches('"').trim_start_matches("\\01");
    !name.starts_with(".L") && !name.contains('@')
}

/// A name without its numeric suffixes and closing quote, and that quote.
pub fn stem(name: &str) -> (&str, &str) {
    let (mut stem, quote) = name.strip_suffix('"').map_or((name, ""), |open| (open, "\""));
    while let Some((before, number)) = stem.rsplit_once('.') {
        let would_be_empty = before.trim_start_matches(['@', '%', '"']).is_empty();
        if would_be_empty || number.is_empty() || !number.bytes().all(|byte| byte.is_ascii_digit())
        {
            break;
        }
        stem = before;
    }
    (stem, quote)
}
