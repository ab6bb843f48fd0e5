//! Finds undefined symbols that no code or data needs.
//!
//! LLVM emits them for unused weak or hidden declarations, and for an LDS variable that is gone but
//! still named by debug information. lld would export them as undefined, for the loader to resolve.

use object::LittleEndian as LE;
use object::SymbolIndex;
use object::elf::{SHF_ALLOC, SHT_SYMTAB};
use object::read::elf::{SectionHeader, Sym};
use rustc_hash::FxHashSet;

use crate::elf::Elf;

/// The names that no object defines and no loaded section refers to.
pub fn undefined_symbols<'a>(objects: &[Elf<'a>]) -> object::Result<FxHashSet<&'a [u8]>> {
    let tables: Vec<_> =
        objects.iter().map(|object| object.table(SHT_SYMTAB)).collect::<Result<_, _>>()?;
    let globals = || {
        let symbols =
            tables.iter().flat_map(|table| table.iter().map(move |symbol| (table, symbol)));
        symbols.filter(|(_, symbol)| !symbol.is_local())
    };

    let undefined = globals().filter(|(_, symbol)| symbol.is_undefined(LE));
    let mut unused: FxHashSet<_> =
        undefined.map(|(table, symbol)| table.symbol_name(LE, symbol)).collect::<Result<_, _>>()?;
    if unused.is_empty() {
        return Ok(unused);
    }
    for (table, symbol) in globals().filter(|(_, symbol)| !symbol.is_undefined(LE)) {
        unused.remove(table.symbol_name(LE, symbol)?);
    }

    for (object, table) in objects.iter().zip(&tables) {
        for section in object.sections.iter() {
            let Some((relocations, _)) = section.rela(LE, object.bytes)? else { continue };
            let target = object.sections.section(section.info_link(LE))?;
            if target.sh_flags(LE) & u64::from(SHF_ALLOC) == 0 {
                continue;
            }
            for index in relocations.iter().map(|r| r.r_sym(LE, false)).filter(|&index| index != 0)
            {
                let symbol = table.symbol(SymbolIndex(index as usize))?;
                if symbol.is_undefined(LE) {
                    unused.remove(table.symbol_name(LE, symbol)?);
                }
            }
        }
    }
    Ok(unused)
}
