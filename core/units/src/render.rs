//! Writes a unit's text. Entities appear in the order in which a walk from the roots meets them,
//! and are numbered in that order, so nothing shows where they stood in the module.

use std::{fmt::Write, ops::Range};

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::view::FunctionId;

use crate::{
    header::{Header, VariableParts},
    index::{EntityId, Index, Kind, Link, Target},
    names::stem,
    placement::{MAX_COPIED_BYTES, Placement},
};

pub struct Rendered {
    pub text: String,
    /// The module's id for each function of the text, declarations included, in order.
    pub functions: Vec<FunctionId>,
}

/// How a unit has a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// As it is in the module.
    Original,
    /// The definition that other units use.
    Shared,
    /// One of several equal definitions, of which the linker picks one for all units.
    Copy,
    /// Another unit's constant, with its value, so that loads from it still fold.
    Known,
    Declared,
}

pub fn render(index: &Index, placement: &Placement, unit: usize, roots: &[EntityId]) -> Rendered {
    let mut writer = Writer {
        index,
        placement,
        unit,
        roots: roots.iter().copied().collect(),
        members: Vec::new(),
        names: FxHashMap::default(),
        globals: FxHashMap::default(),
        text: String::new(),
    };
    writer.gather(roots);
    writer.rename();

    let members = std::mem::take(&mut writer.members);
    let mut ordered = members.clone();
    // The parser needs the layout first, each type before anything that takes its size, and the
    // address of a numbered block before the block's function.
    ordered.sort_by_key(|&id| match index.entities[id].kind {
        Kind::Target => 0,
        Kind::Type { .. } => 1,
        Kind::Metadata | Kind::CompileUnit => 2,
        Kind::Variable(_) => 3,
        _ => 4,
    });
    ordered.into_iter().for_each(|id| writer.entity(id));
    writer.lists(&members);
    let functions = members.iter().filter_map(|&id| index.function(id)).map(|function| function.id);
    Rendered { functions: functions.collect(), text: writer.text }
}

struct Writer<'a> {
    index: &'a Index,
    placement: &'a Placement,
    unit: usize,
    roots: FxHashSet<EntityId>,
    members: Vec<EntityId>,
    /// Each member, with its name in the unit where that differs from its name in the module.
    names: FxHashMap<EntityId, Option<String>>,
    /// The members that each compile unit lists as its variables.
    globals: FxHashMap<EntityId, Vec<EntityId>>,
    text: String,
}

impl<'a> Writer<'a> {
    fn gather(&mut self, roots: &[EntityId]) {
        let index = self.index;
        index.common.iter().chain(roots).for_each(|&id| self.add(id));
        let mut next = 0;
        while let Some(&id) = self.members.get(next) {
            next += 1;
            let end = self.end_of_links(id);
            let links = index.entities[id].links.iter().take_while(|link| link.range.start < end);
            let compile_unit = index.compile_unit_of.get(&id).copied();
            if let Some(compile_unit) = compile_unit {
                self.globals.entry(compile_unit).or_default().push(id);
            }
            links.filter_map(Link::entity).chain(compile_unit).for_each(|target| self.add(target));
        }
    }

    fn add(&mut self, id: EntityId) {
        self.names.entry(id).or_insert_with(|| {
            self.members.push(id);
            None
        });
    }

    /// Where the part of an entity that this unit copies ends.
    fn end_of_links(&self, id: EntityId) -> usize {
        match self.index.variable(id).map(|(_, parts)| (self.form(id, parts), parts)) {
            Some((Form::Declared, parts)) => parts.type_end,
            Some((Form::Known, parts)) => parts.initializer_end,
            _ => self.index.entities[id].range.end,
        }
    }

    fn form(&self, id: EntityId, parts: &VariableParts) -> Form {
        match self.placement.homes.get(&id) {
            None if self.placement.copies.contains_key(&id) => Form::Copy,
            None => Form::Original,
            Some(home) if home.unit == self.unit && home.is_shared => Form::Shared,
            Some(home) if home.unit == self.unit => Form::Original,
            Some(_)
                if parts.is_foldable && self.index.entities[id].range.len() <= MAX_COPIED_BYTES =>
            {
                Form::Known
            }
            Some(_) => Form::Declared,
        }
    }

    /// Numbers metadata and attributes anew, and takes the `.2` off types and private variables.
    /// Functions keep their names, by which stamps, diagnostics and profiles know them.
    fn rename(&mut self) {
        let index = self.index;
        let functions = self.members.iter().filter(|&&id| index.function(id).is_some());
        let functions: FxHashSet<_> =
            functions.map(|&id| index.name(id).trim_end_matches('"')).collect();
        // LLVM makes symbols such as `k.kd` from a function's name.
        let may_clash = |id: EntityId| {
            stem(index.name(id))
                .0
                .rsplit_once('.')
                .is_some_and(|(start, _)| functions.contains(start))
        };
        let is_free = |id: EntityId| match &index.entities[id].kind {
            Kind::Type { pinned } => !pinned,
            Kind::Variable(variable) => {
                variable.0.is_local()
                    && (variable.1.is_lds || !may_clash(id))
                    && self.placement.homes.get(&id).is_none_or(|home| !home.is_shared)
            }
            _ => false,
        };
        let fixed = self
            .members
            .iter()
            .filter(|&&id| !is_free(id) && index.name(id).starts_with(['@', '%']));
        let mut taken: FxHashSet<String> = fixed.map(|&id| index.name(id).to_owned()).collect();
        taken.extend(self.members.iter().filter_map(|id| self.placement.copies.get(id)).cloned());
        let mut suffixes: FxHashMap<&str, u32> = FxHashMap::default();
        let (mut nodes, mut groups) = (0.., 0..);
        let mut names = Vec::new();
        for &id in &self.members {
            let name = index.name(id);
            let new = match index.entities[id].kind {
                Kind::Metadata | Kind::CompileUnit => format!("!{}", nodes.next().unwrap_or(0_u32)),
                Kind::Attributes => format!("#{}", groups.next().unwrap_or(0_u32)),
                _ if self.placement.copies.contains_key(&id) => self.placement.copies[&id].clone(),
                _ if is_free(id) => {
                    let (stem, quote) = stem(name);
                    let suffix = suffixes.entry(stem).or_default();
                    loop {
                        let candidate = match *suffix {
                            0 => format!("{stem}{quote}"),
                            number => format!("{stem}.{number}{quote}"),
                        };
                        *suffix += 1;
                        if taken.insert(candidate.clone()) {
                            break candidate;
                        }
                    }
                }
                _ => continue,
            };
            names.push((id, Some(new)));
        }
        self.names.extend(names);
    }

    fn entity(&mut self, id: EntityId) {
        let entity = &self.index.entities[id];
        let (modifiers, replacement, alignment) = match &entity.kind {
            Kind::Function(function) if function.header.is_defined && !self.roots.contains(&id) => {
                // Otherwise the linker would keep one copy for all units, with one unit's bounds.
                (function.header.modifiers.clone(), "internal ".to_owned(), 0..0)
            }
            Kind::Variable(variable) if self.form(id, &variable.1) != Form::Original => {
                let (header, parts) = &**variable;
                let form = self.form(id, parts);
                let is_cut = matches!(form, Form::Known | Form::Declared);
                let alignment = if is_cut { parts.alignment.clone() } else { 0..0 };
                (header.modifiers.clone(), modifiers(header, form), alignment)
            }
            _ => (entity.range.start..entity.range.start, String::new(), 0..0),
        };
        self.copy(id, entity.range.start..modifiers.start);
        self.text += &replacement;
        self.copy(id, modifiers.end..self.end_of_links(id));
        self.text += &self.index.text[alignment];
        self.text.push('\n');
    }

    fn copy(&mut self, id: EntityId, range: Range<usize>) {
        let (index, mut at) = (self.index, range.start);
        let links = index.entities[id].links.iter();
        let links = links.skip_while(|link| link.range.start < range.start);
        for link in links.take_while(|link| link.range.start < range.end) {
            self.text += &index.text[at..link.range.start];
            at = link.range.end;
            match link.to {
                Target::Entity(target) | Target::Callee(target) => self.name(target),
                Target::Globals => {
                    let own = self.globals.remove(&id).unwrap_or_default();
                    self.list(", globals: !{", own.into_iter(), "}");
                }
                Target::Nothing => {}
            }
        }
        self.text += &index.text[at.min(range.end)..range.end];
    }

    fn name(&mut self, id: EntityId) {
        self.text += self.names.get(&id).and_then(Option::as_deref).unwrap_or(self.index.name(id));
    }

    /// Writes nothing if there are no items.
    fn list(&mut self, opening: &str, items: impl Iterator<Item = EntityId>, closing: &str) {
        let mut separator = opening;
        for item in items {
            self.text += separator;
            self.name(item);
            separator = ", ";
        }
        if separator != opening {
            self.text += closing;
        }
    }

    /// The module's lists, cut down to what this unit defines.
    fn lists(&mut self, members: &[EntityId]) {
        let index = self.index;
        let is_compile_unit = |id: &EntityId| matches!(index.entities[*id].kind, Kind::CompileUnit);
        self.list("!llvm.dbg.cu = !{", members.iter().copied().filter(is_compile_unit), "}\n");
        // LDS is no root, since each unit that uses it has its own.
        let is_lds = |id: &EntityId| index.variable(*id).is_some_and(|(_, parts)| parts.is_lds);
        for list in ["@llvm.used", "@llvm.compiler.used"] {
            let is_listed =
                |id: &EntityId| index.used.get(id).is_some_and(|lists| lists.contains(&list));
            let kept: Vec<_> = members
                .iter()
                .copied()
                .filter(|id| (self.roots.contains(id) || is_lds(id)) && is_listed(id))
                .collect();
            if kept.is_empty() {
                continue;
            }
            _ = write!(
                self.text,
                "{list} = appending addrspace(1) global [{} x ptr] [",
                kept.len()
            );
            for (position, id) in kept.into_iter().enumerate() {
                let space = index.variable(id).map_or(0..0, |(_, parts)| parts.space.clone());
                self.text += if position == 0 { "ptr " } else { ", ptr " };
                if !space.is_empty() {
                    _ = write!(self.text, "addrspacecast (ptr {} ", &index.text[space.clone()]);
                }
                self.name(id);
                self.text += if space.is_empty() { "" } else { " to ptr)" };
            }
            self.text += "], section \"llvm.metadata\"\n";
        }
    }
}

fn modifiers(header: &Header, form: Form) -> String {
    let linkage = match (form, header.linkage) {
        (Form::Known, _) => "available_externally",
        (Form::Declared, _) => "external",
        (Form::Copy, _) => "linkonce_odr",
        // Its unit may not use it, and must not drop it.
        (_, "linkonce") => "weak",
        (_, "linkonce_odr") => "weak_odr",
        (_, linkage) if !header.is_local() => linkage,
        _ => "",
    };
    let visibility = if header.is_local() { "hidden" } else { header.visibility };
    let preemption = if header.is_dso_local { "dso_local" } else { "" };
    let words = [linkage, preemption, visibility].into_iter().filter(|word| !word.is_empty());
    words.flat_map(|word| [word, " "]).collect()
}
