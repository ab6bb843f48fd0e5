//! Work that could not be done. A refused module is not among it: that is a report.

use std::{error::Error as StdError, io, iter, path::PathBuf, sync::Arc, time::Duration};

use tonic::{Code, ConnectError, Status};
use tonic_types::StatusExt;

use crate::Address;

#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("`{address}` is not a server's address: {reason}")]
    #[non_exhaustive]
    InvalidAddress { address: String, reason: String },
    /// Nothing listens at the address.
    #[error("no server at {address}: {reason}")]
    #[non_exhaustive]
    NoServer { address: Address, reason: String },
    /// The connection broke before the reply was complete.
    #[error("lost the connection to {address}: {reason}")]
    #[non_exhaustive]
    Disconnected { address: Address, reason: String },
    /// The request's timeout passed, and the server did not even say so.
    #[error("the server at {address} did not answer within the time limit of {} s", timeout.as_secs_f64())]
    #[non_exhaustive]
    TimedOut { address: Address, timeout: Duration },
    /// The server answered with a gRPC error.
    #[error("the server could not do the work ({code:?}): {message}")]
    #[non_exhaustive]
    Server { code: Code, message: String, retry_after: Option<Duration> },
    /// The server's reply broke the interface's rules.
    #[error("the server's reply makes no sense: {0}")]
    Protocol(&'static str),
    /// The local server's folder is unusable, or open to other users.
    #[error("cannot use {} for the local server: {error}", path.display())]
    #[non_exhaustive]
    LocalFolder { path: PathBuf, error: Arc<io::Error> },
    #[error("cannot start the local server: {0}")]
    LocalStart(String),
}

impl Error {
    pub(crate) const NO_REPORT: Self = Self::Protocol("it has no report");
    pub(crate) const STILL_MISSING: Self =
        Self::Protocol("it asks for a module that was just uploaded");

    /// Whether no server was reached, as opposed to one that failed.
    pub fn is_no_server(&self) -> bool {
        matches!(self, Self::NoServer { .. } | Self::LocalFolder { .. } | Self::LocalStart(_))
    }

    /// Whether sending the same request again can succeed.
    pub fn is_retryable(&self) -> bool {
        matches!(self, Self::NoServer { .. } | Self::Disconnected { .. })
            || self.retry_after().is_some()
    }

    /// How long the server asks its client to wait before trying again.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Server { retry_after, .. } => *retry_after,
            _ => None,
        }
    }

    /// Whether this is how a server that is exiting, or has exited, looks to a client.
    pub(crate) fn is_departure(&self) -> bool {
        matches!(
            self,
            Self::NoServer { .. }
                | Self::Disconnected { .. }
                | Self::Server { code: Code::Unavailable, .. }
        )
    }

    pub(crate) fn no_server(address: &Address, error: &(dyn StdError + 'static)) -> Self {
        Self::NoServer { address: address.clone(), reason: root_cause(error) }
    }

    pub(crate) fn from_status(address: &Address, status: &Status) -> Self {
        // Only a status that tonic made from a failure on this side has a source.
        let Some(source) = status.source() else {
            let retry = status.get_details_retry_info();
            return Self::Server {
                code: status.code(),
                message: status.message().to_owned(),
                retry_after: retry.map(|retry| retry.retry_delay.unwrap_or_default()),
            };
        };
        if causes(source).any(|cause| cause.is::<ConnectError>()) {
            return Self::no_server(address, source);
        }
        Self::Disconnected { address: address.clone(), reason: root_cause(source) }
    }
}

fn causes<'a>(
    error: &'a (dyn StdError + 'static),
) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    iter::successors(Some(error), |&error| error.source())
}

/// The outer layers only say "transport error".
fn root_cause(error: &(dyn StdError + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

#[cfg(test)]
mod tests {
    use tonic_types::ErrorDetails;

    use super::*;

    fn classify(status: Status) -> Error {
        Error::from_status(&"unix:test.sock".parse().unwrap(), &status)
    }

    #[test]
    fn only_retry_info_makes_a_servers_error_retryable() {
        let delay = Some(Duration::from_millis(250));
        let details = ErrorDetails::with_retry_info(delay);
        let full = classify(Status::with_error_details(Code::ResourceExhausted, "full", details));
        assert!(full.is_retryable() && !full.is_no_server());
        assert_eq!(full.retry_after(), delay);
        assert!(!classify(Status::resource_exhausted("too large")).is_retryable());
    }

    #[test]
    fn tells_no_server_from_a_lost_one() {
        let refused = ConnectError(io::Error::from(io::ErrorKind::ConnectionRefused).into());
        assert!(classify(Status::from_error(refused.into())).is_no_server());

        let reset = io::Error::from(io::ErrorKind::ConnectionReset);
        let lost = classify(Status::from_error(reset.into()));
        assert!(lost.is_retryable() && !lost.is_no_server());
    }
}
