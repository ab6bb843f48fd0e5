//! Calls that block, for a library within somebody else's program.
//!
//! The work runs on the calling thread, and no thread runs between calls. So there is nothing that a
//! `fork` could leave locked or half done, except runtimes and connections, which the child leaves
//! alone. None of this may be called from within a tokio runtime.

mod client;
mod endpoint;
mod session;

use std::{io, sync::Arc};

pub use self::{
    client::{Client, Limit},
    endpoint::Endpoint,
    session::Session,
};

/// Why a blocking call has no answer.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    #[error(transparent)]
    Call(#[from] crate::Error),
    #[error("no answer before the deadline")]
    Deadline,
    #[error("the call was cancelled")]
    Cancelled,
    #[error("this call began before a fork, in the parent")]
    Forked,
    /// The system has no descriptor to spare.
    #[error("cannot begin a call: {0}")]
    System(Arc<io::Error>),
}
