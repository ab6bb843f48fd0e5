//! Lifts debug information: positions with the calls that they were inlined at, and variables.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    Location,
    location::{Checksum, SourceFile},
    view::{
        self, Position, Scope, ScopeId, SecondaryMap, Source, SourceVariable, SourceVariableId,
    },
};

use super::text;
use crate::api::{
    DebugExpression, DebugFile, DebugLocation, DebugRecord, DebugScope, DebugVariable, Function,
    Instruction, Value,
};

/// Code that was inlined deeper keeps its own line and the outermost calls.
const MAX_DEPTH: u32 = 32;
const MAX_NAME_CHARACTERS: usize = 100;

#[derive(Default)]
pub struct SourceLifter<'m> {
    pub source: Source,
    files: FxHashMap<Option<DebugFile<'m>>, u32>,
    subprograms: FxHashMap<DebugScope<'m>, DebugScope<'m>>,
    names: FxHashMap<DebugScope<'m>, Option<Arc<str>>>,
    /// The positions of inlined calls.
    calls: FxHashMap<DebugLocation<'m>, Option<Position>>,
    scopes: FxHashMap<(DebugScope<'m>, Option<Position>), ScopeId>,
    /// Each scope's subprogram, and the number of calls around it.
    homes: SecondaryMap<ScopeId, Option<(DebugScope<'m>, u32)>>,
    computes: FxHashMap<DebugExpression<'m>, bool>,
    variables: FxHashMap<(DebugVariable<'m>, ScopeId), Option<SourceVariableId>>,
}

/// For one instruction, where there is no view.
pub fn location_of(instruction: Instruction<'_>) -> Option<Location> {
    let mut lifter = SourceLifter::default();
    let position = lifter.of_instruction(instruction);
    view::Module { source: lifter.source, ..view::Module::default() }.location(position)
}

impl<'m> SourceLifter<'m> {
    pub fn of_function(&mut self, function: Function<'m>) -> Option<Position> {
        let (subprogram, line) = function.subprogram().filter(|&(_, line)| line > 0)?;
        let (file, scope) = (self.file(subprogram.file()), self.scope(subprogram, None));
        Some(Position { file, line, column: 0, scope })
    }

    pub fn of_instruction(&mut self, instruction: Instruction<'m>) -> Option<Position> {
        let location = instruction.debug_location()?;
        let call = self.call(location);
        self.position(location, call)
    }

    /// The variable that a record gives a value, or the address of one.
    pub fn variable(&mut self, record: DebugRecord<'m>) -> Option<(Value<'m>, SourceVariableId)> {
        let expression = record.expression()?;
        if *self.computes.entry(expression).or_insert_with(|| expression.computes()) {
            return None;
        }
        let (value, variable, location) = (record.value()?, record.variable()?, record.location()?);
        let call = self.call(location);
        let scope = self.scope(location.scope(), call);
        if let Some(&known) = self.variables.get(&(variable, scope)) {
            return Some((value, known?));
        }
        // The others are the compiler's own, as for a range-based loop.
        let is_written = |name: &&[u8]| *name != b"this" && !name.starts_with(b"__");
        let name = variable.name().filter(is_written).filter(|_| variable.line() > 0);
        let id = name.map(|name| {
            let file = self.file(variable.file());
            let declared = Position { file, line: variable.line(), column: 0, scope };
            self.source.variables.push(SourceVariable { name: bounded(&text(name)), declared })
        });
        self.variables.insert((variable, scope), id);
        Some((value, id?))
    }

    /// How many inlined calls it is within.
    pub fn depth(&self, variable: SourceVariableId) -> u32 {
        self.homes[self.source.variables[variable].declared.scope].map_or(0, |(_, depth)| depth)
    }

    /// Code that the optimiser merged from several lines has none, but its call does.
    fn position(
        &mut self,
        location: DebugLocation<'m>,
        call: Option<Position>,
    ) -> Option<Position> {
        let (line, column) = location.line_and_column();
        if line == 0 {
            return call;
        }
        let (file, scope) =
            (self.file(location.scope().file()), self.scope(location.scope(), call));
        Some(Position { file, line, column, scope })
    }

    /// Where `location` was inlined.
    fn call(&mut self, location: DebugLocation<'m>) -> Option<Position> {
        let (mut unknown, mut position) = (Vec::new(), None);
        for call in std::iter::successors(location.inlined_at(), |call| call.inlined_at()) {
            if let Some(&known) = self.calls.get(&call) {
                position = known;
                break;
            }
            unknown.push(call);
        }
        for call in unknown.into_iter().rev() {
            if self.depth_within(position) < MAX_DEPTH {
                position = self.position(call, position);
            }
            self.calls.insert(call, position);
        }
        position
    }

    fn depth_within(&self, call: Option<Position>) -> u32 {
        call.and_then(|call| self.homes[call.scope]).map_or(0, |(_, depth)| depth + 1)
    }

    fn scope(&mut self, block: DebugScope<'m>, inlined_at: Option<Position>) -> ScopeId {
        let subprogram = self.subprogram(block);
        if let Some(&known) = self.scopes.get(&(subprogram, inlined_at)) {
            return known;
        }
        // Triton files all that it inlines under the kernel, whose name would mislead.
        let caller = inlined_at.and_then(|call| self.homes[call.scope]);
        let function = self.names.entry(subprogram).or_insert_with(|| plain(subprogram.name()?));
        let function = function.clone().filter(|_| caller.is_none_or(|(it, _)| it != subprogram));
        let id = self.source.scopes.push(Scope { function, inlined_at });
        self.homes[id] = Some((subprogram, self.depth_within(inlined_at)));
        self.scopes.insert((subprogram, inlined_at), id);
        id
    }

    fn subprogram(&mut self, block: DebugScope<'m>) -> DebugScope<'m> {
        let (mut unknown, mut scope) = (Vec::new(), block);
        let subprogram = loop {
            if let Some(&known) = self.subprograms.get(&scope) {
                break known;
            }
            unknown.push(scope);
            let Some(parent) = scope.parent() else { break scope };
            scope = parent;
        };
        self.subprograms.extend(unknown.into_iter().map(|block| (block, subprogram)));
        subprogram
    }

    fn file(&mut self, file: Option<DebugFile<'m>>) -> u32 {
        *self.files.entry(file).or_insert_with(|| {
            let described = file.map(|file| SourceFile {
                name: file.name().into(),
                directory: file.directory().into(),
                checksum: file.checksum().and_then(Checksum::parse),
            });
            self.source.files.push(Arc::new(described.unwrap_or_default()));
            self.source.files.len() as u32 - 1
        })
    }
}

/// Without its template's arguments, and without the place that a lambda's name spells out.
fn plain(name: &[u8]) -> Option<Arc<str>> {
    let name = text(name);
    let name = name.split(" at ").next()?;
    let own = ["operator<<", "operator<"].into_iter().find(|it| name.starts_with(it)).unwrap_or("");
    let end = name[own.len()..].find('<').map_or(name.len(), |at| own.len() + at);
    (end > 0).then(|| bounded(name[..end].trim_end()))
}

fn bounded(name: &str) -> Arc<str> {
    name.char_indices().nth(MAX_NAME_CHARACTERS).map_or(name, |(end, _)| &name[..end]).into()
}
