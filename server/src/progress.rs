//! How far a request has come.

use std::{
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use dashmap::DashMap;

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
        f.write_str(match self {
            Self::Queue => "queue",
            Self::Read => "read",
            Self::Plan => "plan",
            Self::Optimise => "optimise",
            Self::Analyse => "analyse",
            Self::Emit => "emit",
            Self::Link => "link",
        })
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
pub struct Board(DashMap<String, Progress>);

impl Board {
    /// Lists a request until the result is dropped.
    pub fn post<'a>(&'a self, id: &'a str, progress: &Progress) -> Posted<'a> {
        if !id.is_empty() {
            self.0.insert(id.to_owned(), progress.clone());
        }
        Posted { board: self, id }
    }

    pub fn find(&self, id: &str) -> Option<Position> {
        self.0.get(id).map(|progress| *progress.position())
    }
}

pub struct Posted<'a> {
    board: &'a Board,
    id: &'a str,
}

impl Drop for Posted<'_> {
    fn drop(&mut self) {
        self.board.0.remove(self.id);
    }
}
