//! Reads what linking needs from an AMDGPU ELF file, which may hold anything an assembler can write.

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym, SymbolTable};
use wavesmith_ir::{Code, Diagnostic, say};

use crate::Errors;

pub type Header = FileHeader64<LE>;

pub struct Elf<'a> {
    pub bytes: &'a [u8],
    pub header: &'a Header,
    pub sections: SectionTable<'a, Header>,
    pub notes: Vec<Note<'a>>,
}

pub struct Note<'a> {
    /// The index of the section that holds it.
    pub section: usize,
    pub owner: &'a [u8],
    pub kind: u32,
    pub contents: &'a [u8],
}

impl<'a> Note<'a> {
    const METADATA_OWNER: &'static [u8] = b"AMDGPU";
    /// `NT_AMDGPU_METADATA`.
    const METADATA_KIND: u32 = 32;

    pub fn metadata(contents: &'a [u8]) -> Self {
        Self { section: 0, owner: Self::METADATA_OWNER, kind: Self::METADATA_KIND, contents }
    }

    pub fn is_metadata(&self) -> bool {
        self.owner == Self::METADATA_OWNER && self.kind == Self::METADATA_KIND
    }
}

pub struct Symbol<'a> {
    pub name: &'a [u8],
    pub defined: bool,
    pub size: u64,
}

impl<'a> Elf<'a> {
    pub fn parse_relocatable(bytes: &'a [u8]) -> Result<Self, Errors> {
        let file = Self::parse(bytes)?;
        if file.header.e_type(LE) != elf::ET_REL || file.header.e_machine(LE) != elf::EM_AMDGPU {
            let message = say::not_relocatable();
            return Err(Diagnostic::error(Code::Link, message).into());
        }
        Ok(file)
    }

    pub fn parse(bytes: &'a [u8]) -> object::Result<Self> {
        let header = Header::parse(bytes)?;
        let sections = header.sections(header.endian()?, bytes)?;
        let mut notes = Vec::new();
        for (section, section_header) in sections.iter().enumerate() {
            let Some(mut entries) = section_header.notes(LE, bytes)? else { continue };
            while let Some(note) = entries.next()? {
                let (owner, kind, contents) = (note.name(), note.n_type(LE), note.desc());
                notes.push(Note { section, owner, kind, contents });
            }
        }
        Ok(Self { bytes, header, sections, notes })
    }

    /// The symbols of `SHT_SYMTAB` or `SHT_DYNSYM`, without the null entry.
    pub fn symbols(&self, table: u32) -> object::Result<Vec<Symbol<'a>>> {
        let table = self.table(table)?;
        let read = |symbol| {
            let name = table.symbol_name(LE, symbol)?;
            Ok(Symbol { name, defined: !symbol.is_undefined(LE), size: symbol.st_size(LE) })
        };
        table.iter().skip(1).map(read).collect()
    }

    /// An upper bound on the memory that this object's contents take once linked.
    pub fn loaded_bytes(&self) -> object::Result<u64> {
        // lld fills in a NOBITS section that shares its name with another, allocated or not.
        let sections = self.sections.iter().filter(|section| {
            section.sh_flags(LE) & u64::from(elf::SHF_ALLOC) != 0
                || section.sh_type(LE) == elf::SHT_NOBITS
        });
        let table = self.table(elf::SHT_SYMTAB)?;
        // A common symbol has no section yet, and its value is its alignment.
        let commons = table.iter().filter(|symbol| symbol.is_common(LE));
        let pieces = sections
            .map(|section| (section.sh_size(LE), section.sh_addralign(LE)))
            .chain(commons.map(|symbol| (symbol.st_size(LE), symbol.st_value(LE))));
        Ok(pieces.fold(0, |total: u64, (size, alignment)| {
            total.saturating_add(size).saturating_add(alignment.saturating_sub(1))
        }))
    }

    pub fn table(&self, kind: u32) -> object::Result<SymbolTable<'a, Header>> {
        self.sections.symbols(LE, self.bytes, kind)
    }
}
