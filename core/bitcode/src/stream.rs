//! LLVM's bitstream: blocks of records, some of them abbreviated.
//!
//! The crates for this format give no offsets, and trust the lengths that a file states.

use std::ops::Range;

use rustc_hash::FxHashMap;

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const PLAIN_RECORD: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;
/// The record that says which kind of block the next abbreviations are for.
const SET_BLOCK: u64 = 1;
const MAX_WIDTH: u64 = 32;
/// Far more than LLVM writes. A field can take no bits, so this is what bounds the work.
const MAX_FIELDS: u64 = 32;
/// An operand can take one bit in the file, and an abbreviation a few.
const MAX_OPERANDS: u64 = 1 << 21;
const MAX_ABBREVIATIONS: usize = 256;
const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

#[derive(Clone)]
pub struct Block {
    pub id: u64,
    /// The bits of each entry's first field.
    width: u32,
    /// In the file.
    pub bytes: Range<usize>,
}

pub enum Entry {
    /// Its code. [`Entries`] has the rest.
    Record(u64),
    Block(Block),
    End,
}

#[derive(Clone, Copy)]
enum Field {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Char6,
    Array,
    Blob,
}

/// The abbreviations that each kind of block starts with.
#[derive(Default)]
pub struct Abbreviations(FxHashMap<u64, Vec<Vec<Field>>>);

impl Abbreviations {
    pub fn read(file: &[u8], block: &Block) -> Option<Self> {
        let (mut all, mut owner, none) = (Self::default(), None, Self::default());
        let (mut entries, mut count) = (Entries::new(file, block, &none), 0);
        loop {
            let entry = entries.next()?;
            if !entries.own.is_empty() {
                count += entries.own.len();
                all.0
                    .entry(owner.filter(|_| count <= MAX_ABBREVIATIONS)?)
                    .or_default()
                    .append(&mut entries.own);
            }
            match entry {
                Entry::Record(SET_BLOCK) => owner = entries.operands.first().copied(),
                Entry::End => return Some(all),
                Entry::Record(_) | Entry::Block(_) => {}
            }
        }
    }
}

/// Reads one block, and steps over those within it.
pub struct Entries<'a> {
    bits: Bits<'a>,
    width: u32,
    inherited: &'a [Vec<Field>],
    own: Vec<Vec<Field>>,
    /// Of the last record.
    pub operands: Vec<u64>,
    pub blob: Range<usize>,
}

impl<'a> Entries<'a> {
    pub fn new(file: &'a [u8], block: &Block, abbreviations: &'a Abbreviations) -> Self {
        Self {
            bits: Bits::new(file, block.bytes.clone()),
            width: block.width,
            inherited: abbreviations.0.get(&block.id).map_or(&[], Vec::as_slice),
            own: Vec::new(),
            operands: Vec::new(),
            blob: 0..0,
        }
    }

    #[inline]
    pub fn next(&mut self) -> Option<Entry> {
        self.operands.clear();
        self.blob = 0..0;
        loop {
            let bits = &mut self.bits;
            return Some(match bits.fixed(self.width)? {
                END_BLOCK => Entry::End,
                ENTER_BLOCK => Entry::Block(bits.block()?),
                DEFINE_ABBREVIATION => {
                    self.own
                        .push(bits.abbreviation().filter(|_| self.own.len() < MAX_ABBREVIATIONS)?);
                    continue;
                }
                PLAIN_RECORD => {
                    let code = bits.variable(6)?;
                    for _ in 0..bits.count()? {
                        self.operands.push(bits.variable(6)?);
                    }
                    Entry::Record(code)
                }
                id => Entry::Record(self.abbreviated((id - FIRST_ABBREVIATION) as usize)?),
            });
        }
    }

    fn abbreviated(&mut self, index: usize) -> Option<u64> {
        let Self { bits, inherited, own, operands, blob, .. } = self;
        let mut fields = inherited.get(index).or_else(|| own.get(index - inherited.len()))?.iter();
        let code = bits.scalar(*fields.next()?)?;
        while let Some(&field) = fields.next() {
            match field {
                Field::Array => {
                    let element = *fields.next().filter(|it| !matches!(it, Field::Literal(_)))?;
                    for _ in 0..bits.count().filter(|_| fields.len() == 0)? {
                        operands.push(bits.scalar(element)?);
                    }
                }
                Field::Blob => {
                    let length = bits.variable(6)?;
                    *blob = bits.aligned(length)?;
                }
                _ => operands.push(bits.scalar(field)?),
            }
        }
        Some(code)
    }
}

/// The blocks that follow a file's four magic bytes.
pub fn outer_blocks(file: &[u8]) -> Option<Vec<Block>> {
    let mut bits = Bits::new(file.starts_with(b"BC\xC0\xDE").then_some(file)?, 4..file.len());
    let mut blocks = Vec::new();
    while bits.fixed(2) == Some(ENTER_BLOCK) {
        // One module has four.
        blocks.push(bits.block().filter(|_| blocks.len() < 4)?);
    }
    Some(blocks)
}

/// Overwrites a block with `records`, whose numbers are all below 32. The rest of it becomes a block
/// of a kind that readers skip, so nothing in the file moves. A block that is too short stays as it is.
pub fn overwrite(file: &mut [u8], block: &Block, records: &[&[u8]]) {
    const UNKNOWN_BLOCK: u64 = 127;
    const WORD: usize = 4;
    let mut fields = Vec::new();
    for record in records {
        fields.extend([(PLAIN_RECORD, block.width), (record[0].into(), 6)]);
        fields.push((record.len() as u64 - 1, 6));
        fields.extend(record[1..].iter().map(|&operand| (operand.into(), 6)));
    }
    fields.extend([(ENTER_BLOCK, block.width), (UNKNOWN_BLOCK, 8), (2, 4)]);
    let used = fields.iter().map(|&(_, width)| width as usize).sum::<usize>().div_ceil(32);
    // One word has the padding's length, and the last ends the block.
    let Some(padding) = (block.bytes.len() / WORD).checked_sub(used + 2) else { return };
    let bytes = &mut file[block.bytes.clone()];
    bytes.fill(0);
    let bits = fields.iter().flat_map(|&(value, width)| (0..width).map(move |at| value >> at & 1));
    bits.enumerate().for_each(|(at, bit)| bytes[at / 8] |= (bit as u8) << (at % 8));
    bytes[used * WORD..][..WORD].copy_from_slice(&(padding as u32).to_le_bytes());
}

pub struct Bits<'a> {
    file: &'a [u8],
    at: usize,
    end: usize,
}

impl<'a> Bits<'a> {
    pub fn new(file: &'a [u8], bytes: Range<usize>) -> Self {
        Self { file, at: bytes.start * 8, end: bytes.end.min(file.len()) * 8 }
    }

    #[inline(always)]
    fn fixed(&mut self, width: u32) -> Option<u64> {
        let start = self.at;
        self.at += width as usize;
        let rest = self.file.get(start / 8..).filter(|_| self.at <= self.end)?;
        let word = match rest.first_chunk() {
            Some(word) => u64::from_le_bytes(*word),
            None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        Some(word >> (start % 8) & ((1 << width) - 1))
    }

    #[inline(always)]
    pub fn variable(&mut self, width: u32) -> Option<u64> {
        let (more, mut value, mut shift) = (1 << (width - 1), 0, 0);
        loop {
            let chunk = self.fixed(width)?;
            value |= (chunk & !more).checked_shl(shift)?;
            if chunk & more == 0 {
                return Some(value);
            }
            shift += width - 1;
        }
    }

    #[inline(always)]
    fn scalar(&mut self, field: Field) -> Option<u64> {
        match field {
            Field::Literal(value) => Some(value),
            Field::Fixed(width) => self.fixed(width),
            Field::Variable(width) => self.variable(width),
            Field::Char6 => Some(CHAR6[self.fixed(6)? as usize].into()),
            Field::Array | Field::Blob => None,
        }
    }

    fn count(&mut self) -> Option<u64> {
        self.variable(6).filter(|&count| count <= MAX_OPERANDS)
    }

    /// Steps over some bytes that start and end on a word.
    fn aligned(&mut self, length: u64) -> Option<Range<usize>> {
        let start = self.at.next_multiple_of(32) / 8;
        let end = start.checked_add(length.try_into().ok()?).filter(|&end| end <= self.end / 8)?;
        self.at = end.next_multiple_of(4) * 8;
        Some(start..end)
    }

    fn block(&mut self) -> Option<Block> {
        let id = self.variable(8)?;
        let width = self.variable(4).filter(|width| (2..=MAX_WIDTH).contains(width))? as u32;
        self.aligned(0)?;
        let words = self.fixed(32)?;
        Some(Block { id, width, bytes: self.aligned(words * 4)? })
    }

    fn abbreviation(&mut self) -> Option<Vec<Field>> {
        let count = self.variable(5).filter(|&count| count <= MAX_FIELDS)?;
        (0..count).map(|_| self.field()).collect()
    }

    fn field(&mut self) -> Option<Field> {
        if self.fixed(1)? == 1 {
            return self.variable(8).map(Field::Literal);
        }
        Some(match self.fixed(3)? {
            encoding @ (1 | 2) => match (encoding, self.variable(5)?) {
                (_, 0) => Field::Literal(0),
                (1, width @ ..=MAX_WIDTH) => Field::Fixed(width as u32),
                (2, width @ 2..=MAX_WIDTH) => Field::Variable(width as u32),
                _ => return None,
            },
            3 => Field::Array,
            4 => Field::Char6,
            5 => Field::Blob,
            _ => return None,
        })
    }
}
