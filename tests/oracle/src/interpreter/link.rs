//! Puts units together as the linker does.
//!
//! Internal symbols and LDS are each unit's own. Any other name has one definition, which a strong
//! one takes from a weak one. The variables of a section follow one another, unit by unit.

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    convergence::Cycles,
    memory::{CONSTANT, FLAT, GLOBAL, LDS, Memory},
};
use crate::syntax::{
    Definition, Function, Instruction, Kind, Layout, Linkage, Module, Opcode, Symbol, Variable,
};

/// A unit, and a name in it.
pub type Key<'m> = (usize, &'m str);

pub struct Program<'m> {
    units: &'m [Module],
    definitions: FxHashMap<Key<'m>, &'m Symbol>,
    /// The unit that defines each name that all can see.
    exported: FxHashMap<&'m str, usize>,
    /// Flat addresses. Those of LDS are set for each launch.
    addresses: FxHashMap<Key<'m>, u64>,
    sections: Vec<(&'m str, [u64; 2])>,
    pub code: FxHashMap<u64, Code<'m>>,
}

pub struct Code<'m> {
    pub key: Key<'m>,
    pub function: &'m Function,
    pub cycles: Cycles,
}

impl<'m> Program<'m> {
    /// Gives everything but LDS its address. The seed picks the headers of irreducible cycles.
    pub fn link(units: &'m [Module], memory: &mut Memory, seed: u64) -> Result<Self> {
        let (definitions, exported, addresses, sections, code) = Default::default();
        let mut program = Self { units, definitions, exported, addresses, sections, code };
        for (key, symbol) in symbols(units) {
            program.define(key, symbol)?;
        }
        for (key @ (unit, _), symbol) in symbols(units) {
            let layout = &units[unit].layout;
            match &symbol.definition {
                Definition::Function(function) => {
                    let prefix = function.prefix.as_ref().map_or(0, |it| layout.size(&it.ty));
                    let address = memory.allocate(FLAT, prefix, 256, &[0]) + prefix;
                    let cycles = Cycles::new(&edges(function), &mut Rng::with_seed(seed));
                    program.code.insert(address, Code { key, function, cycles });
                    program.addresses.insert(key, address);
                }
                Definition::Variable(Variable { section: Some(section), .. }) => {
                    program.place_section(section, memory);
                }
                Definition::Variable(variable) if variable.space != LDS => {
                    let space = if variable.space == CONSTANT { CONSTANT } else { GLOBAL };
                    let (size, align) = extent(variable, layout);
                    program.addresses.insert(key, memory.allocate(space, size, align, &[0]));
                }
                _ => {}
            }
        }
        Ok(program)
    }

    /// Lays out the LDS that a kernel can reach, from offset 0.
    pub fn place_lds(&mut self, kernel: Key<'m>, memory: &mut Memory) {
        let (mut reached, mut pending) = (FxHashSet::from_iter([kernel]), vec![kernel]);
        while let Some(key) = pending.pop() {
            let operands: Vec<_> = match self.definitions.get(&key).map(|it| &it.definition) {
                Some(Definition::Function(function)) => {
                    let used = function.blocks.iter().flatten().flat_map(|it| &it.operands);
                    used.chain(&function.prefix).collect()
                }
                Some(Definition::Variable(variable)) => vec![&variable.initialiser],
                _ => Vec::new(),
            };
            for operand in operands {
                operand.walk(&mut |part| {
                    if let Kind::Symbol(name) = &part.kind {
                        pending
                            .extend(self.resolve((key.0, name)).filter(|&it| reached.insert(it)));
                    }
                });
            }
        }
        memory.release(LDS, 0);
        for (key, variable) in variables(self.units).filter(|(_, it)| it.space == LDS) {
            self.addresses.remove(&key);
            if reached.contains(&key) {
                let (size, align) = extent(variable, self.layout(key.0));
                self.addresses.insert(key, memory.allocate(LDS, size, align, &[0]));
            }
        }
    }

    pub fn layout(&self, unit: usize) -> &'m Layout {
        &self.units[unit].layout
    }

    pub fn exported(&self, name: &str) -> Result<Key<'m>> {
        let found = self.exported.get_key_value(name).map(|(&name, &unit)| (unit, name));
        found.with_context(|| format!("no unit exports @{name}"))
    }

    /// The flat address that a unit means by a name.
    pub fn address(&self, key @ (_, name): Key<'m>) -> Result<u64> {
        let bound = |(end, prefix): (usize, &str)| {
            let section = name.strip_prefix(prefix)?;
            self.sections.iter().find(|(it, _)| *it == section).map(|(_, bounds)| bounds[end])
        };
        let found = self.resolve(key).and_then(|key| self.addresses.get(&key).copied());
        let found =
            found.or_else(|| ["__start_", "__stop_"].into_iter().enumerate().find_map(bound));
        found.with_context(|| format!("@{name} has no definition that the kernel can reach"))
    }

    /// The address of that unit's own definition, whether or not it prevails.
    pub fn own_address(&self, key: Key<'m>) -> Option<u64> {
        self.addresses.get(&key).copied()
    }

    fn define(&mut self, key @ (unit, name): Key<'m>, symbol: &'m Symbol) -> Result<()> {
        ensure!(self.definitions.insert(key, symbol).is_none(), "a unit defines @{name} twice");
        if is_own(symbol) {
            return Ok(());
        }
        let rival = self.exported.get(name).map(|&other| self.definitions[&(other, name)].linkage);
        match (rival, symbol.linkage) {
            (Some(Linkage::Strong), Linkage::Strong) => bail!("two units define @{name}"),
            (None, _) | (_, Linkage::Strong) => _ = self.exported.insert(name, unit),
            _ => {}
        }
        Ok(())
    }

    fn resolve(&self, key: Key<'m>) -> Option<Key<'m>> {
        let own = self.definitions.get(&key).filter(|symbol| is_own(symbol));
        own.map(|_| key).or_else(|| self.exported(key.1).ok())
    }

    /// A section is one object, since code walks it from end to end.
    fn place_section(&mut self, section: &'m str, memory: &mut Memory) {
        if self.sections.iter().any(|(name, _)| *name == section) {
            return;
        }
        let (mut offsets, mut end) = (Vec::new(), 0u64);
        let members =
            variables(self.units).filter(|(_, it)| it.section.as_deref() == Some(section));
        for (key, variable) in members {
            let (size, align) = extent(variable, self.layout(key.0));
            offsets.push((key, end.next_multiple_of(align)));
            end = end.next_multiple_of(align) + size;
        }
        let start = memory.allocate(GLOBAL, end, 256, &[0]);
        self.addresses.extend(offsets.into_iter().map(|(key, offset)| (key, start + offset)));
        self.sections.push((section, [start, start + end]));
    }
}

/// The definitions that reach the code object, in its order.
pub fn symbols(units: &[Module]) -> impl Iterator<Item = (Key<'_>, &Symbol)> {
    let all = units.iter().enumerate().flat_map(|(unit, module)| {
        module.symbols.iter().map(move |symbol| ((unit, symbol.name.as_str()), symbol))
    });
    all.filter(|((_, name), it)| {
        !matches!(it.definition, Definition::Elsewhere) && !name.starts_with("llvm.")
    })
}

fn variables(units: &[Module]) -> impl Iterator<Item = (Key<'_>, &Variable)> {
    symbols(units).filter_map(|(key, symbol)| match &symbol.definition {
        Definition::Variable(variable) => Some((key, variable)),
        _ => None,
    })
}

fn is_own(symbol: &Symbol) -> bool {
    symbol.linkage == Linkage::Internal
        || matches!(symbol.definition, Definition::Variable(Variable { space: LDS, .. }))
}

fn extent(variable: &Variable, layout: &Layout) -> (u64, u64) {
    let ty = &variable.initialiser.ty;
    (layout.size(ty), variable.align.unwrap_or_else(|| layout.align(ty)))
}

fn edges(function: &Function) -> Vec<Vec<usize>> {
    let targets = |block: &Vec<_>| match block.last() {
        Some(Instruction { opcode: Opcode::Branch { targets, .. }, .. }) => targets.clone(),
        _ => Vec::new(),
    };
    function.blocks.iter().map(targets).collect()
}
