//! Gives a linked code object the positions that its source has now. Nothing that is loaded changes.

use std::collections::HashMap;

use gimli::{
    AttributeValue as Read, DW_AT_call_file, DW_AT_call_line, DW_AT_comp_dir, DW_AT_decl_file,
    DW_AT_decl_line, DW_AT_name, DW_TAG_compile_unit, EndianSlice, LittleEndian, SectionId,
    UnitRef,
    write::{
        Address, AttributeValue, ConvertUnit, ConvertUnitEntry, Dwarf, EndianVec, FileId,
        LineProgram, LineString, Sections, UnitEntryId,
    },
};

use crate::{Error, Result, linked::Linked};

type Reader<'a> = EndianSlice<'a, LittleEndian>;

/// What has become of each file, by its old path. A file of the debug information that is missing
/// here is an error.
pub type Moves = HashMap<Vec<u8>, MovedFile>;

pub struct MovedFile {
    pub path: Vec<u8>,
    /// From old to new. A line of the debug information that is missing here is an error.
    pub lines: HashMap<u64, u64>,
}

/// It takes DWARF up to version 4.
pub fn move_positions(code_object: &[u8], moves: &Moves) -> Result<Vec<u8>> {
    let linked = Linked::parse(code_object)?;
    let load = |id: SectionId| linked.section(id.name()).map(|it| Reader::new(it, LittleEndian));
    let (old, mut new) = (gimli::Dwarf::load(load)?, Dwarf::new());
    let mut units = new.convert(&old).map_err(Error::new)?;
    while let Some((mut unit, mut entry)) = units.read_unit().map_err(Error::new)? {
        let files = Files::of(entry.read_unit, moves)?;
        let (program, ids) = line_program(entry.read_unit, &files)?;
        unit.set_line_program(program, ids);
        let root = unit.unit.root();
        copy_attributes(&mut unit, root, &entry, &files)?;
        while let Some(id) = unit.read_entry(&mut entry).map_err(Error::new)? {
            let id = unit.add_entry(id, &entry);
            copy_attributes(&mut unit, id, &entry, &files)?;
        }
    }
    let mut sections = Sections::new(EndianVec::new(LittleEndian));
    new.write(&mut sections)?;
    // Unwind records hold no position, and are not among what was converted.
    let is_rewritten = |id: SectionId| !matches!(id, SectionId::DebugFrame | SectionId::EhFrame);
    let mut rewritten = Vec::new();
    sections.for_each_mut(|id, section| {
        rewritten.extend(is_rewritten(id).then(|| (id.name(), section.take())));
        Ok::<_, Error>(())
    })?;
    linked.with_sections(&rewritten)
}

/// The files of one unit's line table, from its first.
struct Files<'m> {
    paths: Vec<Vec<u8>>,
    moves: &'m Moves,
}

impl<'m> Files<'m> {
    fn of<'a>(unit: UnitRef<Reader<'a>>, moves: &'m Moves) -> Result<Self> {
        let header = unit.line_program.as_ref().map(|program| program.header());
        let header = header.filter(|header| header.version() <= 4 && unit.header.version() <= 4);
        let header = header.ok_or_else(|| Error::new("a unit has no line table of version 4"))?;
        let path = |file: &gimli::FileEntry<Reader<'a>>| {
            // The first directory is the unit's own, and LLVM names it for a path that has none.
            let folder = file.directory(header).filter(|_| file.directory_index() > 0);
            let folder = folder.map(|it| unit.attr_string(it)).transpose()?;
            let name = unit.attr_string(file.path_name())?;
            Ok(join(folder.map_or(&[], |it| it.slice()), name.slice()))
        };
        Ok(Self { paths: header.file_names().iter().map(path).collect::<Result<_>>()?, moves })
    }

    fn path(&self, old: &[u8]) -> Result<(&'m [u8], &'m [u8])> {
        let unknown = || Error::new("it is not known what became of a file");
        let path = self.moves.get(old).ok_or_else(unknown)?.path.as_slice();
        let (folder, name) = match path.iter().rposition(|&byte| byte == b'/') {
            Some(slash) => (&path[..slash.max(1)], &path[slash + 1..]),
            None => (&[][..], path),
        };
        let is_sound = !name.is_empty() && !path.contains(&0);
        is_sound.then_some((folder, name)).ok_or_else(|| Error::new("a file has no usable name"))
    }

    fn line(&self, file: u64, line: u64) -> Result<u64> {
        let path = self.paths.get(file.wrapping_sub(1) as usize);
        match path.and_then(|path| self.moves.get(path)) {
            Some(moved) if line > 0 => moved.lines.get(&line).copied(),
            _ => Some(line),
        }
        .ok_or_else(|| Error::new(format!("it is not known what became of line {line}")))
    }
}

fn join(folder: &[u8], name: &[u8]) -> Vec<u8> {
    let slash: &[u8] = if folder.is_empty() || folder.ends_with(b"/") { b"" } else { b"/" };
    [folder, slash, name].concat()
}

/// Also gives each file's id by its old number.
fn line_program(unit: UnitRef<Reader>, files: &Files) -> Result<(LineProgram, Vec<FileId>)> {
    let malformed = || Error::new("a line table is malformed");
    let old = unit.line_program.clone().ok_or_else(malformed)?;
    let (encoding, steps) = (old.header().encoding(), old.header().line_encoding());
    if !LineProgram::is_supported_line_encoding(steps) {
        return Err(malformed());
    }
    let text = |bytes: &[u8]| LineString::String(bytes.to_vec());
    let mut new = LineProgram::new(encoding, steps, text(b""), None, text(b""), None);
    let mut ids = Vec::new();
    for path in &files.paths {
        let (folder, name) = files.path(path)?;
        let folder = match folder {
            [] => new.default_directory(),
            _ => new.add_directory(text(folder)),
        };
        ids.push(new.add_file(text(name), folder, None));
    }
    // Numbers start at 1.
    ids.insert(0, *ids.first().ok_or_else(malformed)?);

    let (mut rows, mut start, mut last) = (old.rows(), 0, 0);
    while let Some((_, row)) = rows.next_row()? {
        if !new.in_sequence() {
            (start, last) = (row.address(), 0);
            new.begin_sequence(Some(Address::Constant(start)));
        }
        let is_next = |offset: &u64| {
            *offset >= last && offset.is_multiple_of(steps.minimum_instruction_length.into())
        };
        last = row.address().checked_sub(start).filter(is_next).ok_or_else(malformed)?;
        if row.end_sequence() {
            new.end_sequence(last);
            continue;
        }
        let to = new.row();
        to.address_offset = last;
        to.file = *ids.get(row.file_index() as usize).ok_or_else(malformed)?;
        to.line = files.line(row.file_index(), row.line().map_or(0, u64::from))?;
        to.column = match row.column() {
            gimli::ColumnType::LeftEdge => 0,
            gimli::ColumnType::Column(column) => column.into(),
        };
        (to.discriminator, to.isa) = (row.discriminator(), row.isa());
        (to.is_statement, to.basic_block) = (row.is_stmt(), row.basic_block());
        (to.prologue_end, to.epilogue_begin) = (row.prologue_end(), row.epilogue_begin());
        new.generate_row();
    }
    Ok((new, ids))
}

fn copy_attributes<'a>(
    unit: &mut ConvertUnit<'_, Reader<'a>>,
    id: UnitEntryId,
    entry: &ConvertUnitEntry<'_, Reader<'a>>,
    files: &Files,
) -> Result<()> {
    let text = |name| {
        let value = entry.attr_value(name).map(|value| entry.read_unit.attr_string(value));
        value.transpose().map(|text| text.map_or(&[][..], |it| it.slice()))
    };
    let line = |file, attribute: &gimli::Attribute<Reader>| {
        let Some(Read::FileIndex(file)) = entry.attr_value(file) else {
            return Err(Error::new("a line has no file"));
        };
        files.line(file, attribute.udata_value().unwrap_or(0)).map(AttributeValue::Udata)
    };
    for attribute in &entry.attrs {
        let name = attribute.name();
        let value = if name == DW_AT_call_line {
            line(DW_AT_call_file, attribute)?
        } else if name == DW_AT_decl_line {
            line(DW_AT_decl_file, attribute)?
        } else if entry.tag == DW_TAG_compile_unit && [DW_AT_name, DW_AT_comp_dir].contains(&name) {
            let old = join(text(DW_AT_comp_dir)?, text(DW_AT_name)?);
            let (folder, file) = files.path(&old)?;
            AttributeValue::String(if name == DW_AT_name { file } else { folder }.to_vec())
        } else {
            let same = |address| Some(Address::Constant(address));
            unit.convert_attribute_value(entry.read_unit, attribute, &same).map_err(Error::new)?
        };
        unit.unit.get_mut(id).set(name, value);
    }
    Ok(())
}
