//! Makes one relocatable object of the wanted units: their atoms side by side, one metadata note, and
//! one description in DWARF.

use std::borrow::Cow;

use object::{
    Endianness, LittleEndian as LE, elf,
    read::elf::{FileHeader, SectionHeader},
    write::elf::{self as write, Writer},
};
use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_dwarf::Kept;
use wavesmith_ir::{
    Code, Diagnostic,
    code_object::{Padding, Selection},
    say,
};

use crate::{
    Errors, archive,
    atoms::{self, Atom, Relocation, Symbol, Target},
    check,
    elf::{Elf, Note},
    metadata::Metadata,
};

/// `R_AMDGPU_REL32_LO` and `_HI`.
const RELATIVE: [u32; 2] = [10, 11];
/// What LLVM says of itself and of the front end, which is the same in every piece.
const REMARKS: [&[u8]; 2] = [b".comment", b".GCC.command.line"];

pub fn combine(selection: &Selection, kernels: &[String]) -> Result<Vec<u8>, Errors> {
    let parse = |piece| Elf::parse_relocatable(piece);
    let pieces: Vec<_> =
        selection.pieces.iter().map(|it| parse(&it.object)).collect::<Result<_, _>>()?;
    let first = pieces.first().ok_or_else(|| Diagnostic::error(Code::Link, say::no_unit()))?;
    let atoms = atoms::pick(&pieces, &selection.members)?;
    let room = |atom: &Atom| atom.contents.size.saturating_add(atom.contents.alignment - 1);
    check::size(atoms.iter().map(room).fold(0, u64::saturating_add))?;

    let mut output = Output::default();
    let places: Vec<_> = atoms.iter().map(|atom| output.place(atom)).collect();
    for (atom, &(section, start)) in atoms.iter().zip(&places) {
        for &(relocation, target) in &atom.relocations {
            output.relocate((section, start), relocation, target, &places);
        }
    }
    let is_callee = |atom: &Atom| {
        atom.contents.output_section == b".text"
            && atom.contents.symbols.iter().all(Symbol::is_local)
    };
    let padding =
        selection.padding.filter(|_| !selection.has_only_comdats || atoms.iter().any(is_callee));
    padding.into_iter().for_each(|padding| output.pad_code(padding));
    REMARKS.into_iter().try_for_each(|name| output.copy(first, name))?;
    let note = note(selection, &pieces, kernels)?;
    output.append((b".note", elf::SHT_NOTE, elf::SHF_ALLOC.into()), 4, note.into());

    let sections = atoms.iter().zip(&places).filter_map(|(atom, &place)| {
        Some((Kept { piece: atom.piece, section: atom.section? }, place))
    });
    let (kept, places): (Vec<_>, Vec<_>) = sections.unzip();
    let described = selection.pieces.iter().map(|piece| wavesmith_dwarf::Piece {
        object: &piece.object,
        positions: &piece.positions,
        is_kept_whole: piece.has_lists,
    });
    for section in wavesmith_dwarf::merge(&described.collect::<Vec<_>>(), &kept)? {
        let (flags, alignment) =
            if section.name == ".eh_frame" { (elf::SHF_ALLOC, 8) } else { (0, 1) };
        let kind = (section.name.as_bytes(), elf::SHT_PROGBITS, flags.into());
        let place = output.append(kind, alignment, section.bytes.into());
        for wavesmith_dwarf::Relocation { offset, kind, target, addend } in section.relocations {
            output.relocate(
                place,
                Relocation { offset, kind, addend },
                Target::Atom(target),
                &places,
            );
        }
    }
    output.write(first)
}

fn note(selection: &Selection, pieces: &[Elf], kernels: &[String]) -> Result<Vec<u8>, Errors> {
    let members = selection.members.iter();
    let wanted: FxHashSet<_> = members
        .flat_map(|member| member.kept.iter().map(|name| (member.piece, &name[..])))
        .collect();
    let (mut metadata, mut bytes) = (Metadata::default(), Vec::new());
    for (index, piece) in pieces.iter().enumerate() {
        let is_wanted = |kernel: &str| wanted.contains(&(index, kernel.as_bytes()));
        piece.notes.iter().try_for_each(|note| metadata.add(note, is_wanted))?;
    }
    archive::write_note(&mut bytes, &Note::metadata(&metadata.encode(kernels)))?;
    Ok(bytes)
}

/// A section's name, type and flags.
type Kind<'a> = (&'a [u8], u32, u64);
/// A section, and an offset in it.
type Place = (usize, u64);

#[derive(Default)]
struct Output<'a> {
    sections: Vec<Section<'a>>,
    by_kind: FxHashMap<Kind<'a>, usize>,
    /// Each with its section. Its offset is from the start of that.
    symbols: Vec<(Symbol<'a>, Option<usize>)>,
    /// The symbols that are not local.
    by_name: FxHashMap<&'a [u8], usize>,
}

struct Section<'a> {
    kind: Kind<'a>,
    alignment: u64,
    size: u64,
    parts: Vec<(u64, Cow<'a, [u8]>)>,
    relocations: Vec<(Relocation, Base)>,
}

enum Base {
    Section(usize),
    Symbol(usize),
}

impl<'a> Output<'a> {
    fn place(&mut self, Atom { contents, .. }: &Atom<'a>) -> Place {
        let kind = (contents.output_section, contents.section_type, contents.flags);
        let (section, start) = self.append(kind, contents.alignment, contents.bytes.into());
        self.sections[section].size = start + contents.size;
        for symbol in &contents.symbols {
            if !symbol.is_local() {
                self.by_name.insert(symbol.name, self.symbols.len());
            }
            self.symbols.push((Symbol { offset: start + symbol.offset, ..*symbol }, Some(section)));
        }
        (section, start)
    }

    fn pad_code(&mut self, Padding { instruction, lines, line_bytes }: Padding) {
        let Some(code) = self.sections.iter().find(|section| section.kind.0 == b".text") else {
            return;
        };
        let (kind, end) = (code.kind, code.size.next_multiple_of(4));
        let size = end.next_multiple_of(line_bytes) + lines * line_bytes - end;
        let (section, _) =
            self.append(kind, 4, instruction.to_le_bytes().repeat(size as usize / 4).into());
        self.sections[section].alignment = self.sections[section].alignment.max(line_bytes);
    }

    fn copy(&mut self, piece: &Elf<'a>, name: &'a [u8]) -> object::Result<()> {
        if let Some((_, header)) = piece.sections.section_by_name(LE, name) {
            self.append((name, elf::SHT_PROGBITS, 0), 1, header.data(LE, piece.bytes)?.into());
        }
        Ok(())
    }

    fn append(&mut self, kind: Kind<'a>, alignment: u64, bytes: Cow<'a, [u8]>) -> Place {
        let index = *self.by_kind.entry(kind).or_insert_with(|| {
            let (parts, relocations) = Default::default();
            self.sections.push(Section { kind, alignment, size: 0, parts, relocations });
            self.sections.len() - 1
        });
        let section = &mut self.sections[index];
        let start = section.size.next_multiple_of(alignment);
        (section.alignment, section.size) =
            (section.alignment.max(alignment), start + bytes.len() as u64);
        section.parts.push((start, bytes));
        (index, start)
    }

    /// Call it once every atom has its place.
    fn relocate(
        &mut self,
        (section, start): Place,
        relocation: Relocation,
        target: Target<'a>,
        places: &[Place],
    ) {
        let (base, offset) = match target {
            Target::Atom(atom) => (Base::Section(places[atom].0), places[atom].1),
            Target::Named(name) => {
                let index = *self.by_name.entry(name).or_insert_with(|| {
                    let info = elf::STB_GLOBAL << 4;
                    self.symbols.push((Symbol { name, offset: 0, size: 0, info, other: 0 }, None));
                    self.symbols.len() - 1
                });
                match self.symbols[index] {
                    // Units reach each other's variables directly, which lld allows only for some symbols.
                    (symbol, Some(section)) if RELATIVE.contains(&relocation.kind) => {
                        (Base::Section(section), symbol.offset)
                    }
                    _ => (Base::Symbol(index), 0),
                }
            }
        };
        let addend = relocation.addend.wrapping_add(offset as i64);
        let moved = Relocation { offset: start + relocation.offset, addend, ..relocation };
        self.sections[section].relocations.push((moved, base));
    }

    /// An object for the same target as `model`.
    fn write(&self, model: &Elf) -> Result<Vec<u8>, Errors> {
        let rela_names: Vec<_> =
            self.sections.iter().map(|it| [b".rela", it.kind.0].concat()).collect();
        let mut bytes = Vec::new();
        let mut writer = Writer::new(Endianness::Little, true, &mut bytes);
        writer.reserve_file_header();
        writer.reserve_null_section_index();
        let mut headers = Vec::new();
        for (section, rela_name) in self.sections.iter().zip(&rela_names) {
            let names =
                (writer.add_section_name(section.kind.0), writer.add_section_name(rela_name));
            let (index, _) = (writer.reserve_section_index(), writer.reserve_section_index());
            let size = if section.kind.1 == elf::SHT_NOBITS { 0 } else { section.size as usize };
            let offsets = (
                writer.reserve(size, 8),
                writer.reserve_relocations(section.relocations.len(), true),
            );
            headers.push((index, names, offsets));
        }

        // Locals come first: one for each section, then those with names.
        writer.reserve_null_symbol_index();
        let of_sections: Vec<_> =
            headers.iter().map(|it| writer.reserve_symbol_index(Some(it.0))).collect();
        let mut order: Vec<_> = (0..self.symbols.len()).collect();
        order.sort_by_key(|&at| !self.symbols[at].0.is_local());
        let mut of_symbols = vec![write::SymbolIndex(0); order.len()];
        let blank = write::Sym {
            name: None,
            section: None,
            st_info: 0,
            st_other: 0,
            st_shndx: 0,
            st_value: 0,
            st_size: 0,
        };
        let for_section =
            |section| write::Sym { section, st_info: elf::STT_SECTION, ..blank.clone() };
        let mut symbols: Vec<_> = headers.iter().map(|it| for_section(Some(it.0))).collect();
        for at in order {
            let (Symbol { name, offset, size, info, other }, section) = self.symbols[at];
            let (name, section) = (Some(writer.add_string(name)), section.map(|it| headers[it].0));
            of_symbols[at] = writer.reserve_symbol_index(section);
            symbols.push(write::Sym {
                name,
                section,
                st_info: info,
                st_other: other,
                st_shndx: 0,
                st_value: offset,
                st_size: size,
            });
        }
        let table = writer.reserve_symtab_section_index();
        writer.reserve_symtab();
        writer.reserve_strtab_section_index();
        writer.reserve_strtab();
        writer.reserve_shstrtab_section_index();
        writer.reserve_shstrtab();
        writer.reserve_section_headers();

        let ident = model.header.e_ident();
        writer.write_file_header(&write::FileHeader {
            os_abi: ident.os_abi,
            abi_version: ident.abi_version,
            e_type: elf::ET_REL,
            e_machine: elf::EM_AMDGPU,
            e_entry: 0,
            e_flags: model.header.e_flags(LE),
        })?;
        for (section, &(.., (start, _))) in self.sections.iter().zip(&headers) {
            writer.pad_until(start);
            for (offset, part) in section.parts.iter().filter(|_| section.kind.1 != elf::SHT_NOBITS)
            {
                writer.pad_until(start + *offset as usize);
                writer.write(part);
            }
            writer.write_align_relocation();
            for &(Relocation { offset, kind, addend }, ref base) in &section.relocations {
                let symbol = match *base {
                    Base::Section(section) => of_sections[section],
                    Base::Symbol(symbol) => of_symbols[symbol],
                };
                writer.write_relocation(
                    true,
                    &write::Rel {
                        r_offset: offset,
                        r_sym: symbol.0,
                        r_type: kind,
                        r_addend: addend,
                    },
                );
            }
        }
        writer.write_null_symbol();
        symbols.iter().for_each(|symbol| writer.write_symbol(symbol));
        writer.write_strtab();
        writer.write_shstrtab();

        writer.write_null_section_header();
        for (section, (index, names, offsets)) in self.sections.iter().zip(headers) {
            writer.write_section_header(&write::SectionHeader {
                name: Some(names.0),
                sh_type: section.kind.1,
                sh_flags: section.kind.2,
                sh_addr: 0,
                sh_offset: offsets.0 as u64,
                sh_size: section.size,
                sh_link: 0,
                sh_info: 0,
                sh_addralign: section.alignment,
                sh_entsize: 0,
            });
            writer.write_relocation_section_header(
                names.1,
                index,
                table,
                offsets.1,
                section.relocations.len(),
                true,
            );
        }
        let locals = symbols.iter().filter(|symbol| symbol.st_info >> 4 == elf::STB_LOCAL).count();
        writer.write_symtab_section_header(locals as u32 + 1);
        writer.write_strtab_section_header();
        writer.write_shstrtab_section_header();
        Ok(bytes)
    }
}
