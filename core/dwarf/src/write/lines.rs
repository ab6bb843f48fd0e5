//! Builds the line table of a unit from the sequences of its kept code.

use gimli::write::{self, FileInfo, LineProgram, LineString, StringTable};
use gimli::{Encoding, Format, LineEncoding, LineRow};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Output;
use crate::elf::Address;
use crate::entries::{FileId, Input, Interner, UnitId};
use crate::read::Unit;
use crate::{Error, Result};

/// Every instruction's size is a multiple of this.
const INSTRUCTION_ALIGNMENT: u8 = 4;

pub struct LineTable {
    program: LineProgram,
    main_file: FileId,
    files: FxHashMap<FileId, write::FileId>,
    /// In the order of the table.
    numbers: Interner<write::FileId>,
}

/// The rows of a sequence, of which the last ends it.
struct Sequence {
    start: Address,
    unit: UnitId,
    rows: Vec<LineRow>,
}

impl LineTable {
    pub fn new(input: &Input, main_file: FileId, output: &mut Output) -> Result<Self> {
        let file = input.file(main_file);
        let mut program = LineProgram::new(
            Encoding { format: Format::Dwarf32, version: output.version, address_size: 8 },
            LineEncoding {
                minimum_instruction_length: INSTRUCTION_ALIGNMENT,
                ..Default::default()
            },
            text(&file.directory, output)?,
            None,
            text(&file.name, output)?,
            file.md5().map(|md5| FileInfo { md5, ..FileInfo::default() }),
        );
        program.file_has_md5 = file.md5().is_some();
        let numbers = program.files().map(|(file, ..)| file).collect();
        Ok(Self { program, main_file, files: FxHashMap::default(), numbers })
    }

    pub fn file_number(&mut self, input: &Input, file: FileId, output: &mut Output) -> Result<u32> {
        let file = self.file(input, file, output)?;
        Ok(self.numbers.insert_full(file).0 as u32 + u32::from(output.version == 4))
    }

    /// Divides a file's path as LLVM does.
    fn file(&mut self, input: &Input, id: FileId, output: &mut Output) -> Result<write::FileId> {
        if let Some(&known) = self.files.get(&id) {
            return Ok(known);
        }
        let (file, main_file) = (input.file(id), input.file(self.main_file));
        let (mut directory, mut name) = (&file.directory[..], &file.name[..]);
        if directory == main_file.directory {
            directory = &[];
        }
        let is_first = output.version == 5 && name == main_file.name;
        if let Some(slash) = name.iter().rposition(|&byte| byte == b'/')
            && directory.is_empty()
            && slash + 1 < name.len()
            && !is_first
        {
            (directory, name) = (&name[..slash.max(1)], &name[slash + 1..]);
        }
        let directory = match directory {
            [] => self.program.default_directory(),
            _ => self.program.add_directory(text(directory, output)?),
        };
        let name = text(if name.is_empty() { b"<stdin>" } else { name }, output)?;
        let added = self.program.add_file(name, directory, None);
        if self.numbers.insert(added) {
            self.program.file_has_md5 &= file.md5().is_some();
            self.program.get_file_info_mut(added).md5 = file.md5().unwrap_or_default();
        }
        self.files.insert(id, added);
        Ok(added)
    }

    pub fn add_rows(&mut self, input: &Input, units: &[UnitId], output: &mut Output) -> Result<()> {
        let mut sequences = Vec::new();
        for &unit in units {
            read_sequences(unit, &input.units[unit], &mut sequences)?;
        }
        sequences.sort_by_key(|sequence| sequence.start);
        sequences.iter().try_for_each(|sequence| self.add_sequence(input, sequence, output))
    }

    fn add_sequence(
        &mut self,
        input: &Input,
        sequence: &Sequence,
        output: &mut Output,
    ) -> Result<()> {
        let (unit, Address { kept, offset }) = (&input.units[sequence.unit], sequence.start);
        let start = write::Address::Symbol { symbol: kept as usize, addend: offset.into() };
        self.program.begin_sequence(Some(start));
        let (mut file_number, mut real_column) = (None, 0);
        for row in &sequence.rows {
            let address_offset = row.address() - sequence.rows[0].address();
            if row.end_sequence() {
                self.program.end_sequence(address_offset);
                break;
            }
            if file_number.replace(row.file_index()) != Some(row.file_index()) {
                self.program.row().file = self.file(input, unit.file(row.file_index())?, output)?;
            }
            let line = row.line().map_or(0, |line| line.get() as u32);
            let column = match row.column() {
                gimli::ColumnType::LeftEdge => 0,
                // A row without a line repeats the last column, which was counted within that line.
                gimli::ColumnType::Column(_) if line == 0 => real_column,
                gimli::ColumnType::Column(column) => unit.column(line, column.get() as u32),
            };
            if line != 0 {
                real_column = column;
            }
            let new = self.program.row();
            new.address_offset = address_offset;
            new.line = unit.line(line).into();
            new.column = column.into();
            new.discriminator = row.discriminator();
            new.is_statement = row.is_stmt();
            new.basic_block = row.basic_block();
            new.prologue_end = row.prologue_end();
            new.epilogue_begin = row.epilogue_begin();
            new.isa = row.isa();
            self.program.generate_row();
        }
        Ok(())
    }

    pub fn write(self, output: &mut Output) -> Result<()> {
        let Output { lines, line_texts, .. } = output;
        self.program.write(
            lines,
            self.program.encoding(),
            line_texts,
            &mut StringTable::default(),
        )?;
        Ok(())
    }
}

fn read_sequences(id: UnitId, unit: &Unit, sequences: &mut Vec<Sequence>) -> Result<()> {
    let Some(program) = unit.header.line_program.clone() else { return Ok(()) };
    let kept: FxHashSet<_> = unit.code.iter().map(|(start, _)| start.kept).collect();
    let mut program = program.rows();
    let mut rows: Vec<LineRow> = Vec::new();
    while let Some((_, row)) = program.next_row()? {
        if Address::unpack(row.address()).is_some() {
            rows.push(*row);
        }
        if !row.end_sequence() {
            continue;
        }
        let start = rows.first().and_then(|first| Address::unpack(first.address()));
        if let Some(start) = start.filter(|start| kept.contains(&start.kept)) {
            let is_within =
                Address::unpack(row.address()).is_some_and(|end| end.kept == start.kept);
            if !is_within || !rows.is_sorted_by_key(LineRow::address) {
                return Err(Error::new("a sequence of lines leaves its section"));
            }
            sequences.push(Sequence { start, unit: id, rows: rows.clone() });
        }
        rows.clear();
    }
    Ok(())
}

fn text(text: &[u8], output: &mut Output) -> Result<LineString> {
    match output.version {
        _ if text.contains(&0) => Err(Error::new("a file's name has a zero byte")),
        4 => Ok(LineString::String(text.to_vec())),
        _ => Ok(LineString::LineStringRef(output.line_texts.add(text))),
    }
}
