//! Decodes the body of a function into one node.

use super::{
    Decoder,
    layouts::{NUMBERS, block, instruction, types},
};
use crate::{
    graph::{Kind, NodeId, Token},
    stream::{Block, Entries, Entry},
};

/// Bits of a call's second operand.
const HAS_TYPE: u64 = 1 << 15;
const HAS_FLAGS: u64 = 1 << 17;
/// The kind of `!dbg`, which comes first where it is attached.
const DEBUG_KIND: u64 = 0;
const VALUE_NAME: u64 = 1;

impl<'f: 'a, 'a> Decoder<'f, 'a> {
    pub(super) fn function(&mut self, body: &Block, signature: u64) -> Option<NodeId> {
        let (values, metadata) = (self.values.len(), self.metadata.len());
        let start = self.graph.tokens.len();
        let mut locals = (0..).map(Token::Local);
        let parameters = self.types.get(signature as usize)?.signature.len().checked_sub(1)?;
        self.values.extend(locals.by_ref().take(parameters));
        // So that they count against the limit, like any other work.
        self.tokens.extend(&self.values[values..]);

        let mut entries = self.open(body);
        loop {
            match entries.next()? {
                Entry::Record(code) => {
                    if self.instruction(code, &entries.operands)? {
                        self.values.push(locals.next()?);
                    }
                }
                Entry::Block(inner) => self.inner_block(&inner)?,
                Entry::End => break,
            }
        }
        let node = self.finish(Kind::Plain, block::FUNCTION)?;
        self.resolve(start)?;
        self.values.truncate(values);
        self.metadata.truncate(metadata);
        Some(node)
    }

    /// Says whether it has a result.
    fn instruction(&mut self, code: u64, operands: &[u64]) -> Option<bool> {
        match code {
            instruction::CALL => self.call(operands),
            instruction::PHI => {
                let flags = usize::from(operands.len().is_multiple_of(2));
                let (edges, flags) = operands.split_at(operands.len().checked_sub(flags)?);
                self.record(code, ("t", "sn"), edges)?;
                self.operands(NUMBERS, flags).map(|()| true)
            }
            _ => {
                let (layout, has_result) = instruction::layout(code)?;
                self.record(code, layout, operands).map(|()| has_result)
            }
        }
    }

    fn call(&mut self, operands: &[u64]) -> Option<bool> {
        let flags = *operands.get(1).filter(|&flags| flags & HAS_TYPE != 0)?;
        let letters: &[u8] = if flags & HAS_FLAGS == 0 { b"antR" } else { b"anntR" };
        let signature = *operands.get(letters.len() - 2)? as usize;
        self.tokens.push(Token::Code(instruction::CALL as u32));
        let mut rest = self.group(letters, operands)?;
        let length = self.types[signature].signature.len();
        let code_at = |this: &Self, at: usize| {
            Some(this.types[*this.types[signature].signature.get(at)?].code)
        };
        for parameter in 1..length {
            let back = u32::try_from(*rest.split_off_first()?).ok()?;
            let id = (self.values.len() as u32).wrapping_sub(back);
            self.tokens.push(match code_at(self, parameter)? {
                types::METADATA => Token::Metadata(id),
                _ => Token::Value(id),
            });
        }
        self.operands(("", "R"), rest)?;
        Some(code_at(self, 0)? != types::VOID)
    }

    fn inner_block(&mut self, inner: &Block) -> Option<()> {
        match inner.id {
            block::USE_ORDER => Some(()),
            block::CONSTANTS | block::METADATA => {
                let (body, common) = (std::mem::take(&mut self.tokens), self.graph.common.len());
                self.table(inner).filter(|()| self.graph.common.len() == common)?;
                self.tokens = body;
                Some(())
            }
            block::VALUE_NAMES => self.annex(inner, |this, code, operands| {
                this.record(code, if code == VALUE_NAME { ("v", "n") } else { NUMBERS }, operands)
            }),
            block::ATTACHMENTS => self.annex(inner, |this, code, operands| {
                // Those of the function itself name no instruction.
                let (owner, pairs) = operands.split_at(operands.len() % 2);
                this.record(code, NUMBERS, owner)?;
                if let ([], &[DEBUG_KIND, subprogram, ..]) = (owner, pairs) {
                    let node = *this.metadata.get(subprogram as usize)?;
                    this.subprogram = Some(node);
                    // The verifier refuses one that two functions share, but would not see that in a hollow one.
                    this.subprograms.insert(node).then_some(())?;
                }
                let ignored = this.source_offset;
                let mut kept = pairs.chunks(2).filter(|pair| Some(pair[0]) != ignored);
                kept.try_for_each(|pair| this.operands(("ni", ""), pair))
            }),
            _ => None,
        }
    }

    /// Adds a block's records to the body, behind a code that no instruction has.
    fn annex(
        &mut self,
        inner: &Block,
        take: impl Fn(&mut Self, u64, &[u64]) -> Option<()>,
    ) -> Option<()> {
        self.tokens.push(Token::Code(!(inner.id as u32)));
        self.each_record(inner, |this, code, Entries { operands, .. }| take(this, code, operands))
    }
}
