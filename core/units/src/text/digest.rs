//! The digest of a unit's text, without writing it.
//!
//! Each entity is hashed once, with its references blanked. A unit then hashes those of its members,
//! and each reference as the place of its target in the walk. So two units have the same digest just
//! if their texts are alike but for the numbers of metadata, attributes, types and positions.

use wavesmith_ir::view::stem;

use super::{
    Contents, Walk,
    index::{EntityId, Index, Kind, Target},
    names,
};
use crate::graph::SymbolId;

/// No valid text has this byte.
const BLANK: u8 = 0xFF;

/// What tells the text of one unit from that of another.
pub struct Digest {
    pub hash: [u8; 32],
    /// Each with whether it is only declared. Their order, and that of the positions, follows from the hash.
    symbols: Vec<(EntityId, bool)>,
    pub positions: Vec<u32>,
    /// How many entities the unit has.
    pub members: usize,
}

impl Digest {
    /// Each with whether it is only declared. `index` is the one that was digested, moved or not.
    pub fn symbols(&self, index: &Index) -> impl Iterator<Item = (SymbolId, bool)> {
        self.symbols.iter().filter_map(|&(id, is_declared)| match index[id].kind {
            Kind::Symbol(symbol) => Some((symbol, is_declared)),
            _ => None,
        })
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.symbols[..]) + size_of_val(&self.positions[..])
    }
}

pub struct Digester<'i> {
    index: &'i Index,
    walk: Walk,
    own: Vec<Option<[u8; 16]>>,
    /// For each position, its place among those of the unit in hand.
    places: Vec<Option<u32>>,
    buffer: Vec<u8>,
    scratch: Vec<u8>,
}

impl<'i> Digester<'i> {
    pub fn new(index: &'i Index) -> Self {
        let (own, places) = (vec![None; index.entities.len()], vec![None; index.positions.len()]);
        Self { index, walk: Walk::new(index), own, places, buffer: Vec::new(), scratch: Vec::new() }
    }

    pub fn digest(&mut self, contents: &Contents<impl Fn(SymbolId) -> bool>) -> Digest {
        let Self { index, walk, own, places, buffer, scratch } = self;
        walk.gather(index, contents);
        let place = |id: EntityId| walk.places[id as usize].unwrap_or(u32::MAX);
        let (mut symbols, mut positions) = (Vec::new(), Vec::new());
        buffer.clear();
        buffer.push(contents.has_lists.into());
        for &id in &walk.members {
            let declared = match index[id].kind {
                Kind::Symbol(symbol) if (contents.is_declared)(symbol) => Some(symbol),
                _ => None,
            };
            buffer.extend(match declared {
                Some(symbol) => {
                    short(format!("{}{}", index.name(id), index.declarations[&symbol]).as_bytes())
                }
                None => *own[id as usize].get_or_insert_with(|| blanked(index, id, scratch)),
            });
            if let Kind::Symbol(_) = index[id].kind {
                symbols.push((id, declared.is_some()));
            }
            for link in index.links(id).iter().filter(|_| declared.is_none()) {
                let number = match link.to {
                    Target::Entity(target) if target != id || link.range != index[id].name => {
                        place(target)
                    }
                    Target::List(list) | Target::Globals(list) if contents.has_lists => {
                        buffer.extend(
                            index.text[link.range.clone()].bytes().take_while(|&it| it != b'!'),
                        );
                        place(list)
                    }
                    Target::Position(position) => {
                        *places[position as usize].get_or_insert_with(|| {
                            positions.push(position);
                            positions.len() as u32
                        })
                    }
                    _ => continue,
                };
                buffer.extend(number.to_le_bytes());
            }
            buffer
                .extend(index[id].listed_by.into_iter().flat_map(|unit| place(unit).to_le_bytes()));
        }
        positions.iter().for_each(|&position| places[position as usize] = None);
        Digest {
            hash: blake3::hash(buffer).into(),
            symbols,
            positions,
            members: walk.members.len(),
        }
    }
}

/// The hash of an entity's text without its references, and of its name if that counts.
fn blanked(index: &Index, id: EntityId, scratch: &mut Vec<u8>) -> [u8; 16] {
    let (entity, text) = (&index[id], index.text.as_bytes());
    scratch.clear();
    match entity.kind {
        Kind::Symbol(symbol) => {
            scratch.extend(index.new_name(symbol).unwrap_or(index.name(id).as_bytes()))
        }
        Kind::Type { pinned: true } => scratch.extend(index.name(id).bytes()),
        Kind::Type { pinned: false } => scratch.extend(stem(&names::unescape(index.name(id)))),
        _ => {}
    }
    scratch.extend([entity.listed_by.is_some().into(), BLANK]);
    let mut at = entity.range.start;
    for link in index.links(id) {
        scratch.extend(&text[at..link.range.start]);
        at = link.range.end;
        match link.to {
            // Only the unit with the lists has a compile unit's, and whether there are any varies.
            Target::Nothing | Target::Directory | Target::List(_) | Target::Globals(_) => {}
            Target::Poison => scratch.extend(b"poison"),
            Target::Entity(_) | Target::Position(_) => scratch.push(BLANK),
        }
    }
    scratch.extend(&text[at..entity.range.end]);
    short(scratch)
}

fn short(bytes: &[u8]) -> [u8; 16] {
    *blake3::hash(bytes).as_bytes().first_chunk().expect("a hash has 32 bytes")
}
