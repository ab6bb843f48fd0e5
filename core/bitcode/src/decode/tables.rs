//! Decodes the blocks of types, attributes, constants and metadata.

use wavesmith_ir::view::stem;

use super::{
    Decoder, Type,
    layouts::{NUMBERS, block, constant, metadata, types},
};
use crate::{
    graph::{Kind, Token},
    stream::{Bits, Block, Entries},
};

impl<'f: 'a, 'a> Decoder<'f, 'a> {
    pub(super) fn types(&mut self, table: &Block) -> Option<()> {
        self.each_record(table, |this, code, Entries { operands, .. }| {
            let kind = match code {
                types::COUNT => return Some(()),
                // It becomes a part of the next type. No key has its suffix, which other types shift.
                types::NAME => {
                    let name: Vec<_> = operands.iter().map(|&byte| byte as u8).collect();
                    return this.record(code, NUMBERS, &operands[..stem(&name).len()]);
                }
                types::NAMED_STRUCTURE | types::OPAQUE => Kind::Distinct,
                _ => Kind::Plain,
            };
            this.record(code, types::layout(code)?, operands)?;
            let signature = operands.iter().skip(1).filter(|_| code == types::FUNCTION);
            let signature = signature.map(|&id| id as usize).collect();
            let node = this.finish(kind, block::TYPES)?;
            this.types.push(Type { node, code, signature });
            Some(())
        })
    }

    pub(super) fn attribute_groups(&mut self, table: &Block) -> Option<()> {
        const WITH_TYPE: u64 = 6;
        self.each_record(table, |this, code, entries| {
            let (&[id, parameter], mut rest) = entries.operands.split_first_chunk()?;
            this.record(code, NUMBERS, &[parameter])?;
            while let Some(&kind) = rest.first() {
                let attribute;
                (attribute, rest) = rest.split_at_checked(attribute_length(rest)?)?;
                this.operands(if kind == WITH_TYPE { ("nnt", "") } else { NUMBERS }, attribute)?;
            }
            let node = this.finish(Kind::Plain, block::ATTRIBUTE_GROUPS)?;
            this.attribute_groups.insert(id, node).is_none().then_some(())
        })
    }

    pub(super) fn attribute_lists(&mut self, table: &Block) -> Option<()> {
        const OF_GROUPS: u64 = 2;
        self.each_record(table, |this, code, entries| {
            for group in &entries.operands {
                this.tokens.push(Token::Node(*this.attribute_groups.get(group)?));
            }
            let node = this.finish(Kind::Plain, block::ATTRIBUTE_LISTS)?;
            this.attribute_lists.push(node);
            (code == OF_GROUPS).then_some(())
        })
    }

    pub(super) fn constants(&mut self, table: &Block) -> Option<()> {
        let mut ty = None;
        self.each_record(table, |this, code, Entries { operands, .. }| {
            if code == constant::SET_TYPE {
                ty = Some(this.type_token(*operands.first()?)?);
                return Some(());
            }
            this.record(code, constant::layout(code)?, operands)?;
            this.tokens.push(ty?);
            let node = this.finish(Kind::Constant, block::CONSTANTS)?;
            this.values.push(Token::Node(node));
            Some(())
        })
    }

    pub(super) fn metadata(&mut self, table: &Block) -> Option<()> {
        self.each_record(table, |this, code, entries| {
            let operands = &entries.operands;
            match code {
                metadata::INDEX_OFFSET | metadata::INDEX => Some(()),
                metadata::STRINGS => this.strings(entries),
                metadata::NAME => this.common(code, NUMBERS, operands),
                metadata::NAMED_NODE => this.common(code, ("", "i"), operands),
                metadata::OF_SYMBOL => {
                    let (&owner, pairs) = operands.split_first()?;
                    let Token::Symbol(owner) = *this.values.get(owner as usize)? else {
                        return None;
                    };
                    this.record(code, ("", "ni"), pairs)?;
                    let node = this.finish(Kind::Plain, block::METADATA)?;
                    this.graph.symbols[owner as usize].nodes.push(node);
                    Some(())
                }
                _ => {
                    let (layout, kind) = metadata::layout(code, *operands.first().unwrap_or(&0))?;
                    this.debug_record(code, layout, operands)?;
                    let node = this.finish(kind, block::METADATA)?;
                    this.metadata.push(node);
                    Some(())
                }
            }
        })
    }

    /// The blob has the lengths of all, and then their bytes.
    fn strings(&mut self, Entries { operands, blob, .. }: &Entries<'_>) -> Option<()> {
        let &[count, offset] = &operands[..] else { return None };
        let mut start = blob.start.checked_add(offset as usize).filter(|&at| at <= blob.end)?;
        let mut lengths = Bits::new(self.graph.file, blob.start..start);
        for _ in 0..count {
            let length = lengths.variable(6)? as usize;
            let end = start.checked_add(length).filter(|&end| end <= blob.end)?;
            let node = self.string(std::mem::replace(&mut start, end)..end);
            self.metadata.push(node);
        }
        Some(())
    }
}

/// How many operands the attribute has that `operands` starts with.
fn attribute_length(operands: &[u64]) -> Option<usize> {
    let string =
        |start: usize| Some(start + operands.get(start..)?.iter().position(|&it| it == 0)? + 1);
    match *operands {
        [0 | 5, ..] => Some(2),
        [1 | 6, ..] => Some(3),
        [3, ..] => string(1),
        [4, ..] => string(string(1)?),
        // One range of integers, or a list of them. Wider ones are written differently.
        [7, _, ..=64, ..] => Some(5),
        [8, _, count, ..=64, ..] => (count as usize).checked_mul(2)?.checked_add(4),
        _ => None,
    }
}
