//! How far a request has come.

use std::{
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use dashmap::DashMap;

use crate::tenants::TenantId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Step {
    #[default]
    Queue,
    Read,
    Plan,
    Optimise,
    Analyse,
    Emit,
    Link,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Step {
    pub fn name(self) -> &'static str {
        match self {
            Self::Queue => "queue",
            Self::Read => "read",
            Self::Plan => "plan",
            Self::Optimise => "optimise",
            Self::Analyse => "analyse",
            Self::Emit => "emit",
            Self::Link => "link",
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Position {
    /// The step that began last.
    pub step: Step,
    pub units_done: u32,
    pub units_total: u32,
}

/// Shared by all the requests that wait for the same work.
#[derive(Clone, Default)]
pub struct Progress(Arc<Mutex<Position>>);

impl Progress {
    pub fn position(&self) -> MutexGuard<'_, Position> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin(&self, step: Step) {
        self.position().step = step;
    }

    pub fn set_units(&self, done: usize, total: usize) {
        let mut position = self.position();
        (position.units_done, position.units_total) = (done as u32, total as u32);
    }
}

/// The running requests that have an id.
#[derive(Default)]
pub struct Board(DashMap<(TenantId, String), Progress>);

impl Board {
    /// Lists a request until the result is dropped.
    pub fn post(&self, tenant: TenantId, id: &str, progress: &Progress) -> Option<Posted<'_>> {
        let name = (!id.is_empty()).then(|| (tenant, id.to_owned()))?;
        self.0.insert(name.clone(), progress.clone());
        Some(Posted { board: self, name })
    }

    pub fn find(&self, tenant: TenantId, id: String) -> Option<Position> {
        self.0.get(&(tenant, id)).map(|progress| *progress.position())
    }
}

pub struct Posted<'a> {
    board: &'a Board,
    name: (TenantId, String),
}

impl Drop for Posted<'_> {
    fn drop(&mut self) {
        self.board.0.remove(&self.name);
    }
}
