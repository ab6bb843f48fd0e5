//! Finds the files, lines and columns in debug information, and gives each its stand-in.
//! `wavesmith_ir::positions` says what those are.

use std::{fmt::Write, ops::Range};

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::{
    Phrase,
    location::Checksum,
    positions::{Moves, Positions, SourceFile, SpeltPlace, StandIn, file_stand_in, spelt_places},
    say,
};

use super::{
    index::{Entity, EntityId, Link, Target},
    links::Names,
    names::unescape_string,
    scan::find_outside_brackets,
};

/// LLVM takes a greater column for none.
const MAX_COLUMN: u32 = u16::MAX as u32;

/// Every distinct position of a module. The stand-in of a file or line is its place here, plus one.
#[derive(Default)]
pub struct Table {
    /// Each with the real line or column, or the index of the file.
    entries: Vec<(StandIn, u32)>,
    files: Vec<SourceFile>,
    /// For the position of each line that is in a file, the index of that file.
    homes: FxHashMap<u32, u32>,
    /// The positions that [`Self::moved`] found no place for.
    lost: FxHashSet<u32>,
}

impl Table {
    /// The same stand-ins, for where things are in a later version of the module.
    pub fn moved(&self, moves: &Moves) -> Self {
        let files: Vec<_> = self.files.iter().map(|file| moves.files.get(file)).collect();
        let key = |line: u32| {
            let file = match self.homes.get(&line) {
                Some(&index) => Some(files[index as usize]?.0),
                None => None,
            };
            Some((file, self.entries[line as usize].1))
        };
        let mut moved = Self::default();
        for (&(stand_in, old), position) in self.entries.iter().zip(0..) {
            let new = match stand_in {
                StandIn::File(_) => files[old as usize].map(|_| &old),
                StandIn::Column { line: 0, .. } => Some(&old),
                StandIn::Line(_) => key(position).and_then(|key| moves.lines.get(&key)),
                StandIn::Column { line, .. } => {
                    key(line - 1).and_then(|key| moves.columns.get(&(key, old)))
                }
            };
            moved.lost.extend(new.is_none().then_some(position));
            moved.entries.push((stand_in, *new.unwrap_or(&old)));
        }
        let new_file = |file: &Option<&(_, SourceFile)>| file.map(|(_, new)| new.clone());
        moved.files = files.iter().map(new_file).map(Option::unwrap_or_default).collect();
        moved
    }

    pub fn knows(&self, positions: &[u32]) -> bool {
        self.lost.is_empty() || !positions.iter().any(|position| self.lost.contains(position))
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn stand_in(&self, position: u32) -> StandIn {
        self.entries[position as usize].0
    }

    pub fn write(&self, position: u32, text: &mut String) {
        match self.stand_in(position) {
            StandIn::File(number) => *text += &file_stand_in(number),
            StandIn::Line(number) | StandIn::Column { column: number, .. } => {
                _ = write!(text, "{number}")
            }
        }
    }

    /// `now` and `then` are the same positions of a unit, here and where it was compiled.
    pub fn restore(&self, now: &[u32], then: &[StandIn], positions: &mut Positions) -> bool {
        let pairs =
            || then.iter().zip(now).map(|(&then, &now)| (then, self.entries[now as usize].1));
        let file = |index: u32| &self.files[index as usize];
        let agrees = |(stand_in, real)| match stand_in {
            StandIn::File(number) => {
                positions.files.get(&number).is_none_or(|it| **it == *file(real))
            }
            StandIn::Line(number) => positions.lines.get(&number).is_none_or(|&it| it == real),
            StandIn::Column { line, column } => {
                positions.columns.get(&(line, column)).is_none_or(|&it| it == real)
            }
        };
        if !pairs().all(agrees) {
            return false;
        }
        for (stand_in, real) in pairs() {
            match stand_in {
                StandIn::File(it) => {
                    _ = positions.files.entry(it).or_insert_with(|| file(real).clone().into())
                }
                StandIn::Line(number) => _ = positions.lines.insert(number, real),
                StandIn::Column { line, column } => {
                    _ = positions.columns.insert((line, column), real)
                }
            }
        }
        true
    }

    fn push(&mut self, stand_in: impl FnOnce(u32) -> StandIn, real: u32) -> u32 {
        self.entries.push((stand_in(self.entries.len() as u32 + 1), real));
        self.entries.len() as u32 - 1
    }

    fn push_file(&mut self, file: SourceFile) -> u32 {
        self.files.push(file);
        self.push(StandIn::File, self.files.len() as u32 - 1)
    }
}

/// Where a line is: in the file that a node describes, or in one that a name spells out.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum File {
    Node(Option<EntityId>),
    Spelt(u32),
}

pub struct Finder<'t> {
    text: &'t str,
    entities: &'t [Entity],
    names: &'t Names<'t>,
    table: Table,
    pub obstacle: Option<Phrase>,
    files_of_scopes: FxHashMap<&'t str, File>,
    /// The position of each file.
    described: FxHashMap<EntityId, u32>,
    spelt: FxHashMap<&'t str, u32>,
    /// Each with the number of its columns so far.
    lines: FxHashMap<(File, u32), (u32, u32)>,
    columns: FxHashMap<(u32, u32), u32>,
}

impl<'t> Finder<'t> {
    pub fn new(text: &'t str, entities: &'t [Entity], names: &'t Names<'t>) -> Self {
        let (table, files_of_scopes, described, spelt, lines, columns) = Default::default();
        Self {
            text,
            entities,
            names,
            table,
            obstacle: None,
            files_of_scopes,
            described,
            spelt,
            lines,
            columns,
        }
    }

    pub fn finish(mut self) -> Table {
        for ((file, _), (line, _)) in self.lines {
            let file = match file {
                File::Node(node) => node.and_then(|node| self.described.get(&node).copied()),
                File::Spelt(position) => Some(position),
            };
            self.table.homes.extend(file.map(|file| (line, self.table.entries[file as usize].1)));
        }
        self.table
    }

    /// Adds a link for each position in a node.
    pub fn find(&mut self, node: EntityId, links: &mut Vec<Link>) {
        let (text, mut kind) = (self.text, "");
        let (mut file, mut scope, mut line, mut scope_line, mut column) = Default::default();
        for (key, value) in self.fields(node, &mut kind) {
            match key {
                "file" => file = Some(&text[value]),
                "scope" => scope = Some(&text[value]),
                "line" => line = Some(value),
                "scopeLine" => scope_line = Some(value),
                "column" => column = Some(value),
                "name" => self.find_in_name(value, links),
                _ => {}
            }
        }
        let file = match (kind, scope) {
            ("DIFile", _) => return self.describe_file(node, links),
            ("DILocation", Some(scope)) => self.file_of(scope),
            _ => File::Node(file.and_then(|file| self.names.get(file))),
        };
        line.into_iter().for_each(|line| self.place(file, line, column.clone(), links));
        scope_line.into_iter().for_each(|line| self.place(file, line, None, links));
    }

    /// The keys and values of a specialised node such as `!DIFile(…)`, whose kind it also gives.
    fn fields(
        &self,
        node: EntityId,
        kind: &mut &'t str,
    ) -> impl Iterator<Item = (&'t str, Range<usize>)> + use<'t> {
        let entity = &self.entities[node as usize];
        let text = &self.text[..entity.range.end - 1];
        let opening =
            text[entity.name.end..].trim_start_matches(" = ").trim_start_matches("distinct ");
        let (name, fields) = Some(opening)
            .filter(|it| it.starts_with("!DI"))
            .and_then(|it| it[1..].split_once('('))
            .unwrap_or_default();
        *kind = name;
        let mut start = text.len() - fields.len();
        std::iter::from_fn(move || {
            let (key, _) = text.get(start..)?.split_once(':')?;
            let value = start + key.len() + ": ".len();
            let end = find_outside_brackets(text.as_bytes(), value, |rest| rest[0] == b',');
            start = end + ", ".len();
            Some((key, value.min(end)..end))
        })
    }

    fn file_of(&mut self, scope: &'t str) -> File {
        if let Some(&file) = self.files_of_scopes.get(scope) {
            return file;
        }
        let fields = self.names.get(scope).into_iter().flat_map(|node| self.fields(node, &mut ""));
        let mut files = fields.filter(|(key, _)| *key == "file");
        let file = File::Node(files.find_map(|(_, value)| self.names.get(&self.text[value])));
        self.files_of_scopes.insert(scope, file);
        file
    }

    fn describe_file(&mut self, node: EntityId, links: &mut Vec<Link>) {
        let (mut file, mut name) = (SourceFile::default(), 0..0);
        for (key, value) in self.fields(node, &mut "") {
            let (printed, inside) = (&self.text[value.clone()], value.start + 1..value.end - 1);
            match key {
                "filename" => (file.name, name) = (unescape_string(printed).into(), inside),
                "directory" => file.directory = unescape_string(printed).into(),
                "checksumkind" => {}
                "checksum" => file.checksum = Checksum::parse(self.text[inside].as_bytes()),
                _ => self.obstacle = Some(say::whole_for_embedded_source()),
            }
        }
        let rest = name.end + 1..self.entities[node as usize].range.end - 1;
        let position = self.table.push_file(file);
        self.described.insert(node, position);
        links.push(Link { range: name, to: Target::Position(position) });
        links.push(Link { range: rest, to: Target::Directory });
    }

    fn find_in_name(&mut self, name: Range<usize>, links: &mut Vec<Link>) {
        let text = self.text;
        let within = |range: Range<usize>| name.start + range.start..name.start + range.end;
        for SpeltPlace { path, line, column } in spelt_places(text[name.clone()].as_bytes()) {
            let path = within(path);
            let file = *self.spelt.entry(&text[path.clone()]).or_insert_with_key(|path| {
                let name = unescape_string(path).into();
                self.table.push_file(SourceFile { name, ..SourceFile::default() })
            });
            links.push(Link { range: path, to: Target::Position(file) });
            self.place(File::Spelt(file), within(line.0), Some(within(column.0)), links);
        }
    }

    fn place(
        &mut self,
        file: File,
        line: Range<usize>,
        column: Option<Range<usize>>,
        links: &mut Vec<Link>,
    ) {
        let number =
            |range: &Range<usize>| self.text[range.clone()].parse().ok().filter(|&it| it > 0);
        let table = &mut self.table;
        let real = number(&line).unwrap_or(0);
        // A column without a line counts within line 0, whatever the file.
        let key = if real > 0 { (file, real) } else { (File::Node(None), 0) };
        let (position, count) =
            self.lines.entry(key).or_insert_with(|| (table.push(StandIn::Line, real), 0));
        links.extend((real > 0).then_some(Link { range: line, to: Target::Position(*position) }));
        let Some((real_column, range)) = column.and_then(|range| Some((number(&range)?, range)))
        else {
            return;
        };
        let column = *self.columns.entry((*position, real_column)).or_insert_with(|| {
            *count += 1;
            let line = if real > 0 { *position + 1 } else { 0 };
            table.push(|_| StandIn::Column { line, column: *count }, real_column)
        });
        if *count > MAX_COLUMN {
            self.obstacle = Some(say::whole_for_columns());
        }
        links.push(Link { range, to: Target::Position(column) });
    }
}
