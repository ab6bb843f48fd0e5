//! What debug information says of a module's code.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Module, PrimaryMap, ScopeId, SourceVariableId};
use crate::location::{Frame, Location, SourceFile};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Source {
    /// Those that [`Position`]s refer to.
    pub files: Vec<Arc<SourceFile>>,
    pub scopes: PrimaryMap<ScopeId, Scope>,
    /// Empty but in the view of a unit.
    pub variables: PrimaryMap<SourceVariableId, SourceVariable>,
}

/// A place in the source. It always has a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Position {
    /// An index into [`Source::files`].
    pub file: u32,
    pub line: u32,
    pub column: u32,
    pub scope: ScopeId,
}

impl Position {
    /// The same for all inlined copies of one piece of code.
    pub fn spot(self) -> (u32, u32, u32) {
        (self.file, self.line, self.column)
    }
}

/// A function of the source, or one inlined copy of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scope {
    pub function: Option<Arc<str>>,
    /// Its scope has a smaller id than this one.
    pub inlined_at: Option<Position>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceVariable {
    pub name: Arc<str>,
    pub declared: Position,
}

impl Module {
    /// With every call that it was inlined at.
    pub fn location(&self, position: Option<Position>) -> Option<Location> {
        let Source { files, scopes, .. } = &self.source;
        let positions = std::iter::successors(position, |inner| scopes[inner.scope].inlined_at);
        let frame = |Position { file, line, column, scope }| Frame {
            file: files[file as usize].clone(),
            line,
            column,
            function: scopes[scope].function.clone(),
        };
        Location::of_frames(positions.map(frame).collect())
    }

    /// For the many places whose way in nobody is shown.
    pub fn place(&self, position: Option<Position>) -> Option<Location> {
        self.location(position).map(Location::abridged)
    }
}
