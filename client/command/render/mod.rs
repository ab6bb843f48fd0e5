//! Replies as text for people. Nothing here does I/O, and all that a module or a server supplied
//! passes through [`escape`].

mod diagnostic;
pub mod escape;
pub mod names;
mod reasons;
mod server;
mod summary;
pub mod table;

pub use self::{
    diagnostic::diagnostic,
    reasons::{facts, verdict, verdicts},
    server::{capabilities, status},
    summary::{analyzed, bundled, compiled, summary},
};
