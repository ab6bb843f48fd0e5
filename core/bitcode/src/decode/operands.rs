//! Turns the operands of a record into tokens, by the letters of its layout.

use super::{Decoder, layouts::Layout};
use crate::graph::Token;

impl<'f: 'a, 'a> Decoder<'f, 'a> {
    pub(super) fn record(&mut self, code: u64, layout: Layout, operands: &[u64]) -> Option<()> {
        self.tokens.push(Token::Code(code.try_into().ok()?));
        self.operands(layout, operands)
    }

    /// The same for a record that may name a source file.
    pub(super) fn debug_record(
        &mut self,
        code: u64,
        layout: Layout,
        operands: &[u64],
    ) -> Option<()> {
        self.tokens.push(Token::Code(code.try_into().ok()?));
        self.tokens.push(anchor(layout.0.as_bytes(), operands)?);
        self.operands(layout, operands)
    }

    pub(super) fn operands(&mut self, (first, group): Layout, operands: &[u64]) -> Option<()> {
        let mut rest = self.group(first.as_bytes(), operands)?;
        while !rest.is_empty() {
            rest = self.group(if group.is_empty() { b"z" } else { group.as_bytes() }, rest)?;
        }
        self.has_room().then_some(())
    }

    /// Returns the operands that are left.
    #[inline]
    pub(super) fn group<'o>(&mut self, letters: &[u8], operands: &'o [u64]) -> Option<&'o [u64]> {
        let (mut rest, next_value) = (operands.iter(), self.values.len() as u32);
        for (at, &letter) in letters.iter().enumerate() {
            let Some(&operand) = rest.next() else { break };
            let small = || u32::try_from(operand).ok();
            let token = match letter {
                b'n' => {
                    let high = (operand >> 32) as u32;
                    self.tokens.extend((high != 0).then_some(Token::High(high)));
                    Token::Number(operand as u32)
                }
                b'z' | b'V' | b'a' | b'k' if operand == 0 => Token::Number(0),
                b'_' | b'c' => continue,
                b't' => self.type_token(operand)?,
                b'a' => Token::Node(*self.attribute_lists.get(small()? as usize - 1)?),
                b'k' => Token::Node(*self.comdats.get(small()? as usize - 1)?),
                b'v' => Token::Value(small()?),
                b'V' => Token::Value(small()? - 1),
                b'r' => Token::Value(next_value.wrapping_sub(small()?)),
                b'R' => {
                    let id = next_value.wrapping_sub(small()?);
                    if id >= next_value {
                        let ty = self.type_token(*rest.next()?)?;
                        self.tokens.push(ty);
                    }
                    Token::Value(id)
                }
                b's' if operand & 1 == 0 => Token::Value(next_value.checked_sub(small()? >> 1)?),
                b's' => Token::Value(next_value.checked_add(small()? >> 1)?),
                b'i' | b'I' => Token::Metadata(small()?),
                b'm' | b'f' | b'S' => optional(operand)?,
                b'N' => {
                    self.tokens.push(Token::Name);
                    optional(operand)?
                }
                b'l' => {
                    let column =
                        operands.get(at + 1).filter(|_| letters.get(at + 1) == Some(&b'c'));
                    let column = u16::try_from(*column.unwrap_or(&0)).ok()?;
                    self.tokens.extend([Token::Line(small()?), Token::Number(column.into())]);
                    anchor(letters, operands)?
                }
                _ => return None,
            };
            self.tokens.push(token);
        }
        Some(rest.as_slice())
    }

    pub(super) fn type_token(&self, id: u64) -> Option<Token> {
        Some(Token::Node(self.types.get(id as usize)?.node))
    }
}

/// The file or the scope that a record's lines are in.
fn anchor(letters: &[u8], operands: &[u64]) -> Option<Token> {
    match letters.iter().zip(operands).find(|(letter, _)| matches!(letter, b'f' | b'S' | b'I')) {
        Some((b'I', &id)) => Some(Token::Metadata(id.try_into().ok()?)),
        Some((_, &id)) => optional(id),
        None => Some(Token::Number(0)),
    }
}

fn optional(metadata: u64) -> Option<Token> {
    Some(u32::try_from(metadata).ok()?.checked_sub(1).map_or(Token::Number(0), Token::Metadata))
}
