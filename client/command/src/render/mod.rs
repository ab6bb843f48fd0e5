//! Replies as text for people. Nothing here does I/O, and all that a module or a server supplied
//! passes through [`escape`].

mod assumed;
mod build;
mod diagnostic;
pub mod escape;
mod findings;
mod kernels;
mod misses;
pub mod names;
mod namesakes;
mod prose;
mod reasons;
mod server;
mod short_names;
mod summary;
pub mod table;

pub use self::{
    build::build,
    diagnostic::{Setting, annotated, path_of, quoted_line},
    findings::{Fold, footer, is_finding, top_findings},
    kernels::{adds_work_group, lds, limited_by, spills},
    misses::misses,
    names::bare_name,
    prose::{Prose, identity, with_flags},
    reasons::{facts, verdict, verdicts},
    server::{capabilities, status},
    short_names::Names,
    summary::{analyzed, bundled, compiled, count, summary},
};

/// The columns that text is laid out for.
const WIDTH: usize = 100;
