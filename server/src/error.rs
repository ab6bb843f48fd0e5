//! Work that the server could not do. A fault of the module is a diagnostic, not one of these.

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("the server's queue is full")]
    QueueFull,
    /// Another server, or this one later, may do better.
    #[error("{0}")]
    Unavailable(String),
    #[error("internal error: {0}")]
    Internal(String),
}
