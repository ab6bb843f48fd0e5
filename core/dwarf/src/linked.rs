//! Replaces sections of a linked code object that are not loaded.

use object::{
    LittleEndian as LE,
    elf::{FileHeader64, SHF_ALLOC, SectionHeader64},
    pod,
    read::elf::{FileHeader, ProgramHeader, SectionHeader, SectionTable},
};

use crate::{Error, Result};

const MAX_ALIGNMENT: u64 = 4096;

pub struct Linked<'a> {
    bytes: &'a [u8],
    header: &'a FileHeader64<LE>,
    sections: SectionTable<'a, FileHeader64<LE>>,
}

/// Whether a loader would make the same of both.
pub fn loads_alike(one: &[u8], other: &[u8]) -> Result<bool> {
    let (one, other) = (Linked::parse(one)?, Linked::parse(other)?);
    // Of the header, only the place of the section table may differ.
    let after_header = size_of::<FileHeader64<LE>>()..;
    Ok(one.header.e_ident.abi_version == other.header.e_ident.abi_version
        && one.header.e_flags == other.header.e_flags
        && one.loaded()?[after_header.clone()] == other.loaded()?[after_header])
}

impl<'a> Linked<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let header = FileHeader64::parse(bytes)?;
        Ok(Self { bytes, header, sections: header.sections(header.endian()?, bytes)? })
    }

    /// Empty if there is none of that name.
    pub fn section(&self, name: &str) -> Result<&'a [u8]> {
        let found = self.sections.section_by_name(LE, name.as_bytes());
        Ok(found.map_or(Ok(&[][..]), |(_, section)| section.data(LE, self.bytes))?)
    }

    /// The start of the file, up to the end of the last segment.
    fn loaded(&self) -> Result<&'a [u8]> {
        let segments = self.header.program_headers(LE, self.bytes)?.iter();
        let end = segments.map(|it| it.p_offset(LE).saturating_add(it.p_filesz(LE))).max();
        let end = end.filter(|&end| end >= size_of::<FileHeader64<LE>>() as u64);
        end.and_then(|end| self.bytes.get(..end as usize))
            .ok_or_else(|| Error::new("the file is not a linked code object"))
    }

    pub fn with_sections(&self, replacements: &[(&str, Vec<u8>)]) -> Result<Vec<u8>> {
        for (name, bytes) in replacements {
            if !bytes.is_empty() && self.section(name)?.is_empty() {
                return Err(Error::new(format!("there is no {name} to replace")));
            }
        }
        let mut file = self.loaded()?.to_vec();
        let mut headers: Vec<SectionHeader64<LE>> = self.sections.iter().copied().collect();
        let is_loaded = |it: &SectionHeader64<LE>| it.sh_flags(LE) & u64::from(SHF_ALLOC) != 0;
        for section in headers.iter_mut().skip(1).filter(|it| !is_loaded(it)) {
            let name = self.sections.section_name(LE, section)?;
            let contents = match replacements.iter().find(|(other, _)| other.as_bytes() == name) {
                Some((_, bytes)) => bytes,
                None => section.data(LE, self.bytes)?,
            };
            let alignment = section.sh_addralign(LE).clamp(1, MAX_ALIGNMENT);
            file.resize(file.len().next_multiple_of(alignment as usize), 0);
            section.sh_offset.set(LE, file.len() as u64);
            section.sh_size.set(LE, contents.len() as u64);
            file.extend(contents);
        }
        file.resize(file.len().next_multiple_of(8), 0);
        let mut header = *self.header;
        header.e_shoff.set(LE, file.len() as u64);
        file.extend(pod::bytes_of_slice(&headers));
        file[..size_of_val(&header)].copy_from_slice(pod::bytes_of(&header));
        Ok(file)
    }
}
