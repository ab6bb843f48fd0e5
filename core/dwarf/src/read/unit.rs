//! A compile unit of a piece: its files, its code, and what its stand-ins stand for.

use std::{borrow::Cow, ops::Range};

use gimli::{AttributeValue, Dwarf, Format, UnitHeader, UnitType};
use wavesmith_ir::{
    location::Checksum,
    positions::{Positions, SourceFile},
};

use super::Bytes;
use crate::elf::Address;
use crate::entries::{EntryId, FileId, Input};
use crate::{Error, Piece, Result};

pub struct Unit<'a> {
    pub dwarf: Dwarf<Bytes<'a>>,
    pub header: gimli::Unit<Bytes<'a>>,
    /// Where it starts in its piece's `.debug_info`.
    pub start: usize,
    pub root: EntryId,
    /// The indices of the entries of all units of its piece.
    pub piece_entries: Range<usize>,
    pub is_kept_whole: bool,
    pub main_file: FileId,
    /// The start and length of each stretch of its code that is kept.
    pub code: Vec<(Address, u32)>,
    /// By their numbers in the line table.
    files: Vec<FileId>,
    /// `None` if it has no stand-ins.
    positions: Option<&'a Positions>,
}

impl<'a> Unit<'a> {
    pub fn new(
        dwarf: Dwarf<Bytes<'a>>,
        header: UnitHeader<Bytes<'a>>,
        piece: &Piece<'a>,
        input: &mut Input,
    ) -> Result<Self> {
        let gimli::Encoding { address_size: 8, format: Format::Dwarf32, version: 4 | 5 } =
            header.encoding()
        else {
            return Err(Error::new("only DWARF 4 and 5 with 32-bit offsets are supported"));
        };
        let header = dwarf.unit(header)?;
        if header.header.type_() != UnitType::Compilation || header.dwo_id.is_some() {
            return Err(Error::new("type units and split DWARF are not supported"));
        }

        let mut files = table_files(&dwarf, &header)?;
        if header.encoding().version == 4 || files.is_empty() {
            let [name, directory] = [header.name, header.comp_dir].map(owned);
            files.insert(0, SourceFile { name, directory, checksum: None });
        }
        let positions = piece.positions;
        let files = files.into_iter().map(|file| {
            let file = positions.file(&file.name).map_or(file, |real| SourceFile::clone(real));
            FileId(input.files.insert_full(file).0 as u32)
        });
        let files: Vec<_> = files.collect();

        let mut code = Vec::new();
        let mut ranges = dwarf.unit_ranges(&header)?;
        while let Some(range) = ranges.next()? {
            code.extend(Address::unpack(range.begin).map(|start| (start, length(range))));
        }
        let has_stand_ins = !positions.files.is_empty() || !positions.lines.is_empty();
        Ok(Self {
            start: header.header.offset().0,
            dwarf,
            header,
            root: input.entries.next_key(),
            piece_entries: 0..0,
            is_kept_whole: piece.is_kept_whole,
            main_file: files[0],
            code,
            files,
            positions: has_stand_ins.then_some(positions),
        })
    }

    pub fn file(&self, number: u64) -> Result<FileId> {
        let file = self.files.get(number as usize);
        file.copied().ok_or_else(|| Error::new("a file is not in the line table"))
    }

    pub fn line(&self, line: u32) -> u32 {
        self.positions.map_or(line, |positions| positions.line(line))
    }

    pub fn column(&self, line: u32, column: u32) -> u32 {
        self.positions.map_or(column, |positions| positions.column(line, column))
    }

    pub fn text(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        let Some(positions) = self.positions.filter(|_| !text.is_ascii()) else {
            return text.into();
        };
        let mut restored = Vec::new();
        for chunk in text.utf8_chunks() {
            restored.extend(positions.text(chunk.valid()).as_bytes());
            restored.extend(chunk.invalid());
        }
        restored.into()
    }
}

pub fn length(range: gimli::Range) -> u32 {
    range.end.wrapping_sub(range.begin) as u32
}

fn table_files<'a>(
    dwarf: &Dwarf<Bytes<'a>>,
    unit: &gimli::Unit<Bytes<'a>>,
) -> Result<Vec<SourceFile>> {
    let Some(program) = &unit.line_program else { return Ok(Vec::new()) };
    let header = program.header();
    if header.file_has_source() {
        return Err(Error::new("embedded source is not supported"));
    }
    let text = |value: Option<AttributeValue<_>>| {
        value.map(|value| dwarf.attr_string(unit, value)).transpose().map(owned)
    };
    let files = header.file_names().iter().map(|file| {
        Ok(SourceFile {
            name: text(Some(file.path_name()))?,
            directory: text(file.directory(header))?,
            checksum: header.file_has_md5().then(|| Checksum::Md5(*file.md5())),
        })
    });
    files.collect()
}

fn owned(text: Option<Bytes>) -> Vec<u8> {
    text.map_or_else(Vec::new, |text| text.to_vec())
}
