//! The parts of a bitcode file, and what can be done with them without decoding any function.

use std::ops::Range;

use crate::{
    Graph,
    decode::layouts::{block, instruction, module},
    stream::{self, Abbreviations, Block, Entries, Entry},
};

/// A file of exactly one module.
pub struct Parts {
    pub identification: Block,
    pub module: Block,
    /// The names of its symbols.
    strings: Range<usize>,
}

impl Parts {
    pub fn of(file: &[u8]) -> Option<Self> {
        let mut blocks = stream::outer_blocks(file)?;
        blocks.retain(|each| each.id != block::SYMBOL_TABLE);
        let [identification, module, strings] = blocks.try_into().ok()?;
        let ids = [identification.id, module.id, strings.id];
        let none = Abbreviations::default();
        let mut entries = Entries::new(file, &strings, &none);
        entries.next().filter(|_| ids == [block::IDENTIFICATION, block::MODULE, block::STRINGS])?;
        Some(Self { identification, module, strings: entries.blob })
    }

    /// Where the name is that a record starts with, and its other operands.
    pub fn name<'o>(&self, operands: &'o [u64]) -> Option<(Range<usize>, &'o [u64])> {
        let (&[offset, length], rest) = operands.split_first_chunk()?;
        let end = offset.checked_add(length).filter(|&end| end <= self.strings.len() as u64)?;
        Some((self.strings.start + offset as usize..self.strings.start + end as usize, rest))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Function<'f> {
    pub name: &'f [u8],
    pub is_kernel: bool,
    pub is_defined: bool,
}

/// A function, a variable or an alias.
#[derive(Debug, PartialEq, Eq)]
pub struct Symbol<'f> {
    pub name: &'f [u8],
    /// As the file numbers it.
    pub linkage: u64,
    pub is_defined: bool,
    is_function: bool,
    is_kernel: bool,
}

/// A module's functions, in order. `None` if `file` is not plain bitcode.
pub fn functions(file: &[u8]) -> Option<Vec<Function<'_>>> {
    let functions = symbols(file)?.into_iter().filter(|symbol| symbol.is_function);
    let brief =
        |Symbol { name, is_kernel, is_defined, .. }| Function { name, is_kernel, is_defined };
    Some(functions.map(brief).collect())
}

/// The same with its variables and aliases.
pub fn symbols(file: &[u8]) -> Option<Vec<Symbol<'_>>> {
    const KERNEL: u64 = 91;
    let (parts, none) = (Parts::of(file)?, Abbreviations::default());
    let (mut entries, mut found) = (Entries::new(file, &parts.module, &none), Vec::new());
    // Names may overlap, so a small file could claim any length of them.
    let mut room = file.len();
    loop {
        match entries.next()? {
            Entry::Record(code @ (module::FUNCTION | module::VARIABLE | module::ALIAS)) => {
                // The third operand says that a function is only declared, or is another's value.
                let (name, &[_, convention, third, linkage, ..]) = parts.name(&entries.operands)?
                else {
                    return None;
                };
                room = room.checked_sub(name.len().max(8))?;
                let is_function = code == module::FUNCTION;
                found.push(Symbol {
                    name: &file[name],
                    linkage,
                    is_defined: code == module::ALIAS || is_function == (third == 0),
                    is_function,
                    is_kernel: is_function && convention == KERNEL,
                });
            }
            Entry::End => return Some(found),
            Entry::Record(_) | Entry::Block(_) => {}
        }
    }
}

/// A copy of the file in which the functions that `keeps` denies are a lone `unreachable`.
pub fn hollow(graph: &Graph<'_>, keeps: impl Fn(&[u8]) -> bool) -> Vec<u8> {
    let stub: [&[u8]; 2] = [&[instruction::BLOCKS as u8, 1], &[instruction::UNREACHABLE as u8]];
    let mut file = graph.file.to_vec();
    for symbol in graph.symbols.iter().filter(|symbol| !keeps(symbol.name)) {
        symbol.body.iter().for_each(|body| stream::overwrite(&mut file, body, &stub));
    }
    file
}
