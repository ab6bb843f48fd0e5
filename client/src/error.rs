//! Work that could not be done. A refused module is not among it: that is a report.

use std::{error::Error as StdError, io, iter, path::PathBuf, sync::Arc, time::Duration};

use tonic::{Code, ConnectError, Status, codegen::http::StatusCode, metadata::MetadataMap};
use tonic_types::StatusExt;

use crate::{Address, tls};

#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("`{address}` is not a server's address: {reason}")]
    #[non_exhaustive]
    InvalidAddress { address: String, reason: String },
    /// A token, certificate or key of the [`Access`](crate::Access) is unusable, or the token would
    /// cross a network in clear text.
    #[error("{0}")]
    InvalidAccess(String),
    /// One side refuses the other's certificate, or they speak different protocols.
    #[error("cannot talk to {address}: {reason}")]
    #[non_exhaustive]
    Handshake { address: Address, reason: String },
    /// Nothing listens at the address.
    #[error("no server at {address}: {reason}")]
    #[non_exhaustive]
    NoServer { address: Address, reason: String },
    /// The connection broke before the reply was complete.
    #[error("lost the connection to {address}: {reason}")]
    #[non_exhaustive]
    Disconnected { address: Address, reason: String },
    /// The server answers neither pings nor a new connection: it is frozen, or its host is gone.
    #[error("the server at {address} has stopped answering")]
    #[non_exhaustive]
    Unresponsive { address: Address },
    /// The request's timeout passed, and the server did not even say so.
    #[error("the server at {address} did not answer within the time limit of {} s", timeout.as_secs_f64())]
    #[non_exhaustive]
    TimedOut { address: Address, timeout: Duration },
    /// The server, or a proxy before it, answered with an error. `request_id` is the call's name in
    /// the server's log.
    #[error(
        "the server could not do the work ({code:?}): {message}{}",
        request_id.as_ref().map(|id| format!(" (request {id})")).unwrap_or_default()
    )]
    #[non_exhaustive]
    Server {
        code: Code,
        message: String,
        retry_after: Option<Duration>,
        request_id: Option<String>,
    },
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

/// A response that is not gRPC's, and so a proxy's.
#[derive(Debug, thiserror::Error)]
#[error("a proxy answered with HTTP {0}")]
pub(crate) struct HttpStatus(pub StatusCode);

/// A server that took a connection, and never began TLS.
#[derive(Debug, thiserror::Error)]
#[error("it does not answer")]
pub(crate) struct Silence;

/// How tonic words a reply that ends early but in good order, as when a proxy loses its server.
const TRUNCATIONS: [&str; 3] =
    ["protocol error: missing grpc-status", "Unexpected EOF decoding", "Missing response message"];

impl Error {
    pub(crate) const TOO_OLD: Self = Self::Protocol(
        "it comes from an older release, which can neither select kernels nor specialise them",
    );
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

    /// Whether the server has no room for the request now, and expects to have later.
    pub(crate) fn is_busy(&self) -> bool {
        matches!(self, Self::Server { code: Code::ResourceExhausted, retry_after: Some(_), .. })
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

    /// Whether any other request would meet the same end.
    pub(crate) fn is_outage(&self) -> bool {
        self.is_no_server()
            || matches!(
                self,
                Self::Handshake { .. }
                    | Self::Unresponsive { .. }
                    | Self::TimedOut { .. }
                    | Self::Server { code: Code::Unavailable | Code::Unauthenticated, .. }
            )
    }

    pub(crate) fn no_server(address: &Address, error: &(dyn StdError + 'static)) -> Self {
        let address = address.clone();
        let mut faults =
            causes(error).filter_map(|cause| cause.downcast_ref::<io::Error>()?.get_ref());
        if faults.any(|fault| fault.is::<Silence>()) {
            return Self::Unresponsive { address };
        }
        match causes(error).find_map(|cause| tls::refusal(cause.downcast_ref()?)) {
            Some(reason) => Self::Handshake { address, reason },
            None => Self::NoServer { address, reason: root_cause(error) },
        }
    }

    pub(crate) fn from_status(address: &Address, status: &Status) -> Self {
        let lost = |reason| Self::Disconnected { address: address.clone(), reason };
        // Only a status that tonic made from a failure on this side has a source.
        let Some(source) = status.source() else {
            if TRUNCATIONS.iter().any(|start| status.message().starts_with(start)) {
                return lost("the reply was cut short".to_owned());
            }
            let advice = status.get_details_retry_info().map(|retry| retry.retry_delay);
            // A proxy that speaks gRPC says UNAVAILABLE without any advice.
            let advice = advice.or((status.code() == Code::Unavailable).then_some(None));
            return Self::Server {
                code: status.code(),
                message: status.message().to_owned(),
                retry_after: advice.map(Option::unwrap_or_default),
                request_id: request_id(status.metadata()),
            };
        };
        if is_from_connecting(source) {
            return Self::no_server(address, source);
        }
        let Some(HttpStatus(http)) = causes(source).find_map(|cause| cause.downcast_ref()) else {
            return lost(root_cause(source));
        };
        let (code, retry_after) = match http.as_u16() {
            502 | 504 => return lost(root_cause(source)),
            503 => (Code::Unavailable, Some(Duration::ZERO)),
            429 => (Code::ResourceExhausted, Some(Duration::ZERO)),
            401 => (Code::Unauthenticated, None),
            403 => (Code::PermissionDenied, None),
            _ => (Code::Unknown, None),
        };
        Self::Server { code, message: root_cause(source), retry_after, request_id: None }
    }
}

pub(crate) fn request_id(headers: &MetadataMap) -> Option<String> {
    Some(headers.get("x-request-id")?.to_str().ok()?.to_owned())
}

pub(crate) fn is_from_connecting(error: &(dyn StdError + 'static)) -> bool {
    causes(error).any(|cause| cause.is::<ConnectError>())
}

pub(crate) fn is_unanswered_ping(status: &Status) -> bool {
    causes(status).filter_map(|cause| cause.downcast_ref()).any(hyper::Error::is_timeout)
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
    fn a_proxy_that_lost_its_replicas_is_worth_retrying() {
        for code in [401, 403, 404, 429, 502, 503, 504] {
            let status = HttpStatus(StatusCode::from_u16(code).unwrap());
            assert_eq!(classify(Status::from_error(status.into())).is_retryable(), code > 404);
        }
        assert!(classify(Status::unavailable("no healthy upstream")).is_retryable());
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
