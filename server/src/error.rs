//! Work that the server could not do. A fault of the module is a diagnostic, not one of these.

use std::time::Duration;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Busy(Excess),
    #[error("the message is over this tenant's queue-bytes of {share}")]
    TooLarge { share: u64 },
    /// Another server, or this one later, may do better.
    #[error("{0}")]
    Unavailable(String),
    #[error("internal error: {0}")]
    Internal(String),
}

/// The limit that turned a request away.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Excess {
    #[error("the server's queue is full")]
    Queue,
    #[error("this tenant's share of the queue is full")]
    TenantQueue,
    /// With the time until the next request may come.
    #[error("this tenant is over its rate of requests")]
    Rate(Duration),
}
