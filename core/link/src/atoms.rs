//! Picks the functions and variables that the wanted units lead to, out of the objects of batches.
//!
//! Each has a section of its own, but for the kernels' descriptors, which are cut out of theirs. A
//! symbol that is not local is taken once, by its name. Local copies of one callee are joined only
//! if they have the same name and bytes, and refer to things that are the same in turn. So a kernel
//! keeps the very code that its registers were counted with, and distinct symbols stay distinct.

use std::{collections::hash_map::Entry, ops::Range};

use object::{
    LittleEndian as LE, SectionIndex, SymbolIndex,
    elf::{self, Rela64},
    read::elf::{Rela, SectionHeader, Sym, SymbolTable},
};
use rustc_hash::FxHashMap;
use wavesmith_ir::{
    code_object::Member,
    partition::{self, Graph},
};

use crate::elf::{Elf, Header};

const DESCRIPTOR_SUFFIX: &[u8] = b".kd";
const DESCRIPTOR_BYTES: u64 = 64;
/// LLVM adds a symbol's name to these. The longer of two that start alike comes first.
const OUTPUT_SECTIONS: [&[u8]; 5] = [b".text", b".rodata", b".data.rel.ro", b".data", b".bss"];

/// A function, a variable, a descriptor, or all the variables of a section that the module names.
pub struct Atom<'a> {
    pub piece: usize,
    /// `None` for a descriptor.
    pub section: Option<SectionIndex>,
    pub contents: Contents<'a>,
    pub relocations: Vec<(Relocation, Target<'a>)>,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Contents<'a> {
    pub output_section: &'a [u8],
    pub section_type: u32,
    pub flags: u64,
    pub alignment: u64,
    pub size: u64,
    /// Empty for zeros that take no room in the file.
    pub bytes: &'a [u8],
    pub symbols: Vec<Symbol<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol<'a> {
    pub name: &'a [u8],
    pub offset: u64,
    pub size: u64,
    pub info: u8,
    pub other: u8,
}

impl Symbol<'_> {
    pub fn is_local(&self) -> bool {
        self.info >> 4 == elf::STB_LOCAL
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Relocation {
    pub offset: u64,
    pub kind: u32,
    pub addend: i64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target<'a> {
    /// The start of an atom.
    Atom(usize),
    /// A symbol that is not local.
    Named(&'a [u8]),
}

/// The atoms in an order that depends on the members alone: each unit's after those of the one before.
pub fn pick<'a>(pieces: &[Elf<'a>], members: &'a [Member]) -> object::Result<Vec<Atom<'a>>> {
    let owned = members.iter().flat_map(|member| {
        member.kept.iter().chain(&member.offered).map(|name| (&name[..], member.piece))
    });
    let owners: FxHashMap<_, _> = owned.collect();
    let sorted = |(index, elf)| Piece::new(elf, |name| owners.get(name) == Some(&index));
    let mut picker = Picker {
        pieces: pieces.iter().enumerate().map(sorted).collect::<Result<_, _>>()?,
        owners,
        places: FxHashMap::default(),
        atoms: Vec::new(),
    };
    let mut next = 0;
    for member in members {
        for name in &member.kept {
            picker.take(member.piece, name)?;
            picker.take(member.piece, &[name, DESCRIPTOR_SUFFIX].concat())?;
        }
        while next < picker.atoms.len() {
            picker.atoms[next].0.relocations = picker.follow(next)?;
            next += 1;
        }
    }
    Ok(join_copies(picker.atoms.into_iter().map(|(atom, ..)| atom).collect()))
}

/// A batch's object, with its symbols and relocations sorted by section.
struct Piece<'a, 'e> {
    elf: &'e Elf<'a>,
    table: SymbolTable<'a, Header>,
    defined: FxHashMap<&'a [u8], (SectionIndex, Symbol<'a>)>,
    /// The section that holds the kernels' descriptors.
    descriptors: Option<SectionIndex>,
    symbols: Vec<Vec<Symbol<'a>>>,
    relocations: Vec<&'a [Rela64<LE>]>,
}

impl<'a, 'e> Piece<'a, 'e> {
    /// A function that `is_own` denies is a copy of a callee, and becomes local.
    fn new(elf: &'e Elf<'a>, is_own: impl Fn(&[u8]) -> bool) -> object::Result<Self> {
        let (table, count) = (elf.table(elf::SHT_SYMTAB)?, elf.sections.len());
        let (symbols, relocations) = (vec![Vec::new(); count], vec![&[][..]; count]);
        let descriptors = elf.sections.section_by_name(LE, b".rodata").map(|(index, _)| index);
        let mut piece =
            Self { elf, table, descriptors, defined: FxHashMap::default(), symbols, relocations };
        for (index, symbol) in table.enumerate().filter(|(_, it)| it.st_type() != elf::STT_SECTION)
        {
            let Some(section) = table.symbol_section(LE, symbol, index)? else { continue };
            let name = table.symbol_name(LE, symbol)?;
            let (info, other) = match symbol.st_type() == elf::STT_FUNC && !is_own(name) {
                true => (elf::STB_LOCAL << 4 | elf::STT_FUNC, 0),
                false => (symbol.st_info, symbol.st_other),
            };
            let symbol =
                Symbol { name, offset: symbol.st_value(LE), size: symbol.st_size(LE), info, other };
            piece.defined.insert(name, (section, symbol));
            // What the optimiser makes has a temporary name, which tells of its neighbours.
            let is_listed = !name.starts_with(b".L") && !piece.is_descriptor(name, section);
            if let Some(symbols) = piece.symbols.get_mut(section.0).filter(|_| is_listed) {
                symbols.push(symbol);
            }
        }
        for section in elf.sections.iter() {
            let found = section.rela(LE, elf.bytes)?;
            if let (Some((found, _)), Some(own)) =
                (found, piece.relocations.get_mut(section.info_link(LE).0))
            {
                *own = found;
            }
        }
        Ok(piece)
    }

    fn is_descriptor(&self, name: &[u8], section: SectionIndex) -> bool {
        name.ends_with(DESCRIPTOR_SUFFIX) && Some(section) == self.descriptors
    }
}

struct Picker<'a, 'e> {
    pieces: Vec<Piece<'a, 'e>>,
    /// The piece that each name is taken from. Another may have an outdated definition.
    owners: FxHashMap<&'a [u8], usize>,
    /// By piece, section and, for a descriptor, offset.
    places: FxHashMap<(usize, SectionIndex, Option<u64>), usize>,
    /// Each with the part of the section that it is.
    atoms: Vec<(Atom<'a>, SectionIndex, Range<u64>)>,
}

impl<'a> Picker<'a, '_> {
    /// A name that the piece lacks is a function that was dropped, or an error for the link to find.
    fn take(&mut self, piece: usize, name: &[u8]) -> object::Result<()> {
        let Some((&name, &(section, symbol))) = self.pieces[piece].defined.get_key_value(name)
        else {
            return Ok(());
        };
        let descriptor = self.pieces[piece]
            .is_descriptor(name, section)
            .then_some((symbol.offset, Symbol { offset: 0, ..symbol }));
        self.add(piece, section, descriptor).map(drop)
    }

    fn add(
        &mut self,
        piece: usize,
        section: SectionIndex,
        descriptor: Option<(u64, Symbol<'a>)>,
    ) -> object::Result<usize> {
        let place = match self.places.entry((piece, section, descriptor.map(|(start, _)| start))) {
            Entry::Occupied(known) => return Ok(*known.get()),
            Entry::Vacant(new) => *new.insert(self.atoms.len()),
        };
        let Piece { elf, symbols, .. } = &self.pieces[piece];
        let header = elf.sections.section(section)?;
        let (name, flags) = (elf.sections.section_name(LE, header)?, header.sh_flags(LE));
        let (range, alignment, symbols) = match descriptor {
            Some((start, symbol)) => {
                (start..start + DESCRIPTOR_BYTES, DESCRIPTOR_BYTES, vec![symbol])
            }
            None => {
                (0..header.sh_size(LE), header.sh_addralign(LE).max(1), symbols[section.0].clone())
            }
        };
        let is_own = flags & u64::from(elf::SHF_GROUP) != 0;
        let has_prefix =
            |prefix: &&[u8]| name.strip_prefix(*prefix).is_some_and(|it| it.starts_with(b"."));
        let bytes = header.data(LE, elf.bytes)?.get(range.start as usize..range.end as usize);
        let contents = Contents {
            output_section: OUTPUT_SECTIONS
                .into_iter()
                .find(has_prefix)
                .filter(|_| is_own)
                .unwrap_or(name),
            flags: flags & u64::from(elf::SHF_ALLOC | elf::SHF_WRITE | elf::SHF_EXECINSTR),
            alignment,
            size: range.end - range.start,
            section_type: header.sh_type(LE),
            bytes: bytes.unwrap_or_default(),
            symbols,
        };
        let whole = descriptor.is_none().then_some(section);
        self.atoms.push((
            Atom { piece, section: whole, contents, relocations: Vec::new() },
            section,
            range,
        ));
        Ok(place)
    }

    /// The relocations of an atom. What they refer to is added.
    fn follow(&mut self, atom: usize) -> object::Result<Vec<(Relocation, Target<'a>)>> {
        let (Atom { piece, .. }, section, range) = &self.atoms[atom];
        let (piece, range, table) = (*piece, range.clone(), self.pieces[*piece].table);
        let mut relocations = Vec::new();
        let all = self.pieces[piece].relocations[section.0];
        for relocation in all.iter().filter(|each| range.contains(&each.r_offset(LE))) {
            let index = SymbolIndex(relocation.r_sym(LE, false) as usize);
            let (symbol, mut addend) = (table.symbol(index)?, relocation.r_addend(LE));
            let section = table.symbol_section(LE, symbol, index)?;
            let name = table.symbol_name(LE, symbol)?;
            let is_copy = self.pieces[piece].defined.get(name).is_some_and(|(_, it)| it.is_local());
            let target = match section.filter(|_| symbol.is_local() || is_copy) {
                Some(section) => {
                    addend = addend.wrapping_add(symbol.st_value(LE) as i64);
                    Target::Atom(self.add(piece, section, None)?)
                }
                None => {
                    if section.is_some() {
                        self.owners.entry(name).or_insert(piece);
                    }
                    self.owners
                        .get(name)
                        .copied()
                        .into_iter()
                        .try_for_each(|owner| self.take(owner, name))?;
                    Target::Named(name)
                }
            };
            let (offset, kind) =
                (relocation.r_offset(LE) - range.start, relocation.r_type(LE, false));
            relocations.push((Relocation { offset, kind, addend }, target));
        }
        Ok(relocations)
    }
}

/// Keeps the first of each set of copies.
fn join_copies(mut atoms: Vec<Atom<'_>>) -> Vec<Atom<'_>> {
    let (mut graph, mut labels) = (Graph::default(), FxHashMap::default());
    let mut alike = Vec::with_capacity(atoms.len());
    for (at, Atom { contents, relocations, .. }) in atoms.iter().enumerate() {
        let may_be_copy = contents.flags & u64::from(elf::SHF_WRITE) == 0
            && contents.symbols.iter().all(Symbol::is_local);
        let outline = relocations.iter().map(|&(it, to)| (it, to.through(|_| 0)));
        let label = if may_be_copy { Ok((contents, Vec::from_iter(outline))) } else { Err(at) };
        let next = labels.len() as u32;
        alike.push(*labels.entry(label).or_insert(next));
        graph.push(relocations.iter().filter_map(|(_, to)| match *to {
            Target::Atom(atom) => Some(atom as u32),
            Target::Named(_) => None,
        }));
    }
    let sets = partition::refine(&graph, alike);

    let (mut places, mut remaining) = (FxHashMap::default(), sets.iter());
    atoms.retain(|_| {
        let next = places.len();
        *places.entry(remaining.next()).or_insert(next) == next
    });
    for (_, target) in atoms.iter_mut().flat_map(|atom| &mut atom.relocations) {
        *target = target.through(|atom| places[&sets.get(atom)]);
    }
    atoms
}

impl Target<'_> {
    fn through(self, place: impl FnOnce(usize) -> usize) -> Self {
        match self {
            Self::Atom(atom) => Self::Atom(place(atom)),
            named => named,
        }
    }
}
