//! The HTTP/2 connection under the calls, and the headers that go with each.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll},
    time::Duration,
};

use futures::{FutureExt, future::BoxFuture};
use hyper_util::rt::TokioIo;
use tokio::time::Instant;
use tonic::{
    Code, Status,
    body::Body,
    codegen::{
        StdError,
        http::{self, HeaderValue, StatusCode, header::AUTHORIZATION},
    },
    transport::{Channel, Endpoint},
};
use tower::{Service, service_fn};

use crate::{
    Access, Address, Error,
    dial::Dialer,
    error::{HttpStatus, is_from_connecting, is_unanswered_ping},
    route::{Route, Tenant},
    tls::Tls,
};

/// A window limits what is received, so these pace replies. The server's windows pace uploads.
const STREAM_WINDOW_BYTES: u32 = 16 << 20;
const CONNECTION_WINDOW_BYTES: u32 = 64 << 20;
const MAX_FRAME_BYTES: u32 = 1 << 20;
/// A compile can be silent for minutes, so only pings tell a busy server from a frozen one. These
/// two, and the greeting that follows, come to less than 30 s.
const PING_INTERVAL: Duration = Duration::from_secs(5);
const PING_TIMEOUT: Duration = Duration::from_secs(20);

/// The header that carries a deadline takes eight digits at most.
const MAX_TIMEOUT_COUNT: u128 = 99_999_999;

/// An address with its credentials, which have been read. It holds no connection and belongs to no
/// runtime, so it can be kept across a `fork`.
#[derive(Clone)]
pub struct Connector {
    dialer: Dialer,
    authorization: Option<HeaderValue>,
    tenant: Tenant,
}

#[derive(Clone)]
pub(crate) struct Connection {
    channel: Channel,
    route: Option<HeaderValue>,
    pub(crate) deadline: Option<Instant>,
    peer: Arc<Connector>,
    has_answered: Arc<AtomicBool>,
}

impl Connection {
    pub(crate) async fn open(peer: &Connector) -> Result<Self, Error> {
        let (address, dialer) = (&peer.dialer.address, peer.dialer.clone());
        let connector = service_fn(move |_| {
            let dialer = dialer.clone();
            async move { dialer.connect().await.map(TokioIo::new) }.boxed()
        });
        match tune(address.endpoint()?).connect_with_connector(connector).await {
            Ok(channel) => {
                let (peer, has_answered) = (Arc::new(peer.clone()), Arc::default());
                Ok(Self { channel, route: None, deadline: None, peer, has_answered })
            }
            Err(error) => match Error::no_server(address, &error) {
                // TCP connected, and then HTTP/2's first write failed.
                absent @ Error::NoServer { .. } if !is_from_connecting(&error) => {
                    Err(peer.dialer.diagnose(absent).await)
                }
                error => Err(error),
            },
        }
    }

    pub(crate) fn address(&self) -> &Address {
        &self.peer.dialer.address
    }

    /// The same connection, for calls about this subject.
    pub(crate) fn routed(&self, subject: &[u8], target: &str) -> Self {
        let Route(route) = self.peer.tenant.route(subject, target);
        Self { route: Some(route.try_into().expect("it is hexadecimal")), ..self.clone() }
    }

    /// `quiet` is how long a reply that had begun was silent before it failed: there, hyper reports
    /// an unanswered ping as any other broken connection.
    pub(crate) async fn explain(&self, status: &Status, quiet: Duration) -> Error {
        let (address, dialer) = (self.address().clone(), &self.peer.dialer);
        match Error::from_status(&address, status) {
            lost @ Error::Disconnected { .. }
                if is_unanswered_ping(status) || quiet >= PING_TIMEOUT =>
            {
                if dialer.is_silent().await { Error::Unresponsive { address } } else { lost }
            }
            silent @ Error::Unresponsive { .. } => match dialer.is_silent().await {
                true => silent,
                false => Error::Disconnected { address, reason: "a replica is silent".to_owned() },
            },
            lost @ Error::Disconnected { .. } if !self.has_answered.load(Relaxed) => {
                dialer.diagnose(lost).await
            }
            Error::Server { code: Code::Unauthenticated, message, request_id, .. } => {
                let advice = match self.peer.authorization {
                    None => "no token was sent; give one with WAVESMITH_TOKEN or --token-file",
                    Some(_) => "check the token in WAVESMITH_TOKEN or --token-file",
                };
                let (code, message) = (status.code(), format!("{message}; {advice}"));
                Error::Server { code, message, retry_after: None, request_id }
            }
            error => error,
        }
    }
}

impl Connector {
    /// Reads the files that `access` names.
    pub fn new(address: &Address, access: &Access) -> Result<Self, Error> {
        let token = access.token_for(address)?;
        let tls = address.is_tls().then(|| Tls::new(access)).transpose()?;
        Ok(Self {
            dialer: Dialer::new(address.clone(), tls),
            authorization: token.as_deref().map(bearer),
            tenant: Tenant::new(access.tenant.as_deref(), token.as_deref()),
        })
    }
}

fn tune(endpoint: Endpoint) -> Endpoint {
    endpoint
        .http2_keep_alive_interval(PING_INTERVAL)
        .keep_alive_timeout(PING_TIMEOUT)
        .initial_stream_window_size(STREAM_WINDOW_BYTES)
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .max_frame_size(MAX_FRAME_BYTES)
}

/// Sensitive, so that neither HPACK's tables nor `Debug` hold it.
fn bearer(token: &str) -> HeaderValue {
    let mut value = HeaderValue::try_from(format!("Bearer {token}")).expect("it is visible ASCII");
    value.set_sensitive(true);
    value
}

impl Service<http::Request<Body>> for Connection {
    type Response = http::Response<Body>;
    type Error = StdError;
    type Future = BoxFuture<'static, Result<Self::Response, StdError>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), StdError>> {
        self.channel.poll_ready(context).map_err(Into::into)
    }

    fn call(&mut self, mut request: http::Request<Body>) -> Self::Future {
        if let Some(authorization) = &self.peer.authorization {
            request.headers_mut().insert(AUTHORIZATION, authorization.clone());
        }
        if let Some(route) = &self.route {
            request.headers_mut().insert("wavesmith-route", route.clone());
        }
        if let Some(deadline) = self.deadline {
            // Rounded up, so that the caller's own timer comes first.
            let seconds = u128::from(deadline.duration_since(Instant::now()).as_secs()) + 2;
            let timeout = format!("{}S", seconds.min(MAX_TIMEOUT_COUNT));
            request.headers_mut().insert("grpc-timeout", timeout.try_into().expect("it is ASCII"));
        }
        let has_answered = Arc::clone(&self.has_answered);
        let check = move |response: Result<Self::Response, _>| -> Result<_, StdError> {
            let response = response?;
            has_answered.store(true, Relaxed);
            // A proxy's error page, which tonic would take for a garbled message.
            if response.status() != StatusCode::OK
                && !response.headers().contains_key("grpc-status")
            {
                return Err(HttpStatus(response.status()).into());
            }
            Ok(response)
        };
        self.channel.call(request).map(check).boxed()
    }
}

impl fmt::Debug for Connector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Connector").field(&self.dialer.address).finish()
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Connection").field(self.address()).finish()
    }
}
