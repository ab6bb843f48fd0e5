//! Packs lld's input into one archive, so that any number of objects is one buffer.

use std::mem::offset_of;

use object::elf::{self, SectionHeader64, Sym64};
use object::read::elf::{SectionHeader, Sym};
use object::{LittleEndian as LE, U32, U64, bytes_of};
use rustc_hash::FxHashSet;
use wavesmith_ir::{Code, Diagnostic, say};

use crate::elf::{Elf, Header, Note};
use crate::{Errors, unused};

/// Every member has this name, which makes it easy to take out of lld's messages.
pub const MEMBER_NAME: &str = "wavesmith-unit";

type Section = SectionHeader64<LE>;

/// The objects, with each section that holds metadata marked for lld to drop, and then one more
/// that holds `metadata` and whatever other notes those sections had. Undefined symbols that
/// nothing needs are defined.
pub fn pack(objects: &[Elf], metadata: &[u8]) -> Result<Vec<u8>, Errors> {
    let size: usize = objects.iter().map(|object| object.bytes.len() + 64).sum();
    let mut archive = Vec::with_capacity(size + metadata.len() + 512);
    archive.extend(b"!<arch>\n");
    let mut notes = Vec::new();
    write_note(&mut notes, &Note::metadata(metadata))?;

    let unused = unused::undefined_symbols(objects)?;
    for object in objects {
        let member = add_member(&mut archive, object.bytes);
        if !unused.is_empty() {
            define_as_zero(member, object, &unused)?;
        }
        for section in object.notes.chunk_by(|a, b| a.section == b.section) {
            if !section.iter().any(Note::is_metadata) {
                continue;
            }
            exclude_section(member, object.header, section[0].section);
            for note in section.iter().filter(|note| !note.is_metadata()) {
                write_note(&mut notes, note)?;
            }
        }
    }
    if let Some(first) = objects.first() {
        add_member(&mut archive, &note_object(first.header, &notes));
    }
    Ok(archive)
}

/// Returns the archive's copy of `bytes`.
fn add_member<'a>(archive: &'a mut Vec<u8>, bytes: &[u8]) -> &'a mut [u8] {
    // The name, date, owner, group, mode and size.
    let header = format!("{MEMBER_NAME}/ 0           0     0     644     {:<10}`\n", bytes.len());
    archive.extend(header.as_bytes());
    let start = archive.len();
    archive.extend(bytes);
    archive.resize(archive.len().next_multiple_of(2), b'\n');
    &mut archive[start..][..bytes.len()]
}

/// The section's header is in bounds, since it was parsed from the same bytes.
fn exclude_section(object: &mut [u8], header: &Header, index: usize) {
    let section = header.e_shoff.get(LE) as usize + index * size_of::<Section>();
    let flags = &mut object[section + offset_of!(Section, sh_flags)..];
    for (byte, bits) in flags.iter_mut().zip(elf::SHF_EXCLUDE.to_le_bytes()) {
        *byte |= bits;
    }
}

/// Makes each of `names` a hidden weak 0 in `copy`, which holds the bytes of `object`.
fn define_as_zero(copy: &mut [u8], object: &Elf, names: &FxHashSet<&[u8]>) -> object::Result<()> {
    let table = object.table(elf::SHT_SYMTAB)?;
    for (index, symbol) in table.enumerate() {
        if symbol.is_local() || !names.contains(table.symbol_name(LE, symbol)?) {
            continue;
        }
        let mut zero =
            Sym64 { st_name: symbol.st_name, st_other: elf::STV_HIDDEN, ..Sym64::default() };
        zero.set_st_info(elf::STB_WEAK, elf::STT_NOTYPE);
        zero.st_shndx.set(LE, elf::SHN_ABS);
        let start = object.sections.section(table.section())?.sh_offset(LE) as usize;
        let size = size_of_val(&zero);
        copy[start + index.0 * size..][..size].copy_from_slice(bytes_of(&zero));
    }
    Ok(())
}

pub fn write_note(out: &mut Vec<u8>, note: &Note) -> Result<(), Diagnostic> {
    let too_large = |_| Diagnostic::error(Code::SizeLimit, say::note_too_large());
    let owner_size = u32::try_from(note.owner.len() + 1).map_err(too_large)?;
    let size = u32::try_from(note.contents.len()).map_err(too_large)?;
    out.extend([owner_size, size, note.kind].map(u32::to_le_bytes).as_flattened());
    out.extend(note.owner);
    out.resize((out.len() + 1).next_multiple_of(4), 0);
    out.extend(note.contents);
    out.resize(out.len().next_multiple_of(4), 0);
    Ok(())
}

/// An object for the same target as `model`, with nothing but a `.note` section.
fn note_object(model: &Header, notes: &[u8]) -> Vec<u8> {
    const NAMES: &[u8; 16] = b"\0.strtab\0.note\0\0";
    let names_at = size_of::<Header>() + 3 * size_of::<Section>();
    let section = |name, kind, flags: u32, offset: usize, size: usize, alignment| Section {
        sh_name: U32::new(LE, name),
        sh_type: U32::new(LE, kind),
        sh_flags: U64::new(LE, flags.into()),
        sh_addr: U64::default(),
        sh_offset: U64::new(LE, offset as u64),
        sh_size: U64::new(LE, size as u64),
        sh_link: U32::default(),
        sh_info: U32::default(),
        sh_addralign: U64::new(LE, alignment),
        sh_entsize: U64::default(),
    };

    let mut header = *model;
    header.e_shoff.set(LE, size_of::<Header>() as u64);
    header.e_shnum.set(LE, 3);
    header.e_shstrndx.set(LE, 1);
    [
        bytes_of(&header),
        bytes_of(&section(0, elf::SHT_NULL, 0, 0, 0, 0)),
        bytes_of(&section(1, elf::SHT_STRTAB, 0, names_at, NAMES.len(), 1)),
        bytes_of(&section(
            9,
            elf::SHT_NOTE,
            elf::SHF_ALLOC,
            names_at + NAMES.len(),
            notes.len(),
            4,
        )),
        NAMES,
        notes,
    ]
    .concat()
}
